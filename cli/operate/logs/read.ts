import type { LogRecord } from '../../../core/lib/log.ts';
import { UserError } from '../../../core/lib/user-error.ts';
import { parseLine, type LogLine } from '../../../core/process/log-lines.ts';
import type { LogQuery, Target } from '../target.ts';

export interface ReadLine extends LogLine {
  readonly id: string;
  readonly time: number;
  readonly record: LogRecord;
}

/** They are merged in memory. */
const MAX_LINES = 200_000;

/** The lines that `keeps` accepts, oldest first. Metrics are left out. */
export async function readLines(
  target: Target,
  query: LogQuery,
  keeps: (line: ReadLine) => boolean,
): Promise<ReadLine[]> {
  const kept: ReadLine[] = [];
  for await (const { id, functionName, time, line: text } of target.readLogs(query)) {
    const parsed = parseLine({ origin: 'function', function: functionName }, text);
    if (!parsed.record) continue;
    // Plain text has no time of its own.
    const isPlain = parsed.json !== text;
    const record = isPlain ? { ...parsed.record, time: new Date(time).toISOString() } : parsed.record;
    const line = { ...parsed, id, time, record };
    if (keeps(line) && kept.push(line) > MAX_LINES)
      throw new UserError(`More than ${MAX_LINES} lines match. Give a shorter --since, or name a hook or an object`);
  }
  return kept.sort((a, b) => a.time - b.time);
}

/** What every line about the object holds, so that CloudWatch can leave out the others. */
export function termsFor(object: string): string[] {
  const name = object.split('/').at(-1)!;
  return [...new Set([name, name.toLowerCase()])];
}

/** The object that a run's or a review's line is about. */
export function objectOf({ eventSubject, subject, eventId, reviewId }: LogRecord): string | undefined {
  if (typeof eventSubject === 'string') return eventSubject;
  if (typeof subject !== 'string' || (eventId ?? reviewId) === undefined) return undefined;
  // A review's subject starts with the operation.
  return reviewId === undefined ? subject : subject.split(' ').at(-1);
}
