import { Discovery } from '../../../core/kube/discovery.ts';
import { hasStatus, KubeError } from '../../../core/kube/errors.ts';
import { describeObject, describeRef, groupOf } from '../../../core/kube/objects.ts';
import { valueAt } from '../common/json.ts';
import { contentsOf, firstOccupant, isContainer } from './contents.ts';
import { CRD_OWNER_ANNOTATION, isHooklines, nameOf, otherReleaseOf } from './holders.ts';
import { clusterWideIdentityOf, identitiesOf, identityOf, outlivesRelease, refOf, releaseOf } from './manifest.ts';
import { CRD_KIND, Objects, severalAtOnce } from './objects.ts';
import type { ChartObject, HelmContext, ReleaseId } from './types.ts';

const SYSTEM_NAMESPACES = ['default', 'kube-system', 'kube-public', 'kube-node-lease'];

/** An object of a stored manifest, and what the cluster has of it. */
export interface Located {
  readonly object: ChartObject;
  /** In a version of its API that is still served, if there is one. */
  readonly served: ChartObject | undefined;
  readonly live: ChartObject | undefined;
}

export interface Removal extends Located {
  /** Why it must stay. */
  readonly reason: string | undefined;
}

/** One that may not be read counts as missing, as it does for Helm. */
export function locate(stored: readonly ChartObject[], release: ReleaseId, context: HelmContext): Promise<Located[]> {
  // The shared one remembers kinds that may have gone since.
  const objects = new Objects({ ...context, discovery: new Discovery(context.transport) });
  return severalAtOnce(stored, async (object) => {
    const served = await objects.served(object);
    const found = served && objects.find(served, release.namespace);
    const live = await found?.catch((error: unknown) => {
      if (hasStatus(error, 403)) return undefined;
      throw error;
    });
    return { object, served, live };
  });
}

/** Says which of `stored` must stay although `next`, the release's coming manifest, lacks them. It changes nothing. */
export async function planRemovals(
  stored: readonly Located[],
  next: readonly ChartObject[],
  release: ReleaseId,
  context: HelmContext,
): Promise<Removal[]> {
  const wanted = identitiesOf(next, release);
  // A chart may name a namespace for a kind that has none, and another the next time.
  const nowhere = (object: ChartObject): string => clusterWideIdentityOf(object, release);
  const names = new Set(next.map(nowhere));
  const isWanted = ({ object, live }: Located): boolean =>
    live && !live.metadata.namespace ? names.has(nowhere(object)) : wanted.has(identityOf(object, release));
  const removals = stored
    .filter((each) => !isWanted(each))
    .map((each) => ({ ...each, reason: reasonToLeave(each, release, context) }));
  const going = new Set(removals.flatMap(({ live, reason }) => (live && !reason ? live.metadata.uid! : [])));
  // A CRD that stays keeps no object alive, so the order of these does not matter.
  for (const removal of removals) {
    const { live, reason } = removal;
    if (!live || reason) continue;
    const needer = next.find((object) => isIn(object, live, release));
    removal.reason = needer ? `the chart has ${describeRef(refOf(needer))}` : await whoseData(live, going, context);
  }
  return removals;
}

function reasonToLeave(
  { object, served, live }: Located,
  release: ReleaseId,
  context: HelmContext,
): string | undefined {
  if (!served) return `the cluster does not serve ${object.kind} now`;
  if (outlivesRelease(object) || (live && outlivesRelease(live))) return 'it is marked to be kept';
  if (!live) return isContainer(object) ? 'it cannot be found' : undefined;
  return whoseObject(live, release, context);
}

/** Why the release may not delete this object itself. */
export function whoseObject(live: ChartObject, release: ReleaseId, context: HelmContext): string | undefined {
  const { name, annotations } = live.metadata;
  const [holder, shipper] = [otherReleaseOf(live, release), annotations?.[CRD_OWNER_ANNOTATION]];
  if (holder) return `it belongs to the Helm release ${holder}`;
  if (isHooklines(live, context)) return 'Hookline needs it';
  if (shipper) return `the module ${shipper} has it in crds/`;
  if (live.kind !== 'Namespace') return undefined;
  if (name === context.store?.namespace) return "it holds the modules' store";
  if (name === release.namespace) return "it holds Helm's records";
  return SYSTEM_NAMESPACES.includes(name) ? 'Kubernetes needs it' : undefined;
}

/** Why the release may not delete what would go with this object. In doubt, there is a reason. */
export async function whoseData(
  live: ChartObject,
  going: ReadonlySet<string>,
  context: HelmContext,
): Promise<string | undefined> {
  if (live.kind === 'PersistentVolume' && valueAt(live, ['status', 'phase']) === 'Bound') {
    const claim = (field: string): string => String(valueAt(live, ['spec', 'claimRef', field]));
    return going.has(claim('uid')) ? undefined : `the claim ${claim('namespace')}/${claim('name')} is bound to it`;
  }
  if (!isContainer(live)) return undefined;
  try {
    const occupant = firstOccupant(await contentsOf(live, context), going);
    return occupant && `${describeObject(occupant)} would be deleted with it`;
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    return `there is no telling what would be deleted with it (${error.message})`;
  }
}

function isIn({ apiVersion, kind, metadata }: ChartObject, container: ChartObject, release: ReleaseId): boolean {
  if (container.kind === 'Namespace') return (metadata.namespace || release.namespace) === container.metadata.name;
  const defines = (...path: string[]): unknown => valueAt(container, ['spec', ...path]);
  return container.kind === CRD_KIND && defines('group') === groupOf(apiVersion) && defines('names', 'kind') === kind;
}

export function announce(removals: readonly Removal[], release: ReleaseId, { log }: HelmContext): void {
  for (const { object, served, live, reason } of removals) {
    if (!reason || outlivesRelease(live ?? object) || (served && !live)) continue;
    log.warn(`the release ${release.name} does not delete ${describeRef(refOf(live ?? object))}: ${reason}`);
  }
}

/** Deletes the objects of revisions that Helm does not look at, unless `next` has them or they must stay. */
export async function removeStrays(
  stored: readonly ChartObject[],
  next: readonly ChartObject[],
  release: ReleaseId,
  context: HelmContext,
): Promise<void> {
  const byIdentity = new Map(stored.map((object) => [identityOf(object, release), object]));
  for (const object of next) byIdentity.delete(identityOf(object, release));
  // A revision that failed may never have made an object, and then one of that name is someone else's.
  const made = (await locate([...byIdentity.values()], release, context)).filter(
    ({ live }) => live && !live.metadata.deletionTimestamp && releaseOf(live) === nameOf(release),
  );
  const removals = await planRemovals(made, next, release, context);
  announce(removals, release, context);
  const objects = new Objects(context);
  for (const { live, reason } of removals.reverse()) if (!reason) await objects.delete(live!);
}
