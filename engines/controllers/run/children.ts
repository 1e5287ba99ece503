import pLimit from 'p-limit';
import { isCrd } from '../../../core/cluster-objects/objects.ts';
import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import { retryOnConflict } from '../../../core/kube/conflicts.ts';
import type { Discovery } from '../../../core/kube/discovery.ts';
import type { Kube } from '../../../core/kube/kube.ts';
import { describeObject, isSecretKind, type KindRef, type StoredObject } from '../../../core/kube/objects.ts';
import { hashOf } from '../../../core/lib/hash.ts';
import { wrong, type Child } from './result.ts';

export interface Family {
  readonly kube: Kube;
  readonly discovery: Discovery;
  readonly controllerName: string;
  readonly owner: StoredObject;
}

/** Someone else's object has the name of a child. */
export class NameTakenError extends Error {
  override readonly name = 'NameTakenError';
  readonly subject: string;

  constructor(subject: string, owner: string) {
    super(
      `${subject} exists and is not a child of ${owner}, so it stays as it is: delete it, or name the child otherwise`,
    );
    this.subject = subject;
  }
}

/** It lets the API server pick out one owner's children, and tells apart two controllers of one object. */
const CHILD_LABEL = 'hookline.dev/child-of';
const CALLS_AT_ONCE = 8;
const MAX_TRIES = 5;
/** No object has this version. An apply with it creates the object, and fails if someone else has just done so. */
const NO_VERSION = '1';

const labelOf = ({ controllerName, owner }: Family): string => hashOf(controllerName, owner.metadata.uid);

export async function listChildren(family: Family, { apiVersion, kind }: KindRef): Promise<StoredObject[]> {
  const { kube, owner } = family;
  const labels = { [CHILD_LABEL]: labelOf(family) };
  const labelled = await kube.list({ apiVersion, kind, namespace: owner.metadata.namespace, labels });
  return labelled.filter((object) => wasMadeBy(family, object));
}

/** Applies each child, whatever becomes of the others. If all went well, it deletes the children that are not listed. */
export async function syncChildren(family: Family, owns: readonly KindRef[], wanted: readonly Child[]): Promise<void> {
  const children = await Promise.all(wanted.map((child, index) => placed(family, child, index)));
  const subjects = new Set<string>();
  for (const [index, subject] of children.map(describeObject).entries()) {
    if (subjects.has(subject))
      throw wrong(`children.${index}: ${subject} is listed twice: give each child a name of its own`);
    subjects.add(subject);
  }
  const apply = (child: Child): Promise<void> => retryOnConflict(MAX_TRIES, () => applyChild(family, child));
  const comesFirst = (child: Child): boolean => child.kind === 'Namespace' || isCrd(child);
  await runAll(children.filter(comesFirst), apply);
  await runAll(
    children.filter((child) => !comesFirst(child)),
    apply,
  );

  const existing = (await Promise.all(owns.map((kind) => listChildren(family, kind)))).flat();
  const surplus = existing.filter((child) => !subjects.has(describeObject(child)) && !child.metadata.deletionTimestamp);
  await runAll(surplus, (child) => family.kube.delete(child, { preconditions: { uid: child.metadata.uid } }));
}

async function runAll<Item>(items: readonly Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  const limit = pLimit(CALLS_AT_ONCE);
  const results = await Promise.allSettled(items.map((item) => limit(work, item)));
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

async function placed({ discovery, owner }: Family, child: Child, index: number): Promise<Child> {
  const { namespaced } = await discovery.resolve(child);
  const home = owner.kind === 'Namespace' ? owner.metadata.name : owner.metadata.namespace;
  const namespace = namespaced ? (child.metadata.namespace ?? home) : undefined;
  if (namespaced && namespace === undefined) {
    throw wrong(`children.${index}.metadata.namespace: is missing: a ${owner.kind} has none to pass on, so set it`);
  }
  if (!namespaced && owner.metadata.namespace !== undefined) {
    throw wrong(
      `children.${index}.kind: a ${child.kind} is not in a namespace, so a ${owner.kind} cannot own it: write it with kube.apply`,
    );
  }
  return { ...(isSecretKind(child) ? withoutStringData(child) : child), metadata: { ...child.metadata, namespace } };
}

/** The API server does not store `stringData`, so an apply could never remove a key that was set through it. */
function withoutStringData({ stringData = {}, ...secret }: Child): Child {
  const entries = Object.entries(stringData as Record<string, string>);
  const encoded = Object.fromEntries(entries.map(([key, text]) => [key, Buffer.from(text).toString('base64')]));
  return { ...secret, data: { ...(secret.data as object), ...encoded } };
}

async function applyChild(family: Family, child: Child): Promise<void> {
  const { kube, owner } = family;
  const live = await kube.get(child);
  if (live && !isChild(family, live)) throw new NameTakenError(describeObject(child), describeObject(owner));
  // Its deletion will wake the owner.
  if (live?.metadata.deletionTimestamp) return;
  const {
    apiVersion,
    kind,
    metadata: { name, uid },
  } = owner;
  const metadata = {
    ...child.metadata,
    resourceVersion: live?.metadata.resourceVersion ?? NO_VERSION,
    labels: { ...child.metadata.labels, [CHILD_LABEL]: labelOf(family) },
    ownerReferences: [
      // A child that came from `owned` has it already.
      ...(child.metadata.ownerReferences ?? []).filter((reference) => reference.uid !== uid),
      { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true },
    ],
  };
  await kube.apply({ ...child, metadata });
}

/** Either mark is enough, so that a child which has lost the other is repaired. */
function isChild(family: Family, object: StoredObject): boolean {
  const label = object.metadata.labels?.[CHILD_LABEL];
  const controller = object.metadata.ownerReferences?.find((reference) => reference.controller);
  if (controller) return controller.uid === family.owner.metadata.uid && (label ?? labelOf(family)) === labelOf(family);
  return label === labelOf(family) && wasMadeBy(family, object);
}

/** Other controllers copy labels, as from a Service to its Endpoints. */
function wasMadeBy({ controllerName }: Family, { metadata }: StoredObject): boolean {
  return metadata.managedFields?.some(({ manager }) => manager === fieldManagerOf(controllerName)) === true;
}
