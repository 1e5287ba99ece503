import { isMap } from '../common/json.ts';
import type { Rendering } from './commands.ts';
import { canonical } from './compare.ts';
import { documentsOf } from './edit-manifest.ts';
import type { HelmHook } from './history.ts';
import { asInstalled, changedObjects } from './manifest.ts';
import type { ChartObject, ReleaseId } from './types.ts';

/** A date, a time of day or a Unix time, as Sprig's functions write them. */
const TIME =
  /\b20\d\d[-./]?[01]\d[-./]?[0-3]\d([T _-]?\d\d([:.-]?\d\d){0,2})?|\b\d\d:\d\d(:\d\d)?|\b[12]\d{9}(\d{3})*\b/g;

/** An upgrade would run these, or store them for the uninstall. A change of the others is no reason for one. */
export function lastingHooks({ hooks }: Rendering): ChartObject[] {
  return hooks.filter(({ events }) => events?.some((event) => /-(upgrade|delete)$/.test(event))).flatMap(hookObjects);
}

/** One that has only a `generateName` goes by its file's. */
function hookObjects({ path, manifest }: HelmHook): ChartObject[] {
  return documentsOf(manifest).map((each) => ({ ...each, metadata: { name: path, ...each.metadata } }) as ChartObject);
}

/** With the marks that addon-operator, unlike Hookline, puts in the manifest itself. */
function comparable(rendering: Rendering, release: ReleaseId): ChartObject[] {
  return [...rendering.objects, ...lastingHooks(rendering)].map((object) => asInstalled(object, release));
}

export function isSameRendering(stored: Rendering, next: Rendering, release: ReleaseId): boolean {
  return changedObjects(comparable(stored, release), comparable(next, release), release).length === 0;
}

/**
 * Whether `stored` differs from two renders of the same inputs only where they differ from each other, which is
 * where the chart is random. With `readsClock`, it may differ in its times too.
 */
export function isSameButForChance(
  stored: Rendering,
  [first, second]: readonly [Rendering, Rendering],
  release: ReleaseId,
  readsClock: boolean,
): boolean {
  const [before, one, other] = [stored, first, second].map((each) => comparable(each, release));
  if (before!.length !== one!.length || one!.length !== other!.length) return false;
  const timeless = (value: unknown): string => (readsClock ? canonical(value).replace(TIME, '') : canonical(value));

  function fits(old: unknown, a: unknown, b: unknown): boolean {
    if (old === a) return true;
    const [oldParts, aParts, bParts] = [partsOf(old), partsOf(a), partsOf(b)];
    const haveOneShape = (x?: Parts, y?: Parts): boolean =>
      x !== undefined && x.size === y?.size && [...x.keys()].every((key) => y.has(key));
    if (haveOneShape(aParts, bParts) && haveOneShape(aParts, oldParts)) {
      return [...aParts!].every(([key, part]) => fits(oldParts!.get(key), part, bParts!.get(key)));
    }
    if (isMap(a) && haveOneShape(aParts, bParts)) return false;
    return old !== undefined && (canonical(a) !== canonical(b) || timeless(old) === timeless(a));
  }

  // Helm's order is fixed, so the two renders pair up even if a name is random.
  return one!.every((a, index) => {
    const b = other![index]!;
    const isTwin = (old: ChartObject): boolean => fits(old.metadata.name, a.metadata.name, b.metadata.name);
    return before!.some((old) => old.kind === a.kind && isTwin(old) && fits(old, a, b));
  });
}

type Parts = ReadonlyMap<string, unknown>;

/** A text's parts are its lines, so that one random line does not hide the rest of a config file. */
function partsOf(value: unknown): Parts | undefined {
  const whole = typeof value === 'string' && value.includes('\n') ? value.split('\n') : value;
  if (!isMap(whole) && !Array.isArray(whole)) return undefined;
  return new Map(Object.entries(whole).filter(([, part]) => part !== undefined));
}
