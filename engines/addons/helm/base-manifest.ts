import { editManifest } from './edit-manifest.ts';
import type { RecordEdit } from './history.ts';
import { otherReleaseOf } from './holders.ts';
import { identityOf, outlivesRelease, releaseOf } from './manifest.ts';
import { announce, planRemovals, type Located } from './removal.ts';
import type { Stored } from './stored.ts';
import type { ChartObject, HelmContext, ReleaseId } from './types.ts';

/** In place of a record's digest. No inputs render to the manifest any more, in case the upgrade does not follow. */
export const EDITED = 'edited';

interface SafeManifest {
  readonly edit?: RecordEdit;
  /** What Helm will delete all the same. */
  readonly removed: readonly ChartObject[];
}

/**
 * Helm deletes whatever only the stored manifest has, no matter whose it is now or what it holds. It also fails for
 * good if the manifest has a version of an API that is gone. This is the edit, if any, that prevents both.
 */
export async function safeManifest(
  base: Stored,
  located: readonly Located[],
  next: readonly ChartObject[],
  release: ReleaseId,
  context: HelmContext,
): Promise<SafeManifest> {
  const removals = await planRemovals(located, next, release, context);
  announce(removals, release, context);
  const edits = new Map<string, Located & { readonly result?: ChartObject }>();
  const note = (each: Located, result?: ChartObject): void =>
    void edits.set(identityOf(each.object, release), { ...each, result });

  for (const each of located) {
    const { object, served, live } = each;
    // Helm asks whose an object is only if the stored manifest lacks it.
    const isOthers = live && (otherReleaseOf(live, release) || (base.status === 'failed' && !releaseOf(live)));
    if (!served || isOthers) note(each);
    else if (served !== object) note(each, served);
  }
  for (const each of removals) {
    const helmKeepsIt = each.served && outlivesRelease(each.object) && (!each.live || outlivesRelease(each.live));
    if (each.reason && !helmKeepsIt) note(each);
  }
  const removed = removals.flatMap(({ object, live, reason }) => (live && !reason ? object : []));
  if (edits.size === 0) return { removed };

  const names = [...edits.values()].map(({ object }) => String(object.metadata.name));
  const manifest = editManifest(base.manifest, names, (object) => {
    const edit = edits.get(identityOf(object, release));
    return edit ? edit.result : object;
  });
  return { edit: { manifest, inputs: EDITED }, removed };
}
