import * as z from 'zod';
import type { Bucket } from '../core/aws/bucket.ts';
import { attemptsPrefix } from '../core/contract/bucket-layout.ts';
import { readStored } from '../core/lib/stored-json.ts';
import type { Message } from './message.ts';
import type { Services } from './services/services.ts';

const COUNT_VERSION = 1;
const countSchema = z.object({
  version: z.literal(COUNT_VERSION),
  attempts: z.int().nonnegative(),
  /** The hook's limit when the count was written. */
  allowed: z.number().optional(),
});
type Count = Omit<z.infer<typeof countSchema>, 'version'>;

/**
 * How many runs one message has had. SQS counts receives, and some of those run nothing: Lambda throttled the function
 * or had to wake it, or replaced code requeued the event. A first receive needs no count, so most events never get one.
 */
export class AttemptCount {
  /** The attempts with this message, this one included. Until they are counted, the receive count stands in. */
  ofMessage: number;
  /** The failed runs before this message, if it is a controller's retry. */
  readonly earlier: number;
  isCounted: boolean;
  /** A deploy has lowered the hook's attempts since the last run, so being over the limit shows no crash. */
  isLimitLowered = false;
  readonly #bucket: () => Promise<Bucket>;
  readonly #key: string;

  constructor(
    { bucket, functionName }: Pick<Services, 'bucket' | 'functionName'>,
    { record, receives }: Message,
    earlier = 0,
  ) {
    this.earlier = earlier;
    this.ofMessage = receives;
    this.isCounted = receives === 1;
    this.#bucket = bucket;
    this.#key = attemptsPrefix(functionName) + record.messageId;
  }

  /** The number of this attempt. */
  get number(): number {
    return this.earlier + this.ofMessage;
  }

  /** Call it before the run starts, so that a crash counts too. */
  async count(limitMs: number, allowed: number): Promise<void> {
    if (this.isCounted) return;
    // The first receive stores no count, and may have been a run that crashed.
    const last = await this.#increment(`${this.#key}.json`, 1, AbortSignal.timeout(limitMs), allowed);
    this.ofMessage = last.attempts + 1;
    this.isLimitLowered = (last.allowed ?? allowed) > allowed;
    this.isCounted = true;
  }

  /** For a receive that runs nothing, and ends the event. */
  setUsed(attempts: number): void {
    this.ofMessage = attempts - this.earlier;
  }

  /** Takes this attempt back, because the hook did not get to run. */
  async refund(limitMs: number): Promise<void> {
    if (this.isCounted)
      await this.#write(`${this.#key}.json`, { attempts: this.ofMessage - 1 }, AbortSignal.timeout(limitMs));
  }

  /** Resolves to how often the function has failed to load for this message. */
  async countLoadFailure(limitMs: number): Promise<number> {
    return (await this.#increment(`${this.#key}.load.json`, 0, AbortSignal.timeout(limitMs))).attempts + 1;
  }

  /** Resolves to the count as it was before. */
  async #increment(key: string, ifNone: number, signal: AbortSignal, allowed?: number): Promise<Count> {
    const last = readStored(countSchema, await (await this.#bucket()).read(key, signal)) ?? { attempts: ifNone };
    await this.#write(key, { attempts: last.attempts + 1, allowed }, signal);
    return last;
  }

  async #write(key: string, count: Count, signal: AbortSignal): Promise<void> {
    await (await this.#bucket()).write(key, JSON.stringify({ version: COUNT_VERSION, ...count }), signal);
  }
}
