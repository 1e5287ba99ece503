import { exactJson } from '../../../core/lib/exact-json.ts';

/** A map of JSON values. Nothing here changes one in place, so they may share their parts. */
export type Values = Readonly<Record<string, unknown>>;

/** Deeper than any real values, and shallow enough for every recursion over them. */
const MAX_DEPTH = 100;

/** A fault in values, a patch or the ConfigMap. Its message names places and never quotes a value. */
export class ValuesError extends Error {
  override readonly name: string = 'ValuesError';
}

export function isMap(value: unknown): value is Values {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function isList(value: unknown): value is readonly unknown[] {
  return Array.isArray(value);
}

/** Keys come from users, so `constructor` must not find what every object inherits. */
export function own<Value>(map: Readonly<Record<string, Value>> | undefined, key: string): Value | undefined {
  return map && Object.hasOwn(map, key) ? map[key] : undefined;
}

export function without<Value>(map: Readonly<Record<string, Value>>, key: string): Record<string, Value> {
  return Object.fromEntries(Object.entries(map).filter(([other]) => other !== key));
}

export function mapValues<From, To>(
  map: Readonly<Record<string, From>>,
  convert: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(map).map(([key, value]) => [key, convert(value, key)]));
}

/** Descends through maps only. */
export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce((value, key) => (isMap(value) ? own(value, key) : undefined), root);
}

/** Two maps merge key by key. In every other case the higher value replaces the lower, `null` and lists included. */
export function overlay(lower: Values, higher: Values): Values {
  const merged = mapValues(higher, (value, key) => {
    const below = own(lower, key);
    return isMap(below) && isMap(value) ? overlay(below, value) : value;
  });
  return { ...lower, ...merged };
}

/** The same text for the same content, whatever the order of its keys. */
export function canonicalJson(value: unknown): string {
  if (isList(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isMap(value)) return exactJson(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`).join(',')}}`;
}

export function sameJson(a: unknown, b: unknown): boolean {
  return a === b || canonicalJson(a) === canonicalJson(b);
}

/** `a.b[0]["c.d"]` */
export function pathText(path: readonly (string | number)[]): string {
  const step = (key: string | number): string =>
    typeof key === 'string' && /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  return path.map(step).join('').replace(/^\./, '');
}

export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return 'empty';
  if (typeof value === 'object') return isList(value) ? 'a list' : 'a map';
  if (typeof value === 'bigint') return 'a number';
  return typeof value === 'string' ? 'text' : `a ${typeof value}`;
}

/** Throws on what YAML can say and JSON cannot. */
export function checkPlain(value: unknown, path: (string | number)[] = []): void {
  if (path.length > MAX_DEPTH) {
    throw new ValuesError(`${pathText(path.slice(0, 3))} is nested more than ${MAX_DEPTH} deep, or contains itself`);
  }
  const isObject = typeof value === 'object' && value !== null;
  const isTagged = isObject && !isList(value) && Object.getPrototypeOf(value) !== Object.prototype;
  if (isTagged || (typeof value === 'number' && !Number.isFinite(value))) {
    throw new ValuesError(`${pathText(path) || 'the value'} has no form in JSON: write it as text, in quotes`);
  }
  if (!isObject) return;
  for (const [key, inner] of isList(value) ? value.entries() : Object.entries(value)) {
    path.push(key);
    checkPlain(inner, path);
    path.pop();
  }
}
