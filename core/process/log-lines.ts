import * as z from 'zod';
import { RUN_FINISHED, type RunReport } from '../contract/log-messages.ts';
import { REVIEW_FINISHED, type ReviewReport } from '../contract/review.ts';
import { parseJson } from '../lib/json.ts';
import type { LogLevel, LogRecord } from '../lib/log.ts';

/** A line from one of the pipeline's processes. */
export interface LogLine {
  /** `dev` is the pipeline itself. */
  readonly origin: 'watcher' | 'function' | 'dev';
  /** The function that printed it, or that it is about. */
  readonly function?: string;
  /** The line as JSON: unchanged if it was a log record or a metric already. */
  readonly json: string;
  /** Absent for a metric. Plain output, as from `console.log`, becomes the message of a record. */
  readonly record?: LogRecord;
}

export type LineSource = Pick<LogLine, 'origin' | 'function'>;

const LEVELS: readonly LogLevel[] = ['debug', 'info', 'warn', 'error'];
const recordSchema = z.object({ time: z.string(), level: z.enum(LEVELS), msg: z.string() });
const metricSchema = z.object({ _aws: z.object({}) });
const optionalText = z.string().optional();
const reportSchema = z.object({
  msg: z.literal(RUN_FINISHED),
  function: z.string(),
  attempt: z.number(),
  outcome: z.enum(['done', 'skipped', 'allowedFailure', 'retry', 'deadLetter']),
  durationMs: z.number(),
  eventId: optionalText,
  hook: optionalText,
  binding: optionalText,
  type: optionalText,
  subject: optionalText,
  reason: optionalText,
  stack: optionalText,
  retryInSeconds: z.number().optional(),
  isRetriedByTimer: z.boolean().optional(),
});

const reviewSchema = z.object({
  msg: z.literal(REVIEW_FINISHED),
  function: z.string(),
  hook: z.string(),
  webhook: z.string(),
  type: z.enum(['validating', 'mutating', 'conversion']),
  outcome: z.enum(['allowed', 'denied', 'notEnforced', 'converted', 'refused', 'failed']),
  durationMs: z.number(),
  subject: z.string(),
  user: optionalText,
  reason: optionalText,
  stack: optionalText,
});

export function parseLine(source: LineSource, text: string): LogLine {
  const content = parseJson(text);
  if (recordSchema.safeParse(content).success) return { ...source, json: text, record: content as LogRecord };
  if (metricSchema.safeParse(content).success) return { ...source, json: text };
  const record: LogRecord = { time: new Date().toISOString(), level: 'info', msg: text, function: source.function };
  return { ...source, json: JSON.stringify(record), record };
}

export function runReportOf({ origin, record }: LogLine): RunReport | undefined {
  return origin === 'function' ? reportSchema.safeParse(record).data : undefined;
}

export function reviewReportOf({ origin, record }: LogLine): ReviewReport | undefined {
  return origin === 'function' && record?.msg === REVIEW_FINISHED ? reviewSchema.safeParse(record).data : undefined;
}
