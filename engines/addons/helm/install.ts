import { hasStatus, unlessMissing } from '../../../core/kube/errors.ts';
import { adjustment } from './adjustment.ts';
import { safeManifest } from './base-manifest.ts';
import { checkHooks, removeLeftovers } from './chart-hooks.ts';
import { preview, upgrade, type Job, type RenderedAs, type Rendering } from './commands.ts';
import { removals } from './compare.ts';
import { repairDrift } from './drift.ts';
import { withoutCededFields } from './field-owners.ts';
import { deleteRevision, editRecord, inputsLabel, readHistory, type Revision } from './history.ts';
import { asInstalled, HERITAGE, identitiesOf, identityOf } from './manifest.ts';
import { Objects, severalAtOnce } from './objects.ts';
import { awaitingOwnApi } from './own-apis.ts';
import { HelmError } from './program.ts';
import { baseOf, hasWorked } from './release-state.ts';
import { REMEDIES, TAKE_OVER } from './remedies.ts';
import { locate, removeStrays, type Located } from './removal.ts';
import { objectsOf, openHistory, readStored, type History, type Stored } from './stored.ts';
import type { ChartObject, Converged } from './types.ts';
import { reportWrites } from './writes.ts';

/** Helm prunes the history only when it upgrades. */
const MAX_FAILED_INSTALLS = 9;
const SEES_REVISION = /\bRevision\b|\bIs(Install|Upgrade)\b/;

/** Makes a new revision. `rendered` is what the chart has rendered as the last one, if it was asked. */
export async function install(job: Job, inputs: string, found: History, rendered?: Rendering): Promise<Converged> {
  const { release, chart, context } = job;
  const isFirst = !hasWorked(found.inForce);
  const tried = new Set<(typeof REMEDIES)[number]>();
  let known = chart.mentions(SEES_REVISION) ? undefined : rendered;
  let history = found;
  let outcome: Outcome;
  for (;;) {
    const as: RenderedAs = isFirst ? 'install' : nextNumber(history.all);
    const next = async (): Promise<Rendering> => (known ??= await preview(job, as));
    try {
      outcome = await runOnce(job, { inputs, history, next, takeOver: tried.has(TAKE_OVER) });
      break;
    } catch (error) {
      if (!(error instanceof HelmError) || context.signal.aborted) throw error;
      const remedy = REMEDIES.find((each) => !tried.has(each) && each.sign.test(error.complaint));
      const from = baseOf(history.inForce)?.objects ?? [];
      const earlier = objectsOf(withAbandoned(history));
      const renderAgain = async (): Promise<readonly ChartObject[]> => (await preview(job, as)).objects;
      if (!remedy || !(await remedy.clear({ job, error, from, earlier, to: (await next()).objects, renderAgain })))
        throw error;
      tried.add(remedy);
    }
    history = { ...history, ...(await openHistory(release, context)) };
    if (chart.readsCapabilities || chart.mentions(SEES_REVISION)) known = undefined;
  }

  const [installed] = await readStored((await readHistory(release, context)).slice(-1), context);
  const deferred = identitiesOf(outcome.deferred, release);
  const isApplied = (object: ChartObject): boolean => !deferred.has(identityOf(object, release));
  const applied = installed!.objects.filter(isApplied);
  const stays = identitiesOf(applied, release);
  const before = isFirst
    ? []
    : baseOf(found.inForce)!.objects.filter((object) => stays.has(identityOf(object, release)));
  const verb = isFirst ? 'helm install' : 'helm upgrade';
  await reportWrites(verb, [...before, ...outcome.removed], applied, release, context);
  await addHeritage(applied, job);
  await clearUpAfter(withAbandoned(history), installed!.objects, applied, job);
  // Until their API answers, this fails the converge. A later one finds them missing, and creates them.
  const waiting = outcome.deferred.map((object) => asInstalled(object, release));
  await repairDrift(waiting, release.namespace, context);
  return { outcome: isFirst ? 'installed' : 'upgraded', revision: installed!.number, drift: [] };
}

interface Outcome {
  /** The objects that Helm has deleted. */
  readonly removed: readonly ChartObject[];
  /** Those of the new revision that Helm was not given. */
  readonly deferred: readonly ChartObject[];
}

interface Run {
  readonly inputs: string;
  readonly history: History;
  /** A first install of a plain chart is spared this render. */
  readonly next: () => Promise<Rendering>;
  readonly takeOver: boolean;
}

