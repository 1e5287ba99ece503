import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { createLogger } from '../../core/lib/log.ts';
import { segmentKey } from '../../watcher/checkpoint/format.ts';
import { Replica } from '../../watcher/leader/replica.ts';
import { startTestCluster, type TestCluster } from '../support/cluster.ts';
import { answerWithStatus, startFaultProxy } from '../support/fault-proxy.ts';
import { memoryBucket } from './harness.ts';

let cluster: TestCluster;
let bucket: ReturnType<typeof memoryBucket>;
let lease: { namespace: string; name: string };
let count = 0;
beforeAll(async () => void (cluster = await startTestCluster()));
afterAll(() => cluster.stop());
beforeEach(() => {
  bucket = memoryBucket();
  lease = { namespace: 'default', name: `lease-${count++}` };
});

const QUICK = { renewEveryMs: 200, validMs: 1500, takeOverMs: 2500 };
/** Never runs out, so that only a release can hand over. */
const ENDLESS = { ...QUICK, takeOverMs: 3_600_000 };

async function startReplica(identity: string, leaseTiming = QUICK) {
  const proxy = await startFaultProxy(cluster.kubeconfigPath);
  const messages: string[] = [];
  const replica = new Replica({
    deployment: 'test',
    manifest: { version: 1, revision: 'm1', functions: [] },
    transport: proxy.transport,
    log: createLogger({ write: (line) => messages.push(JSON.parse(line).msg) }),
    senderFor: () => async () => new Map(),
    ...{ bucket, lease, identity, leaseTiming },
  });
  onTestFinished(async () => {
    await replica.stop();
    await proxy.stop();
  });
  return { replica, proxy, messages, term: () => replica.status()?.term };
}

test('of two replicas that start together one leads, and hands over when it stops', async () => {
  const replicas = await Promise.all(['a', 'b'].map((identity) => startReplica(identity, ENDLESS)));
  await expect
    .poll(() => replicas.map(({ messages }) => messages[0]?.split(/[,:]/)[0]).sort())
    .toEqual(['leading', 'standing by']);
  const [leader, standby] = replicas[0]!.term() ? replicas : replicas.toReversed();
  expect([leader!.term(), standby!.term(), standby!.replica.isInTouch()]).toEqual([1, undefined, true]);
  await leader!.replica.stop();
  await expect.poll(standby!.term).toBe(2);
});

test('a leader whose first save lands without an answer never writes other content under that key', async () => {
  const { write } = bucket;
  const keys: string[] = [];
  bucket.write = async (key, json) => {
    await write(key, json);
    if (keys.push(key) === 1) throw new Error('no answer');
  };
  const { term } = await startReplica('only');
  await expect.poll(term).toBe(1);
  // The same save again, and then what has changed since.
  expect(keys).toEqual([segmentKey(1, 0), segmentKey(1, 0), segmentKey(1, 1)]);
});

test('a leader that is cut off is replaced, and becomes the standby when it is back', async () => {
  const first = await startReplica('first');
  await expect.poll(first.term).toBe(1);
  const second = await startReplica('second');
  first.proxy.intercept((_, response) => answerWithStatus(response, 503));
  await expect.poll(second.term).toBe(2);
  first.proxy.intercept();
  await expect.poll(() => first.messages.slice(-2)).toEqual(['lost the Lease of term 1', 'standing by: second leads']);
  expect(first.term()).toBeUndefined();
});

test('terms go on rising when the Lease is deleted, or is behind the bucket', async () => {
  bucket.files.set(segmentKey(41, 0), JSON.stringify({ version: 1, cluster: 'c', clean: true, ledgers: [] }));
  const { term } = await startReplica('only');
  await expect.poll(term).toBe(42);
  await cluster.kube.delete({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', ...lease });
  await expect.poll(term).toBe(43);
});
