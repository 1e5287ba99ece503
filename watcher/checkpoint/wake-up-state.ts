import type { SavedState, Snapshot, WakeUpRecord } from './format.ts';

/** What is pending for one object of a controller. */
export interface PendingWakeUp {
  readonly uid: string;
  /** It has changed, or its timer has fired, and the queue has yet to accept the wake-up. */
  readonly isDirty: boolean;
  /** When its timer fires, in milliseconds since 1970, or 0 for no timer. */
  readonly dueAt: number;
  readonly failures: number;
  /** The `sentAt` of the report that set the timer. */
  readonly asOf: number;
  readonly blockedBy: string | undefined;
}

const countOfTimers = (entry: PendingWakeUp | undefined): number => (entry?.dueAt && !entry.failures ? 1 : 0);

function recordOf(id: string, keys: readonly string[], entries: readonly (PendingWakeUp | undefined)[]): WakeUpRecord {
  const record: WakeUpRecord = { id, entries: [], removed: [] };
  keys.forEach((key, index) => {
    const entry = entries[index];
    if (!entry) return void record.removed.push(key);
    const { uid, isDirty, dueAt, failures, asOf, blockedBy = null } = entry;
    record.entries.push([key, uid, isDirty, dueAt, failures, asOf, blockedBy]);
  });
  return record;
}

/** A controller's timers and unsent wake-ups, by object. An object at rest takes no room. */
export class WakeUpState implements SavedState {
  readonly id: string;
  readonly #entries = new Map<string, PendingWakeUp>();
  readonly #failing = new Set<string>();
  #changedKeys = new Set<string>();
  #timerCount = 0;
  #firstDueAt = Infinity;

  constructor(id: string) {
    this.id = id;
  }

  get entries(): ReadonlyMap<string, PendingWakeUp> {
    return this.#entries;
  }

  /** The keys whose last run failed. */
  get failing(): ReadonlySet<string> {
    return this.#failing;
  }

  /** Retries are not counted. */
  get timerCount(): number {
    return this.#timerCount;
  }

  get size(): number {
    return this.#entries.size;
  }

  get unsaved(): SavedState['unsaved'] {
    return this.#changedKeys.size > 0 ? 'urgent' : 'none';
  }

  /** Changes some fields of a key's entry. Another uid starts afresh. */
  update(key: string, uid: string, changes: Partial<PendingWakeUp>): void {
    const before = this.#entries.get(key);
    const merged = { ...(before?.uid === uid && before), ...changes };
    const { isDirty = false, dueAt = 0, failures = 0, asOf = 0, blockedBy } = merged;
    const entry = isDirty || dueAt > 0 || failures > 0 ? { uid, isDirty, dueAt, failures, asOf, blockedBy } : undefined;
    if (!entry && !before) return;
    this.#store(key, entry);
    this.#changedKeys.add(key);
  }

  /** It may be true once too often, after a timer was cleared. */
  isAnyDue(now: number): boolean {
    return now >= this.#firstDueAt;
  }

  /** The keys whose timers are due. Looking at all of 100,000 takes a millisecond or two, so there is no heap. */
  due(now: number): string[] {
    if (!this.isAnyDue(now)) return [];
    const keys: string[] = [];
    this.#firstDueAt = Infinity;
    this.#entries.forEach(({ dueAt }, key) => {
      if (dueAt > now) this.#firstDueAt = Math.min(this.#firstDueAt, dueAt);
      else if (dueAt > 0) keys.push(key);
    });
    return keys;
  }

  takeChangedKeys(): ReadonlySet<string> {
    const keys = this.#changedKeys;
    this.#changedKeys = new Set();
    return keys;
  }

  snapshot(only: Iterable<string> = this.#entries.keys()): Snapshot<WakeUpRecord> {
    const keys = [...only];
    const entries = keys.map((key) => this.#entries.get(key));
    return {
      length: keys.length,
      slice: (start, end) => recordOf(this.id, keys.slice(start, end), entries.slice(start, end)),
    };
  }

  toRecord(): WakeUpRecord {
    return this.snapshot().slice(0, Infinity);
  }

  /** Call it on a new state, with the newest record of a checkpoint. */
  restore(record: WakeUpRecord): void {
    this.restoreOlder(record, new Set());
  }

  /** Adds the entries that no newer record has replaced or `removed`. */
  restoreOlder({ entries }: WakeUpRecord, removed: ReadonlySet<string>): void {
    for (const [key, uid, isDirty, dueAt, failures, asOf, blockedBy] of entries) {
      if (this.#entries.has(key) || removed.has(key)) continue;
      this.#store(key, { uid, isDirty, dueAt, failures, asOf, blockedBy: blockedBy ?? undefined });
    }
  }

  #store(key: string, entry: PendingWakeUp | undefined): void {
    const dueAt = entry?.dueAt ?? 0;
    this.#timerCount += countOfTimers(entry) - countOfTimers(this.#entries.get(key));
    if (dueAt > 0) this.#firstDueAt = Math.min(this.#firstDueAt, dueAt);
    if (entry?.failures) this.#failing.add(key);
    else this.#failing.delete(key);
    if (entry) this.#entries.set(key, entry);
    else this.#entries.delete(key);
  }
}