async function runOnce(job: Job, { inputs, history, next, takeOver }: Run): Promise<Outcome> {
  const { all, inForce } = history;
  const { release, chart, context } = job;
  const base = hasWorked(inForce) ? baseOf(inForce) : undefined;
  if (chart.mentions(/helm\.sh\/hook\b/)) {
    const unfinished = withAbandoned(history).filter((revision) => !hasWorked([revision]));
    const checks = await checkHooks((await next()).hooks, base ? 'upgrade' : 'install', unfinished, release, context);
    const danger = checks.find((check) => check.danger)?.danger;
    if (danger) throw new HelmError(`${danger}. Rename the hook's object, or make it an ordinary one`);
    await removeLeftovers(checks, context);
  }

  const [coming, located] = await Promise.all([
    base || chart.mentions(/\bAPIService\b/) ? next() : undefined,
    locate(base?.objects ?? [], release, context),
  ]);
  const deferred = await awaitingOwnApi(coming?.objects ?? [], release, context);
  const adjusted = coming && adjustment(located, coming, deferred, release);
  let removed: readonly ChartObject[] = [];
  if (base) {
    // The stored manifest must lose them too, even if their API answered a moment ago, or Helm would delete them.
    const leftOut = identitiesOf(deferred, release);
    const unlessDeferred = (each: Located): Located =>
      leftOut.has(identityOf(each.object, release)) ? { ...each, served: undefined } : each;
    const safe = await safeManifest(base, located.map(unlessDeferred), coming!.objects, release, context);
    if (safe.edit) await editRecord(base, safe.edit, context);
    removed = safe.removed;
  } else {
    for (const old of inForce.slice(0, -MAX_FAILED_INSTALLS)) await deleteRevision(old, context);
  }

  const number = nextNumber(all);
  const reinstall = !base && inForce.length > 0;
  try {
    await upgrade(job, { label: inputsLabel(number, inputs), takeOver, reinstall, postRender: adjusted?.postRender });
    return { removed, deferred };
  } finally {
    // The next converge compares the chart with the stored manifest, and repairs from it.
    const manifest = context.signal.aborted ? undefined : adjusted?.original();
    const made = manifest === undefined ? undefined : (await readHistory(release, context)).at(-1);
    if (made?.number === number) await editRecord(made, { manifest }, context);
  }
}

const withAbandoned = ({ inForce, abandoned }: History): Stored[] => [...inForce, ...(abandoned ? [abandoned] : [])];

const nextNumber = (history: readonly Revision[]): number => (history.at(-1)?.number ?? 0) + 1;

/** Helm goes from one revision to the next, so it leaves the objects and the fields that those between have added. */
async function clearUpAfter(
  earlier: readonly Stored[],
  installed: readonly ChartObject[],
  applied: readonly ChartObject[],
  job: Job,
): Promise<void> {
  const { release, context } = job;
  if (earlier.every(({ status }) => status === 'deployed')) return;
  const objects = new Objects(context);
  const byIdentity = new Map(applied.map((object) => [identityOf(object, release), asInstalled(object, release)]));
  for (const old of objectsOf(earlier.filter(({ status }) => status !== 'deployed'))) {
    const [before, wanted] = [asInstalled(old, release), byIdentity.get(identityOf(old, release))];
    const live = wanted && removals(before, wanted) !== undefined && (await objects.find(wanted, release.namespace));
    if (!live) continue;
    const patch = removals(withoutCededFields(before, live, installed), withoutCededFields(wanted, live, installed));
    if (patch === undefined) continue;
    await objects.patch(live, 'merge', patch).catch((error: unknown) => {
      // An immutable field, which the failed revision cannot have set.
      if (!hasStatus(error, 404, 422)) throw error;
    });
  }
  await removeStrays(objectsOf(earlier), installed, release, context);
  // Helm compares a custom resource only with its stored form. What is left of this, the next converge reports.
  await repairDrift([...byIdentity.values()], release.namespace, context).catch(() => context.signal.throwIfAborted());
}

/** A post-renderer would do it earlier, at the price of a process per release. */
async function addHeritage(installed: readonly ChartObject[], { release, context }: Job): Promise<void> {
  const objects = new Objects(context);
  const unlabelled = installed.filter(({ metadata }) => metadata.labels?.heritage === undefined);
  await severalAtOnce(unlabelled, async (object) => {
    const placed = await objects.placed(object, release.namespace);
    await unlessMissing(objects.patch(placed, 'merge', { metadata: { labels: HERITAGE } }));
  });
}
