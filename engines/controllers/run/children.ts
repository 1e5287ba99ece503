import pLimit from 'p-limit';
import { isCrd } from '../../../core/cluster-objects/objects.ts';
import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import { childVersion } from '../../../core/contract/inbox.ts';
import { retryOnConflict } from '../../../core/kube/conflicts.ts';
import type { Discovery } from '../../../core/kube/discovery.ts';
import type { Kube } from '../../../core/kube/kube.ts';
import { describeObject, isSecretKind, type KindRef, type StoredObject } from '../../../core/kube/objects.ts';
import { exactJson } from '../../../core/lib/exact-json.ts';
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

/** An owner that seemed new has a child. Nothing has been written to it. */
export class UnexpectedChildError extends Error {}

/** It lets the API server pick out one owner's children, and tells apart two controllers of one object. */
const CHILD_LABEL = 'hookline.dev/child-of';
const CALLS_AT_ONCE = 8;
const MAX_TRIES = 5;
/** No object has this version. An apply with it creates the object, and fails if someone else has just done so. */
const NO_VERSION = '1';

const keyOf = ({ apiVersion, kind }: KindRef): string => `${apiVersion}/${kind}`;
const labelOf = ({ controllerName, owner }: Family): string => hashOf(controllerName, owner.metadata.uid);

async function listChildren(family: Family, { apiVersion, kind }: KindRef): Promise<StoredObject[]> {
  const { kube, owner } = family;
  const labels = { [CHILD_LABEL]: labelOf(family) };
  const labelled = await kube.list({ apiVersion, kind, namespace: owner.metadata.namespace, labels });
  return labelled.filter((object) => wasMadeBy(family, object));
}

/** One owner's children during one run. It remembers what it has read and written, and so saves requests. */
export class Children {
  /** The versions that its writes have made. */
  readonly written: string[] = [];
  readonly #family: Family;
  readonly #owns: readonly KindRef[];
  readonly #areAssumedAbsent: boolean;
  /** By kind, then by subject. */
  readonly #known = new Map<string, Map<string, StoredObject>>();
  /** The kinds that `owned` gives from memory, once. So code that waits for a child still sees it change. */
  #fromMemory = new Set<string>();
  /** By subject, as JSON. */
  readonly #applied = new Map<string, string>();

  /** With `areAssumedAbsent` nothing is listed, and `sync` throws an `UnexpectedChildError` if it meets a child. */
  constructor(family: Family, owns: readonly KindRef[], { areAssumedAbsent = false } = {}) {
    this.#family = family;
    this.#owns = owns;
    this.#areAssumedAbsent = areAssumedAbsent;
    if (areAssumedAbsent) for (const kind of owns) this.#known.set(keyOf(kind), new Map());
    this.recall();
  }

  /** Lets `owned` give each kind as it was last read or written. */
  recall(): void {
    this.#fromMemory = new Set(this.#known.keys());
  }

  async owned(kind: KindRef): Promise<StoredObject[]> {
    const remembered = this.#fromMemory.delete(keyOf(kind)) && this.#known.get(keyOf(kind));
    const inOrder = [...(remembered || (await this.#list(kind)))].sort(([a], [b]) => (a < b ? -1 : 1));
    return structuredClone(inOrder.map(([, child]) => child));
  }

  /** Applies each child, whatever becomes of the others. If all went well, it deletes those that are not listed. */
  async sync(wanted: readonly Child[]): Promise<void> {
    const children = await Promise.all(wanted.map((child, index) => placed(this.#family, child, index)));
    const subjects = new Set<string>();
    for (const [index, subject] of children.map(describeObject).entries()) {
      if (subjects.has(subject))
        throw wrong(`children.${index}: ${subject} is listed twice: give each child a name of its own`);
      subjects.add(subject);
    }
    // A kind that cannot be listed holds up no child. It is tried again below.
    await Promise.allSettled(
      this.#owns.filter((kind) => !this.#known.has(keyOf(kind))).map((kind) => this.#list(kind)),
    );

    const apply = (child: Child): Promise<void> => this.#apply(child);
    const comesFirst = (child: Child): boolean => child.kind === 'Namespace' || isCrd(child);
    await runAll(children.filter(comesFirst), apply);
    await runAll(
      children.filter((child) => !comesFirst(child)),
      apply,
    );
    await runAll(this.#owns, (kind) => this.#prune(kind, subjects));
  }

  async #list(kind: KindRef): Promise<Map<string, StoredObject>> {
    const bySubject = new Map((await listChildren(this.#family, kind)).map((child) => [describeObject(child), child]));
    this.#known.set(keyOf(kind), bySubject);
    return bySubject;
  }

  /** The write has the known version as its precondition, so the child is read only if that is out of date. */
  async #apply(child: Child): Promise<void> {
    const family = this.#family;
    const [subject, text, known] = [describeObject(child), exactJson(child), this.#known.get(keyOf(child))];
    if (this.#applied.get(subject) === text) return;
    await retryOnConflict(MAX_TRIES, async (earlierTries) => {
      const live = earlierTries === 0 ? known?.get(subject) : await family.kube.get(child);
      if (live && !isChild(family, live)) throw new NameTakenError(subject, describeObject(family.owner));
      if (live && this.#areAssumedAbsent && !this.#applied.has(subject)) throw new UnexpectedChildError();
      // Its deletion will wake the owner.
      if (live?.metadata.deletionTimestamp) return;
      const stored = await family.kube.apply(asChild(family, child, live));
      known?.set(subject, stored);
      this.#applied.set(subject, text);
      const { uid, resourceVersion } = stored.metadata;
      if (resourceVersion !== live?.metadata.resourceVersion) this.written.push(childVersion(uid, resourceVersion));
    });
  }

  async #prune(kind: KindRef, wanted: ReadonlySet<string>): Promise<void> {
    const isSurplus = (child: StoredObject): boolean =>
      !wanted.has(describeObject(child)) && !child.metadata.deletionTimestamp;
    const known = this.#known.get(keyOf(kind));
    if (known && ![...known.values()].some(isSurplus)) return;
    // Listed again, since someone may have taken one over meanwhile.
    await runAll([...(await this.#list(kind)).values()].filter(isSurplus), async (child) => {
      await this.#family.kube.delete(child, { preconditions: { uid: child.metadata.uid } });
      this.#applied.delete(describeObject(child));
      // Only a new list can say whether it has gone, as a finalizer may hold it.
      this.#known.delete(keyOf(kind));
    });
  }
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

function asChild(family: Family, child: Child, live: StoredObject | undefined): Child {
  const {
    apiVersion,
    kind,
    metadata: { name, uid },
  } = family.owner;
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
  return { ...child, metadata };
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
