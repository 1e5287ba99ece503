import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { startupMarker, startupMarkerKey } from '../../core/contract/startup-marker.ts';
import { startTestCluster, type TestCluster } from '../support/cluster.ts';
import { isList } from '../support/fault-proxy.ts';
import { configMap, installCrd, namespace } from '../support/objects.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';
import { memoryBucket, startWatcher } from './harness.ts';

let cluster: TestCluster;
let ns: string;
let count = 0;
beforeAll(async () => void (cluster = await startTestCluster()));
afterAll(() => cluster.stop());
beforeEach(async () => void (await cluster.kube.apply(namespace((ns = `space-${count++}`)))));

async function watching(binding: Parameters<typeof watchBinding>[0]) {
  const started = await startWatcher(cluster.kubeconfigPath, [
    functionSpec('f', [watchBinding({ namespaces: [ns], ...binding })]),
  ]);
  await started.ready;
  return started;
}
const put = (name: string, data = {}, labels = {}) => cluster.kube.apply(configMap(ns, name, data, labels));

test('existing objects are added, across pages, with their apiVersion and kind', async () => {
  await Promise.all(Array.from({ length: 140 }, (_, index) => put(`m${index}`)));
  const { events, proxy } = await watching({});
  await expect.poll(() => events().length).toBe(140);
  expect(new Set(events().map(({ subject }) => subject)).size).toBe(140);
  expect(events()[0].data.object).toMatchObject({ apiVersion: 'v1', kind: 'ConfigMap' });
  expect(proxy.requests.filter(({ url }) => url.searchParams.has('continue')).length).toBeGreaterThan(1);
});

test('leaving a label selector is told apart from deletion', async () => {
  const { story } = await watching({ labels: 'team' });
  await put('a');
  await put('a', {}, { team: 'x' });
  await put('a');
  await expect.poll(story).toEqual(['added a', 'deleted a (unselected)']);
  await cluster.kube.delete(await put('a', {}, { team: 'y' }));
  await expect.poll(() => story().slice(2)).toEqual(['added a', 'deleted a (deleted)']);
});

test.each([
  [{ names: ['b'] }, ['added b']],
  [{ names: ['a', 'c'] }, ['added a', 'added c']],
  [{ fields: 'metadata.name!=a', names: ['a', 'b'] }, ['added b']],
  [{ events: ['deleted' as const] }, ['deleted d (deleted)']],
])('%j selects %j', async (selector, expected) => {
  const { watcher, story, ready } = await startWatcher(cluster.kubeconfigPath, [
    functionSpec('f', [watchBinding({ namespaces: [ns], ...selector })]),
    functionSpec('all', [watchBinding({ namespaces: [ns] })]),
  ]);
  await ready;
  for (const name of ['a', 'b', 'c']) await put(name);
  await cluster.kube.delete(await put('d'));
  await expect.poll(() => story('all').length).toBe(5);
  await expect.poll(() => story('f').length).toBe(expected.length);
  await watcher.stop();
  expect(story('f').sort()).toEqual(expected);
});

test.each(['.data.a', '[.data | to_entries[] | select(.key | test("^a$"))]'])('changes: %s', async (changes) => {
  const { events } = await watching({ changes });
  for (const data of [{ a: '1' }, { a: '1', b: '1' }, { a: '2', b: '1' }, { a: '2' }, { a: '1' }]) await put('m', data);
  await expect
    .poll(() => events().map(({ data }) => data.object.data))
    .toEqual([{ a: '1' }, { a: '2', b: '1' }, { a: '1' }]);
});

test('a filter that fails on an object loses none of its changes', async () => {
  const { story, logs } = await watching({ changes: '.data.a.deeper' });
  for (const a of ['1', '2']) await put('m', { a });
  await expect.poll(story).toEqual(['added m', 'modified m']);
  expect(logs.filter(({ level }) => level === 'warn')).toMatchObject([
    { reason: expect.stringContaining('Cannot index') },
  ]);
});

