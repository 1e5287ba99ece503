import { hasStatus } from '../../../core/kube/errors.ts';
import { describeRef, groupOf } from '../../../core/kube/objects.ts';
import { isMap, sameJson, valueAt } from '../common/json.ts';
import { outlivesRelease, refOf } from './manifest.ts';
import { FIELD_MANAGER, Objects, type Propagation } from './objects.ts';
import { isContainer } from './contents.ts';
import type { ChartObject, HelmContext } from './types.ts';

/** `true` or `false`, in place of the rule below. */
export const RECREATE_ANNOTATION = 'hookline.dev/recreate';

/** The built-in kinds whose objects hold nothing but what the chart says. */
const REPLACEABLE = new Set(
  `ClusterRoleBinding ConfigMap CSIDriver DaemonSet Deployment IngressClass Job Pod PriorityClass ReplicaSet
   RoleBinding RuntimeClass Secret Service StatefulSet StorageClass`.split(/\s+/),
);

const DATA_FIELDS = ['data', 'binaryData'];

/** It has never had a volume, as when its class was misspelt. */
const isUnboundClaim = (live: ChartObject): boolean =>
  live.kind === 'PersistentVolumeClaim' &&
  valueAt(live, ['status', 'phase']) === 'Pending' &&
  !valueAt(live, ['spec', 'volumeName']);

export const recreationChoice = (wanted: ChartObject, live: ChartObject): string | undefined =>
  live.metadata.annotations?.[RECREATE_ANNOTATION] ?? wanted.metadata.annotations?.[RECREATE_ANNOTATION];

/** An admission policy refuses with the same status, and a new object must not be a way round it. */
export function isImmutableError(error: unknown): boolean {
  return (
    hasStatus(error, 422) && / is invalid: .*(immutable|may not change|cannot change|Forbidden: )/s.test(error.message)
  );
}

/** How to delete the object so that nothing is lost with it. Undefined if there is no such way. */
export function safePropagation(wanted: ChartObject, live: ChartObject): Propagation | undefined {
  const choice = recreationChoice(wanted, live);
  if (choice === 'false' || isContainer(live)) return undefined;
  const spec = (object: ChartObject, ...path: string[]): unknown => valueAt(object, ['spec', ...path]);
  const ownsClaims = spec(live, 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete';
  // Its Pods then go on running, and the new StatefulSet adopts them.
  const canHandOver = live.kind === 'StatefulSet' && sameJson(spec(wanted, 'selector'), spec(live, 'selector'));
  const propagation = canHandOver && (ownsClaims || valueAt(live, ['status', 'replicas'])) ? 'Orphan' : 'Background';
  if (choice === 'true') return propagation;

  const isBuiltIn = /^[^.]*$|\.k8s\.io$/.test(groupOf(live.apiVersion));
  if (!isBuiltIn || !(REPLACEABLE.has(live.kind) || isUnboundClaim(live)) || outlivesRelease(live)) return undefined;
  const keysOf = (object: ChartObject): string[] =>
    DATA_FIELDS.flatMap((field) => (isMap(object[field]) ? Object.keys(object[field]) : []));
  const othersAdded = live.metadata.managedFields?.some(
    ({ manager, fieldsV1 }) =>
      manager !== FIELD_MANAGER && DATA_FIELDS.some((field) => valueAt(fieldsV1, [`f:${field}`])),
  );
  const losesKeys = othersAdded && keysOf(live).some((key) => !keysOf(wanted).includes(key));
  const losesAddress = live.kind === 'Service' && spec(live, 'type') === 'LoadBalancer';
  return losesKeys || losesAddress || (ownsClaims && !canHandOver) ? undefined : propagation;
}

/** The same, and undefined too unless the API server would accept `wanted` once its name is free. */
export async function planRecreation(
  wanted: ChartObject,
  live: ChartObject,
  objects: Objects,
): Promise<Propagation | undefined> {
  const propagation = safePropagation(wanted, live);
  if (!propagation) return undefined;
  // The name is the last thing that it checks.
  const refusal = await objects.create(wanted, true).catch((error: unknown) => error);
  return hasStatus(refusal, 409) ? propagation : undefined;
}

/** Without `wanted`, it only deletes. */
export async function recreate(
  wanted: ChartObject | undefined,
  live: ChartObject,
  propagation: Propagation,
  context: HelmContext,
): Promise<void> {
  context.log.warn(`${describeRef(refOf(live))} is deleted and created again, since an immutable field differs`);
  const objects = new Objects(context);
  await objects.deleteAndWait(live, propagation);
  if (wanted) await objects.create(wanted);
}
