import type { Bucket } from '../../core/aws/bucket.ts';
import { CHECKPOINTS_PREFIX, DAMAGED_PREFIX } from '../../core/contract/bucket-layout.ts';
import type { Logger } from '../../core/lib/log.ts';
import { segmentSchema, termOfKey, type Segment } from './format.ts';
import { BindingState } from './binding-state.ts';
import { WakeUpState } from './wake-up-state.ts';

export interface Checkpoint {
  readonly states: ReadonlyMap<string, BindingState>;
  readonly wakeUps: ReadonlyMap<string, WakeUpState>;
  /** The segments that it was read from. */
  readonly keys: readonly string[];
}

export interface LoadOptions {
  readonly bucket: Bucket;
  readonly cluster: string;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

/** Undefined for a segment that is missing or damaged. */
type TakeSegment = (key: string) => Promise<Segment | undefined>;

const READS_AT_ONCE = 4;

/** Newest first. */
export async function segmentKeys(bucket: Bucket, signal: AbortSignal): Promise<string[]> {
  const keys = await bucket.list(CHECKPOINTS_PREFIX, signal);
  return keys
    .filter((key) => termOfKey(key) !== undefined)
    .sort()
    .reverse();
}

/** The newest checkpoint that is whole. An older one is safe too: it repeats events and loses none. */
export async function loadCheckpoint(options: LoadOptions): Promise<Checkpoint> {
  const keys = await segmentKeys(options.bucket, options.signal);
  const take = segmentReader(keys, options);
  for (const key of keys) {
    const head = await take(key);
    const checkpoint = head && !head.continued && (await restoreChain(key, head, take));
    if (!checkpoint) continue;
    for (const state of checkpoint.states.values()) {
      if (!head.clean || key !== keys[0]) state.markCrashed();
      if (head.cluster === options.cluster) continue;
      state.position = undefined;
      state.setMark('unscouted', undefined);
    }
    return checkpoint;
  }
  if (keys.length > 0) {
    const reason = 'Every object is sent as added again, and deletions since the last leader stopped are lost';
    options.log.error('no checkpoint is whole', { reason });
  }
  return { states: new Map(), wakeUps: new Map(), keys: [] };
}

/** Goes from the head back to the base, so that no segment is kept. Undefined if a link is missing. */
async function restoreChain(headKey: string, head: Segment, take: TakeSegment): Promise<Checkpoint | undefined> {
  const [bindings, controllers] = [restorer(BindingState), restorer(WakeUpState)];
  const keys = [headKey];
  for (let segment: Segment | undefined = head; segment; segment = await take(keys[0]!)) {
    segment.ledgers.forEach(bindings.add);
    segment.wakeUps?.forEach(controllers.add);
    if (segment.since === undefined) return { states: bindings.states, wakeUps: controllers.states, keys };
    keys.unshift(segment.since);
  }
  return undefined;
}

interface Restorable<Saved> {
  restore(record: Saved): void;
  restoreOlder(record: Saved, removed: ReadonlySet<string>): void;
}

/** Builds states from their records, which it takes newest first. */
function restorer<Saved extends { id: string; removed: string[] }, State extends Restorable<Saved>>(
  State: new (id: string) => State & Restorable<Saved>,
): { readonly states: ReadonlyMap<string, State>; readonly add: (record: Saved) => void } {
  const states = new Map<string, State>();
  const removedKeys = new Map<string, Set<string>>();
  function add(record: Saved): void {
    const { id } = record;
    const removed = removedKeys.get(id) ?? new Set();
    if (states.has(id)) states.get(id)!.restoreOlder(record, removed);
    else states.set(id, new State(id)).get(id)!.restore(record);
    for (const key of record.removed) removed.add(key);
    removedKeys.set(id, removed);
  }
  return { states, add };
}

/** Gives each segment once: a second chain that reaches it would break where the first one did. */
function segmentReader(keys: readonly string[], options: LoadOptions): TakeSegment {
  const untaken = new Set(keys);
  let reads = new Map<string, Promise<string | undefined>>();
  return async (key) => {
    if (!untaken.delete(key)) return undefined;
    const at = keys.indexOf(key);
    const next = keys.slice(at + 1, at + READS_AT_ONCE).filter((each) => termOfKey(each) === termOfKey(key));
    const read = (each: string): Promise<string | undefined> =>
      reads.get(each) ?? options.bucket.read(each, options.signal);
    const text = read(key);
    reads = new Map(next.map((each) => [each, read(each)]));
    // A segment that is read ahead may never be needed.
    for (const ahead of reads.values()) ahead.catch(() => undefined);
    return checkedSegment(key, await text, options);
  };
}

async function checkedSegment(
  key: string,
  text: string | undefined,
  { bucket, log, signal }: LoadOptions,
): Promise<Segment | undefined> {
  if (text === undefined) throw new Error(`${key} was removed while the checkpoint was being read`);
  const parsed = parseSegment(text);
  if (typeof parsed !== 'string') return parsed;
  // The original stays until a newer base exists, so that a crash now does not make an older segment look the newest.
  await bucket.write(`${DAMAGED_PREFIX}${key}`, text, signal);
  log.error(`the checkpoint ${key} is damaged, and is set aside under ${DAMAGED_PREFIX}`, { reason: parsed });
  return undefined;
}

/** The segment, or what is wrong with it. */
function parseSegment(text: string): Segment | string {
  try {
    const { data, error } = segmentSchema.safeParse(JSON.parse(text));
    return data ?? `${error.issues[0]!.path.join('.')}: ${error.issues[0]!.message}`;
  } catch {
    return 'It is not JSON';
  }
}
