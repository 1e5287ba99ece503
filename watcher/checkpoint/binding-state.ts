import { isAtOrBefore } from '../watch/versions.ts';
import type { BindingRecord, Mark, SavedState, Snapshot } from './format.ts';

/** All that the watcher keeps of an object. */
export interface ObjectRecord {
  readonly uid: string;
  readonly version: string;
  readonly digest: string | undefined;
  /** Its `deleted` event has been sent while a finalizer still holds it. */
  readonly finalizing: boolean;
  /** The number of the latest list during or after which it was present. This is not saved. */
  list: number;
}

/** Records a deletion while a replay could start before it, and would take the object's older states for new ones. */
export interface Tombstone {
  readonly goneAt: string;
}

/** Undefined when nothing is known of a key. */
export type Entry = ObjectRecord | Tombstone | undefined;

/** Call it when the queue has accepted the event. One object's events are acknowledged in order. */
export type Acknowledge = () => void;

/** An unacknowledged event, with the positions from which a replay would produce it again. */
interface PendingSend extends Pick<BindingRecord, 'position' | 'namespacePosition'> {
  readonly key: string;
  readonly uid: string;
}

/** One send that never gets through holds the position back. Past this many deletions, a replay repeats some. */
const MAX_TOMBSTONES = 10_000;

const uidOf = (entry: Entry): string | undefined => (entry && 'uid' in entry ? entry.uid : undefined);

type Rows = Pick<BindingRecord, 'objects' | 'removed' | 'tombstones'>;

function rowsOf(keys: readonly string[], entries: readonly Entry[]): Rows {
  const rows: Rows = { objects: [], removed: [], tombstones: [] };
  keys.forEach((key, index) => {
    const entry = entries[index];
    if (!entry) rows.removed.push(key);
    else if ('goneAt' in entry) rows.tombstones.push([key, entry.goneAt]);
    else rows.objects.push([key, entry.uid, entry.version, entry.digest ?? null, entry.finalizing]);
  });
  return rows;
}

/**
 * What one binding has been sent. The watcher decides by the live state. A checkpoint gets only the part that the
 * queue has acknowledged, so that the next leader finds again whatever was unsent at a crash.
 */
export class BindingState implements SavedState {
  readonly id: string;
  /** With `namespaceLabels`: the binding has dealt with each namespace that joined or left up to this version. */
  namespacePosition: string | undefined;
  readonly #objects = new Map<string, ObjectRecord>();
  /** Oldest first. */
  #tombstones = new Map<string, Tombstone>();
  #possiblySent = new Map<string, string>();
  #marks: BindingRecord['marks'] = {};
  #position: string | undefined;
  #readTo: string | undefined;
  /** For each key with unacknowledged events: their number, its last acknowledged state and deletion. */
  readonly #pendingByKey = new Map<string, { count: number; acknowledged: Entry; deletedUid?: string }>();
  /** Oldest first. */
  readonly #pendingSends = new Set<PendingSend>();
  #changedKeys = new Set<string>();
  #unsaved: 'none' | 'minor' | 'urgent' = 'none';

  constructor(id: string) {
    this.id = id;
  }

  get objects(): ReadonlyMap<string, ObjectRecord> {
    return this.#objects;
  }

  /** By uid, the keys of objects that an earlier leader may have sent, and that this one has yet to deal with. */
  get possiblySent(): ReadonlyMap<string, string> {
    return this.#possiblySent;
  }

  /** The binding has dealt with every change up to this resourceVersion. */
  get position(): string | undefined {
    return this.#position;
  }

