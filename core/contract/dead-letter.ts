import * as z from 'zod';

/**
 * A dead letter's body is the message as it was queued. The runtime adds two message attributes;
 * a message moved by the queue's own redrive policy has neither.
 */
export const ERROR_ATTRIBUTE = 'error';
export const FAILURE_ATTRIBUTE = 'failure';

export const FAILURE_VERSION = 1;

/** The JSON in the `failure` attribute. */
export const failureSchema = z.object({
  version: z.literal(FAILURE_VERSION),
  function: z.string(),
  queueUrl: z.string(),
  /** The group that the message had in that queue. */
  lane: z.string(),
  cause: z.enum(['attemptsExhausted', 'expiring', 'permanent', 'crashed', 'undeliverable']),
  attempts: z.number(),
  time: z.string(),
  error: z.object({ name: z.string(), message: z.string(), stack: z.string().optional() }),
  /** Set, with the cause `permanent`, if `hookline retries cancel` ended its retries. */
  isCancelled: z.boolean().optional(),
  /** Set if a controller's `finalize` is what failed. */
  isFinalizing: z.boolean().optional(),
  /** The last log lines of the last attempt. */
  logTail: z.array(z.string()),
});

export type Failure = z.infer<typeof failureSchema>;
