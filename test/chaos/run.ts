import { DeleteMessageCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { check, type Evidence } from './checker.ts';
import { startControllerWorkload, wrongChildren } from './controller.ts';
import { FAULTS, type FaultName } from './faults.ts';
import { HOOKS } from './handlers.ts';
import { UNLABELLED_NAMESPACE } from './namespaces.ts';
import { seeded } from './random.ts';
import { startRig, type Rig } from './rig.ts';
import { runsIn } from './runs.ts';
import { until } from './waiting.ts';
import { startWorkload } from './workload.ts';

export interface ChaosOptions {
  seed: number;
  changes: number;
  checkpoints?: boolean;
  /** Default: every one, in an order that the seed decides. */
  faults?: FaultName[];
  /** The least that the API server stays down. It always outlasts a handler's attempts. Default: 0. */
  outageSeconds?: number;
}

/** A fault lasts about this long, and its share of the changes is spread over that time. Any left at its end follow at once. */
const STAGE_MS = 8000;

/** The seed fixes the changes, the handlers' failures and the order of the faults. How they interleave is up to the machine. */
export async function runChaos({ seed, changes, checkpoints = true, faults, outageSeconds = 0 }: ChaosOptions) {
  const rig = await startRig(seed, checkpoints);
  try {
    await until('a leader is ready', () => rig.replicas.leader()?.ready);
    const stages = [undefined, ...(faults ?? seeded(seed, 'faults').shuffled(Object.keys(FAULTS) as FaultName[]))];
    const share = changes / stages.length;
    let stage = { index: 0, since: Date.now() };
    const isDue = (change: number) =>
      change < share * (stage.index + Math.min(1, (Date.now() - stage.since) / STAGE_MS));
    const workload = startWorkload(rig, seed, changes, isDue);
    const owners = startControllerWorkload(rig.kube, seed);
    for (const [index, fault] of stages.entries()) {
      stage = { index, since: Date.now() };
      // The fault strikes while changes are flowing.
      await until('the stage has begun', () => workload.progress() >= share * (index + 0.1));
      await (fault ? FAULTS[fault](rig, { outageSeconds }) : until('a run is killed', () => killedRuns(rig) > 0));
      stage.since = 0;
      await until('the stage is over', () => workload.progress() >= Math.floor(share * (index + 1)));
    }
    await workload.done;
    const controllerChanges = await owners.stop();
    // The last timers are seconds away. What is still wrong after a minute is a finding.
    await until('each owner has its children', async () => (await wrongChildren(rig.kube)).length === 0, 60).catch(
      () => {},
    );
    await settle(rig);

    const evidence = { history: workload.history, ...(await gather(rig)) };
    const count = (start: string) => rig.replicas.messages.filter(({ msg }) => msg.startsWith(start)).length;
    const facts = {
      changes: evidence.history.length,
      controllerChanges,
      queued: evidence.queued.length,
      batched: rig.awsProxy.counts.batched,
      deadLetters: evidence.deadLetters.length,
      terms: count('leading'),
      relists: count('listing'),
      awsFaults: rig.awsProxy.counts.injected,
      lateSends: rig.awsProxy.counts.heldSends,
      killedRuns: killedRuns(rig),
      throttledMessages: rig.lambda.throttles.size,
      mostThrottles: Math.max(0, ...rig.lambda.throttles.values()),
      mostRunsInOutage: Math.max(0, ...rig.outageRuns),
      namespaceToggles: rig.namespaces.toggles(),
      watcherExits: count('exited with code 1'),
    };
    return {
      ...check(evidence),
      wrongChildren: await wrongChildren(rig.kube),
      facts,
      evidence: {
        ...evidence,
        messages: rig.replicas.messages,
        failures: rig.logs.filter(({ level }) => level !== 'info'),
      },
    };
  } finally {
    await rig.stop();
  }
}

const killedRuns = ({ logs }: Rig) => logs.filter(({ msg }) => msg.startsWith('invocation failed')).length;

async function settle({ kube, namespaces, logs, replicas, backlog }: Rig) {
  // An event from this namespace then shows that the watch of namespaces has caught up too.
  await namespaces.toggle('scoped');
  for (const namespace of HOOKS) {
    const metadata = { namespace, name: 'end', labels: { selected: '' } };
    await kube.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { step: '1' } });
  }
  const hasEnded = (hook: string) => logs.some((line) => line.hook === hook && line.name === 'end');
  await until('every watch has caught up', () => HOOKS.every(hasEnded));
  const endedAt = Date.now();
  await until('the leader has sent everything', () => replicas.idleAt() > endedAt);
  await until('the queues are empty', async () => (await backlog()) === 0);
}

async function gather({ logs, aws, awsProxy, replicas, kube, namespaces }: Rig): Promise<Omit<Evidence, 'history'>> {
  const deadLetters: string[] = [];
  const QueueUrl = aws.deadLetterQueueUrl;
  for (let message; (message = (await aws.sqs.send(new ReceiveMessageCommand({ QueueUrl }))).Messages?.[0]);) {
    deadLetters.push(JSON.parse(message.Body!).id);
    await aws.sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: message.ReceiptHandle }));
  }
  const held = await kube.list({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'held' });
  const stillHeld = held.filter(({ metadata }) => metadata.deletionTimestamp).map(({ metadata }) => metadata.name);
  const relists = replicas.messages.filter(({ msg }) => msg.startsWith('listing')).map(({ at }) => at);
  const { queued, saved: checkpoints } = awsProxy;
  const scope = { labelled: [...namespaces.labelled], never: UNLABELLED_NAMESPACE };
  return { ...runsIn(logs), deadLetters, stillHeld, queued, checkpoints, crashes: replicas.crashes, relists, scope };
}
