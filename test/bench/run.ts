import { execFile } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { promisify } from 'node:util';
import { recorderFor, type Results } from './results.ts';
import { startRig, type Rig } from './rig/rig.ts';
import { controllerJob } from './scenarios/controller-job.ts';
import { converge } from './scenarios/converge.ts';
import { bashHook, coldStart } from './scenarios/functions.ts';
import { handlers } from './scenarios/handlers.ts';
import { burstJob, snapshotJob, waitingJob } from './scenarios/hook-jobs.ts';
import { latency } from './scenarios/latency.ts';
import { memoryJob } from './scenarios/memory-job.ts';
import { outage } from './scenarios/outage.ts';
import { profile } from './scenarios/profile.ts';
import { reload } from './scenarios/reload.ts';
import type { Programs } from './scenarios/scenario.ts';
import { fewPods, largePods, manyPods, usualPods } from './scenarios/watching.ts';
import type { Sizes } from './sizes.ts';

export const SCENARIOS = {
  'job-burst': burstJob,
  'job-snapshot': snapshotJob,
  'job-waiting': waitingJob,
  'job-controller': controllerJob,
  'job-memory': memoryJob,
  'cold-start': coldStart,
  hook: bashHook,
  latency,
  usual: usualPods,
  few: fewPods,
  large: largePods,
  handlers,
  outage,
  profile,
  converge,
  reload,
  many: manyPods,
};

export type ScenarioName = keyof typeof SCENARIOS;

export interface RunOptions {
  readonly names: readonly ScenarioName[];
  readonly sizes: Sizes;
  readonly programs?: Programs;
  /** Its other cases are kept. */
  readonly results: Results;
  readonly onEnd: (name: ScenarioName, seconds: number, error: unknown) => unknown;
}

/** A scenario that fails does not stop the rest. */
export async function runScenarios({ names, sizes, programs = {}, results, onEnd }: RunOptions) {
  let rig: Rig | undefined;
  try {
    for (const name of names) {
      const began = performance.now();
      rig ??= await startRig();
      results.setting = { ...results.setting, ...(await settingOf(rig, programs)) };
      const recorder = (own: string) => recorderFor(results, own);
      const error = await SCENARIOS[name]({ rig, sizes, programs, recorder }).catch((thrown: unknown) => thrown);
      if (sizes.isThorough) rig = void (await rig.stop());
      else await rig.clear();
      await onEnd(name, (performance.now() - began) / 1000, error);
    }
  } finally {
    await rig?.stop();
  }
}

async function settingOf({ transport }: Rig, { shellOperator, shellOperatorVersion, kopf }: Programs) {
  return {
    machine: `${cpus().length} cores of ${cpus()[0]!.model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GiB`,
    node: process.version,
    kubernetes: (await transport.json<{ gitVersion: string }>({ path: '/version' })).gitVersion,
    jq: await versionOf('jq', '--version'),
    ...(shellOperator && { shellOperator: shellOperatorVersion ?? (await versionOf(shellOperator, 'version')) }),
    ...(kopf && { kopf: await versionOf(kopf, '--version') }),
  };
}

async function versionOf(program: string, argument: string) {
  const { stdout } = await promisify(execFile)(program, [argument], { env: { PATH: process.env.PATH } });
  return /\d+\.\d\S*/.exec(stdout)?.[0] ?? 'of an unknown version';
}
