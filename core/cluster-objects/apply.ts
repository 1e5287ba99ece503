import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../lib/errors.ts';
import { asJson } from '../lib/json.ts';
import { createKube } from '../kube/client.ts';
import { hasStatus } from '../kube/errors.ts';
import type { Kube } from '../kube/kube.ts';
import { describeRef, type KindRef, type ObjectRef } from '../kube/objects.ts';
import type { KubeTransport } from '../kube/transport.ts';
import { checkCrd, installCrd } from './crds.ts';
import { isCrd, ownedBy, OWNER_LABEL, RBAC_VERSION, refOf, type PlainObject } from './objects.ts';
import { unlessForbidden, unregisterWebhooks } from './unregister.ts';

export interface ApplySetOptions {
  /** Names the set: a label value, such as the prefix of its objects. */
  readonly owner: string;
  readonly signal?: AbortSignal;
  /** Those of the objects that the caller has applied as they are. `applySet` only keeps them. */
  readonly inPlace?: ReadonlySet<PlainObject>;
}

export const FIELD_MANAGER = 'hookline';

/** Every kind that a set may hold besides Namespace, in the order of deletion. */
export const OWNED_KINDS: readonly KindRef[] = [
  { apiVersion: 'apps/v1', kind: 'Deployment' },
  { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' },
  { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy' },
  { apiVersion: 'v1', kind: 'ConfigMap' },
  ...['RoleBinding', 'ClusterRoleBinding', 'Role', 'ClusterRole'].map((kind) => ({ apiVersion: RBAC_VERSION, kind })),
  { apiVersion: 'v1', kind: 'ServiceAccount' },
];
/** Only a set with webhooks holds these, and the configurations that `unregisterWebhooks` deletes. */
export const LISTENER_KINDS: readonly KindRef[] = ['Service', 'Secret'].map((kind) => ({ apiVersion: 'v1', kind }));

/**
 * Applies the objects in order, then deletes what only an earlier set of this owner had; an empty set removes it all.
 * A ConfigMap that a pod of the set still mounts stays until the next time.
 * A Namespace is created if it is missing, and never changed or deleted. A CRD is never deleted either.
 */
export async function applySet(
  transport: KubeTransport,
  objects: readonly PlainObject[],
  { owner, signal, inPlace }: ApplySetOptions,
): Promise<void> {
  const kube = createKube(transport, { fieldManager: FIELD_MANAGER, signal });
  // Before the pods that serve them can go.
  await unregisterWebhooks(kube, owner, objects);
  await applyEach(
    transport,
    kube,
    objects.filter((object) => !inPlace?.has(object)),
    { owner, signal },
  );
  const wanted = new Set([...objects.map(refOf), ...(await mountedConfigMaps(kube, objects))].map(describeRef));
  for (const kind of [...OWNED_KINDS, ...LISTENER_KINDS]) {
    const listing = kube.list({ ...kind, labels: `${OWNER_LABEL}=${owner}` });
    for (const { metadata } of await (LISTENER_KINDS.includes(kind) ? unlessForbidden(listing) : listing)) {
      const ref = { ...kind, name: metadata.name, namespace: metadata.namespace };
      // Tools that copy an object copy its labels too.
      const isOurs = metadata.managedFields?.some(({ manager }) => manager === FIELD_MANAGER);
      if (isOurs && !wanted.has(describeRef(ref))) await withContext('delete', ref, () => kube.delete(ref));
    }
  }
  // Until its plan changed, the registrar may have registered a conversion again.
  await unregisterWebhooks(kube, owner, objects);
}

/**
 * Applies the objects and takes nothing away: no object, no rule of a role and no subject of a binding.
 * The old code runs for much of a deploy, and needs its rights until `applySet` follows.
 */
export async function addToSet(
  transport: KubeTransport,
  objects: readonly PlainObject[],
  { owner, signal }: ApplySetOptions,
): Promise<void> {
  const kube = createKube(transport, { fieldManager: FIELD_MANAGER, signal });
  const live = new Map<string, object>();
  for (const kind of OWNED_KINDS.filter(({ kind }) => kind in RIGHTS_FIELDS)) {
    for (const found of await kube.list({ ...kind, labels: `${OWNER_LABEL}=${owner}` })) {
      live.set(describeRef({ ...kind, name: found.metadata.name, namespace: found.metadata.namespace }), found);
    }
  }
  const widened = objects.map((object) => withLiveRights(object, live.get(describeRef(refOf(object)))));
  await applyEach(transport, kube, widened, { owner, signal });
}

async function applyEach(
  transport: KubeTransport,
  kube: Kube,
  objects: readonly PlainObject[],
  { owner, signal }: ApplySetOptions,
): Promise<void> {
  // First, so that nothing has changed if one is refused.
  for (const crd of objects.filter(isCrd))
    await withContext('apply', refOf(crd), () => checkCrd(transport, kube, crd, { owner, signal }));
  for (const object of objects) {
    await withContext('apply', refOf(object), () => {
      if (isCrd(object)) return installCrd(kube, object);
      return object.kind === 'Namespace' ? createIfMissing(kube, object) : kube.apply(ownedBy(owner, object));
    });
  }
}

/** If the new pods cannot start, an old pod goes on leading. Its ConfigMaps must stay, so that it can be restarted. */
async function mountedConfigMaps(kube: Kube, objects: readonly PlainObject[]): Promise<ObjectRef[]> {
  const refs: ObjectRef[] = [];
  for (const { metadata } of objects.filter(({ kind }) => kind === 'Deployment')) {
    const { namespace } = metadata;
    const deployment = await kube.get({ apiVersion: 'apps/v1', kind: 'Deployment', metadata });
    const labels = deployment?.spec?.selector.matchLabels;
    const pods = await kube.list({ apiVersion: 'v1', kind: 'Pod', namespace, labels });
    const sources = pods
      .flatMap(({ spec }) => spec?.volumes ?? [])
      .flatMap(({ projected }) => projected?.sources ?? []);
    for (const name of sources.flatMap(({ configMap }) => configMap?.name ?? [])) {
      refs.push({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name });
    }
  }
  return refs;
}

async function createIfMissing(kube: Kube, object: PlainObject): Promise<void> {
  if (await kube.get(object)) return;
  try {
    await kube.create(object);
  } catch (error) {
    if (!hasStatus(error, 409)) throw error;
  }
}

async function withContext(verb: string, ref: ObjectRef, action: () => Promise<unknown>): Promise<void> {
  try {
    await action();
  } catch (error) {
    throw new Error(`Cannot ${verb} ${describeRef(ref)}: ${messageOf(error)}`, { cause: error });
  }
}

/** The field in which each kind lists rights. Server-side apply replaces such a list as a whole. */
const RIGHTS_FIELDS: Readonly<Record<string, string>> = {
  Role: 'rules',
  ClusterRole: 'rules',
  RoleBinding: 'subjects',
  ClusterRoleBinding: 'subjects',
};

/** Adds to a role or a binding the rules or subjects that only its copy in the cluster has. */
function withLiveRights(object: PlainObject, live: object | undefined): PlainObject {
  const field = RIGHTS_FIELDS[object.kind];
  if (!field || !live) return object;
  // A round trip through JSON drops undefined fields, which the cluster's copy does not have.
  const listOf = (source: object): unknown[] => asJson((source as Record<string, unknown>)[field] ?? []) as unknown[];
  const wanted = listOf(object);
  const others = listOf(live).filter((entry) => !wanted.some((own) => isDeepStrictEqual(own, entry)));
  return { ...object, [field]: [...wanted, ...others] };
}
