import { exactJson } from '../../../core/lib/exact-json.ts';
import { isMap, type Values } from '../common/json.ts';

/** Its text is part of the digest in a release's labels, and sorts numeric keys otherwise than `canonicalJson`. */
export function canonical(value: unknown): string {
  const sorted = (map: Values): Values => Object.fromEntries(Object.entries(map).sort(([a], [b]) => (a < b ? -1 : 1)));
  return exactJson(value, (_key, each: unknown) => (isMap(each) ? sorted(each) : each));
}

/** Whether `live` has all that `wanted` says. If not, the API server may only have spelt a value its own way. */
export function contains(live: unknown, wanted: unknown): boolean {
  if (wanted === null || wanted === undefined) return true;
  if (Array.isArray(wanted)) {
    const items: unknown = live ?? [];
    return Array.isArray(items) && items.length === wanted.length && wanted.every((w, i) => contains(items[i], w));
  }
  if (!isMap(wanted)) return live === wanted;
  // An empty map can mean something, as `emptyDir: {}` does.
  return isMap(live) && Object.entries(wanted).every(([key, value]) => contains(live[key], value));
}

/** Whether taking keys and items out of `whole` could give `part`. */
export function isPartOf(part: unknown, whole: unknown): boolean {
  if (Array.isArray(part)) {
    return Array.isArray(whole) && part.every((item) => whole.some((each) => isPartOf(item, each)));
  }
  if (!isMap(part)) return part === undefined || part === whole;
  return isMap(whole) && Object.entries(part).every(([key, value]) => isPartOf(value, whole[key]));
}

/** The paths at which two values differ, such as `spec.ports[0].port`. */
export function differences(a: unknown, b: unknown, path = ''): string[] {
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.flatMap((item, index) => differences(item, b[index], `${path}[${index}]`));
  }
  if (!isMap(a) || !isMap(b)) return a === b ? [] : [path];
  const keys = [...new Set([...Object.keys(a), ...Object.keys(b)])];
  return keys.flatMap((key) => differences(a[key], b[key], path ? `${path}.${key}` : key));
}

/** RFC 7386. */
export function withMergePatch(target: unknown, patch: unknown): unknown {
  if (!isMap(patch)) return patch;
  const base = isMap(target) ? target : {};
  const patched = Object.entries(patch)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => [key, withMergePatch(base[key], value)] as const);
  const entries = Object.entries({ ...base, ...Object.fromEntries(patched) });
  return Object.fromEntries(entries.filter(([key]) => patch[key] !== null));
}

/** A merge patch that takes away what `from` sets and `to` does not. Undefined if there is nothing. */
export function removals(from: unknown, to: unknown): unknown {
  if (Array.isArray(from) && Array.isArray(to)) {
    const hasLost = (item: unknown, index: number): boolean => {
      const named = isMap(item) && item.name !== undefined;
      const kept: unknown = named ? to.find((each) => isMap(each) && each.name === item.name) : to[index];
      return kept === undefined || removals(item, kept) !== undefined;
    };
    return from.some(hasLost) ? to : undefined;
  }
  if (!isMap(from) || !isMap(to)) return undefined;
  const entries = Object.entries(from).flatMap(([key, value]) => {
    // Others may have added to a map, as to the annotations, so it loses only its keys.
    const kept = to[key] ?? (/^(labels|annotations|data)$/.test(key) ? {} : undefined);
    const patch =
      kept === undefined ? (value === null || value === undefined ? undefined : null) : removals(value, kept);
    return patch === undefined ? [] : [[key, patch] as const];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