test('namespaces join and leave a label selector with their objects', async () => {
  const label = { [ns]: 'yes' };
  await put('old');
  await cluster.kube.apply(namespace(`${ns}-in`, label));
  await cluster.kube.apply(configMap(`${ns}-in`, 'first'));
  const { story, events } = await watching({ namespaces: undefined, namespaceLabels: `${ns}=yes` });
  await expect.poll(story).toEqual(['added first']);

  await cluster.kube.apply(namespace(ns, label));
  await put('old', { edited: 'yes' });
  await expect.poll(() => events().at(-1).data.object.data).toEqual({ edited: 'yes' });
  await cluster.kube.apply(namespace(`${ns}-in`));
  await expect.poll(() => story().at(-1)).toBe('deleted first (unselected)');
  await cluster.kube.apply(configMap(`${ns}-in`, 'outside'));
  await cluster.kube.apply(namespace(`${ns}-new`, label));
  await cluster.kube.apply(configMap(`${ns}-new`, 'fresh'));
  await expect.poll(() => story().at(-1)).toBe('added fresh');
  expect(story().filter((line) => line !== 'modified old')).toEqual([
    'added first',
    'added old',
    'deleted first (unselected)',
    'added fresh',
  ]);
});

test('with both namespaces and namespaceLabels, an object must be in a namespace that meets both', async () => {
  const [second, outside, label] = [`${ns}-second`, `${ns}-outside`, { [ns]: '' }];
  for (const name of [second, outside]) await cluster.kube.apply(namespace(name));
  for (const name of [ns, second, outside]) await cluster.kube.apply(configMap(name, name.replace(ns, 'm')));
  const { story, proxy } = await watching({ namespaces: [ns, second], namespaceLabels: ns });
  for (const name of [outside, second]) await cluster.kube.apply(namespace(name, label));
  await expect.poll(story).toEqual(['added m-second']);
  await cluster.kube.apply(namespace(ns, label));
  await expect.poll(story).toEqual(['added m-second', 'added m']);
  expect(proxy.requests.filter(({ url }) => url.pathname.includes(outside))).toEqual([]);
});

test('each time that a namespace joins or leaves, its unchanged object has an event with a new id', async () => {
  await put('m');
  const { events } = await watching({ namespaces: undefined, namespaceLabels: ns });
  for (let count = 1; count <= 5; count++) {
    await cluster.kube.apply(namespace(ns, count % 2 ? { [ns]: '' } : {}));
    await expect.poll(() => events().length).toBe(count);
  }
  await cluster.kube.delete(configMap(ns, 'm'));
  await expect.poll(() => new Set(events().map(({ id }) => id)).size).toBe(6);
});

test('60 namespaces that join at once each bring their object exactly once, over two watches', async () => {
  const { story, proxy } = await watching({ namespaces: undefined, namespaceLabels: ns });
  const names = Array.from({ length: 60 }, (_, index) => `${ns}-${index}`);
  await Promise.all(
    names.map(async (name) => {
      await cluster.kube.apply(namespace(name, { [ns]: '' }));
      await cluster.kube.apply(configMap(name, name));
    }),
  );
  await expect.poll(() => story().sort()).toEqual(names.map((name) => `added ${name}`).sort());
  await expect.poll(() => proxy.openWatches().length).toBe(2);
});

test('a kind whose CRD comes later is waited for, and again after the CRD is replaced', async () => {
  const resource = { apiVersion: 'example.com/v1', kind: 'Late', plural: 'lates' };
  const { story, logs, proxy } = await watching({ resource });
  expect(logs).toMatchObject([{ level: 'warn', problem: 'unserved' }]);
  for (const name of ['one', 'two']) {
    await installCrd(cluster.kube, 'Late');
    await cluster.kube.apply({ apiVersion: 'example.com/v1', kind: 'Late', metadata: { namespace: ns, name } });
    await expect.poll(() => story().at(-1)).toBe(`added ${name}`);
    // Without a stream, the deletion would be seen only once the kind is served again.
    await expect.poll(() => proxy.openWatches().length).toBe(1);
    const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name: 'lates.example.com' };
    await cluster.kube.delete(crd);
    await expect.poll(() => cluster.kube.get(crd)).toBeUndefined();
    await expect.poll(() => story().at(-1)).toBe(`deleted ${name} (deleted)`);
  }
});

test.for([
  [
    { resource: { apiVersion: 'v1', kind: 'ComponentStatus', plural: 'componentstatuses' }, namespaces: undefined },
    'cannot be watched',
  ],
  [{ resource: { apiVersion: 'v1', kind: 'Node', plural: 'nodes' } }, 'is not in a namespace'],
] as const)(
  'a binding that can never watch says why, and does not hold up the start: %j',
  async ([binding, reason]) => {
    const { logs } = await watching(binding);
    expect(logs).toMatchObject([{ level: 'error', problem: 'unwatchable', reason: expect.stringContaining(reason) }]);
  },
);

