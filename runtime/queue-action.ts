import { backoff } from '../core/lib/backoff.ts';
import { messageOf } from '../core/lib/errors.ts';
import {
  MAX_HIDDEN_SECONDS,
  MAX_RECEIVES,
  RETENTION_SECONDS,
  SPARE_LOADS,
  SPARE_RUNS,
} from '../core/contract/delivery-settings.ts';
import { MAX_DELAY_SECONDS } from '../core/contract/outcomes.ts';
import { KubeError } from '../core/kube/errors.ts';
import { isController } from '../core/contract/inbox.ts';
import type { FunctionSpec, RetryPolicy } from '../core/contract/manifest.ts';
import type { Failure } from '../core/contract/dead-letter.ts';

/** How one attempt ended, whichever engine ran it. */
export type Outcome =
  | { readonly kind: 'done' }
  | { readonly kind: 'skipped'; readonly reason: string }
  | { readonly kind: 'allowedFailure'; readonly error: unknown }
  /** `isRuntimeStep`: what failed was not the hook, but a step around it, such as setting a finalizer. */
  | {
      readonly kind: 'retry';
      readonly error: unknown;
      readonly afterSeconds?: number;
      readonly isRuntimeStep?: boolean;
    }
  /** The event cannot run yet, as when a deploy has replaced this code. It costs no attempt. */
  | { readonly kind: 'requeue'; readonly error: Error; readonly mayTakeDays?: boolean }
  | { readonly kind: 'deadLetter'; readonly error: unknown; readonly cause: Failure['cause'] };

/** What becomes of the message: an outcome whose retry has been granted, and given a delay. */
export type QueueAction =
  | Exclude<Outcome, { kind: 'retry' | 'requeue' }>
  | { readonly kind: 'retry'; readonly error: unknown; readonly afterSeconds: number }
  | { readonly kind: 'requeue'; readonly error: unknown; readonly afterSeconds: number }
  /** The message may belong to another run by now, so this one leaves it alone. */
  | { readonly kind: 'leave'; readonly error: Error };

/** SQS deletes a message that outlives its retention, and tells nobody. */
const MAX_AGE_SECONDS = RETENTION_SECONDS - 12 * 60 * 60;

/** A hook's quick retries are meant for its own failures. Spent on an outage, they would dead-letter a sound event. */
const RUNTIME_STEP_DELAYS = { first: 1, max: 30 };

/** At the longest delay, SQS's 1,000 receives last over a week. */
const OUTAGE_DELAYS = { first: 1, usualMax: 30, max: 900 };

/** For the call to reach SQS, and for clocks that differ. */
const HIDING_MARGIN_SECONDS = 120;

const MAX_REQUEUE_SECONDS = 60;

/** `hookline resume` ends the wait, so these matter only for an event that it misses. */
const PAUSE_DELAYS = { min: 30, max: 1800 };

const LOAD_RETRY_SECONDS = 60;

/** For a run whose end could not be recorded. Each try runs the hook again. */
const UNSETTLED_DELAYS = { first: 5, max: 300 };

export interface Progress {
  readonly attempt: number;
  /** The receive count stands in for `attempt`, and may be far above it. */
  readonly isUncounted?: boolean;
  /** The run timed out early, because the runtime's own steps had taken some of its time. */
  readonly wasCutShort?: boolean;
  readonly receives: number;
  /** Since the message was sent. */
  readonly ageSeconds: number;
  /** Since this receive. */
  readonly heldSeconds: number;
}

/** `random` is from 0 up to 1. */
export function actionFor(outcome: Outcome, progress: Progress, policy: RetryPolicy, random: number): QueueAction {
  if (outcome.kind === 'requeue') {
    const isLong = outcome.mayTakeDays && progress.ageSeconds > PAUSE_DELAYS.min;
    return (isLong ? actionForPause : actionForRequeue)(outcome.error, progress);
  }
  if (outcome.kind !== 'retry') return outcome;
  const { attempt, isUncounted, wasCutShort, receives, ageSeconds, heldSeconds } = progress;
  const { error } = outcome;
  const isLast = !isUncounted && attempt >= policy.attempts + (wasCutShort ? SPARE_RUNS : 0);
  // The queue's redrive policy would move the message without the reason.
  if (isLast || receives >= MAX_RECEIVES) return { kind: 'deadLetter', error, cause: 'attemptsExhausted' };

  const ownDelay = Math.round(backoff(attempt, policy.firstDelaySeconds, policy.maxDelaySeconds, random));
  const least =
    outcome.isRuntimeStep || isUncounted
      ? Math.round(backoff(attempt, RUNTIME_STEP_DELAYS.first, RUNTIME_STEP_DELAYS.max, random))
      : 0;
  const askedByServer = error instanceof KubeError ? (error.retryAfterSeconds ?? 0) : 0;
  const afterSeconds = Math.min(
    Math.ceil(outcome.afterSeconds ?? Math.max(ownDelay, least, askedByServer)),
    MAX_DELAY_SECONDS,
    Math.max(0, Math.floor(MAX_HIDDEN_SECONDS - HIDING_MARGIN_SECONDS - heldSeconds)),
  );
  if (ageSeconds + afterSeconds > MAX_AGE_SECONDS) return { kind: 'deadLetter', error, cause: 'expiring' };
  return { kind: 'retry', error, afterSeconds };
}

