import { CHECKPOINT_VERSION, segmentKey, type SavedState, type Segment, type Snapshot } from './format.ts';

export interface SegmentFile {
  readonly key: string;
  /** Made only when it is written, and the same each time. */
  readonly json: () => string;
}

export interface Save {
  /** At least one. Each adds to the one before it. */
  readonly files: readonly SegmentFile[];
  /** Once all are written, any earlier key that is not among these can go. */
  readonly keep?: ReadonlySet<string>;
}

type Slice = readonly [snapshot: Snapshot, start: number, end: number];

/** A new leader reads this many saves at most. */
const MAX_CHAIN_LENGTH = 50;
/** About 300 kB of JSON. */
const SEGMENT_LENGTH = 2500;

/**
 * Cuts the bindings' states into saves whose size follows the changes. A term starts with a base. Each later save
 * holds what changed since the one before; a long chain is folded into one save of all changes since the base;
 * and only when half of the objects have changed is there a new base.
 */
export class SegmentChain {
  readonly #states: readonly SavedState[];
  readonly #term: number;
  readonly #cluster: string;
  readonly #segmentLength: number;
  readonly #sinceBase = new Map<SavedState, Set<string>>();
  /** The keys of each save, from the base on. */
  #chain: string[][] = [];
  /** The checkpoint before the current base, kept in case that base is damaged. */
  #fallback: readonly string[];
  #sequence = 0;

  constructor(
    states: readonly SavedState[],
    term: number,
    cluster: string,
    loadedKeys: readonly string[],
    segmentLength = SEGMENT_LENGTH,
  ) {
    this.#states = states;
    this.#term = term;
    this.#cluster = cluster;
    this.#fallback = loadedKeys;
    this.#segmentLength = segmentLength;
  }

  /** Each save must be written before the next is asked for. */
  next(clean: boolean): Save {
    const changes = this.#takeChanges();
    const isLong = this.#chain.length >= MAX_CHAIN_LENGTH;
    let snapshots: Snapshot[];
    if (this.#chain.length === 0 || (isLong && this.#hasOutgrownBase())) {
      if (isLong) this.#fallback = this.#chain.flat();
      this.#chain = [];
      this.#sinceBase.clear();
      snapshots = this.#states.map((state) => state.snapshot());
    } else {
      if (isLong) this.#chain = this.#chain.slice(0, 1);
      snapshots = [...(isLong ? this.#sinceBase : changes)].map(([state, keys]) => state.snapshot(keys));
    }

    const since = this.#chain.at(-1)?.at(-1);
    const parts = partsOf(snapshots, this.#segmentLength);
    const keys = parts.map(() => segmentKey(this.#term, this.#sequence++));
    this.#chain.push(keys);
    const files = parts.map((slices, index): SegmentFile => {
      const ending = index === parts.length - 1 ? { clean } : { clean: false, continued: true };
      const header = { since: keys[index - 1] ?? since, cluster: this.#cluster, ...ending };
      return { key: keys[index]!, json: () => JSON.stringify(segmentOf(header, slices)) };
    });
    const replacesOthers = since === undefined || isLong;
    return { files, ...(replacesOthers && { keep: new Set([...this.#fallback, ...this.#chain.flat()]) }) };
  }

  #takeChanges(): Map<SavedState, ReadonlySet<string>> {
    const changed = this.#states.filter(({ unsaved }) => unsaved !== 'none');
    const changes = new Map(changed.map((state) => [state, state.takeChangedKeys()]));
    for (const [state, keys] of changes) {
      const all = this.#sinceBase.get(state) ?? new Set();
      keys.forEach((key) => all.add(key));
      this.#sinceBase.set(state, all);
    }
    return changes;
  }

  #hasOutgrownBase(): boolean {
    const changed = [...this.#sinceBase.values()].reduce((sum, keys) => sum + keys.size, 0);
    return changed * 2 >= this.#states.reduce((sum, { size }) => sum + size, 0);
  }
}

/** Fills one part after another with `length` entries. A snapshot without entries gets a slice too. */
function partsOf(snapshots: readonly Snapshot[], length: number): Slice[][] {
  const parts: Slice[][] = [[]];
  let room = length;
  for (const snapshot of snapshots) {
    let start = 0;
    while (snapshot.length - start > room) {
      if (room > 0) parts.at(-1)!.push([snapshot, start, start + room]);
      parts.push([]);
      start += room;
      room = length;
    }
    parts.at(-1)!.push([snapshot, start, snapshot.length]);
    room -= snapshot.length - start;
  }
  return parts;
}

function segmentOf(header: Omit<Segment, 'version' | 'ledgers'>, slices: readonly Slice[]): Segment {
  const records = slices.map(([snapshot, start, end]) => snapshot.slice(start, end));
  const ledgers = records.filter((record) => 'objects' in record);
  const wakeUps = records.filter((record) => 'entries' in record);
  return { version: CHECKPOINT_VERSION, ...header, ledgers, ...(wakeUps.length > 0 && { wakeUps }) };
}
