// The note that a lane has after each way in which a delivery can go.
import { RetryAfter } from '../core/contract/outcomes.ts';
import type { RetryNote } from '../core/contract/retry-note.ts';
import type { Decision, Settlement } from './settle.ts';

type Progress = Pick<RetryNote, 'state' | 'failures' | 'attempts' | 'since' | 'reason'>;

const UNREPORTED =
  'The function crashed, ran out of memory or blocked past its timeout, or Lambda did not start it: see its log';

/** `time` is when this delivery began, and `attempt` its number. */
export function afterRun(
  last: Progress | undefined,
  decision: Decision,
  { reason = '' }: Settlement,
  { attempt, time }: { readonly attempt: number; readonly time: string },
): Progress {
  if (decision.isPaused) return { failures: 0, attempts: 0, since: time, reason, ...last, state: 'paused' };
  const attempts = decision.isOutage || decision.isLoadFailure ? attempt - 1 : attempt;
  // A hook that asks for its retry is waiting, and has not failed.
  if ('error' in decision && decision.error instanceof RetryAfter)
    return { state: 'requested', failures: 0, attempts, since: last?.since ?? time, reason };
  return { ...oneMoreFailure(last, time), state: 'failed', attempts, reason };
}

/** Undefined if every one of the `used` attempts has reported its end. `time` is the event's first receive. */
export function afterUnreportedRun(last: Progress | undefined, used: number, time: string): Progress | undefined {
  if (used <= (last?.attempts ?? last?.failures ?? 0)) return undefined;
  return { ...oneMoreFailure(last, time), state: 'unreported', attempts: used, reason: UNREPORTED };
}

function oneMoreFailure(last: Progress | undefined, time: string): Pick<Progress, 'failures' | 'since'> {
  return last?.failures ? { failures: last.failures + 1, since: last.since } : { failures: 1, since: time };
}
