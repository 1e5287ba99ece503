import type { ObjectRef } from '../../../core/kube/objects.ts';
import { readChart } from './chart.ts';
import { preview, type Rendering } from './commands.ts';
import { withoutOwner } from './crd-update.ts';
import { inspectDefinitions, inSubcharts, readCrds, type Origin } from './crds.ts';
import { contentOf, findDrift, throwIfAny, type Wanted } from './drift.ts';
import { isOwn, readHistory, readObjects, readRecord } from './history.ts';
import { asInstalled, changedObjects, identityOf, refOf } from './manifest.ts';
import { Objects } from './objects.ts';
import { HelmError } from './program.ts';
import { hasWorked, releaseStateOf, revisionsInForce } from './release-state.ts';
import { locate, planRemovals } from './removal.ts';
import { inputsDigest, pendingChange } from './rendered.ts';
import { lastingHooks } from './same-rendering.ts';
import { readStored } from './stored.ts';
import { subchartCrds } from './subchart-crds.ts';
import type { HelmContext, Json, ChartObject, Release, ReleaseId } from './types.ts';

/** `before` and `after` hold the values of Secrets. */
export interface Change {
  readonly ref: ObjectRef;
  /** `chart`: the release would get a new revision. `drift`: the cluster differs from the revision that it has. */
  readonly cause: 'chart' | 'drift';
  readonly before: Json | undefined;
  readonly after: Json | undefined;
}

export interface Plan {
  readonly action: 'keep' | 'install' | 'upgrade' | 'repair' | 'uninstall';
  readonly changes: readonly Change[];
}

/** What `convergeRelease` would do. It changes nothing. */
export async function planRelease(release: Release, context: HelmContext): Promise<Plan> {
  const [chart, history] = await Promise.all([readChart(release), readHistory(release, context)]);
  const state = releaseStateOf(release, history, Date.now());
  if (state.is === 'refused') throw new HelmError(state.reason);
  const job = { release, chart, context };
  const crds = await definitionChanges(subchartCrds(chart.files, release.values), context, inSubcharts(release));

  const inForce = revisionsInForce(history);
  const [good] = await readStored(
    inForce.filter(({ status }) => status === 'deployed'),
    context,
  );
  const isFirst = !hasWorked(inForce);
  const next =
    good && state.is === 'deployed'
      ? await pendingChange(job, good, await inputsDigest(job))
      : await preview(job, isFirst ? 'install' : history.at(-1)!.number + 1);
  const stored = good?.objects ?? [];
  const marked = (objects: readonly ChartObject[]): ChartObject[] => objects.map((each) => asInstalled(each, release));
  // A first install lists its objects alone, since its hooks come and go.
  const withHooks = (rendering: Rendering): ChartObject[] => [
    ...rendering.objects,
    ...(good ? lastingHooks(rendering) : []),
  ];
  const [before, after] = [good ? withHooks(good) : [], next ? withHooks(next) : []];
  const changed = new Set(next ? changedObjects(marked(before), marked(after), release) : []);
  const isChanged = (object: ChartObject): boolean => changed.has(identityOf(object, release));
  const spared = await sparedOf(stored.filter(isChanged), next?.objects ?? [], release, context);
  const going = before.filter((object) => isChanged(object) && !spared.has(object));
  const changes = [
    ...crds,
    ...(await chartChanges(going, after.filter(isChanged), release, context)),
    ...(await driftChanges(marked(stored.filter((object) => !isChanged(object))), release.namespace, context)),
  ];
  if (next) return { action: isFirst ? 'install' : 'upgrade', changes };
  return { action: changes.length > 0 ? 'repair' : 'keep', changes };
}

/** What `uninstallRelease` would do. */
export async function planUninstall(release: ReleaseId, context: HelmContext): Promise<Plan> {
  const last = (await readHistory(release, context)).at(-1);
  if (!last || !isOwn(last, release)) return { action: 'keep', changes: [] };
  const stored = await readObjects(last, context);
  const spared = await sparedOf(stored, [], release, context);
  const going = stored.filter((object) => !spared.has(object));
  return { action: 'uninstall', changes: await chartChanges(going, [], release, context) };
}

/** What `applyCrds` would do. */
export async function planCrds(files: readonly string[], context: HelmContext, module?: string): Promise<Change[]> {
  return definitionChanges(await readCrds(files), context, { module });
}

async function definitionChanges(
  crds: readonly ChartObject[],
  context: HelmContext,
  origin: Origin,
): Promise<Change[]> {
  return (await inspectDefinitions(crds, context, origin)).flatMap(({ live, result, drift }) =>
    drift
      ? {
          ref: drift.ref,
          cause: 'chart',
          before: live && contentOf(withoutOwner(live)),
          after: contentOf(withoutOwner(result)),
        }
      : [],
  );
}

/** The objects that stay although `next` lacks them. */
async function sparedOf(
  stored: readonly ChartObject[],
  next: readonly ChartObject[],
  release: ReleaseId,
  context: HelmContext,
): Promise<Set<ChartObject>> {
  const removals = await planRemovals(await locate(stored, release, context), next, release, context);
  return new Set(removals.filter(({ reason }) => reason).map(({ object }) => object));
}

/** The values behind what the cluster has now. */
export async function installedValues(release: ReleaseId, context: HelmContext): Promise<Json> {
  const history = await readHistory(release, context);
  const current = history.findLast(({ status }) => status === 'deployed') ?? history.at(-1);
  return (current && (await readRecord(current, context)).config) ?? {};
}

async function chartChanges(
  stored: readonly ChartObject[],
  next: readonly ChartObject[],
  release: ReleaseId,
  context: HelmContext,
): Promise<Change[]> {
  const objects = new Objects(context);
  const index = (list: readonly ChartObject[]): Map<string, ChartObject> =>
    new Map(list.map((object) => [identityOf(object, release), object]));
  const [old, coming] = [index(stored), index(next)];
  const changes: Change[] = [];
  for (const [identity, object] of new Map([...old, ...coming])) {
    const [before, after] = [old.get(identity), coming.get(identity)];
    for (const each of [before, after]) context.mask.learn(object, each);
    changes.push({ ref: refOf(await objects.placed(object, release.namespace)), cause: 'chart', before, after });
  }
  return changes;
}

async function driftChanges(wanted: Wanted, namespace: string, context: HelmContext): Promise<Change[]> {
  const { findings, problems } = await findDrift(wanted, namespace, context);
  throwIfAny(problems);
  return findings.map(({ ref, live, repaired }) => {
    return { ref, cause: 'drift', before: live && contentOf(live), after: contentOf(repaired) };
  });
}
