import { readChart } from './chart.ts';
import { applyDefinitions, areDefinitionsKept, inSubcharts } from './crds.ts';
import { isFreeOfDrift, repairDrift } from './drift.ts';
import { deleteRevision, editRecord, isOwn, markRevision, readHistory, readObjects, type Revision } from './history.ts';
import { install } from './install.ts';
import { asInstalled } from './manifest.ts';
import { HelmError } from './program.ts';
import { releaseStateOf } from './release-state.ts';
import { locate } from './removal.ts';
import { inputsDigest, pendingChange } from './rendered.ts';
import { openHistory, type History } from './stored.ts';
import { subchartCrds } from './subchart-crds.ts';
import type { Converged, HelmContext, Release, ReleaseId } from './types.ts';
import { isPastPreDelete, removeRelease } from './uninstall.ts';

/** Makes the cluster hold what the chart renders. The caller must keep other converges of this release away. */
export async function convergeRelease(release: Release, context: HelmContext): Promise<Converged> {
  const [chart, found] = await Promise.all([readChart(release), readHistory(release, context)]);
  const history = await recover(release, found, context);
  const job = { release, chart, context };
  const crdDrift = await applyDefinitions(subchartCrds(chart.files, release.values), context, inSubcharts(release));
  const inputs = await inputsDigest(job);

  const last = history.inForce.at(-1);
  if (last?.status !== 'deployed' || history.abandoned) return install(job, inputs, history);
  const next = await pendingChange(job, last, inputs);
  if (next) return { ...(await install(job, inputs, history, next)), drift: crdDrift };

  if (last.inputs !== inputs || !isOwn(last, release)) await markRevision(last, release.owner, inputs, context);
  const wanted = last.objects.map((object) => asInstalled(object, release));
  const drift = [...crdDrift, ...(await repairDrift(wanted, release.namespace, context))];
  return { outcome: drift.length > 0 ? 'repaired' : 'kept', revision: last.number, drift };
}

/** Leaves the release deployed, failed or absent, which are the states that Helm can go on from. */
async function recover(release: Release, found: Revision[], context: HelmContext): Promise<History> {
  const refusal = releaseStateOf(release, found, Date.now());
  if (refusal.is === 'refused') throw new HelmError(refusal.reason);
  const history = await openHistory(release, context, found);
  const last = history.inForce.at(-1);
  if (!last || /^(deployed|failed|superseded)$/.test(last.status)) return history;

  context.log.warn(`the release ${release.name} was left ${last.status}, and is recovered`);
  if (last.status !== 'uninstalling') {
    await deleteRevision(last, context);
    return { ...(await openHistory(release, context)), abandoned: last };
  }
  // The module is wanted again, so nothing more is deleted. Helm installs over what an uninstall has left.
  const located = await locate(last.objects, release, context);
  if (isPastPreDelete(last) && located.some(({ live }) => !live || live.metadata.deletionTimestamp)) {
    await editRecord(last, { status: 'uninstalled' }, context);
    return { ...(await openHistory(release, context)), abandoned: last };
  }
  const hadFailed = history.inForce[0]!.status === 'deployed';
  await editRecord(last, { status: hadFailed ? 'failed' : 'deployed' }, context);
  return openHistory(release, context);
}

/**
 * Whether a converge is sure to find nothing to do. It only reads, and never starts Helm,
 * so it is false for a chart that calls `lookup`.
 */
export async function isReleaseKept(release: Release, context: HelmContext): Promise<boolean> {
  const [chart, history] = await Promise.all([readChart(release), readHistory(release, context)]);
  const last = history.at(-1);
  if (last?.status !== 'deployed' || !isOwn(last, release) || chart.readsObjects) return false;
  if (last.inputs !== (await inputsDigest({ release, chart, context }))) return false;
  if (!(await areDefinitionsKept(subchartCrds(chart.files, release.values), context, inSubcharts(release))))
    return false;
  const wanted = (await readObjects(last, context)).map((object) => asInstalled(object, release));
  return isFreeOfDrift(wanted, release.namespace, context);
}

/** Whether this deployment has a release of that name, in any state. */
export async function hasRelease(release: ReleaseId, context: HelmContext): Promise<boolean> {
  return isOwn((await readHistory(release, context)).at(-1), release);
}

/** False if there is no such release, or it is someone else's. */
export async function uninstallRelease(release: ReleaseId, context: HelmContext): Promise<boolean> {
  const found = await readHistory(release, context);
  if (!isOwn(found.at(-1), release)) return false;
  await removeRelease(release, await openHistory(release, context, found), context);
  return true;
}

export async function listOwnReleases(home: Omit<ReleaseId, 'name'>, context: HelmContext): Promise<string[]> {
  const history = await readHistory({ namespace: home.namespace }, context);
  const latest = new Map(history.map((revision) => [revision.release, revision]));
  return [...latest.keys()].filter((name) => isOwn(latest.get(name), home)).sort();
}
