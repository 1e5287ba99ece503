import type { MergeOptions } from './definition.ts';
import { canonicalJson, isList, isMap, kindOf, own, type Values } from './json.ts';

/** Why a value cannot take part in a merge, if so. */
export function mergeProblem(value: unknown, { strategy }: MergeOptions): string | undefined {
  if (strategy === 'unique' && isMap(value)) return 'is a map, which the unique merge does not take: use hash or deep';
  if (strategy === 'hash' && !isMap(value)) return `is ${kindOf(value)}, and the hash merge takes only maps`;
  return undefined;
}

/** Hiera's four merges of the values found for one key, lowest first. Undefined if the key is knocked out. */
export function mergeFound(found: readonly unknown[], options: MergeOptions): unknown {
  switch (options.strategy) {
    case 'first':
      return found.at(-1);
    case 'unique':
      return distinct(found.toReversed().flat(Infinity)).filter((item) => item !== null);
    case 'hash':
      return Object.fromEntries(found.flatMap((map) => Object.entries(map as Values)));
    case 'deep':
      return found.reduce((lower, higher) => deep(lower, higher, options), undefined);
  }
}

function deep(lower: unknown, higher: unknown, options: MergeOptions): unknown {
  if (higher === undefined) return lower;
  if (higher === null) return lower ?? null;
  if (higher === options.knockoutPrefix) return undefined;
  if (isList(higher)) return deepLists(isList(lower) ? lower : undefined, higher, options);
  if (!isMap(higher)) return higher;
  const below = isMap(lower) ? lower : {};
  const keys = new Set([...Object.keys(below), ...Object.keys(higher)]);
  const entries = [...keys].map((key) => [key, deep(own(below, key), own(higher, key), options)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function deepLists(lower: readonly unknown[] | undefined, higher: readonly unknown[], options: MergeOptions): unknown {
  const { knockoutPrefix: prefix, mergeHashArrays, sortMergedArrays } = options;
  const isMark = (item: unknown): item is string => !!prefix && typeof item === 'string' && item.startsWith(prefix);
  const added = higher.filter((item) => !isMark(item));
  if (!lower) return added;

  const marked = new Set<unknown>(higher.filter(isMark).map((mark) => mark.slice(prefix!.length)));
  const kept = marked.has('') ? [] : lower.filter((item) => !marked.has(item));
  if (mergeHashArrays && kept.every(isMap) && added.every(isMap)) {
    return Array.from({ length: Math.max(kept.length, added.length) }, (_, at) => deep(kept[at], added[at], options));
  }
  const united = distinct([...kept, ...added]);
  return sortMergedArrays ? united.sort(compare) : united;
}

function distinct(items: readonly unknown[]): unknown[] {
  return [...new Map(items.map((item) => [canonicalJson(item), item])).values()];
}

/** Numbers first, by size; the rest by their text. */
function compare(a: unknown, b: unknown): number {
  const isNumeric = (item: unknown): item is number | bigint => typeof item === 'number' || typeof item === 'bigint';
  if (isNumeric(a)) return isNumeric(b) && a >= b ? Number(a > b) : -1;
  if (isNumeric(b)) return 1;
  const text = (item: unknown): string => (typeof item === 'string' ? item : canonicalJson(item));
  return text(a) < text(b) ? -1 : Number(text(a) > text(b));
}
