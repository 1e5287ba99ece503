import type { LogRecord } from '../../core/lib/log.ts';
import { RUN_FINISHED } from '../../core/contract/log-messages.ts';
import type { Evidence, Seen } from './checker.ts';
import { HOOKS, type Hook } from './handlers.ts';

/** What the functions' logs say that the handlers were given. */
export function runsIn(logs: LogRecord[]): Pick<Evidence, 'seen' | 'finished'> {
  const seen: Seen[] = [];
  const finished: string[] = [];
  /** By event: the latest attempt that reached its handler. */
  const latest = new Map<unknown, { attempt: unknown; saw: Seen[] }>();
  for (const { msg, eventId, attempt, outcome, hook, name, uid, isDeletion, step, failure } of logs) {
    const run = latest.get(eventId);
    const ofThisAttempt = run && run.attempt === attempt ? run.saw : [];
    if (msg === 'saw') {
      const saw = { id: eventId, hook, name, uid, isDeletion, step, failure } as Seen;
      latest.set(eventId, { attempt, saw: [...ofThisAttempt, saw] });
    }
    // After an outage, the next run has the same attempt.
    if (msg === RUN_FINISHED && run) run.attempt = undefined;
    if (msg !== RUN_FINISHED || outcome === 'retry') continue;
    // A dead letter's last attempt can fail before the handler, as on a finalizer while the API server is down.
    seen.push(...(outcome === 'deadLetter' ? (run?.saw ?? []) : ofThisAttempt));
    if (outcome === 'done' || outcome === 'skipped') finished.push(eventId as string);
    latest.delete(eventId);
  }
  return { seen, finished };
}

/** The most runs that failed for any one event of a handler. */
export function mostFailedRuns(logs: LogRecord[]): number {
  const counts = new Map<unknown, number>();
  for (const { msg, eventId, outcome, hook } of logs) {
    const hasFailed = msg === RUN_FINISHED && (outcome === 'retry' || outcome === 'deadLetter');
    if (hasFailed && HOOKS.includes(hook as Hook)) counts.set(eventId, (counts.get(eventId) ?? 0) + 1);
  }
  return Math.max(0, ...counts.values());
}
