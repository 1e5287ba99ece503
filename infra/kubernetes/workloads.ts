import { watcherOwner } from '../../core/cluster-objects/names.ts';
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import { accessObjects } from '../../core/cluster-objects/rbac.ts';
import { webhookObjects, webhookPlan } from '../../core/cluster-objects/webhooks.ts';
import type { Manifest } from '../../core/contract/manifest.ts';
import { listenerConfigMaps, watcherConfigMaps, workerConfigMaps } from './config-maps.ts';
import type { LambdaNames } from './plan-lambdas.ts';
import { watcherWorkload, type WatcherPlacement } from './watcher.ts';
import { workerDeployments } from './worker.ts';

/** Each is compressed with Brotli. */
export interface PodPrograms {
  readonly watcher: Buffer;
  /** A JSON object of files. Undefined if no function runs in the cluster. */
  readonly worker: Buffer | undefined;
  /** Absent if no function has webhooks. */
  readonly listener?: Buffer | undefined;
}

export interface Workloads {
  /** The code, and the plan of the webhooks with what it names. These hold no CDK token. */
  readonly files: readonly PlainObject[];
  /** What `withLambdas` has yet to write into that plan. Under CDK they are tokens. */
  readonly lambdas: LambdaNames;
  /** A function, since a CDK app may give a worker more variables until it is synthesized. */
  readonly controllers: () => PlainObject[];
}

/** All that runs in the cluster: the watcher, and the workers. */
export function workloads(manifest: Manifest, programs: PodPrograms, placement: WatcherPlacement): Workloads {
  const ofWatcher = watcherConfigMaps(manifest, programs.watcher, placement);
  const ofWorkers = programs.worker ? workerConfigMaps(programs.worker, placement) : [];
  const ofListener = programs.listener && listenerConfigMaps(programs.listener, placement);
  const { prefix, namespace, functions } = placement;
  const plan = webhookPlan(manifest, { prefix, namespace, owner: watcherOwner(prefix) });
  return {
    files: [...ofWatcher, ...ofWorkers, ...(ofListener ?? []), ...webhookObjects(plan)],
    lambdas: Object.fromEntries(
      functions.flatMap(({ name, webhookLambda }) => (webhookLambda ? [[name, webhookLambda]] : [])),
    ),
    controllers: () => [
      ...workerDeployments(manifest, placement, ofWorkers),
      ...watcherWorkload(placement, ofWatcher, ofListener),
    ],
  };
}

type AccessPlacement = Pick<WatcherPlacement, 'prefix' | 'namespace' | 'watcherCredentials' | 'eksCluster'>;

/** The identities and rights of a deployment, on EKS or elsewhere. */
export function deploymentAccess(manifest: Manifest, placement: AccessPlacement): PlainObject[] {
  const { prefix, namespace, watcherCredentials, eksCluster } = placement;
  if (watcherCredentials.type !== 'podIdentity') {
    return accessObjects(manifest, { prefix, namespace, functionSubject: eksCluster ? 'Group' : 'ServiceAccount' });
  }
  // A pod admitted before its Pod Identity association takes effect never gets credentials, so it deletes itself.
  const extraWatcherRules = [{ apiGroups: [''], resources: ['pods'], verbs: ['delete'], namespaces: [namespace] }];
  return accessObjects(manifest, { prefix, namespace, functionSubject: 'Group', extraWatcherRules });
}