/**
 * The delay grows with the outage, so that a short one is over soon, and a long one neither uses up the receives nor
 * ends in a stampede.
 */
function outagePolicy(ageSeconds: number): RetryPolicy {
  const { first, usualMax, max } = OUTAGE_DELAYS;
  const maxDelaySeconds = Math.min(Math.max(ageSeconds / 10, usualMax), max);
  return { attempts: Infinity, firstDelaySeconds: first, maxDelaySeconds };
}

export function outageDelaySeconds(receives: number, ageSeconds: number, random: number): number {
  const { firstDelaySeconds, maxDelaySeconds } = outagePolicy(ageSeconds);
  return Math.round(backoff(receives, firstDelaySeconds, maxDelaySeconds, random));
}

/** For a run that the cluster's outage failed, and which therefore has no last attempt. */
export function actionForOutage(error: unknown, progress: Progress, random: number): QueueAction {
  const policy = outagePolicy(progress.ageSeconds);
  return actionFor({ kind: 'retry', error }, { ...progress, attempt: progress.receives }, policy, random);
}

/** The first delays are short, so that new code gets the event soon. */
export function actionForRequeue(error: Error, progress: Progress): QueueAction {
  const afterSeconds = Math.min(2 ** progress.receives, MAX_REQUEUE_SECONDS);
  return requeue(error, afterSeconds, progress, 'undeliverable');
}

/** The delay grows with the pause, so that SQS's receives last as long as its retention. */
export function actionForPause(error: Error, progress: Progress): QueueAction {
  const afterSeconds = Math.round(Math.min(Math.max(progress.ageSeconds / 10, PAUSE_DELAYS.min), PAUSE_DELAYS.max));
  return requeue(error, afterSeconds, progress, 'expiring');
}

/** The event is dead-lettered instead, with this cause, before SQS would drop it. */
function requeue(
  error: Error,
  afterSeconds: number,
  { receives, ageSeconds }: Progress,
  cause: Failure['cause'],
): QueueAction {
  return receives >= MAX_RECEIVES || ageSeconds + afterSeconds > MAX_AGE_SECONDS
    ? { kind: 'deadLetter', error, cause }
    : { kind: 'requeue', error, afterSeconds };
}

/** Modules and controllers work from what the cluster holds, so a removed binding leaves nothing undone. */
export function actionForRemovedBinding(error: unknown, spec: FunctionSpec): QueueAction {
  return spec.converges || isController(spec)
    ? { kind: 'skipped', reason: messageOf(error) }
    : { kind: 'deadLetter', error, cause: 'undeliverable' };
}

/** `progress` counts the failures to load in place of attempts. */
export function actionForLoadFailure(error: unknown, progress: Progress, policy: RetryPolicy): QueueAction {
  const outcome = { kind: 'retry', error, afterSeconds: LOAD_RETRY_SECONDS } as const;
  return actionFor(outcome, progress, { ...policy, attempts: policy.attempts + SPARE_LOADS }, 0);
}

/**
 * The wait before the runtime tries again to finish a message whose run is over. The receives that its hook's attempts
 * took say nothing of AWS, so they do not lengthen it. `allowed` is how many attempts the policy left for this message.
 */
export function unsettledRetrySeconds(action: QueueAction, receives: number, allowed: number, random: number): number {
  const isOutOfAttempts = action.kind === 'deadLetter' && action.cause !== 'permanent';
  const earlierAttempts = isOutOfAttempts ? Math.max(allowed - 1, 0) : 0;
  const failures = Math.max(receives - earlierAttempts, 1);
  return Math.round(backoff(failures, UNSETTLED_DELAYS.first, UNSETTLED_DELAYS.max, random));
}

/** A run that reports its failure is dead-lettered sooner, so this many attempts mean that none could report. */
export function keepsCrashing(attempt: number, policy: RetryPolicy): boolean {
  return attempt > policy.attempts + SPARE_RUNS;
}
