import * as z from 'zod';
import { attemptsPrefix } from '../core/contract/bucket-layout.ts';
import { readStored } from '../core/lib/stored-json.ts';
import type { Services } from './services/services.ts';
import { callLimitMs, withTimeLimit, type LambdaContext } from './time-limit.ts';

const PROGRESS_VERSION = 1;
const progressSchema = z.object({
  version: z.literal(PROGRESS_VERSION),
  /** The index of the first event that is not finished. */
  next: z.int().nonnegative(),
  /** How many of the message's receives went to the events before that one. */
  receivesBefore: z.int().nonnegative(),
  /** A run has failed, so no more events may share one. */
  runsSingly: z.boolean(),
  /** The receive that returned the message, and so did not crash. */
  returnedBy: z.int().optional(),
});

export type BatchProgress = Omit<z.infer<typeof progressSchema>, 'version'>;

export const NO_PROGRESS: BatchProgress = { next: 0, receivesBefore: 0, runsSingly: false };

export interface ProgressStore {
  read(): Promise<BatchProgress>;
  write(progress: BatchProgress): Promise<void>;
}

/** Where the next receive of a batch goes on. A missing or damaged record only repeats events. */
export function progressStore(
  { bucket, functionName }: Pick<Services, 'bucket' | 'functionName'>,
  messageId: string,
  lambda: LambdaContext,
): ProgressStore {
  const key = `${attemptsPrefix(functionName)}${messageId}.batch.json`;
  return {
    async read() {
      const json = await withTimeLimit(callLimitMs(lambda), async (signal) => (await bucket()).read(key, signal));
      return readStored(progressSchema, json) ?? NO_PROGRESS;
    },
    async write(progress) {
      const json = JSON.stringify({ ...progress, version: PROGRESS_VERSION });
      await withTimeLimit(callLimitMs(lambda), async (signal) => (await bucket()).write(key, json, signal));
    },
  };
}
