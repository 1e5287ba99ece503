import { inChunks } from '../../../core/lib/chunks.ts';
import type { KubernetesBinding } from '../common/catalog.ts';
import { JqFailure, JqRunaway, runJq } from '../../../core/jq/engine.ts';
import { pathsReadBy } from '../../../core/jq/inputs.ts';
import { parseOutputs } from '../../../core/jq/outputs.ts';
import { pruned } from '../../../core/jq/prune.ts';
import { shortcutOf } from '../../../core/jq/shortcut.ts';
import { describeObject, isSecretKind, type StoredObject } from '../../../core/kube/objects.ts';
import { isTooDeep } from './nesting.ts';

/** One object as a binding context shows it. */
export interface Entry {
  readonly object?: StoredObject;
  readonly filterResult?: unknown;
}

/** Most of a call to jq is its start, so objects go through it together. */
const BATCH_LENGTH = 100;

/** Throws an error that names the first object on which the filter fails. */
export async function entriesOf(objects: readonly StoredObject[], binding: KubernetesBinding): Promise<Entry[]> {
  const entries = await filterEach(objects, binding);
  const failed = objects.find((_, index) => !entries[index]);
  if (!failed) return entries as Entry[];
  if (isTooDeep(failed)) throw new JqFailure(`${describeObject(failed)} is nested too deeply for jq`);
  // Alone, it throws with the reason.
  await jqOutputs(binding.watch.changes!, failed);
  throw new JqFailure(`jqFilter fails on ${describeObject(failed)}`);
}

/** An entry for each object, or undefined for one on which the filter fails, or which jq could not even read. */
export async function filterEach(
  objects: readonly StoredObject[],
  binding: KubernetesBinding,
): Promise<(Entry | undefined)[]> {
  const filter = binding.watch.changes;
  const readable = objects.filter((object) => !isTooDeep(object));
  const results: (unknown[] | null)[] = [];
  if (filter !== undefined) {
    for (const batch of inChunks(readable, BATCH_LENGTH)) results.push(...(await outputsOfEach(filter, batch)));
  }
  const outputsOf = new Map(readable.map((object, index) => [object, results[index]]));
  return objects.map((object) => {
    const outputs = outputsOf.has(object) ? outputsOf.get(object) : null;
    if (outputs === null) return undefined;
    return {
      ...(binding.keepObjects && { object }),
      ...(outputs && { filterResult: outputs.length > 1 ? outputs : (outputs[0] ?? null) }),
    };
  });
}

export async function jqOutputs(filter: string, object: StoredObject): Promise<unknown[]> {
  try {
    return parseOutputs(await runJq(filter, object));
  } catch (error) {
    if (!(error instanceof JqFailure || error instanceof JqRunaway)) throw error;
    // jq quotes the start of a value, which no mask would recognise.
    const reason = error instanceof JqFailure && isSecretKind(object) ? '' : `: ${error.message}`;
    // A filter that ran out of time may succeed on another attempt, so its event must not be skipped.
    throw new (error instanceof JqFailure ? JqFailure : JqRunaway)(
      `jqFilter fails on ${describeObject(object)}${reason}`,
    );
  }
}

async function outputsOfEach(filter: string, objects: readonly StoredObject[]): Promise<(unknown[] | null)[]> {
  const shortcut = shortcutOf(filter);
  const printed = shortcut && objects.map((object) => shortcut(object));
  if (printed?.every((text) => text !== undefined)) return printed.map(parseOutputs);

  const paths = pathsReadBy(filter);
  const inputs = paths ? objects.map((object) => pruned(object, paths)) : objects;
  const together = await runJq(`.[] | try [${filter}\n] catch null`, inputs).then(parseOutputs, () => []);
  if (together.length === objects.length) return together as (unknown[] | null)[];
  // A `halt` ends the batch, and concerns only its own object.
  const separately: (unknown[] | null)[] = [];
  for (const object of objects) {
    const outputs = await jqOutputs(filter, object).catch((error: unknown) => {
      if (error instanceof JqFailure) return null;
      throw error;
    });
    separately.push(outputs);
  }
  return separately;
}
