import { FILTERS_FILE } from '../core/contract/file-names.ts';
import { evaluatePlainPaths, parsePlainPaths } from '../core/jq/plain-paths.ts';
import { unrounded } from '../core/lib/rounded-numbers.ts';

/**
 * What a binding's jq filter gives for an object, or undefined where it fails. jq weighs more than the whole runtime,
 * so the build puts it beside the runtime only for a function that needs it.
 */
export async function runFilter(filter: string, object: unknown): Promise<unknown[] | undefined> {
  const input = unrounded(object);
  const paths = parsePlainPaths(filter);
  if (paths) return evaluatePlainPaths(paths, input);
  const url = new URL(FILTERS_FILE, import.meta.url).href;
  const { outputsOf } = (await import(url)) as typeof import('../core/jq/run-filter.ts');
  return outputsOf(filter, input);
}
