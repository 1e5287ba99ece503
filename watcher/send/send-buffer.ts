import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../../core/lib/backoff.ts';
import { messageOf } from '../../core/lib/errors.ts';
import type { Logger } from '../../core/lib/log.ts';
import { FailureTracker } from '../failure-tracker.ts';
import type { SendBatch } from './batch.ts';
import { Lanes } from './lanes.ts';
import { MAX_BATCH_LENGTH, type Message } from './message.ts';

const MAX_CALLS = 8;
/** Part-filled calls go at once until they are this far ahead of one per interval. */
const PROMPT_MS = 250;
/** Gathering a lane's events is worth a longer interval, since each spares the function a receive and a delete. */
const GATHER_MS = { messages: 40, events: 100 };
const FIRST_WAIT_MS = 100;
const MAX_WAIT_MS = 5000;

export interface SendBufferOptions {
  readonly name: string;
  readonly send: SendBatch;
  /** It is full while it holds more than this. */
  readonly capacityBytes: number;
  readonly log: Logger;
}

/** Tells the reader of a watch to wait, because a buffer is full. */
export interface Backpressure {
  /** Resolves when there is room again. */
  readonly room: Promise<void>;
  /** Most messages wait behind another in their lane, so parallel calls cannot empty the buffer any sooner. */
  readonly hasBusyLanes: boolean;
}

/** A promise, and the means to resolve it. */
function latch(): { readonly opened: Promise<void>; readonly open: () => void } {
  let open!: () => void;
  return { opened: new Promise((resolve) => (open = resolve)), open };
}

/** Sends one queue's messages in batches, in order per lane, until each is acknowledged. */
export class SendBuffer {
  readonly failures: FailureTracker;
  readonly #options: SendBufferOptions;
  readonly #lanes = new Lanes();
  /** The messages whose last send failed, and how many in a row have. */
  readonly #failureCounts = new Map<Message, number>();
  /** Sent without an answer, so the queue may have them, or may yet get them. */
  readonly #unanswered = new Set<Message>();
  readonly #requests = new Set<Promise<unknown>>();
  #full: (Backpressure & { readonly makeRoom: () => void }) | undefined;
  #empty: ReturnType<typeof latch> | undefined;
  #size = 0;
  #heldBytes = 0;
  #calls = 0;
  #flushScheduled = false;
  #closed = false;
  /** When the part-filled batches so far would all have gone, at one per interval. */
  #pacedUntil = 0;
  #isGathering = false;

  constructor(options: SendBufferOptions) {
    const { name, log } = options;
    this.#options = options;
    this.failures = new FailureTracker((reason) =>
      log.warn(`cannot send to the queue of ${name}; retrying`, { function: name, reason }),
    );
  }

  get size(): number {
    return this.#size;
  }

  /** Set while it is full. Callers wait for it before they add more. */
  get backpressure(): Backpressure | undefined {
    return this.#full;
  }

  /** Whether every send has had an answer, so that the queue holds just what was acknowledged. */
  get isAllAnswered(): boolean {
    return this.#unanswered.size === 0 && this.#requests.size === 0;
  }

  add(message: Message): void {
    this.#lanes.add(message);
    this.#size++;
    this.#heldBytes += weightOf(message);
    if (!this.#full && this.#heldBytes > this.#options.capacityBytes) {
      const { opened: room, open: makeRoom } = latch();
      this.#full = { room, makeRoom, hasBusyLanes: this.#size >= 2 * this.#lanes.count };
    }
    this.#scheduleFlush();
  }

