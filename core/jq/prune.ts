import { isRecord } from '../lib/json.ts';
import type { PlainPath } from './plain-paths.ts';

/** The value without what lies outside the paths. Reading its input is most of jq's work. */
export function pruned(value: unknown, paths: readonly PlainPath[]): unknown {
  if (!isRecord(value) || paths.some(({ length }) => length === 0)) return value;
  const names = [...new Set(paths.map(([name]) => name!))].filter((name) => Object.hasOwn(value, name));
  const below = (name: string): PlainPath[] => paths.filter(([first]) => first === name).map((path) => path.slice(1));
  return Object.fromEntries(names.map((name) => [name, pruned(value[name], below(name))]));
}
