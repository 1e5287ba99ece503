// What a function writes in the bucket while a lane waits for a retry, since SQS cannot show a hidden message.
import * as z from 'zod';

export const RETRY_NOTE_VERSION = 1;

export const retryNoteSchema = z.object({
  version: z.literal(RETRY_NOTE_VERSION),
  hook: z.string(),
  subject: z.string().optional(),
  /** The runs that have failed, with those that an outage failed. */
  failures: z.number(),
  /** When the event was first received. For a controller, only its latest wake-up is known. */
  since: z.iso.datetime(),
  retryAt: z.iso.datetime(),
  /** The last error, masked. */
  reason: z.string(),
});

export type RetryNote = z.infer<typeof retryNoteSchema>;
