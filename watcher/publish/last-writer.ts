import { FIELD_MANAGER_PREFIX } from '../../core/contract/field-manager.ts';
import { KUBECTL_FIELD_MANAGER } from '../../core/contract/kubectl-manager.ts';
import type { StoredObject } from '../../core/kube/objects.ts';
import { writersOf } from '../watch/lazy-object.ts';

/** Who made the write that an event reports: the hook itself, perhaps the hook by another route, or someone else. */
export type LastWriter = 'self' | 'maybeSelf' | 'other';

/**
 * Reads the object's `managedFields`. Their times are whole seconds, so the hook counts as the last writer only if
 * nobody else wrote in the same second. A hook's kubectl looks like any other hook's, or like anyone's.
 */
export function lastWriterOf(object: StoredObject, ownManager: string, runsKubectl: boolean): LastWriter {
  const entries = writersOf(object);
  const latest = entries.reduce((time, entry) => (entry.time && entry.time > time ? entry.time : time), '');
  const writers = entries.filter(({ time }) => time === latest).map(({ manager = '' }) => manager);
  // The API server tracks no writers for an object that was created with no fields.
  if (writers.length === 0) return 'maybeSelf';
  if (writers.every((manager) => manager === ownManager)) return 'self';
  const isKubectl = (manager: string): boolean => manager === KUBECTL_FIELD_MANAGER || manager.startsWith('kubectl');
  const isHook = (manager: string): boolean =>
    manager.startsWith(FIELD_MANAGER_PREFIX) || (runsKubectl && isKubectl(manager));
  return writers.every(isHook) ? 'maybeSelf' : 'other';
}
