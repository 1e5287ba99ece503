// TypeScript functions are promised plain numbers, which cannot hold an integer beyond 2^53. So such an integer is
// rounded on its way to them, and gets its digits back on its way out, unless their code has changed it.
import QuickLRU from 'quick-lru';

type Container = Record<string, unknown>;
/** Where a value is: under `key` in `source`, of which `copy` is being made. */
interface Spot {
  readonly source: Container;
  readonly copy: Container;
  readonly key: string;
  readonly path: readonly string[];
}

/** The API server takes objects that are deeper than the stack. What lies below this stays as it is, and so exact. */
const MAX_DEPTH = 500;
/** Only the end of a path names a place, or a deep object would cost the square of its depth for each integer. */
const MAX_STEPS = 16;
const MAX_STEP_LENGTH = 320;

/** For a number that is still in the very map or list that it came in. */
const byContainer = new WeakMap<Container, Map<string, bigint>>();
/** For a copy. It outlives a run, since a handler may cache an object. */
const byPlace = new QuickLRU<string, bigint>({ maxSize: 50_000 });

const isBig = (value: unknown): value is bigint => typeof value === 'bigint';
const isRounded = (value: unknown): value is number => Number.isInteger(value) && !Number.isSafeInteger(value);

/** `value` with numbers in place of bigints, for a check or a measurement that is not written back. */
export function approximated<Value>(value: Value): Value {
  return holds(value, isBig) ? mapLeaves(value, (each) => (isBig(each) ? Number(each) : each)) : value;
}

/** The same, but `unrounded` can undo it. `owner` names the object that `value` is, or is a part of. */
export function rounded<Value>(value: Value, owner = ownerOf(value)): Value {
  if (!holds(value, isBig)) return value;
  return mapLeaves(value, (exact, { copy, key, path }) => {
    if (!isBig(exact)) return exact;
    byContainer.set(copy, (byContainer.get(copy) ?? new Map<string, bigint>()).set(key, exact));
    for (const place of placesOf(Number(exact), owner, path)) byPlace.set(place, exact);
    return Number(exact);
  });
}

/** `value` with bigints in place of the numbers that `rounded` made. */
export function unrounded<Value>(value: Value, owner = ownerOf(value)): Value {
  if (byPlace.size === 0 || !holds(value, isRounded)) return value;
  return mapLeaves(value, (number, { source, key, path }) => {
    if (!isRounded(number)) return number;
    const own = byContainer.get(source)?.get(key);
    if (Number(own) === number) return own;
    const place = placesOf(number, owner, path).find((each) => byPlace.has(each));
    return place === undefined ? number : byPlace.get(place);
  });
}

/** Of a Kubernetes object, or of a reference to one. */
export function ownerOf(object: unknown): string {
  const { kind, metadata = object } = (object ?? {}) as Container;
  const { namespace, name } = (metadata ?? {}) as Container;
  return [kind, namespace, name].map((part) => (typeof part === 'string' ? part : '')).join('/');
}

/** Many integers round to one number. The best match is in the same object, under the most of the same path. */
function placesOf(number: number, owner: string, path: readonly string[]): string[] {
  const steps = path.slice(-MAX_STEPS).map((step) => step.slice(0, MAX_STEP_LENGTH));
  const places = steps.map((_, start) => [number, owner, ...steps.slice(start)].join('\n'));
  // Under another name, a number as round as 1e18 is more likely the code's own.
  const isRound = String(Math.abs(number)).replace(/0+$/, '').length < 13;
  return isRound ? places : [...places, `${number}\n${owner}`, `${number}`];
}

function mapLeaves<Value>(root: Value, convert: (value: unknown, spot: Spot) => unknown): Value {
  function copyOf(source: Container, path: readonly string[]): Container {
    const copy = (Array.isArray(source) ? [...source] : { ...source }) as Container;
    for (const [key, value] of Object.entries(source)) {
      // An item with a name is known by that, wherever it is in its list.
      const name = Array.isArray(source) && isContainer(value) && typeof value.name === 'string' ? value.name : key;
      const goesDeeper = isContainer(value) && path.length < MAX_DEPTH;
      copy[key] = goesDeeper
        ? copyOf(value, [...path, name])
        : convert(value, { source, copy, key, path: [...path, name] });
    }
    return copy;
  }
  return copyOf({ root }, []).root as Value;
}

/** A date, say, is left to its own `toJSON`. */
function isContainer(value: unknown): value is Container {
  return typeof value === 'object' && value !== null && typeof (value as Container).toJSON !== 'function';
}

function holds(root: unknown, isSought: (value: unknown) => boolean): boolean {
  const containers = new Set<Container>([{ root }]);
  for (const container of containers) {
    for (const value of Object.values(container)) {
      if (isContainer(value)) containers.add(value);
      else if (isSought(value)) return true;
    }
  }
  return false;
}