test("a Secret's values reach neither the queue nor the log, and changes still sees them", async () => {
  const resource = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets' };
  const { messages, logs, story, events, ready } = await startWatcher(cluster.kubeconfigPath, [
    functionSpec('f', [watchBinding({ resource, namespaces: [ns], changes: '.data' })]),
    functionSpec('failing', [watchBinding({ resource, namespaces: [ns], changes: '.data.key | error' })]),
  ]);
  await ready;
  const secret = (key: string, note: string) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { namespace: ns, name: 's', labels: { app: 'x' }, annotations: { note } },
    stringData: { key },
  });
  await cluster.kube.apply(secret('hunter2', 'hunter2'));
  await cluster.kube.apply(secret('hunter2', 'hunter2 again'));
  await cluster.kube.delete(await cluster.kube.apply(secret('hunter3', 'hunter3')));
  await expect.poll(() => story('f')).toEqual(['added s', 'modified s', 'deleted s (deleted)']);
  expect(events('f')[0].data.object.metadata.labels).toEqual({ app: 'x' });
  expect(logs).toHaveLength(1);
  expect(JSON.stringify([messages, logs])).not.toMatch(new RegExp(`hunter|${btoa('hunter')}`));
});

test('functions share a watch, and one held back by its startup joins it without a gap', async () => {
  const bucket = memoryBucket();
  const maps = watchBinding({ namespaces: [ns] });
  const boots = ['one', 'two'].map((name) => ({ type: 'startup' as const, name }));
  const functions = [functionSpec('a', [maps]), functionSpec('b', [maps]), functionSpec('late', [...boots, maps])];
  const { story, events, proxy, ready } = await startWatcher(cluster.kubeconfigPath, functions, { bucket });
  await put('m');
  await expect
    .poll(() => [story('a'), story('b'), story('late')])
    .toEqual([['added m'], ['added m'], ['startup', 'startup']]);
  expect(events('late')).toMatchObject([
    { binding: 'one', partitionkey: 'startup', data: { last: false } },
    { binding: 'two', partitionkey: 'startup', data: { last: true } },
  ]);
  expect(proxy.requests.filter(({ url }) => url.pathname.endsWith('configmaps') && isList(url))).toHaveLength(1);

  bucket.files.set(startupMarkerKey('late'), startupMarker(events('late')[1].data.revision));
  await ready;
  await put('m', { a: '1' });
  await expect.poll(() => story('late').slice(2)).toEqual(['added m', 'modified m']);
  expect(story('a')).toEqual(['added m', 'modified m']);
  expect(proxy.openWatches()).toHaveLength(1);

  bucket.files.forEach((_, key) => key.startsWith('checkpoints/') && bucket.files.delete(key));
  const restarted = await startWatcher(cluster.kubeconfigPath, functions, { bucket });
  await expect.poll(() => restarted.story('late')).toEqual(['added m']);
  const revised = await startWatcher(cluster.kubeconfigPath, [functionSpec('late', boots, { revision: 'r2' })], {
    bucket,
  });
  await expect.poll(revised.story).toEqual(['startup', 'startup']);
});

test('one change to each of five kinds in each of 200 selected namespaces arrives, over six watches', async () => {
  const kinds = ['ConfigMap', 'Secret', 'ServiceAccount', 'LimitRange', 'ResourceQuota'];
  const names = Array.from({ length: 200 }, (_, index) => `${ns}-${index}`);
  await Promise.all(names.map((name) => cluster.kube.create(namespace(name, { [ns]: '' }))));
  const bindings = kinds.map((kind) =>
    watchBinding({ name: kind, resource: { apiVersion: 'v1', kind, plural: '' }, namespaceLabels: ns }),
  );
  const { events, watcher, ready } = await startWatcher(cluster.kubeconfigPath, [functionSpec('f', bindings)]);
  await ready;
  for (const kind of kinds) {
    await Promise.all(
      names.map((name) => cluster.kube.create({ apiVersion: 'v1', kind, metadata: { namespace: name, name: 'x' } })),
    );
  }
  await expect.poll(() => new Set(events().map(({ subject }) => subject)).size).toBe(1000);
  expect(watcher.status.watches).toMatchObject(
    Array(6).fill({ health: 'healthy', hooks: ['f'], lastHeard: expect.any(String) }),
  );
});