  async drained(): Promise<void> {
    if (this.#size > 0) await (this.#empty ??= latch()).opened;
  }

  /** Sends no more, and resolves when the requests under way have ended. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.allSettled(this.#requests);
  }

  // With setImmediate, the events that have already been read join the batch, and an idle watcher still sends at once.
  #scheduleFlush(): void {
    if (this.#flushScheduled) return;
    this.#flushScheduled = true;
    setImmediate(() => {
      this.#flushScheduled = false;
      while (this.#calls < MAX_CALLS && !this.#closed && !this.#gathers()) {
        const batch = this.#lanes.takeBatch();
        if (batch.length === 0) return;
        if (batch.length === MAX_BATCH_LENGTH) this.#countFullCall();
        void this.#deliver(batch);
      }
    });
  }

  /** Under load a request costs far more than an event, so a part-filled batch waits briefly for more. */
  #gathers(): boolean {
    const roomFor = this.#full ? undefined : this.#lanes.roomFor;
    if (!roomFor) return false;
    const now = performance.now();
    const waitMs = this.#pacedUntil - PROMPT_MS - now;
    if (waitMs <= 0) {
      this.#pacedUntil = Math.max(this.#pacedUntil, now) + GATHER_MS[roomFor];
      return false;
    }
    if (this.#isGathering) return true;
    this.#isGathering = true;
    setTimeout(() => {
      this.#isGathering = false;
      this.#scheduleFlush();
    }, Math.ceil(waitMs));
    return true;
  }

  /** Otherwise a nearly empty call would follow each full one. A run of them delays the next by one interval at most. */
  #countFullCall(): void {
    const from = Math.min(this.#pacedUntil, performance.now() + PROMPT_MS);
    this.#pacedUntil = Math.max(this.#pacedUntil, from + GATHER_MS.messages);
  }

  async #deliver(batch: readonly Message[]): Promise<void> {
    this.#calls++;
    let callFailed = false;
    const request = this.#options.send(batch).catch((error: unknown) => {
      callFailed = true;
      if (!wasRefused(error)) batch.forEach((message) => this.#unanswered.add(message));
      return new Map(batch.map((message) => [message, messageOf(error)]));
    });
    this.#requests.add(request);
    const failed = await request;
    this.#requests.delete(request);
    for (const message of batch) if (!failed.has(message)) this.#acknowledge(message);
    const retry = failed.size > 0 ? this.#retry(failed) : undefined;
    // A failed call keeps its slot while it waits, so that an outage meets a few requests, not one per batch.
    if (callFailed) await retry;
    this.#calls--;
    this.#scheduleFlush();
  }

  async #retry(failed: ReadonlyMap<Message, string>): Promise<void> {
    const messages = [...failed.keys()];
    const count = 1 + Math.max(...messages.map((message) => this.#failureCounts.get(message) ?? 0));
    messages.forEach((message) => this.#failureCounts.set(message, count));
    this.failures.note(failed.get(messages[0]!)!);
    await sleep(backoff(count, FIRST_WAIT_MS, MAX_WAIT_MS, Math.random()));
    messages.forEach((message) => this.#lanes.release(message));
    this.#scheduleFlush();
  }

  #acknowledge(message: Message): void {
    this.#lanes.acknowledge(message);
    this.#unanswered.delete(message);
    this.#failureCounts.delete(message);
    if (this.#failureCounts.size === 0) this.failures.clear();
    for (const part of message.parts ?? [message]) {
      part.onAcknowledged?.();
      this.#heldBytes -= weightOf(part);
      this.#size--;
    }
    if (this.#heldBytes <= this.#options.capacityBytes) this.#full = void this.#full?.makeRoom();
    if (this.#size === 0) this.#empty = void this.#empty?.open();
  }
}

function weightOf({ bytes, attachment }: Message): number {
  return bytes + (attachment?.json.length ?? 0);
}

/** SQS answered the first try with a 4xx, so it took nothing. */
function wasRefused(error: unknown): boolean {
  const { httpStatusCode = 500, attempts = 1 } =
    (error as { $metadata?: { httpStatusCode?: number; attempts?: number } }).$metadata ?? {};
  return httpStatusCode >= 400 && httpStatusCode < 500 && attempts === 1;
}
