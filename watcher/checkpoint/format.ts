import * as z from 'zod';
import { CHECKPOINTS_PREFIX } from '../../core/contract/bucket-layout.ts';

export const CHECKPOINT_VERSION = 1;

/** The names of the single values that a binding saves. */
export type Mark =
  /** Set while the hook may have been sent a state that the checkpoint does not know of, as after a crash. */
  | 'uncertain'
  /** Set from a crash until the history since the checkpoint has been scanned for new objects. */
  | 'unscouted'
  /** The position at which the binding last had to list again. */
  | 'lostAt'
  /** A hash of the selectors that its objects were selected by. */
  | 'selectors'
  /** How many deploys have changed those selectors. */
  | 'generation'
  /** Its finalizer, kept so that the watcher notices when a deploy removes it. */
  | 'finalizer'
  /** The real apiVersion and kind behind a loose one. A deletion that no watch saw needs them. */
  | 'kind'
  /** The revision of the hook for which the first list has been dealt with. */
  | 'opened'
  /** For a schedule: every tick up to this time has been sent. */
  | 'through';

const bindingRecordSchema = z.object({
  id: z.string(),
  /** The resourceVersion to resume from. Without one the binding must list. */
  position: z.string().optional(),
  /** How far the leader had read, sent or not. Any object that it sent later is in the history from here. */
  readTo: z.string().optional(),
  /** With `namespaceLabels`: the version up to which the joins and departures of namespaces are acknowledged. */
  namespacePosition: z.string().optional(),
  marks: z.record(z.string(), z.string()),
  /** Key, uid, resourceVersion, digest, and whether its deletion was sent while a finalizer holds it. */
  objects: z.array(z.tuple([z.string(), z.string(), z.string(), z.string().nullable(), z.boolean()])),
  removed: z.array(z.string()),
  /** Key and resourceVersion of the deletions beyond the position. */
  tombstones: z.array(z.tuple([z.string(), z.string()])).default([]),
  /** Uid and key of every other object that the hook may have been sent. Each record has them all. */
  sightings: z.array(z.tuple([z.string(), z.string()])).default([]),
});

const wakeUpRecordSchema = z.object({
  id: z.string(),
  /** Key, uid, whether a wake-up is owed, the timer or 0, failures in a row, the last report's time, and what blocks it. */
  entries: z.array(
    z.tuple([z.string(), z.string(), z.boolean(), z.number(), z.number(), z.number(), z.string().nullable()]),
  ),
  removed: z.array(z.string()),
});

/** One object in the bucket. A checkpoint is a segment together with all that it adds to. */
export const segmentSchema = z.object({
  version: z.literal(CHECKPOINT_VERSION),
  /** The key of the segment that this one adds to. The first of a chain has none. */
  since: z.string().optional(),
  /** Its save goes on in the next segment, so no checkpoint ends here. */
  continued: z.boolean().optional(),
  /** The cluster's identity: resourceVersions mean nothing in another. */
  cluster: z.string(),
  /** The leader stopped here, and the queues had acknowledged every event. */
  clean: z.boolean(),
  /** One per binding, and one per selection of a watch binding. */
  ledgers: z.array(bindingRecordSchema),
  /** One per controller. */
  wakeUps: z.array(wakeUpRecordSchema).optional(),
});

export type BindingRecord = z.infer<typeof bindingRecordSchema>;
export type WakeUpRecord = z.infer<typeof wakeUpRecordSchema>;
export type Segment = z.infer<typeof segmentSchema>;

/** The entries of a state as they were at one moment. It shares them with the state, so it takes little memory. */
export interface Snapshot<Saved = BindingRecord | WakeUpRecord> {
  readonly length: number;
  /** The record of the entries from `start` up to `end`, which it leaves out. */
  slice(start: number, end: number): Saved;
}

/** A part of the watcher's state that checkpoints hold. */
export interface SavedState {
  readonly size: number;
  /** Unsaved changes are `urgent` if losing them would repeat an event or a list, or hide a deletion. */
  readonly unsaved: 'none' | 'minor' | 'urgent';
  /** The keys that may have changed since the last call. */
  takeChangedKeys(): ReadonlySet<string>;
  /** The state of these keys, or of all. */
  snapshot(keys?: Iterable<string>): Snapshot;
}

const padded = (number: number): string => String(number).padStart(10, '0');
const KEY = new RegExp(`^${CHECKPOINTS_PREFIX}(\\d{10})/\\d{10}\\.json$`);

/** Each leader writes under its own term, so a deposed one overwrites nothing. Later keys sort later. */
export const segmentKey = (term: number, sequence: number): string =>
  `${CHECKPOINTS_PREFIX}${padded(term)}/${padded(sequence)}.json`;

/** Undefined for a key that is no segment's. */
export function termOfKey(key: string): number | undefined {
  const term = KEY.exec(key)?.[1];
  return term === undefined ? undefined : Number(term);
}
