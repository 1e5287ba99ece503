import type { Bucket } from '../../core/aws/bucket.ts';
import { backoff } from '../../core/lib/backoff.ts';
import { inChunks } from '../../core/lib/chunks.ts';
import { messageOf } from '../../core/lib/errors.ts';
import type { Logger } from '../../core/lib/log.ts';
import { pause } from '../pause.ts';
import { FailureTracker } from '../failure-tracker.ts';
import type { SavedState } from './format.ts';
import { segmentKeys } from './load.ts';
import type { Save, SegmentChain, SegmentFile } from './segment-chain.ts';

export interface CheckpointerOptions {
  readonly chain: SegmentChain;
  readonly states: readonly SavedState[];
  readonly bucket: Bucket;
  readonly log: Logger;
}

const INTERVAL_MS = 3000;
/** While a checkpoint is overdue, a crash could miss more deletions. */
const FIRST_RETRY_MS = 500;
/** Bookmarks and filtered changes alone are worth fewer writes. */
const MINOR_INTERVAL_MS = 30_000;
const WRITES_AT_ONCE = 4;

/** Writes the saves to the bucket, one at a time. */
export class Checkpointer {
  readonly failures: FailureTracker;
  readonly #options: CheckpointerOptions;
  /** A failed write may have landed, so its key is only ever written with the same content. */
  #unwritten: Save | undefined;
  readonly #written = new WeakSet<SegmentFile>();
  #writing: Promise<void> = Promise.resolve();
  readonly #listeners: (() => void)[] = [];

  constructor(options: CheckpointerOptions) {
    this.#options = options;
    this.failures = new FailureTracker((reason) => options.log.warn('cannot write a checkpoint; retrying', { reason }));
  }

  /** Resolves when the state as it is now is in the bucket. */
  save(clean: boolean, signal: AbortSignal): Promise<void> {
    const write = async (): Promise<void> => {
      if (this.#unwritten) await this.#write(this.#unwritten, signal);
      const listening = this.#listeners.length;
      await this.#write(this.#options.chain.next(clean), signal);
      for (const listener of this.#listeners.splice(0, listening)) listener();
    };
    return (this.#writing = this.#writing.then(write, write));
  }

  /** Calls back once the state as it is now is in the bucket, without hurrying the next save. */
  whenSaved(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Saves whenever there is something to save, until the signal fires. */
  async run(signal: AbortSignal): Promise<void> {
    const has = (urgency: SavedState['unsaved']): boolean =>
      this.#options.states.some(({ unsaved }) => unsaved === urgency);
    for (let savedAt = performance.now(), failures = 0; ;) {
      await pause(failures > 0 ? backoff(failures, FIRST_RETRY_MS, INTERVAL_MS, Math.random()) : INTERVAL_MS, signal);
      if (signal.aborted) return;
      const minorIsDue = has('minor') && performance.now() - savedAt >= MINOR_INTERVAL_MS;
      if (!this.#unwritten && !has('urgent') && !minorIsDue && this.#listeners.length === 0) continue;
      try {
        await this.save(false, signal);
        savedAt = performance.now();
        failures = 0;
        this.failures.clear();
      } catch (error) {
        failures++;
        if (!signal.aborted) this.failures.note(messageOf(error));
      }
    }
  }

  async #write(save: Save, signal: AbortSignal): Promise<void> {
    this.#unwritten = save;
    const write = async (file: SegmentFile): Promise<void> => {
      if (!this.#written.has(file)) await this.#options.bucket.write(file.key, file.json(), signal);
      this.#written.add(file);
    };
    const [first, ...later] = save.files;
    for (const files of inChunks(later, WRITES_AT_ONCE)) await Promise.all(files.map(write));
    // Until the first is there, the others add to nothing. So even a release that ignores `continued` passes them over.
    await write(first!);
    this.#unwritten = undefined;
    // What a failure leaves behind is deleted the next time.
    if (save.keep) void this.#deleteOlder(first!.key, save.keep, signal).catch(() => undefined);
  }

  /** Only earlier keys, so that a deposed leader never touches its successor's. */
  async #deleteOlder(newest: string, keep: ReadonlySet<string>, signal: AbortSignal): Promise<void> {
    const { bucket } = this.#options;
    for (const key of await segmentKeys(bucket, signal)) {
      if (key < newest && !keep.has(key)) await bucket.delete(key, signal);
    }
  }
}
