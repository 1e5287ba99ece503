import { setTimeout as sleep } from 'node:timers/promises';
import { ATTEMPTS } from './handlers.ts';
import type { Rig } from './rig.ts';
import { mostFailedRuns } from './runs.ts';
import { retrying, until } from './waiting.ts';

async function readyLeader({ replicas }: Rig) {
  await until('a leader is ready', () => replicas.leader()?.ready);
  return replicas.leader()!;
}

async function successorOf({ replicas }: Rig, term: number) {
  await until('another leader is ready', () => replicas.leader()?.ready && replicas.leader()!.term > term);
}

async function compactEtcd({ cluster, transport }: Rig) {
  const { metadata } = await transport.json<{ metadata: { resourceVersion: string } }>({ path: '/api/v1/namespaces' });
  const body = JSON.stringify({ revision: metadata.resourceVersion });
  const answer = await (await fetch(`${cluster.etcdUrl}/v3/kv/compaction`, { method: 'POST', body })).text();
  if (!/"header"|has been compacted/.test(answer)) throw new Error(`etcd did not compact: ${answer}`);
}

async function loseHistory(rig: Rig) {
  await compactEtcd(rig);
  await rig.cluster.restartApiServer();
}

/** A namespace joins or leaves just before the crash, and changes back just after it. */
async function killLeader(rig: Rig, meanwhile?: () => Promise<unknown>) {
  const { child, term } = await readyLeader(rig);
  const namespace = await rig.namespaces.toggle();
  await sleep(300);
  child.process.kill('SIGKILL');
  rig.replicas.crashes.push({ term, at: Date.now() });
  await rig.namespaces.toggle(namespace);
  await meanwhile?.();
  await successorOf(rig, term);
}

/** Waits until the handlers that call the API server have new events. The stage's share of changes may have none. */
async function queueFreshEvents({ kube, awsProxy }: Rig) {
  for (const namespace of ['plain', 'held']) {
    const metadata = { namespace, generateName: 'waiting-' };
    const { uid } = (
      await retrying(() => kube.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { step: '1' } }))
    ).metadata;
    await until('its event is queued', () => awsProxy.queued.some((event) => event.uid === uid));
  }
}

/** Each resolves when the fault is over. The workload goes on throughout. */
export const FAULTS = {
  killLeader: (rig: Rig) => killLeader(rig),

  /** The successor finds its checkpoint's position gone. */
  killLeaderAndHistory: (rig: Rig) => killLeader(rig, () => loseHistory(rig)),

  /** The successor resumes in time, and loses the history while it is still behind a backlog. */
  async loseHistoryInReplay(rig: Rig) {
    const { faults } = rig.awsProxy;
    faults.sqs = true;
    await sleep(2000);
    await killLeader(rig);
    await loseHistory(rig);
    faults.sqs = false;
  },

  async stopLeader(rig: Rig) {
    const { child, term } = await readyLeader(rig);
    child.process.kill('SIGTERM');
    await successorOf(rig, term);
  },

  /** Its last sends are held too, and land after its successor's. */
  async freezeLeader(rig: Rig) {
    const { child, term } = await readyLeader(rig);
    const { faults, counts } = rig.awsProxy;
    let release!: () => void;
    const [heldBefore, since] = [counts.heldSends, Date.now()];
    faults.holdSends = new Promise<void>((resolve) => (release = resolve));
    await until('a send is held', () => counts.heldSends > heldBefore || Date.now() - since > 2000);
    child.process.kill('SIGSTOP');
    rig.replicas.crashes.push({ term, at: Date.now() });
    faults.holdSends = undefined;
    await successorOf(rig, term);
    await sleep(1500);
    release();
    child.process.kill('SIGCONT');
  },

  /** It lasts until an event has failed as often as it has attempts, and for at least `outageSeconds`. */
  async stopApiServer(rig: Rig, { outageSeconds }: { outageSeconds: number }) {
    const { lambda, logs } = rig;
    // Nothing can change during the outage, so its events must be waiting already.
    lambda.mode = 'idle';
    await queueFreshEvents(rig);
    await rig.cluster.restartApiServer(async () => {
      const [from, end] = [logs.length, Date.now() + outageSeconds * 1000];
      const failedRuns = () => mostFailedRuns(logs.slice(from));
      lambda.mode = 'running';
      await until(
        'an event would be out of attempts',
        () => Date.now() > end && failedRuns() >= ATTEMPTS,
        outageSeconds + 240,
      );
      rig.outageRuns.push(failedRuns());
    });
  },

  /** It lasts until a message has been received more often than a function that keeps crashing could be. */
  async throttleLambda(rig: Rig) {
    const { lambda } = rig;
    lambda.mode = 'throttled';
    await queueFreshEvents(rig);
    await until('a message is throttled again and again', () => Math.max(...lambda.throttles.values()) >= 3 * ATTEMPTS);
    lambda.mode = 'running';
  },

  async blackholeWatches(rig: Rig) {
    await readyLeader(rig);
    rig.kubeProxy.silenceWatches();
    await sleep(3000);
    await compactEtcd(rig);
    await sleep(3000);
  },

  async failAws({ awsProxy: { faults } }: Rig) {
    faults.sqs = faults.s3 = true;
    await sleep(5000);
    faults.sqs = faults.s3 = false;
    // Until a checkpoint is written again, the promise's 5 s do not hold.
    await sleep(3000);
  },
};

export type FaultName = keyof typeof FAULTS;
