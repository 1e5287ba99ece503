import { setTimeout as sleep } from 'node:timers/promises';
import { buildForBench, startHookline } from '../rig/hookline-operator.ts';
import { measureJob, until, type Operator } from '../rig/operator.ts';
import { startShellOperator } from '../rig/real-operators.ts';
import type { Bench, Scenario } from './scenario.ts';
import { hookProject, openOutput, type HookOptions } from './target-hook.ts';

interface HookJob {
  readonly objects: number;
  /** Each is to a different Pod. They are made as fast as etcd takes them. */
  readonly changes: number;
  readonly hook: HookOptions;
  /** Hookline's settings under `hooks`, by their name in the results. */
  readonly settings: Readonly<Record<string, object>>;
  /** Default: as many as Hookline. */
  readonly peerRounds?: number;
}

const ONE_LANE = { hookline: {}, combined: { combineContexts: true } };
/** For the run that has just ended to be settled, and for any run too many to show. */
const REST_MS = 200;

export const burstJob: Scenario = (bench) => {
  const { objects } = bench.sizes.jobs;
  return runHookJob(bench, 'job-burst', { objects, changes: objects, hook: {}, settings: ONE_LANE });
};

export const snapshotJob: Scenario = (bench) => {
  const hook = { listsAll: true, binding: { keepFullObjectsInMemory: false } };
  return runHookJob(bench, 'job-snapshot', { ...bench.sizes.jobs.snapshot, hook, settings: ONE_LANE });
};

/** shell-operator needs a minute, nearly all of it asleep, so one round says enough. */
export const waitingJob: Scenario = (bench) => {
  const { objects } = bench.sizes.jobs;
  const settings = { hookline: { lane: 'object', concurrency: 10 } };
  const hook = { call: 'sleep 0.05' };
  return runHookJob(bench, 'job-waiting', { objects, changes: objects, hook, settings, peerRounds: 1 });
};

/** Each round has new processes, which have had their Synchronization when the clock starts. */
async function runHookJob({ rig, sizes, programs, recorder }: Bench, name: string, job: HookJob) {
  const { objects, changes, hook, settings, peerRounds = sizes.rounds } = job;
  // `change` leaves one Pod alone.
  const [record, pods] = [recorder(name), await rig.pods(objects + 1, sizes.podBytes)];
  record.add('objects', 'all', objects);
  record.add('changes', 'all', changes);

  async function measure(start: (env: NodeJS.ProcessEnv) => Promise<Operator>) {
    const output = await openOutput(rig);
    const operator = await start(output.env);
    await until(operator, () => output.runs() > 0);
    await sleep(REST_MS);
    await measureJob(rig, operator, record, async () => {
      await pods.change({ count: changes, field: 'step' });
      await until(operator, () => output.done().length >= changes);
    });
    await sleep(REST_MS);
    record.add('runs', operator.name, output.runs() - 1);
    await rig.clear();
    await output.checkFiles(pods, changes);
    if (hook.listsAll) await output.checkList(pods);
  }

  const { shellOperator } = programs;
  for (let round = 0; round < sizes.rounds; round++) {
    for (const [name, own] of Object.entries(settings)) {
      const build = await buildForBench(rig, await hookProject(pods, hook, own));
      await measure((env) => startHookline(rig, build, { name, env }));
    }
    if (shellOperator && round < peerRounds)
      await measure(async (env) => startShellOperator(rig, shellOperator, await hookProject(pods, hook), { env }));
  }
}
