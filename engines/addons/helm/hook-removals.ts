import { describeRef } from '../../../core/kube/objects.ts';
import { findDrift, isOnlyRemoval, REMOVED_ANNOTATION } from './drift.ts';
import { readHistory, readObjects } from './history.ts';
import { asInstalled } from './manifest.ts';
import { Objects } from './objects.ts';
import type { Drift, HelmContext, ReleaseId } from './types.ts';

/**
 * `managedFields` never say who has removed a field. But if one that was just `repaired` is gone again after the
 * module's hooks, they remove it, and each further repair would only restart Pods. This notes that on the object.
 */
export async function acceptRemovals(
  release: ReleaseId,
  repaired: readonly Drift[],
  context: HelmContext,
): Promise<void> {
  const last = (await readHistory(release, context)).at(-1);
  if (!last) return;
  const wanted = (await readObjects(last, context)).map((object) => asInstalled(object, release));
  for (const { ref, fields, live, repaired: whole } of (await findDrift(wanted, release.namespace, context)).findings) {
    const earlier = repaired.find((each) => describeRef(each.ref) === describeRef(ref))?.fields ?? [];
    if (!live || !isOnlyRemoval(live, whole) || !fields.every((field) => earlier.includes(field))) continue;
    const annotations = { [REMOVED_ANNOTATION]: fields.join(' ') };
    await new Objects(context).patch(live, 'merge', { metadata: { annotations } });
    context.log.info(`a hook removes fields from ${describeRef(ref)}, which are no longer put back`, { fields });
  }
}
