import { describeRef } from '../../../core/kube/objects.ts';
import { isList, valueAt } from '../common/json.ts';
import { readHistory, readObjects } from './history.ts';
import { refOf } from './manifest.ts';
import { Objects, severalAtOnce } from './objects.ts';
import type { ChartObject, HelmContext, ReleaseId } from './types.ts';

/** Says what a workload lacks, or nothing if it is ready. */
type Check = (workload: ChartObject) => string | undefined;

const CHECKS = new Map<string, Check>([
  [
    'apps/v1 Deployment',
    (deployment) => {
      const wanted = numberAt(deployment, 'spec.replicas');
      const old = numberAt(deployment, 'status.replicas') - numberAt(deployment, 'status.updatedReplicas');
      if (valueAt(deployment, ['spec', 'paused']) === true) return undefined;
      return (
        fewer(deployment, 'updatedReplicas', wanted, 'up to date') ??
        (old > 0 ? `still has ${old} of its old Pods` : fewer(deployment, 'availableReplicas', wanted, 'available'))
      );
    },
  ],
  [
    'apps/v1 StatefulSet',
    (set) => {
      const wanted = numberAt(set, 'spec.replicas');
      const toUpdate = rollsOut(set) ? wanted - numberAt(set, 'spec.updateStrategy.rollingUpdate.partition') : 0;
      return fewer(set, 'updatedReplicas', toUpdate, 'up to date') ?? fewer(set, 'readyReplicas', wanted, 'ready');
    },
  ],
  [
    'apps/v1 DaemonSet',
    (set) => {
      const wanted = numberAt(set, 'status.desiredNumberScheduled');
      return (
        fewer(set, 'updatedNumberScheduled', rollsOut(set) ? wanted : 0, 'up to date') ??
        fewer(set, 'numberAvailable', wanted, 'available')
      );
    },
  ],
  ['apps/v1 ReplicaSet', (set) => fewer(set, 'availableReplicas', numberAt(set, 'spec.replicas'), 'available')],
  [
    'batch/v1 Job',
    (job) => {
      if (holds(job, 'Failed')) return 'has failed';
      return holds(job, 'Complete') || holds(job, 'Suspended') ? undefined : 'has not finished';
    },
  ],
  [
    'v1 Pod',
    (pod) => (holds(pod, 'Ready') || valueAt(pod, ['status', 'phase']) === 'Succeeded' ? undefined : 'is not ready'),
  ],
]);

const checkFor = ({ apiVersion, kind }: ChartObject): Check | undefined => CHECKS.get(`${apiVersion} ${kind}`);

export async function workloadsOf(release: ReleaseId, context: HelmContext): Promise<ChartObject[]> {
  const objects = new Objects(context);
  const rendered = await readObjects((await readHistory(release, context)).at(-1)!, context);
  return severalAtOnce(rendered.filter(checkFor), (object) => objects.placed(object, release.namespace));
}

/** A sentence for each of the workloads that is not ready. */
export async function findUnready(workloads: readonly ChartObject[], context: HelmContext): Promise<string[]> {
  const objects = new Objects(context);
  const found = await severalAtOnce(workloads, async (workload) => {
    const live = await objects.get(workload);
    const cleansUp = valueAt(workload, ['spec', 'ttlSecondsAfterFinished']) !== undefined;
    const lack = live ? whatItLacks(live) : !cleansUp && 'is missing';
    return lack ? [`${describeRef(refOf(workload))} ${lack}`] : [];
  });
  return found.flat();
}

export function whatItLacks(live: ChartObject): string | undefined {
  // Until then, its status describes the spec before the upgrade.
  const isSeen = numberAt(live, 'status.observedGeneration') >= numberAt(live, 'metadata.generation');
  return live.apiVersion === 'apps/v1' && !isSeen ? 'has not been seen by its controller' : checkFor(live)?.(live);
}

function fewer(workload: ChartObject, field: string, wanted: number, state: string): string | undefined {
  const count = numberAt(workload, `status.${field}`);
  return count < wanted ? `has ${count} of ${wanted} Pods ${state}` : undefined;
}

const numberAt = (object: ChartObject, path: string): number => Number(valueAt(object, path.split('.')) ?? 0);
const rollsOut = (set: ChartObject): boolean => valueAt(set, ['spec', 'updateStrategy', 'type']) !== 'OnDelete';

function holds(object: ChartObject, type: string): boolean {
  const conditions = valueAt(object, ['status', 'conditions']);
  const isIt = (each: unknown): boolean => valueAt(each, ['type']) === type && valueAt(each, ['status']) === 'True';
  return isList(conditions) && conditions.some(isIt);
}
