import { readFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { WatchBinding } from '../../core/contract/manifest.ts';
import { rereadNotePrefix } from '../../core/contract/reread-note.ts';
import type { Message } from '../../watcher/send/message.ts';
import { startTestCluster, type TestCluster } from '../support/cluster.ts';
import { answerWithStatus, isList, isWatch, type Interceptor } from '../support/fault-proxy.ts';
import { configMap, installCrd, namespace } from '../support/objects.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';
import { memoryBucket, startWatcher } from './harness.ts';

let cluster: TestCluster;
let bucket: ReturnType<typeof memoryBucket>;
let ns: string;
let count = 0;
beforeAll(async () => void (cluster = await startTestCluster()));
afterAll(() => cluster.stop());
beforeEach(async () => {
  bucket = memoryBucket();
  await cluster.kube.apply(namespace((ns = `space-${count++}`)));
});

const put = (name: string, data = {}, labels = {}) => cluster.kube.apply(configMap(ns, name, data, labels));
const remove = (name: string) => cluster.kube.delete(configMap(ns, name));

/** Another leader on the same bucket. */
async function lead(binding: Partial<WatchBinding> = {}, options = {}, hook = {}) {
  const spec = functionSpec('f', [watchBinding({ namespaces: [ns], ...binding })], hook);
  const started = await startWatcher(cluster.kubeconfigPath, [spec], { bucket, ...options });
  await started.ready;
  return started;
}

/** What a leader sends before it has caught up, shown by a change made now. It then stops cleanly. */
async function backlogOf({ story, watcher }: Awaited<ReturnType<typeof lead>>, labels = {}) {
  const name = `sentinel-${count++}`;
  await put(name, {}, labels);
  await expect.poll(story).toContain(`added ${name}`);
  expect(await watcher.stop()).toBe(true);
  return story().filter((line) => !line.includes('sentinel'));
}

function historyExpired(): { intercept: Interceptor } {
  let refused = false;
  return { intercept: (url, response) => isWatch(url) && !refused && (refused = answerWithStatus(response, 410)) };
}
function mapsExpired(): Interceptor {
  const { intercept } = historyExpired();
  return (url, response) => url.pathname.endsWith('/configmaps') && intercept(url, response);
}
const checkpointed = (text: string) => expect.poll(() => [...bucket.files.values()].join()).toContain(text);

test('a restart with nothing changed sends nothing, and does not list', async () => {
  await Promise.all(['a', 'b'].map((name) => put(name)));
  expect(await backlogOf(await lead())).toHaveLength(2);
  const second = await lead();
  expect(await backlogOf(second)).toEqual([]);
  expect(second.proxy.requests.filter(({ url }) => isList(url))).toEqual([]);
});

test.each([
  ['resumes', () => ({}), ['added brief', 'deleted brief (deleted)']],
  ['is too late to resume', historyExpired, []],
])('a leader that %s sends what changed while none was running', async (_, options, fleeting) => {
  for (const name of ['same', 'edited', 'removed', 'recreated']) await put(name);
  await backlogOf(await lead());
  await put('edited', { a: '1' });
  await put('brief');
  for (const name of ['removed', 'recreated', 'brief']) await remove(name);
  for (const name of ['recreated', 'new']) await put(name);

  const expected = [
    'added new',
    'added recreated',
    'deleted recreated (deleted)',
    'deleted removed (deleted)',
    'modified edited',
  ];
  const second = await lead({}, options());
  await expect.poll(second.story).toContain('deleted removed (deleted)');
  expect((await backlogOf(second)).sort()).toEqual([...expected, ...fleeting].sort());
});

test.each([
  ['a clean stop', true, []],
  ['a crash', false, ['modified m']],
])('after %s, a list that finds only a filtered change sends %j', async (_, isClean, expected) => {
  await put('m', { a: '1' });
  const first = await lead({ changes: '.data.a' });
  await checkpointed(`${ns}/m`);
  if (isClean) await first.watcher.stop();
  else first.watcher.abandon();
  await put('m', { a: '1', b: '1' });
  expect(await backlogOf(await lead({ changes: '.data.a' }, historyExpired()))).toEqual(expected);
});

test('what the queue had not taken is sent by the next leader', async () => {
  const first = await lead();
  first.queue.refusing.add('f');
  await put('unsent');
  await expect.poll(() => first.watcher.status.queues[0]!.unsent).toBe(1);
  expect(await first.watcher.stop()).toBe(false);
  expect(await backlogOf(await lead())).toEqual(['added unsent']);
});

/** A leader that sends `line` for what `act` does, and crashes before any checkpoint knows of it. */
async function crashAfter(line: string, act: () => Promise<unknown>, binding: Partial<WatchBinding> = {}) {
  await (await lead(binding)).watcher.stop();
  const { watcher, story, events } = await lead(binding);
  const saved = new Map(bucket.files);
  await act();
  await expect.poll(story).toContain(line);
  watcher.abandon();
  bucket = memoryBucket(saved);
  return events();
}

const isScanning = (url: URL) => url.searchParams.get('timeoutSeconds') === '1';

/** The leader can scan the history, and then its stream gets nowhere, as behind a long backlog. */
function stalledReplay() {
  let stream: ServerResponse;
  const intercept: Interceptor = (url, response) => {
    if (!isWatch(url) || isScanning(url)) return false;
    (stream = response.writeHead(200)).flushHeaders();
    return true;
  };
  return { intercept, reset: () => stream.destroy() };
}

test.each(['the same leader', 'the next leader'])(
  'once a leader has resumed after a crash, %s misses no deletion though the history expires before the replay',
  async (who) => {
    await crashAfter('added brief', () => put('brief'));
    await remove('brief');
    await put('brief');
    const { intercept, reset } = stalledReplay();
    let leader = await lead({}, { intercept });
    if (who === 'the same leader') {
      leader.proxy.intercept(historyExpired().intercept);
      reset();
    } else {
      await leader.watcher.stop();
      leader = await lead({}, historyExpired());
    }
    await expect.poll(leader.story).toContain('added brief');
    expect(await backlogOf(leader)).toEqual(['deleted brief (deleted)', 'added brief']);
  },
);

test('a successor scans the history even if the last checkpoint was cut during a list, and so has no position', async () => {
  await crashAfter('added brief', () => put('brief'));
  for (const [key, json] of bucket.files) bucket.files.set(key, json.replace(/"position":"\d+",/g, ''));
  await remove('brief');
  expect(await backlogOf(await lead())).toEqual(['deleted brief (deleted)']);
});

test('a replay that gets through sends each object from the scan once, and the next leader does not scan again', async () => {
  await crashAfter('added brief', () => put('brief'));
  await remove('brief');
  expect(await backlogOf(await lead())).toEqual(['added brief', 'deleted brief (deleted)']);
  const third = await lead({}, historyExpired());
  expect((await backlogOf(third)).filter((line) => line.includes('brief'))).toEqual([]);
  expect(third.proxy.requests.filter(({ url }) => isScanning(url))).toEqual([]);
});

test('an object sent just before a crash is unselected if its namespace has left since', async () => {
  const binding = { namespaces: undefined, namespaceLabels: ns };
  const [leaving, stranger] = [`${ns}-leaving`, `${ns}-stranger`];
  for (const name of [ns, leaving]) await cluster.kube.apply(namespace(name, { [ns]: '' }));
  await cluster.kube.apply(namespace(stranger));
  await crashAfter('added m', () => cluster.kube.apply(configMap(leaving, 'm')), binding);
  await cluster.kube.apply(namespace(leaving));
  await cluster.kube.apply(configMap(stranger, 'never-selected'));
  expect(await backlogOf(await lead(binding))).toEqual(['deleted m (unselected)']);
});

test('a namespace that joined just before a crash, and has left since, takes its older objects along', async () => {
  const binding = { namespaces: undefined, namespaceLabels: ns };
  const visitor = `${ns}-visitor`;
  await cluster.kube.apply(namespace(ns, { [ns]: '' }));
  await cluster.kube.apply(namespace(visitor));
  for (const name of ['gone', 'kept']) await cluster.kube.apply(configMap(visitor, name));
  await crashAfter('added kept', () => cluster.kube.apply(namespace(visitor, { [ns]: '' })), binding);
  await cluster.kube.delete(configMap(visitor, 'gone'));
  await cluster.kube.apply(namespace(visitor));
  expect((await backlogOf(await lead(binding))).sort()).toEqual([
    'deleted gone (deleted)',
    'deleted kept (unselected)',
  ]);
});

test.each([
  ['resumes', () => ({})],
  ['is too late to resume', () => ({ intercept: mapsExpired() })],
])('a leader that %s brings back the objects of a namespace that left just before a crash', async (_, options) => {
  const binding = {
    namespaces: undefined,
    namespaceLabels: ns,
    events: ['added', 'deleted'],
  } satisfies Partial<WatchBinding>;
  const wavering = `${ns}-wavering`;
  for (const name of [ns, wavering]) await cluster.kube.apply(namespace(name, { [ns]: '' }));
  await Promise.all([put('steady'), cluster.kube.apply(configMap(wavering, 'm'))]);
  await crashAfter('deleted m (unselected)', () => cluster.kube.apply(namespace(wavering)), binding);
  await cluster.kube.apply(namespace(wavering, { [ns]: '' }));
  expect(await backlogOf(await lead(binding, options()))).toEqual(['added m']);
});

test('an unanswered object of a namespace that a deploy has dropped is unselected, without a request there', async () => {
  const dropped = `${ns}-dropped`;
  await cluster.kube.apply(namespace(dropped));
  const first = await lead({ namespaces: [ns, dropped], labels: 'on' });
  first.queue.refusing.add('f');
  await cluster.kube.apply(configMap(dropped, 'm', {}, { on: '' }));
  await expect.poll(() => first.watcher.status.queues[0]!.unsent).toBe(1);
  await first.watcher.stop();
  const intercept: Interceptor = (url, response) => url.pathname.includes(dropped) && answerWithStatus(response, 403);
  expect(await backlogOf(await lead({ labels: 'on' }, { intercept }), { on: '' })).toEqual(['deleted m (unselected)']);
});

test('a new object whose send got no answer is in the checkpoint, so its deletion is found by a list', async () => {
  const first = await lead();
  first.queue.refusing.add('f');
  await checkpointed((await put('unanswered')).metadata.uid);
  first.watcher.abandon();
  await remove('unanswered');
  const second = await lead({}, historyExpired());
  expect(await backlogOf(second)).toEqual(['deleted unanswered (deleted)']);
});

test('an object that a restore of etcd brings back is sent again after the namesake that replaced it', async () => {
  const binding = { events: ['added', 'deleted'] } satisfies Partial<WatchBinding>;
  await put('m');
  const first = await lead(binding);
  await backlogOf(first);
  const possiblySent = `"sightings":[["successor","${ns}/m"]]`;
  for (const [key, json] of bucket.files) bucket.files.set(key, json.replaceAll('"sightings":[]', possiblySent));
  const second = await lead(binding, historyExpired());
  expect(await backlogOf(second)).toEqual(['deleted m (deleted)', 'added m']);
  expect(second.events()[1].id).not.toBe(first.events()[0].id);
});

test('a replay for one stuck lane does not bring back an object whose deletion was sent', async () => {
  await put('m', { a: '1' });
  const sent: string[] = [];
  const senderFor = () => async (batch: readonly Message[]) => {
    const stuck = batch.filter(({ lane }) => lane.includes('stuck'));
    sent.push(...batch.filter((each) => !stuck.includes(each)).map(({ body }) => JSON.parse(body).type));
    return new Map(stuck.map((message) => [message, 'refused']));
  };
  const first = await lead({ changes: '.data.a' }, { senderFor });
  await expect.poll(() => sent).toHaveLength(1);
  await put('stuck');
  await put('m', { a: '1', b: 'filtered' });
  await remove('m');
  await expect.poll(() => sent).toContain('dev.hookline.resource.deleted');
  await first.watcher.stop();
  expect(await backlogOf(await lead({ changes: '.data.a' }))).toEqual(['added stuck']);
});

test('a damaged checkpoint is reported and set aside, and the one before it serves', async () => {
  await put('old');
  await backlogOf(await lead());
  const second = await lead();
  await put('newer');
  await backlogOf(second);
  const newest = [...bucket.files.keys()].sort().at(-1)!;
  bucket.files.set(newest, bucket.files.get(newest)!.slice(0, -9));
  await remove('old');

  const third = await lead();
  expect(await backlogOf(third)).toContain('deleted old (deleted)');
  expect(third.logs).toMatchObject([
    { level: 'error', msg: expect.stringContaining(newest), reason: 'It is not JSON' },
  ]);
  expect(bucket.files.has(`damaged/${newest}`)).toBe(true);
  expect((await lead()).logs).toEqual([]);
});

test("a deposed leader's checkpoint does not replace its successor's", async () => {
  const deposed = await lead();
  deposed.queue.refusing.add('f');
  await put('m');
  expect(await backlogOf(await lead())).toEqual(['added m']);
  await deposed.watcher.stop();
  expect(await backlogOf(await lead())).toEqual([]);
});

test('a checkpoint of another cluster is compared, not resumed', async () => {
  await backlogOf(await lead());
  const elsewhere = await lead({}, { cluster: 'another' });
  expect(elsewhere.proxy.requests.filter(({ url }) => isList(url))).toHaveLength(1);
});

test('new selectors add and unselect the objects that they concern, and no others', async () => {
  await Promise.all([put('a', {}, { a: '' }), put('b', {}, { b: '' }), put('both', {}, { a: '', b: '' })]);
  await backlogOf(await lead({ labels: 'a' }), { a: '' });
  expect((await backlogOf(await lead({ labels: 'b' }), { b: '' })).sort()).toEqual([
    'added b',
    'deleted a (unselected)',
  ]);
});

test('new selectors do not send a Secret again for a change that was ignored', async () => {
  const secret = (name, word, labels) => ({ ...configMap(ns, name, { word: btoa(word) }, labels), kind: 'Secret' });
  const binding = { resource: { apiVersion: 'v1', kind: 'Secret', plural: 'secrets' }, changes: '.type' };
  const first = await lead({ ...binding, labels: 'a' });
  for (const word of ['old', 'new']) await cluster.kube.apply(secret('edited', word, { a: '' }));
  await cluster.kube.apply(secret('last', 'any', { a: '' }));
  await expect.poll(first.story).toEqual(['added edited', 'added last']);
  await first.watcher.stop();
  await cluster.kube.apply(secret('other', 'any', {}));
  const second = await lead(binding);
  await second.watcher.stop();
  expect(second.story()).toEqual(['added other']);
});

test.each<[string, () => Partial<WatchBinding>[]]>([
  ['labels', () => [{ labels: 'on' }, { labels: 'off' }]],
  ['names', () => [{ names: ['m'] }, { names: ['other'] }]],
  ['namespaces', () => [{}, { namespaces: ['kube-node-lease'] }]],
])('deploys that change %s back and forth give an unchanged object a new event id each time', async (_, bindings) => {
  await put('m', {}, { on: '' });
  const ids: string[] = [];
  for (const binding of [...bindings(), ...bindings()]) {
    const { watcher, events } = await lead(binding);
    await watcher.stop();
    ids.push(...events().map(({ id }) => id));
  }
  expect([ids.length, new Set(ids).size]).toEqual([4, 4]);
});

test.each([
  ['joined', 'added m'],
  ['left', 'deleted m (unselected)'],
])('an event that is sent again after a crash keeps its id, although its namespace has just %s', async (what, line) => {
  const binding = { namespaces: undefined, namespaceLabels: ns };
  const setLabel = (isOn: boolean) => cluster.kube.apply(namespace(ns, isOn ? { [ns]: '' } : {}));
  await Promise.all([put('m'), setLabel(what === 'left')]);
  const [sent] = await crashAfter(line, () => setLabel(what === 'joined'), binding);
  const { events } = await lead(binding);
  await expect.poll(events).toMatchObject([{ id: sent.id }]);
});

test('a namespace that joined or left while no leader ran brings or takes its objects', async () => {
  const binding = { namespaces: undefined, namespaceLabels: ns };
  const [leaving, joining] = [`${ns}-leaving`, `${ns}-joining`];
  for (const name of [ns, leaving]) await cluster.kube.apply(namespace(name, { [ns]: '' }));
  await cluster.kube.apply(namespace(joining));
  for (const name of [ns, leaving, joining]) await cluster.kube.apply(configMap(name, name.replace(ns, 'm')));
  await backlogOf(await lead(binding));
  await cluster.kube.apply(namespace(leaving));
  await cluster.kube.apply(namespace(joining, { [ns]: '' }));
  expect((await backlogOf(await lead(binding))).sort()).toEqual(['added m-joining', 'deleted m-leaving (unselected)']);
});

test('existing objects are one synchronized event per revision, in the lane of the events that follow', async () => {
  await put('existing');
  const binding = { existing: 'synchronized', queue: 'main' } as const;
  const first = await lead(binding);
  expect(await backlogOf(first)).toEqual(['synchronized']);
  expect(first.events().map(({ partitionkey }) => partitionkey)).toEqual(['queue/main', 'queue/main']);
  expect(await backlogOf(await lead(binding))).toEqual([]);
  await remove('existing');
  expect(await backlogOf(await lead(binding, {}, { revision: 'r2' }))).toEqual([
    'synchronized',
    'deleted existing (deleted)',
  ]);
});

test('a loosely named kind keeps its real name for a deletion that nobody saw', async () => {
  await installCrd(cluster.kube, 'Gizmo');
  const gizmo = await cluster.kube.apply({
    apiVersion: 'example.com/v1',
    kind: 'Gizmo',
    metadata: { namespace: ns, name: 'g' },
  });
  const binding = {
    resource: { apiVersion: '', kind: 'GIZMOS', plural: 'gizmos', loose: true },
    existing: 'ignored',
  } as const;
  const first = await lead(binding);
  await first.watcher.stop();
  await cluster.kube.delete(gizmo);
  const { events } = await lead(binding, historyExpired());
  await expect
    .poll(events)
    .toMatchObject([{ data: { reason: 'deleted', ref: { apiVersion: 'example.com/v1', kind: 'Gizmo' } } }]);
  expect(first.events()).toEqual([]);
});

test('a retired finalizer is reported', async () => {
  await (await lead({ finalizer: true })).watcher.stop();
  expect(await bucket.list('status/finalizers/hookline.dev/f.')).toHaveLength(1);
  expect((await lead()).logs).toMatchObject([
    { level: 'warn', finalizer: expect.stringMatching(/^hookline.dev\/f\./) },
  ]);
});

test('new namespaces add and unselect the objects that they concern, and no others', async () => {
  const [old, added] = [`${ns}-old`, `${ns}-new`];
  for (const name of [old, added]) await cluster.kube.apply(namespace(name));
  for (const name of [ns, old, added])
    await cluster.kube.apply(configMap(name, name.replace(ns, 'm'), {}, { [ns]: '' }));
  const changesWith = async (namespaces?: string[]) => {
    const leader = await lead({ namespaces, labels: ns });
    return (await backlogOf(leader, { [ns]: '' })).sort();
  };
  await changesWith([ns, old]);
  expect(await changesWith([added, ns])).toEqual(['added m-new', 'deleted m-old (unselected)']);
  expect(await changesWith()).toEqual(['added m-old']);
  expect(await changesWith([ns])).toEqual(['deleted m-new (unselected)', 'deleted m-old (unselected)']);
});

test('a position that the cluster has never reached, as after a restore of etcd, leads to a list', async () => {
  await backlogOf(await lead());
  for (const [key, json] of bucket.files)
    bucket.files.set(key, json.replace(/"position":"\d+"/g, '"position":"99999999"'));
  await put('m');
  expect(await backlogOf(await lead())).toEqual(['added m']);
});

test('after a crash, an object that may have left and come back is added again for a binding without modified', async () => {
  const binding = { labels: 'on', events: ['added', 'deleted'] } satisfies Partial<WatchBinding>;
  await put('m', {}, { on: '' });
  const first = await lead(binding);
  await checkpointed(`${ns}/m`);
  first.watcher.abandon();
  await put('m');
  await put('m', {}, { on: '' });
  expect(await backlogOf(await lead(binding, historyExpired()), { on: '' })).toEqual(['added m']);
});

test("a single-lane handler's startup waits in that lane", async () => {
  const spec = functionSpec('f', [{ type: 'startup', name: 'boot' }], { lane: 'single' });
  const { events } = await startWatcher(cluster.kubeconfigPath, [spec]);
  await expect.poll(events).toMatchObject([{ partitionkey: 'hook/f' }]);
});

test('what a function read while a namespace had briefly left is corrected, though the history is whole', async () => {
  const label = (labels = {}) => cluster.kube.apply({ ...namespace(ns), metadata: { name: ns, labels } });
  const binding = { namespaceLabels: 'on', changes: '.data' };
  await label({ on: '' });
  await put('unread');
  const { name, uid } = (await put('read')).metadata;
  await backlogOf(await lead(binding));

  const { resourceVersion } = (await label()).metadata;
  const key = `${rereadNotePrefix('f', 'f', 'maps')}${resourceVersion}/${uid}`;
  bucket.files.set(key, JSON.stringify({ version: 1, namespace: ns, name, uid }));
  await label({ on: '' });
  expect(await backlogOf(await lead(binding))).toEqual(['modified read']);
});

test('what a function read for itself during an outage is corrected, though the watcher never saw it', async () => {
  const note = JSON.parse(readFileSync(new URL('../fixtures/formats/read-ahead-v1.json', import.meta.url), 'utf8'));
  const shown = ({ metadata: { name, uid, resourceVersion } }: Awaited<ReturnType<typeof put>>) =>
    bucket.files.set(
      rereadNotePrefix('f', 'f', 'maps') + resourceVersion,
      JSON.stringify({ ...note, namespace: ns, name, uid }),
    );
  const binding = { changes: '.data' };
  shown(await put('seen-by-both'));
  await put('flipped', { a: 'A' });
  await backlogOf(await lead(binding));

  shown(await put('flipped', { a: 'B' }));
  await put('flipped', { a: 'A' });
  for (const name of ['brief', 'replaced', 'lasting']) shown(await put(name));
  for (const name of ['brief', 'replaced']) await remove(name);
  await put('replaced');
  const second = await lead(binding, historyExpired());
  await expect.poll(second.story).toContain('deleted brief (deleted)');
  const story = await backlogOf(second);
  expect(story.filter((line) => line.includes('replaced'))).toEqual(['deleted replaced (deleted)', 'added replaced']);
  expect(story.filter((line) => !line.includes('replaced')).sort()).toEqual([
    'added lasting',
    'deleted brief (deleted)',
    'modified flipped',
  ]);
});