  set position(version: string | undefined) {
    if (version !== this.#position) this.#changed(this.#position === undefined ? 'urgent' : 'minor');
    if (version === undefined && this.#position !== undefined) this.setMark('lostAt', this.#position);
    // A list follows, and after a restore of etcd its versions are lower than those of the tombstones.
    if (version === undefined) for (const key of this.#tombstones.keys()) this.put(key, undefined);
    this.#position = version;
    this.#readTo = version ?? this.#readTo;
  }

  /** The last position, or the version of a list that has begun since. */
  get readTo(): string | undefined {
    return this.#readTo;
  }

  beginList(version: string): void {
    this.#readTo = version;
    this.#changed('urgent');
  }

  get size(): number {
    return this.#objects.size;
  }

  get unsaved(): 'none' | 'minor' | 'urgent' {
    return this.#unsaved;
  }

  mark(name: Mark): string | undefined {
    return this.#marks[name];
  }

  setMark(name: Mark, value: string | undefined): void {
    if (this.#marks[name] === value) return;
    if (value === undefined) delete this.#marks[name];
    else this.#marks[name] = value;
    this.#changed('urgent');
  }

  /** The leader that saved this state may have sent more events afterwards. */
  markCrashed(): void {
    this.setMark('uncertain', 'true');
    this.setMark('unscouted', 'true');
  }

  /** Whatever an earlier leader sent has been repeated or overtaken. */
  markCaughtUp(): void {
    this.setMark('uncertain', undefined);
    this.setMark('unscouted', undefined);
    for (const uid of this.#possiblySent.keys()) this.dropPossiblySent(uid);
  }

  /** Whether it knows of this key at that version, or at a later one. */
  hasPassed(key: string, version: string, record = this.#objects.get(key)): boolean {
    const latest = record?.version ?? this.#tombstones.get(key)?.goneAt;
    return latest !== undefined && isAtOrBefore(version, latest);
  }

  addPossiblySent(key: string, uid: string): void {
    this.#possiblySent.set(uid, key);
    this.#changed('urgent');
  }

  dropPossiblySent(uid: string): void {
    if (this.#possiblySent.delete(uid)) this.#changed('minor');
  }

  /** Records a change that causes no event. */
  put(key: string, entry: Entry): void {
    const uid = uidOf(entry);
    const isNewObject = uid !== undefined && uid !== this.#objects.get(key)?.uid;
    if (uid !== undefined && this.#possiblySent.size > 0) this.dropPossiblySent(uid);
    // Until a new object is saved, a crash can hide its deletion.
    this.#changed(isNewObject ? 'urgent' : 'minor');
    this.#store(key, entry);
    this.#changedKeys.add(key);
  }

  /** Records a change whose event is about to be sent. `uid` is that of the event's object. */
  putPending(key: string, entry: Entry, uid: string): Acknowledge {
    const pending = this.#pendingByKey.get(key) ?? { count: 0, acknowledged: this.#entryOf(key) };
    const send = { position: this.#position, namespacePosition: this.namespacePosition, key, uid };
    if (uid !== uidOf(entry)) this.dropPossiblySent(uid);
    pending.count++;
    this.#pendingByKey.set(key, pending);
    this.#pendingSends.add(send);
    this.put(key, entry);
    return () => {
      pending.acknowledged = entry;
      if (uid !== uidOf(entry)) pending.deletedUid = uid;
      if (--pending.count === 0) this.#pendingByKey.delete(key);
      this.#pendingSends.delete(send);
      this.#changedKeys.add(key);
      this.#changed('urgent');
    };
  }

  /** The objects whose acknowledged state may have changed since the last call. */
  takeChangedKeys(): ReadonlySet<string> {
    this.#dropOldTombstones();
    const keys = this.#changedKeys;
    this.#changedKeys = new Set();
    this.#unsaved = 'none';
    return keys;
  }

  /** The acknowledged state of these objects, or of all. */
  snapshot(only: Iterable<string> = this.#allKeys()): Snapshot<BindingRecord> {
    const keys = [...only];
    const entries = keys.map((key) => {
      const pending = this.#pendingByKey.get(key);
      return pending ? pending.acknowledged : this.#entryOf(key);
    });
    const { position, namespacePosition } = this.#acknowledgedPositions();
    const sightings = [...new Map([...this.#possiblySent, ...this.#unacknowledgedObjects()])];
    const progress = { position, readTo: this.#readTo, namespacePosition, sightings };
    const marks = { ...this.#marks };
    return {
      length: keys.length,
      slice: (start, end) => ({
        id: this.id,
        // A position is true only of all the entries together.
        ...(end >= keys.length ? progress : { sightings: [] }),
        marks,
        ...rowsOf(keys.slice(start, end), entries.slice(start, end)),
      }),
    };
  }

  toRecord(keys?: Iterable<string>): BindingRecord {
    return this.snapshot(keys).slice(0, Infinity);
  }

  /** Call it on a new state, with the newest record of a checkpoint. */
  restore(record: BindingRecord): void {
    this.#position = record.position;
    this.#readTo = record.readTo ?? record.position;
    this.namespacePosition = record.namespacePosition;
    this.#marks = { ...record.marks };
    this.#possiblySent = new Map(record.sightings);
    this.restoreOlder(record, new Set());
  }

  /** Adds the entries that no newer record has replaced or `removed`. */
  restoreOlder({ objects, tombstones }: BindingRecord, removed: ReadonlySet<string>): void {
    const isCurrent = (key: string): boolean => !this.#entryOf(key) && !removed.has(key);
    for (const [key, uid, version, digest, finalizing] of objects) {
      if (isCurrent(key)) this.#objects.set(key, { uid, version, digest: digest ?? undefined, finalizing, list: 0 });
    }
    const older = tombstones.filter(([key]) => isCurrent(key)).map(([key, goneAt]) => [key, { goneAt }] as const);
    if (older.length > 0) this.#tombstones = new Map([...older, ...this.#tombstones]);
  }

  #entryOf(key: string): Entry {
    return this.#objects.get(key) ?? this.#tombstones.get(key);
  }

  #store(key: string, entry: Entry): void {
    if (this.#tombstones.size > 0) this.#tombstones.delete(key);
    if (entry && 'uid' in entry) return void this.#objects.set(key, entry);
    this.#objects.delete(key);
    if (entry) this.#tombstones.set(key, entry);
  }

  *#allKeys(): Generator<string> {
    yield* this.#objects.keys();
    yield* this.#tombstones.keys();
    for (const key of this.#pendingByKey.keys()) if (!this.#entryOf(key)) yield key;
  }

  /**
   * Uid and key of the objects that the acknowledged state lacks. The queue may have taken an event and lost its answer.
   * A deleted object stays among them until its namesake's event is acknowledged, so that a list gives that a new id.
   */
  *#unacknowledgedObjects(): Generator<[string, string]> {
    for (const { key, uid } of this.#pendingSends) {
      const { acknowledged, deletedUid } = this.#pendingByKey.get(key)!;
      for (const each of [deletedUid, uid, this.#objects.get(key)?.uid])
        if (each !== undefined && each !== uidOf(acknowledged)) yield [each, key];
    }
  }

  #acknowledgedPositions(): Pick<BindingRecord, 'position' | 'namespacePosition'> {
    const [oldestSend] = this.#pendingSends;
    return oldestSend ?? this;
  }

  #dropOldTombstones(): void {
    // There is no position while a send from a list is unacknowledged, although the stream may have gone on.
    const { position = '0' } = this.#acknowledgedPositions();
    for (const [key, { goneAt }] of this.#tombstones) {
      const isAhead = goneAt !== position && isAtOrBefore(position, goneAt);
      if (!isAhead || this.#tombstones.size > MAX_TOMBSTONES) this.put(key, undefined);
    }
  }

  #changed(urgency: 'minor' | 'urgent'): void {
    if (this.#unsaved !== 'urgent') this.#unsaved = urgency;
  }
}
