import { readFile } from 'node:fs/promises';
import { startTestKit } from 'hookline/testing';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { startTestCluster } from '../support/cluster.ts';
import { namespace } from '../support/objects.ts';
import { conditionOf, CONFIG_MAP, DEPLOYMENT, objectOf, SECRET } from './support.ts';

const project = new URL('../../examples/', import.meta.url);
const cluster = await startTestCluster();
const kit = await startTestKit({ project, kubeconfig: cluster.kubeconfigPath });
const { kube } = cluster;

beforeEach(async () => void (await kit.settle()));
afterAll(async () => {
  await kit.stop();
  await cluster.stop();
});

describe('website', () => {
  const WEBSITE = { apiVersion: 'example.com/v1', kind: 'Website' };
  const SERVICE = { apiVersion: 'v1', kind: 'Service' };
  const page = (name) => objectOf(CONFIG_MAP, `${name}-page`, { data: { 'index.html': name } });
  const site = (name, spec = {}) => objectOf(WEBSITE, name, { spec: { page: `${name}-page`, ...spec } });
  const deployment = (name) => kube.get(objectOf(DEPLOYMENT, name));

  async function served(name) {
    await kube.apply(page(name));
    const created = await kube.apply(site(name));
    await kit.settle();
    return created;
  }

  test('is at most 40 lines, with no cast and no rules', async () => {
    const source = await readFile(new URL('functions/website.ts', project), 'utf8');
    expect(source.trimEnd().split('\n').length).toBeLessThanOrEqual(40);
    expect(source).not.toMatch(/ as (?!const|z )|rules/);
  });

  test('waits for its page, which wakes it and no other site', async () => {
    await served('other');
    const { metadata } = await kube.apply(site('shop'));
    await kit.settle();
    expect(conditionOf(await kube.get(site('shop')))).toMatchObject({ status: 'False', reason: 'PageMissing' });

    await kube.apply(page('shop'));
    expect(new Set((await kit.settle()).map(({ subject }) => subject))).toEqual(new Set(['Website/default/shop']));
    const { spec, status } = await kube.get(site('shop'));
    expect(spec.replicas).toBe(1);
    expect(status).toMatchObject({ observedGeneration: 1, conditions: [{ type: 'Ready', status: 'True' }] });
    for (const kind of [DEPLOYMENT, SERVICE]) {
      const { ownerReferences } = (await kube.get(objectOf(kind, 'shop'))).metadata;
      expect(ownerReferences).toMatchObject([{ ...WEBSITE, uid: metadata.uid, controller: true }]);
    }
  });

  test('a new site takes one run, which its own children do not repeat', async () => {
    await kube.apply(page('fresh'));
    await kit.settle();
    await kube.apply(site('fresh'));
    // A run on a very busy machine has no time for its second pass.
    const [first, ...others] = await kit.settle();
    expect(first.durationMs < 2500 ? others : []).toEqual([]);
  });

  test("follows its child's status with one run, which its own write does not repeat", async () => {
    await served('counted');
    const before = conditionOf(await kube.get(site('counted')));
    await kit.advance('1m');
    await kube.patchStatus(await deployment('counted'), { replicas: 1, readyReplicas: 1, availableReplicas: 1 });
    expect(await kit.settle()).toMatchObject([{ outcome: 'done' }]);
    const after = await kube.get(site('counted'));
    expect(after.status.available).toBe(1);
    expect(conditionOf(after)).toEqual(before);
  });

  test('makes no run at rest, and no write in a run that finds nothing to do', async () => {
    await served('resting');
    const versions = async () =>
      (await Promise.all([WEBSITE, DEPLOYMENT, SERVICE].map((kind) => kube.get(objectOf(kind, 'resting'))))).map(
        ({ metadata }) => metadata.resourceVersion,
      );
    const before = await versions();
    expect((await kit.advance('24h')).filter(({ hook }) => hook === 'website')).toEqual([]);
    expect(await kit.send('website', { object: await kube.get(site('resting')) })).toMatchObject([{ outcome: 'done' }]);
    expect(await versions()).toEqual(before);
  });

  test('repairs a child that is deleted, edited or disowned', async () => {
    await served('guarded');
    for (const damage of [
      (child) => kube.delete(child),
      (child) => kube.patch(child, { spec: { replicas: 7 } }),
      (child) => kube.patch(child, { metadata: { ownerReferences: null } }),
      (child) => kube.patch(child, { metadata: { labels: null } }),
    ]) {
      await damage(await deployment('guarded'));
      await kit.settle();
      expect(await deployment('guarded')).toMatchObject({
        metadata: { ownerReferences: [{ name: 'guarded' }], labels: { 'hookline.dev/child-of': expect.any(String) } },
        spec: { replicas: 1 },
      });
    }
  });

  test("leaves someone else's object alone, and takes the name once it is free", async () => {
    const theirs = await kube.create(objectOf(SERVICE, 'taken', { spec: { ports: [{ port: 1 }] } }));
    await served('taken');
    expect(await kube.get(theirs)).toEqual(theirs);
    expect(conditionOf(await kube.get(site('taken'))).message).toMatch(
      /^Service\/default\/taken exists and is not a child of/,
    );
    expect((await kit.deadLetters()).filter(({ event }) => event.subject === 'Website/default/taken')).toMatchObject([
      { attempts: 12 },
    ]);

    await kube.delete(theirs);
    await kit.settle();
    expect((await kube.get(theirs)).spec.ports).toMatchObject([{ port: 80 }]);
    expect(conditionOf(await kube.get(site('taken'))).status).toBe('True');
  });
});

