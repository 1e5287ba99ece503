import { EDITED, safeManifest } from './base-manifest.ts';
import { checkHooks, removeLeftovers } from './chart-hooks.ts';
import { uninstall } from './commands.ts';
import { editRecord, type HelmHook } from './history.ts';
import { hasWorked } from './release-state.ts';
import { locate, removeStrays } from './removal.ts';
import { objectsOf, type History, type Stored } from './stored.ts';
import type { HelmContext, ReleaseId } from './types.ts';
import { reportWrites } from './writes.ts';

/** Removes the release's objects and records, except for the objects that others need. */
export async function removeRelease(release: ReleaseId, { inForce }: History, context: HelmContext): Promise<void> {
  const last = inForce.at(-1);
  const { edit, removed = [] } = last
    ? await safeManifest(last, await locate(last.objects, release, context), [], release, context)
    : {};
  if (last) {
    // The hooks of a release that never worked would look for what was never made.
    const hooks = hasWorked(inForce) ? await runnableHooks(last, release, context) : [];
    const dropsHooks = hooks.length < last.hooks.length;
    if (edit || dropsHooks) await editRecord(last, { ...edit, hooks, inputs: EDITED }, context);
  }
  await uninstall(release, context);
  await reportWrites('helm uninstall', removed, [], release, context);
  // Helm removes what the last revision names. If that one failed, the cluster also holds objects of earlier ones.
  await removeStrays(objectsOf(inForce.slice(0, -1)), [], release, context);
}

const isPreDelete = ({ events }: HelmHook): boolean => events?.includes('pre-delete') ?? false;

/** Whether an uninstall has got far enough to delete objects. */
export const isPastPreDelete = ({ status, hooks }: Stored): boolean =>
  status === 'uninstalling' && hooks.filter(isPreDelete).every(({ last_run }) => last_run?.phase === 'Succeeded');

async function runnableHooks(last: Stored, release: ReleaseId, context: HelmContext): Promise<HelmHook[]> {
  // They may need objects that an earlier attempt has deleted since.
  const due = isPastPreDelete(last) ? last.hooks.filter((hook) => !isPreDelete(hook)) : last.hooks;
  const checks = await checkHooks(due, 'delete', [], release, context);
  await removeLeftovers(checks, context);
  const unfit = checks.filter(({ danger, isServed }) => danger || !isServed);
  for (const { hook, danger = `${hook.path} is a Helm hook, of a kind that the cluster does not serve` } of unfit) {
    context.log.warn(`${danger}. The release ${release.name} is uninstalled without it`);
  }
  return due.filter((hook) => !unfit.some((check) => check.hook === hook));
}
