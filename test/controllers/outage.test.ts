// The watcher alone, stopped and started again, with this file in the place of the controller's function.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { openBucket } from '../../core/aws/bucket.ts';
import { KubeError } from '../../core/kube/errors.ts';
import { createLogger } from '../../core/lib/log.ts';
import { checkProject } from '../../project/index.ts';
import { Watcher } from '../../watcher/watcher.ts';
import { inboxQueue } from '../../watcher/inbox/inbox-queue.ts';
import { CreateQueueCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { startTestCluster } from '../support/cluster.ts';
import { startTestEmulator } from '../support/emulator.ts';
import { namespace } from '../support/objects.ts';
import { createProject } from '../support/project.ts';
import { CONFIG_MAP, SECRET } from './support.ts';

const ACCOUNT = { apiVersion: 'v1', kind: 'ServiceAccount' };
let cluster, emulator, built;

beforeAll(async () => {
  const project = await createProject({
    'functions/owners.ts': `export default {
      for: ${JSON.stringify(CONFIG_MAP)},
      namespaces: ['here'],
      owns: [${JSON.stringify(ACCOUNT)}],
      references: [{ ...${JSON.stringify(SECRET)}, names: '.data.secret' }],
      reconcile() {},
    };`,
    'functions/spot.ts': "export default { on: { warning: { eventBridge: { source: ['aws.ec2'] } } }, run() {} };",
  });
  [cluster, emulator, built] = await Promise.all([startTestCluster(), startTestEmulator(), checkProject(project.dir)]);
});
afterAll(() => Promise.all([cluster.stop(), emulator.stop()]));

/** A deployment of its own, in a namespace of its own. */
async function deploy(name) {
  const { kube, transport } = cluster;
  await kube.create(namespace(name));
  const manifest = JSON.parse(JSON.stringify(built.manifest).replaceAll('"here"', `"${name}"`));
  const bucket = openBucket(await emulator.createBucket(name), emulator.s3);
  const inboxes = {};
  for (const owner of ['owners', 'spot']) {
    const request = { QueueName: `${name}-${owner}`, Attributes: { VisibilityTimeout: '6' } };
    inboxes[owner] = (await emulator.sqs.send(new CreateQueueCommand(request))).QueueUrl;
  }
  const tell = (owner, message) =>
    emulator.sqs.send(
      new SendMessageCommand({ QueueUrl: inboxes[owner], MessageBody: JSON.stringify({ version: 1, ...message }) }),
    );
  const sent = [];
  let [watcher, term] = [undefined, 0];
  onTestFinished(() => watcher.abandon());

  const { revision } = manifest.functions[0].hooks[0];

  return {
    revision,
    sent,
    tell,
    woken: () => sent.map(({ data }) => data.ref.name),
    object: (kind, objectName, fields = {}) => ({
      ...kind,
      ...fields,
      metadata: { namespace: name, name: objectName, ...fields.metadata },
    }),
    status: () => watcher.status.hooks[0].controller,
    progress: () => watcher.progress,
    crash: () => watcher.abandon(),
    /** After a regular checkpoint, since the last one has less time than a busy machine may need. */
    async stop() {
      await expect.poll(() => watcher.progress.inboxMessages).toBe(0);
      await watcher.stop();
    },
    /** Reports the runs of all that has been sent, and forgets it. */
    async finish(dueAt?) {
      for (const { data } of sent.splice(0)) {
        await tell('owners', { type: 'report', ...data.ref, revision, sentAt: Date.now(), failures: 0, dueAt });
      }
      await expect.poll(() => watcher.progress.wakeUps).toBe(0);
    },
    async start(clusterId = 'one', own = {}) {
      const send = async (batch) => (sent.push(...batch.map(({ body }) => JSON.parse(body))), new Map());
      const inboxFor = (owner) => inboxQueue(emulator.sqs, inboxes[owner], 1);
      const options = { deployment: name, manifest, term: ++term, cluster: clusterId, transport, bucket, inboxFor };
      watcher = await Watcher.open(
        { ...options, ...own, senderFor: () => send, log: createLogger({ write() {} }) },
        new AbortController().signal,
      );
      await watcher.recordTerm(new AbortController().signal);
      await watcher.start();
    },
  };
}

test('a child deleted and a reference changed while it was down wake their owners, and no other', async () => {
  const { kube } = cluster;
  const rig = await deploy('replayed');
  const { metadata } = await kube.create(rig.object(CONFIG_MAP, 'parent'));
  const ownerReferences = [{ ...CONFIG_MAP, name: 'parent', uid: metadata.uid, controller: true }];
  const child = await kube.create(rig.object(ACCOUNT, 'child', { metadata: { ownerReferences } }));
  const secret = await kube.create(rig.object(SECRET, 'login'));
  await kube.create(rig.object(CONFIG_MAP, 'reader', { data: { secret: 'login' } }));
  await kube.create(rig.object(CONFIG_MAP, 'bystander', { data: { secret: 'other' } }));
  await rig.start();
  await expect.poll(() => rig.woken().sort()).toEqual(['bystander', 'parent', 'reader']);
  await rig.finish();
  await rig.stop();

  await kube.delete(child);
  await kube.patch(secret, { stringData: { password: 'new' } });
  await rig.start();
  await expect.poll(() => rig.woken().sort()).toEqual(['parent', 'reader']);
  await rig.finish();
  await rig.stop();

  // Another cluster's checkpoint has no position to resume from, as when the history has expired.
  await rig.start('two');
  await expect.poll(() => rig.woken().sort()).toEqual(['bystander', 'parent', 'reader']);
});

test.each(['crash', 'stop'])(
  "after a %s, a timer that came due fires once, and none of a deleted object's does",
  async (ending) => {
    const { kube } = cluster;
    const rig = await deploy(`timers-${ending}`);
    const owners = await Promise.all(['waiting', 'replaced'].map((name) => kube.create(rig.object(CONFIG_MAP, name))));
    await rig.start();
    await expect.poll(rig.woken).toHaveLength(2);
    await rig.finish(Date.now() + 3_600_000);
    expect(rig.status()).toEqual({ objects: 2, timers: 2, failing: 0 });
    await rig[ending]();

    await kube.delete(owners[1]);
    const successor = await kube.create(rig.object(CONFIG_MAP, 'replaced'));
    await rig.start();
    const uids = () => rig.sent.map(({ data }) => data.ref.uid);
    await expect.poll(uids).toContain(successor.metadata.uid);
    // A crash may repeat a wake-up, whose run would set the timer again.
    rig.sent.splice(0, Infinity, ...rig.sent.filter(({ data }) => data.ref.uid === successor.metadata.uid));
    await expect.poll(() => rig.status().timers).toBe(1);
    await rig.finish();
    await rig.stop();

    await rig.tell('owners', { type: 'advance', ms: 7_200_000 });
    await rig.start();
    await expect.poll(uids).toEqual([owners[0].metadata.uid]);
    await rig.finish();
    expect(rig.status()).toEqual({ objects: 2, timers: 0, failing: 0 });
  },
);

test('a run that has seen a new reference before the watcher did is followed by another', async () => {
  const { kube } = cluster;
  const rig = await deploy('repointed');
  const owner = await kube.create(rig.object(CONFIG_MAP, 'reader', { data: { secret: 'old' } }));
  await rig.start();
  await expect.poll(rig.woken).toEqual(['reader']);
  const { metadata } = await kube.patch(owner, { data: { secret: 'new' } });
  const [{ data }] = rig.sent.splice(0);
  await rig.tell('owners', {
    type: 'report',
    ...data.ref,
    revision: rig.revision,
    sentAt: 1,
    failures: 0,
    versions: [metadata.resourceVersion],
  });
  await expect.poll(rig.woken).toEqual(['reader']);
});

test('a watch that is forbidden holds up no other object', async () => {
  const rig = await deploy('forbidden');
  await cluster.kube.create(rig.object(CONFIG_MAP, 'owner'));
  const refusing = (method) => (request) =>
    request.path.endsWith('/secrets')
      ? Promise.reject(new KubeError({ code: 403 }))
      : cluster.transport[method](request);
  void rig.start('one', { transport: { json: refusing('json'), open: refusing('open') } });
  await expect.poll(rig.woken).toEqual(['owner']);
});

test("EventBridge's events wait for the watcher, and get a lane for each resource", async () => {
  const rig = await deploy('bridged');
  const event = (id, resources) => ({ id, source: 'aws.ec2', 'detail-type': 'Warning', resources, detail: { id } });
  await rig.tell('spot', { type: 'awsEvent', binding: 'warning', event: event('1', ['arn:a']) });
  await rig.tell('spot', { type: 'awsEvent', binding: 'warning', event: event('2', []) });
  await rig.start();
  await expect
    .poll(() => rig.sent)
    .toMatchObject([
      {
        type: 'dev.hookline.aws.event',
        hook: 'spot',
        binding: 'warning',
        partitionkey: 'aws/arn:a',
        data: event('1', ['arn:a']),
      },
      { partitionkey: 'aws/2' },
    ]);
  await expect.poll(() => rig.progress().inboxMessages).toBe(0);
});
