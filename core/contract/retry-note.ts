// What a function writes in the bucket while a lane's event waits, since SQS cannot show a hidden message.
import * as z from 'zod';
import { hashOf } from '../lib/hash.ts';
import { retriesPrefix } from './bucket-layout.ts';

export const RETRY_NOTE_VERSION = 1;

export const retryNoteSchema = z.object({
  version: z.literal(RETRY_NOTE_VERSION),
  /** The id of the message that failed first. A controller's retries are new messages, and keep it. */
  id: z.string().optional(),
  /**
   * `requested`: the hook asked for the retry. `unreported`: the last run died, and the next has begun.
   * `paused`: the event waits for `hookline resume`.
   */
  state: z.enum(['failed', 'requested', 'unreported', 'paused']).default('failed'),
  hook: z.string(),
  binding: z.string().optional(),
  type: z.string().optional(),
  eventId: z.string().optional(),
  subject: z.string().optional(),
  /** The runs in a row that have failed, with those that an outage failed. */
  failures: z.number(),
  /** The attempts that it has used up. */
  attempts: z.number().optional(),
  /** When the first of those failures was, or else when the wait began. */
  since: z.iso.datetime(),
  retryAt: z.iso.datetime(),
  /** The last error, masked. */
  reason: z.string(),
  /** Makes the message visible before its time. Absent while it may be running. */
  receiptHandle: z.string().optional(),
  /** The message has left its queue, and a controller's timer brings the retry. */
  isTimer: z.boolean().optional(),
  isFinalizing: z.boolean().optional(),
  /** Set by `hookline retries cancel`. The function then dead-letters the event in place of its next run. */
  isCancelled: z.boolean().optional(),
});

export type RetryNote = z.infer<typeof retryNoteSchema>;

export const retryNoteKey = (functionName: string, lane: string): string =>
  `${retriesPrefix(functionName)}${hashOf(lane)}.json`;