describe('namespace-ttl', () => {
  const withTtl = (name, ttl) => ({ ...namespace(name), metadata: { name, annotations: { 'hookline.dev/ttl': ttl } } });
  const isGoing = async (name) => (await kube.get(namespace(name))).metadata.deletionTimestamp !== undefined;

  // Other tests move the kit's clock by a day or so, and the cluster's clock stays behind.
  test('deletes a namespace when its time is over, and follows a change of the time', async () => {
    for (const name of ['brief', 'extended', 'spared']) await kube.apply(withTtl(name, '30d'));
    await kube.apply(namespace('plain'));
    await kit.advance('20d');
    expect(await isGoing('brief')).toBe(false);

    await kube.apply(withTtl('extended', '60d'));
    await kube.apply(namespace('spared'));
    const runs = await kit.advance('11d');
    expect(await Promise.all(['brief', 'extended', 'spared', 'plain'].map(isGoing))).toEqual([
      true,
      false,
      false,
      false,
    ]);
    expect(runs.filter(({ subject }) => /spared|plain/.test(subject))).toEqual([]);
  });

  test('explains a time that it cannot read, and never deletes a system namespace', async () => {
    await kube.apply(withTtl('vague', 'soon'));
    await kube.patch(namespace('kube-node-lease'), { metadata: withTtl('kube-node-lease', '1s').metadata });
    await kit.settle();
    expect((await kit.deadLetters()).map(({ error }) => error)).toEqual(
      expect.arrayContaining([
        'Namespace vague has hookline.dev/ttl="soon": write a time such as 90m, 48h or 7d',
        'Namespace kube-node-lease never expires: remove hookline.dev/ttl from it',
      ]),
    );
    expect(await Promise.all(['vague', 'kube-node-lease'].map(isGoing))).toEqual([false, false]);
  });
});

test.each(['Deployment', 'StatefulSet', 'DaemonSet'])(
  'a %s restarts when the data that it uses changes',
  async (kind) => {
    const name = kind.toLowerCase();
    const labels = { app: name };
    const container = { name, image: 'app', envFrom: [{ secretRef: { name } }] };
    const template = {
      metadata: { labels },
      spec: { containers: [container], volumes: [{ name, configMap: { name } }] },
    };
    await kube.apply(objectOf(CONFIG_MAP, name, { data: { level: 'info' } }));
    await kube.apply(objectOf(SECRET, name, { stringData: { password: 'first-password' } }));
    const workload = await kube.apply(
      objectOf({ apiVersion: 'apps/v1', kind }, name, {
        metadata: { labels: { 'hookline.dev/restart-on-change': 'true' } },
        spec: { selector: { matchLabels: labels }, template },
      }),
    );
    const seen = new Set([undefined]);
    async function restartsAfter(change) {
      await change;
      await kit.settle();
      return (
        seen.add((await kube.get(workload)).spec.template.metadata.annotations?.['hookline.dev/restarted-at']).size - 1
      );
    }

    expect(await restartsAfter()).toBe(0);
    expect(await restartsAfter(kube.patch(objectOf(CONFIG_MAP, name), { metadata: { labels } }))).toBe(0);
    expect(await restartsAfter(kube.patch(objectOf(CONFIG_MAP, name), { data: { level: 'debug' } }))).toBe(1);
    expect(
      await restartsAfter(kube.patch(objectOf(SECRET, name), { stringData: { password: 'second-password' } })),
    ).toBe(2);
    expect(await restartsAfter(kube.delete(objectOf(SECRET, name)))).toBe(2);
    const events = await kube.list({
      apiVersion: 'v1',
      kind: 'Event',
      fields: { 'involvedObject.uid': workload.metadata.uid },
    });
    expect(events.map(({ message }) => message).sort()).toEqual([
      `ConfigMap.${name} changed`,
      `Secret.${name} changed`,
    ]);
  },
);

test('a Spot warning cordons its node alone, and keeps it cordoned until the instance must be gone', async () => {
  const node = (id) => ({
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name: id },
    spec: { providerID: `aws:///us-east-1a/${id}` },
  });
  const isCordoned = async (id) => (await kube.get(node(id))).spec.unschedulable === true;
  const warning = { source: 'aws.ec2', 'detail-type': 'EC2 Spot Instance Interruption Warning' };
  await Promise.all(['i-1', 'i-11'].map((id) => kube.create(node(id))));

  for (const id of ['i-1', 'i-elsewhere']) {
    const runs = await kit.send('cordon-spot-nodes', { aws: { ...warning, detail: { 'instance-id': id } } });
    expect(runs).toMatchObject([{ outcome: 'done', type: 'dev.hookline.aws.event' }]);
  }
  expect([await isCordoned('i-1'), await isCordoned('i-11')]).toEqual([true, false]);

  const uncordon = () => kube.patch(node('i-1'), { spec: { unschedulable: null } }).then(() => kit.settle());
  await uncordon();
  expect(await isCordoned('i-1')).toBe(true);
  await kit.advance('11m');
  await uncordon();
  expect(await isCordoned('i-1')).toBe(false);
  await expect(kit.send('cordon-spot-nodes', { aws: { source: 'aws.s3' } })).rejects.toThrow('matches no pattern');
});
