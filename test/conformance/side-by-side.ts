// Takes the peer and Hookline through a scenario in lockstep, so that neither has events to merge.
import { copyFile, mkdir, readFile, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kube } from '../../api/index.ts';
import { createKube } from '../../core/kube/client.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import { startThrowAwayCluster } from '../../local/cluster/throw-away.ts';
import { startRecording } from '../../testing/recording.ts';
import { settle } from '../../testing/settle.ts';
import { hookProject } from '../hooks/support.ts';
import { differences, judge, type Difference, type Observation } from './compare.ts';
import { startPeer } from './peer.ts';
import type { Recorded, Scenario, Step } from './scenario.ts';

/** How long a difference must last. The peer cannot be asked whether an event is still on its way to it. */
const PATIENCE_MS = 3000;
const RECORDS = 'records.jsonl';

type Cleanups = (() => Promise<unknown>)[];

interface Side {
  readonly kube: Kube;
  readonly dir: string;
  readonly settle: () => Promise<unknown>;
  readonly failures: () => Promise<number> | number;
}

export interface StepResult {
  readonly step: Step;
  readonly found: Difference[];
  /** How many lines the peer's hooks recorded. */
  readonly recorded: number;
  readonly everywhere?: Scenario['known'];
}

/** `tamper` changes the files that Hookline gets, to show that the comparison can fail. */
export async function* sideBySide(
  scenario: Scenario,
  program: string,
  tamper = (text: string) => text,
): AsyncGenerator<StepResult> {
  const cleanups: Cleanups = [];
  try {
    const sides = [await peerSide(scenario, program, cleanups), await hooklineSide(scenario, tamper, cleanups)];
    const observers = sides.map((side) => observerOf(side, scenario));
    for (const step of scenario.steps) {
      const answers = await Promise.all(sides.map(({ kube }) => step.change?.(kube)));
      let found: Difference[];
      let recorded: number;
      let deadline: number | undefined;
      do {
        const [peer, hookline] = await Promise.all(observers.map(({ look }) => look(step)));
        found = differences({ ...peer!.seen, answer: answers[0] }, { ...hookline!.seen, answer: answers[1] });
        recorded = peer!.recorded;
        deadline ??= Date.now() + PATIENCE_MS;
      } while (judge(found, scenario.known).unexplained.length > 0 && Date.now() < deadline);
      for (const { endStep } of observers) endStep();
      yield { step, found, recorded, everywhere: scenario.known };
    }
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

function observerOf(side: Side, scenario: Scenario) {
  let before = { lines: 0, failures: 0 };
  let latest = before;
  async function lines(): Promise<Recorded[]> {
    const text = await readFile(join(side.dir, RECORDS), 'utf8');
    return text
      .split('\n')
      .slice(before.lines, -1)
      .map((line) => JSON.parse(line));
  }
  return {
    /** All that has happened in the step so far. */
    async look({ awaits }: Step): Promise<{ seen: Observation; recorded: number }> {
      for (let tries = 0; awaits && tries < 300 && !(await lines()).some(({ hook }) => hook === awaits); tries++) {
        await sleep(100);
      }
      await side.settle();
      const [recorded, failures, objects] = await Promise.all([lines(), side.failures(), scenario.objects(side.kube)]);
      latest = { lines: before.lines + recorded.length, failures };
      const seen = { ...scenario.subjects(recorded), ...objects, failures: failures - before.failures };
      return { seen, recorded: recorded.length };
    },
    endStep: () => void (before = latest),
  };
}

export async function writeProject(files: Record<string, string>, programs: Scenario['programs'] = {}) {
  const project = await hookProject({ ...files, [RECORDS]: '' });
  for (const [path, source] of Object.entries(programs)) {
    await mkdir(dirname(join(project.dir, path)), { recursive: true });
    await copyFile(source, join(project.dir, path));
  }
  return project;
}

async function prepare(scenario: Scenario, files: Record<string, string>, cleanups: Cleanups) {
  const cluster = await startThrowAwayCluster({ controllers: false });
  const transport = new KubeTransport(cluster.credentials);
  cleanups.push(cluster.stop, async () => transport.close());
  const kube = createKube(transport, { fieldManager: 'conformance' });
  await scenario.prepare(kube);
  const project = await writeProject(files, scenario.programs);
  cleanups.push(project.remove);
  return { kube, project, kubeconfig: cluster.kubeconfigPath, env: { RECORDS: join(project.dir, RECORDS) } };
}

async function peerSide(scenario: Scenario, program: string, cleanups: Cleanups): Promise<Side> {
  const { kube, project, kubeconfig, env } = await prepare(scenario, scenario.files, cleanups);
  // Among the modules, addon-operator would take this folder for one of them.
  if (Object.keys(scenario.files).some((path) => path.startsWith('modules/global-hooks/'))) {
    await rename(join(project.dir, 'modules/global-hooks'), join(project.dir, 'global-hooks'));
  }
  const peer = await startPeer(program, project.dir, kubeconfig, { ...env, ...scenario.peerEnv });
  cleanups.push(peer.stop);
  await peer.settle();
  await scenario.connect?.(kube, peer);
  return { kube, dir: project.dir, settle: peer.settle, failures: peer.failures };
}

async function hooklineSide(scenario: Scenario, tamper: (text: string) => string, cleanups: Cleanups): Promise<Side> {
  const files = Object.fromEntries(Object.entries(scenario.files).map(([path, text]) => [path, tamper(text)]));
  const { kube, project, kubeconfig, env } = await prepare(scenario, files, cleanups);
  await project.write({ 'hookline.config.ts': `export default ${JSON.stringify(scenario.settings(env))};` });
  const recording = await startRecording({ projectDir: project.dir, kubeconfig });
  cleanups.push(() => recording.pipeline.stop());
  return {
    kube,
    dir: project.dir,
    settle: () => settle(recording, { timeout: 180 }),
    failures: () => recording.runs.filter(({ outcome }) => outcome !== 'done' && outcome !== 'skipped').length,
  };
}
