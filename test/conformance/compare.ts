/** What one side did in one step, by subject: a binding's contexts, an object, a count of failures. */
export type Observation = Record<string, unknown>;

export interface Difference {
  readonly path: string;
  readonly peer: unknown;
  readonly hookline: unknown;
}

/** What differs between any two clusters. Only its presence is compared. */
const VOLATILE = new Set(['uid', 'resourceVersion', 'creationTimestamp', 'deletionTimestamp', 'managedFields']);

const isContainer = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/** The places at which the two differ. The order of keys does not count, and that of lists does. */
export function differences(peer: unknown, hookline: unknown, path = ''): Difference[] {
  if (!isContainer(peer) || !isContainer(hookline) || Array.isArray(peer) !== Array.isArray(hookline)) {
    return peer === hookline ? [] : [{ path, peer, hookline }];
  }
  return [...new Set([...Object.keys(peer), ...Object.keys(hookline)])]
    .filter((key) => !(VOLATILE.has(key) && key in peer && key in hookline))
    .flatMap((key) => differences(peer[key], hookline[key], path ? `${path} > ${key}` : key));
}

/** A difference that is deliberate, or that cannot be helped. */
export interface Known {
  /** The words with which a migration page describes it. */
  readonly words: string;
  /** The paths that it explains. */
  readonly at: RegExp;
  /** Whether it depends on a race in the peer, and so need not show. */
  readonly isOccasional?: boolean;
}

/** Sorts a step's differences. A known one that did not show is `stale`: the page is then wrong. */
export function judge(found: readonly Difference[], known: readonly Known[] = []) {
  const shown = known.filter(({ at }) => found.some(({ path }) => at.test(path)));
  return {
    unexplained: found.filter(({ path }) => !known.some(({ at }) => at.test(path))),
    shown,
    stale: known.filter((each) => !shown.includes(each) && !each.isOccasional),
  };
}
