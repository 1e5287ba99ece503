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

  /** How many lanes have a message that is not acknowledged. */
  get count(): number {
    return this.#byLane.size;
  }

  /** Whether a batch taken now would have room left, while no lane in it has a message waiting behind. */
  get couldGather(): boolean {
    const { size } = this.#ready;
    return (
      size > 0 && size < MAX_BATCH_LENGTH && [...this.#ready].every((lane) => this.#byLane.get(lane)!.length === 1)
    );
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
      const first = this.#byLane.get(lane)![0]!;
      bytes += first.bytes;
      if (batch.length === MAX_BATCH_LENGTH || (bytes > MAX_BATCH_BYTES && batch.length > 0)) break;
      batch.push(first);
      this.#ready.delete(lane);
    }
    return batch;
  }

  /** The queue has the message, so the lane's next one may go. */
  acknowledge({ lane }: Message): void {
    const waiting = this.#byLane.get(lane)!;
    waiting.shift();
    if (waiting.length > 0) this.#ready.add(lane);
    else this.#byLane.delete(lane);
  }

  /** The send failed, so the same message is offered again. */
  release({ lane }: Message): void {
    this.#ready.add(lane);
  }
}
