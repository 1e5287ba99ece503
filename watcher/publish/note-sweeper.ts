import pLimit from 'p-limit';
import { bindingsOfType } from '../../core/contract/binding-types.ts';
import { MARKERS_PREFIX } from '../../core/contract/bucket-layout.ts';
import type { Manifest } from '../../core/contract/manifest.ts';
import { parseRereadNoteKey, rereadNotePrefix } from '../../core/contract/reread-note.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { bindingCheckpointKey, selectionCheckpointKey } from '../checkpoint/keys.ts';
import { pause } from '../pause.ts';
import { selectionsOf } from '../watch/selection.ts';
import { isAtOrBefore, isOrdered } from '../watch/versions.ts';
import type { PublishContext } from './context.ts';

export type SweepContext = Pick<PublishContext, 'bucket' | 'stateOf' | 'whenSaved' | 'log' | 'signal'>;

const FIRST_SWEEP_MS = 60_000;
const SWEEP_EVERY_MS = 10 * 60_000;
const DELETES_AT_ONCE = 4;

/** Sweeps now and then, until the signal fires. */
export async function runNoteSweeper(manifest: Manifest, context: SweepContext): Promise<void> {
  const { log, signal } = context;
  for (await pause(FIRST_SWEEP_MS, signal); !signal.aborted; await pause(SWEEP_EVERY_MS, signal)) {
    await sweepNotes(manifest, context).catch((error: unknown) => {
      if (!signal.aborted) log.warn('cannot delete old notes from the bucket', { reason: messageOf(error) });
    });
  }
}

/**
 * Deletes the notes of states read again that no leader can need: those that their binding's saved positions have
 * passed, since a list reads only the notes after a position, and those of bindings that are gone.
 */
export async function sweepNotes(manifest: Manifest, context: SweepContext): Promise<void> {
  const { bucket, whenSaved, signal } = context;
  const keys = await bucket.list(MARKERS_PREFIX, signal);
  const positions = positionsByPrefix(manifest, context);
  const spent = keys.filter((key) => {
    const note = parseRereadNoteKey(key);
    return note && (positions.get(note.prefix) ?? []).every((position) => hasPassed(position, note.version));
  });
  if (spent.length === 0) return;
  // After a crash, the next leader goes on from the checkpoint.
  await new Promise<void>((saved) => whenSaved(saved));
  const limit = pLimit(DELETES_AT_ONCE);
  await Promise.all(spent.map((key) => limit(() => bucket.delete(key, signal)))).finally(() => limit.clearQueue());
}

/** Without a position, a list is due. Versions that have no order could never be found between two others. */
function hasPassed(position: string | undefined, version: string): boolean {
  return position !== undefined && (isAtOrBefore(version, position) || !isOrdered(version));
}

/** For each watch binding, the positions that a checkpoint would have now. */
function positionsByPrefix({ functions }: Manifest, { stateOf }: SweepContext): Map<string, (string | undefined)[]> {
  const positions = new Map<string, (string | undefined)[]>();
  for (const { name, hooks } of functions) {
    for (const hook of hooks) {
      for (const binding of bindingsOfType('watch', hook.bindings)) {
        const key = bindingCheckpointKey(name, hook, binding);
        const records = selectionsOf(binding).map((each) => stateOf(selectionCheckpointKey(key, each)).toRecord([]));
        const ofNamespaces = binding.namespaceLabels ? records.flatMap((each) => each.namespacePosition ?? []) : [];
        const prefix = rereadNotePrefix(name, hook.name, binding.name);
        positions.set(prefix, [
          ...(positions.get(prefix) ?? []),
          ...records.map((each) => each.position),
          ...ofNamespaces,
        ]);
      }
    }
  }
  return positions;
}
