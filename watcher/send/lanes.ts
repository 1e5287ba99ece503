import { batchLength, batchOf } from './event-batches.ts';
import { MAX_BATCH_LENGTH, type Message } from './message.ts';

/** SQS takes 1 MiB, attributes included. */
const MAX_BATCH_BYTES = 1024 * 1023;

/**
 * The messages waiting for one queue. Only the first of each lane is ever offered, and not again until it is
 * released: SQS fails a batch's entries singly, so two from one lane could land in the wrong order.
 */
export class Lanes {
  readonly #byLane = new Map<string, Message[]>();
  /** Lanes with a message to offer, longest waiting first. */
  readonly #ready = new Set<string>();
  /** Lanes whose first message has failed. SQS may have it even so, and would drop a longer one with its id. */
  readonly #resending = new Set<string>();

  /** How many lanes have a message that is not acknowledged. */
  get count(): number {
    return this.#byLane.size;
  }

  /** What a call made now would have room for. Nothing, if it would be full, or would leave a lane's message behind. */
  get roomFor(): 'messages' | 'events' | undefined {
    if (this.#ready.size === 0 || this.#ready.size >= MAX_BATCH_LENGTH) return undefined;
    const lanes = [...this.#ready].map((lane) => ({ all: this.#byLane.get(lane)!.length, fit: this.#fitting(lane) }));
    if (lanes.some(({ all, fit }) => all > Math.max(fit, 1))) return undefined;
    return lanes.every(({ fit }) => fit > 0) ? 'events' : 'messages';
  }

  add(message: Message): void {
    const waiting = this.#byLane.get(message.lane);
    if (waiting) waiting.push(message);
    else {
      this.#byLane.set(message.lane, [message]);
      this.#ready.add(message.lane);
    }
  }

  /** As much as one SendMessageBatch call takes. Empty when every lane is busy. */
  takeBatch(): Message[] {
    const batch: Message[] = [];
    let bytes = 0;
    for (const lane of this.#ready) {
      if (batch.length === MAX_BATCH_LENGTH) break;
      const waiting = this.#byLane.get(lane)!;
      const fitting = this.#fitting(lane);
      if (fitting > 1) waiting.splice(0, fitting, batchOf(waiting.slice(0, fitting)));
      bytes += waiting[0]!.bytes;
      if (bytes > MAX_BATCH_BYTES && batch.length > 0) break;
      batch.push(waiting[0]!);
      this.#ready.delete(lane);
    }
    return batch;
  }

  /** The queue has the message, so the lane's next one may go. */
  acknowledge({ lane }: Message): void {
    const waiting = this.#byLane.get(lane)!;
    waiting.shift();
    this.#resending.delete(lane);
    if (waiting.length > 0) this.#ready.add(lane);
    else this.#byLane.delete(lane);
  }

  /** The send failed, so the same message is offered again. */
  release({ lane }: Message): void {
    this.#resending.add(lane);
    this.#ready.add(lane);
  }

  #fitting(lane: string): number {
    return this.#resending.has(lane) ? 0 : batchLength(this.#byLane.get(lane)!);
  }
}
