import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import type { HookSpec } from '../../core/contract/manifest.ts';
import type { Message } from '../../watcher/send/message.ts';
import { startTestCluster, type TestCluster } from '../support/cluster.ts';
import { configMap, namespace } from '../support/objects.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';
import { IDLE_FUNCTIONS, startWatcher } from './harness.ts';

let cluster: TestCluster;
let ns: string;
let count = 0;
beforeAll(async () => void (cluster = await startTestCluster()));
afterAll(() => cluster.stop());
beforeEach(async () => void (await cluster.kube.apply(namespace((ns = `space-${count++}`)))));

const ROUNDS = Array.from({ length: 24 }, (_, round) => String(round).padStart(2, '0'));
/** About six of these fill a send buffer. */
const put = (name: string, round: string) =>
  cluster.kube.apply(configMap(ns, name, { round, filler: 'x'.repeat(40_000) }));
const bindings = () => [watchBinding({ namespaces: [ns] })];

/** Two functions on one watch. The queue of `slow` accepts a call only when the test says so. */
async function startPair(lane: HookSpec['lane']) {
  const received = { slow: [] as string[], free: [] as string[] };
  const calls: (() => void)[] = [];
  const senderFor = (name: 'slow' | 'free') => async (batch: readonly Message[]) => {
    if (name === 'slow') await new Promise<void>((accept) => calls.push(accept));
    const events = batch.flatMap(({ body }) => JSON.parse(body));
    received[name].push(...events.map(({ data }) => data.object.data.round));
    return new Map();
  };
  const functions = [functionSpec('slow', bindings(), { lane }), functionSpec('free', bindings()), ...IDLE_FUNCTIONS];
  const started = await startWatcher(cluster.kubeconfigPath, functions, { senderFor });
  const acceptOne = async () => void (await vi.waitUntil(() => calls.shift(), { interval: 1, timeout: 30_000 }))();
  return { ...started, received, acceptOne };
}

test.each<[string, HookSpec['lane'], (round: string) => string, boolean]>([
  ['one hot object', 'object', () => 'hot', false],
  ['a single lane', 'single', (round) => `m${round}`, false],
  ["a single lane's first list", 'single', (round) => `m${round}`, true],
])('%s behind a slow queue does not set the pace for another function', async (_, lane, nameOf, isListed) => {
  const write = async () => {
    for (const round of ROUNDS) await put(nameOf(round), round);
  };
  if (isListed) await write();
  const { received, acceptOne, ready } = await startPair(lane);
  if (!isListed) await ready.then(write);

  // A call a second is slow, but not so slow that the watcher pauses the function.
  const ticking = setInterval(() => void acceptOne(), 1000);
  await vi
    .waitUntil(() => received.free.length === ROUNDS.length, { timeout: 30_000 })
    .finally(() => clearInterval(ticking));
  // At the slow queue's pace, this would take a call for each event that its buffer cannot hold.
  expect(received.slow.length).toBeLessThan(ROUNDS.length / 2);

  while (received.slow.length < ROUNDS.length) await acceptOne();
  await expect.poll(() => received).toEqual({ slow: ROUNDS, free: ROUNDS });
});

test('a refusing queue holds up no function that shares its watch, misses nothing, and then shares it again', async () => {
  const functions = [...['stuck', 'free'].map((name) => functionSpec(name, bindings())), ...IDLE_FUNCTIONS];
  // The API server sends a bookmark 2 s before it ends a stream.
  const timing = { streamSeconds: 3, silenceSeconds: 85 };
  const { queue, events, ready, proxy } = await startWatcher(cluster.kubeconfigPath, functions, { timing });
  await ready;
  queue.refusing.add('stuck');
  for (const round of ROUNDS) await put('m', round);
  const roundsOf = (hook: string) => events(hook).map(({ data }) => data.object.data.round);
  await expect.poll(() => roundsOf('free')).toEqual(ROUNDS);
  queue.refusing.clear();
  await expect.poll(() => roundsOf('stuck')).toEqual(ROUNDS);
  expect(roundsOf('free')).toEqual(ROUNDS);

  const isShared = async () => {
    await cluster.kube.apply(configMap('default', 'elsewhere', { at: String(Date.now()) }));
    const opened = proxy.requests.filter(({ url }) => url.searchParams.has('watch'));
    return proxy.openWatches().length === 1 && Date.now() - opened.at(-1)!.at > 500;
  };
  await expect.poll(isShared).toBe(true);
});
