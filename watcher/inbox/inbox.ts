import { inboxMessageSchema, type InboxMessage } from '../../core/contract/inbox.ts';
import { backoff } from '../../core/lib/backoff.ts';
import { inChunks } from '../../core/lib/chunks.ts';
import type { Logger } from '../../core/lib/log.ts';
import { readStored } from '../../core/lib/stored-json.ts';
import { describeAwsError } from '../aws-error.ts';
import { FailureTracker } from '../failure-tracker.ts';
import { pause } from '../pause.ts';
import { MAX_BATCH_LENGTH } from '../send/message.ts';
import type { InboxQueue, Received } from './inbox-queue.ts';

export interface InboxOptions {
  readonly name: string;
  readonly queue: InboxQueue;
  /** Calls `onSafe` when a crash could no longer lose what the message said. */
  readonly handle: (message: InboxMessage, onSafe: () => void) => void;
  /** Defined while no more should be taken. */
  readonly room: () => Promise<void> | undefined;
  readonly log: Logger;
}

/** Drains one function's inbox. A message is deleted only once it is safe, so the next leader gets the others. */
export class Inbox {
  readonly failures: FailureTracker;

  readonly #options: InboxOptions;
  readonly #unreadable: FailureTracker;
  /** By id, the latest receipts of the messages that have been handled and not deleted. */
  readonly #receipts = new Map<string, string>();
  readonly #safe: string[] = [];
  #deleting: Promise<void> = Promise.resolve();

  constructor(options: InboxOptions) {
    const { name, log } = options;
    const warn = (text: string): FailureTracker =>
      new FailureTracker((reason) => log.warn(text, { function: name, reason }));
    this.#options = options;
    this.failures = warn(`cannot read the inbox of ${name}; retrying`);
    this.#unreadable = warn(`a message stays in the inbox of ${name}, since this release cannot read it`);
  }

  /** The messages that have been handled and not yet deleted. */
  get heldCount(): number {
    return this.#receipts.size;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { queue, room } = this.#options;
    for (let failures = 0; !signal.aborted;) {
      await room();
      try {
        const messages = await queue.receive(signal);
        failures = 0;
        this.failures.clear();
        if (!signal.aborted) messages.forEach((message) => this.#take(message));
      } catch (error) {
        if (!signal.aborted) this.failures.note(`Its inbox cannot be read: ${describeAwsError(error)}`);
        await pause(backoff(++failures, 100, 5000, Math.random()), signal);
      }
    }
  }

  /** Resolves when every message that is safe has been deleted, or has failed to be. */
  deleted(): Promise<void> {
    return this.#deleting;
  }

  #take({ id, body, receipt }: Received): void {
    const message = readStored(inboxMessageSchema, body);
    if (!message) return this.#unreadable.note(`Its id is ${id}`);
    const isRepeat = this.#receipts.has(id);
    this.#receipts.set(id, receipt);
    if (isRepeat) return;

    this.#options.handle(message, () => {
      if (this.#safe.push(id) === 1) this.#deleting = this.#deleting.then(() => this.#deleteSafe());
    });
  }

  async #deleteSafe(): Promise<void> {
    for (const ids of inChunks(this.#safe.splice(0), MAX_BATCH_LENGTH)) {
      // A message that is not deleted comes again, which at worst repeats a run.
      await this.#options.queue.delete(ids.map((id) => this.#receipts.get(id)!)).catch(() => undefined);
      for (const id of ids) this.#receipts.delete(id);
    }
  }
}
