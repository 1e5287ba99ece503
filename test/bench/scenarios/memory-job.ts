import { join } from 'node:path';
import { buildForBench, startHookline } from '../rig/hookline-operator.ts';
import { until, type Operator } from '../rig/operator.ts';
import { memoryOf } from '../rig/processes.ts';
import { startKopf, startShellOperator } from '../rig/real-operators.ts';
import type { Scenario } from './scenario.ts';
import { hookProject, openOutput } from './target-hook.ts';

const KOPF_SCRIPT = join(import.meta.dirname, '../subjects/kopf-labels.py');

/**
 * What stays in the cluster to notice changes to the labels of many Pods. No hook gets a Synchronization, which would
 * have shell-operator make one document of them all. One round, since a peer takes long to list and varies little.
 */
export const memoryJob: Scenario = async ({ rig, sizes, programs: { shellOperator, kopf }, recorder }) => {
  const [record, pods] = [recorder('job-memory'), await rig.pods(sizes.pods.usual, sizes.podBytes)];
  const load = { count: sizes.lane, perSecond: sizes.steady.perSecond, field: 'step' } as const;
  const project = (keepFullObjectsInMemory: boolean) =>
    hookProject(pods, { binding: { executeHookOnSynchronization: false, keepFullObjectsInMemory } });
  record.add('objects', 'all', pods.count);

  async function measure(start: (env: NodeJS.ProcessEnv) => Promise<Operator>) {
    const output = await openOutput(rig);
    const operator = await start(output.env);
    await pods.change(load);
    await until(operator, () => output.done().length >= load.count);
    for (const [quantity, bytes] of Object.entries(memoryOf(operator.processes[0].process.pid!)))
      record.add(quantity, operator.name, bytes);
    record.add('residentCpuSeconds', operator.name, operator.cpu().resident);
    await rig.clear();
    await output.checkFiles(pods, load.count);
  }

  await measure(async (env) => startHookline(rig, await buildForBench(rig, await project(true)), { env }));
  if (shellOperator) {
    for (const [name, keepsObjects] of Object.entries({ 'shell-operator': true, 'shell-operator-lean': false }))
      await measure(async (env) => startShellOperator(rig, shellOperator, await project(keepsObjects), { name, env }));
  }
  const watched = { script: KOPF_SCRIPT, namespace: pods.namespace, resource: 'pods' };
  if (kopf) await measure((env) => startKopf(rig, kopf, watched, { env }));
};
