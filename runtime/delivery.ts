import type { FunctionSpec } from '../core/contract/manifest.ts';
import type { RetryNote } from '../core/contract/retry-note.ts';
import { messageOf } from '../core/lib/errors.ts';
import { AttemptCount } from './attempt-count.ts';
import { runAttempt, TimeoutError } from './attempt.ts';
import { LastRuns, tickWakeUp } from './covered-wake-ups.ts';
import { Following } from './following.ts';
import type { Invocation, RoutedInvocation } from './invocation.ts';
import { readMessage, type SqsRecord } from './message.ts';
import { isOutage } from './outage.ts';
import { PauseCheck } from './pause-check.ts';
import {
  actionFor,
  actionForLoadFailure,
  actionForOutage,
  actionForPause,
  actionForRemovedBinding,
  actionForRequeue,
  keepsCrashing,
  type Outcome,
  type Progress,
} from './queue-action.ts';
import { RetryNotes } from './retry-note.ts';
import { RevisionCheck } from './revision-check.ts';
import { routeOf } from './routing.ts';
import type { Runner } from './runner.ts';
import { Markers } from './services/markers.ts';
import type { Services } from './services/services.ts';
import { settle, type Decision } from './settle.ts';
import { clearEarlierMarker } from './startup.ts';
import { openRunLog } from './telemetry/run-log.ts';
import { reportCombinedFailure, reportRun } from './telemetry/run-report.ts';
import { callLimitMs, timeLeftMs, withTimeLimit, type LambdaContext } from './time-limit.ts';
import { keepHidden, type StopExtending } from './visibility.ts';
import { earlierFailures, withReport } from './wake-up-report.ts';

/** A run that has timed out leaves 5 s, of which a busy API server gets this to say that it is ready. */
const MIN_READINESS_MS = 2000;

interface PlaceInBatch {
  /** The events behind it that may share its run, counted from 0. */
  readonly following: (offset: number) => SqsRecord | undefined;
  /** Awaited before the message is returned to its queue. */
  readonly beforeReturn?: () => Promise<void>;
}

/**
 * Takes each event from its receive to its queue action. The methods are in the order in which they run.
 * For a prompt first receive of its own revision whose run succeeds, it makes no call to AWS but a controller's report.
 */
export class Delivery {
  readonly #spec: FunctionSpec;
  readonly #services: Services;
  readonly #load: () => Promise<Runner>;
  readonly #revisions: RevisionCheck;
  readonly #lastRuns: LastRuns;
  readonly #pauses: PauseCheck;

  constructor(spec: FunctionSpec, services: Services, load: () => Promise<Runner>) {
    this.#spec = spec;
    this.#services = services;
    this.#load = load;
    this.#revisions = new RevisionCheck(spec, services);
    this.#lastRuns = new LastRuns(new Markers(services));
    this.#pauses = new PauseCheck(services);
  }

  /** Resolves to whether the message may leave its queue. */
  async deliver(record: SqsRecord, lambda: LambdaContext): Promise<boolean> {
    return (await this.deliverWithFollowing(record, lambda, { following: () => undefined })) === 1;
  }

  /**
   * Resolves to how many events are finished: none, this one, or also those that its run took along.
   * If such a run fails, nobody knows which event is at fault. None is charged, and each must be run by itself.
   */
  async deliverWithFollowing(
    record: SqsRecord,
    lambda: LambdaContext,
    batch: PlaceInBatch,
  ): Promise<number | 'runSingly'> {
    const started = performance.now();
    this.#services.mask.trim();
    const opened = this.#open(record, lambda);
    const following = new Following(batch.following, (next) => this.#open(next, lambda));
    const invocation = { ...opened, following };
    const notes = await RetryNotes.open(invocation);

    const { decision, report } = withReport(invocation, await this.#decide(invocation, notes));
    if (following.taken.length > 0 && decision.kind !== 'done') {
      reportCombinedFailure(invocation, decision, following.taken.length + 1);
      if (invocation.message.receives > 1) await refundAttempt(invocation);
      return 'runSingly';
    }
    if (decision.kind === 'requeue') await refundAttempt(invocation);
    const settlement = await settle(invocation, decision, report, batch.beforeReturn);
    await notes.update(decision, settlement);
    const end = { ...settlement, durationMs: Math.round(performance.now() - started) };
    if (!decision.isPaused) for (const each of [invocation, ...following.taken]) reportRun(each, decision, end);
    return settlement.outcome !== 'retry' || settlement.isRetriedByTimer ? following.taken.length + 1 : 0;
  }

  #open(record: SqsRecord, lambda: LambdaContext): Invocation {
    const [spec, services] = [this.#spec, this.#services];
    const message = readMessage(record, Date.now());
    const route = routeOf(record.body, spec);
    const attempts = new AttemptCount(services, message, earlierFailures(route, message));
    const { log, tail } = openRunLog({ spec, services, route, attempts });
    return { spec, services, lambda, message, route, attempts, findings: {}, writes: [], log, logTail: tail };
  }

  /** Runs the event, unless it is for other code, has no binding, is cancelled or paused, or is a covered tick. */
  async #decide(invocation: Invocation, notes: RetryNotes): Promise<Decision> {
    const { spec, route } = invocation;
    const refusal = await this.#revisions.refusal(invocation);
    if (refusal) return refusal.kind === 'requeue' ? actionForRequeue(refusal.error, progressOf(invocation)) : refusal;
    if (!route.event) return { kind: 'deadLetter', error: route.fault, cause: 'undeliverable' };
    if (!route.hook) return actionForRemovedBinding(route.fault, spec);

    const routed = { ...invocation, route };
    if (notes.cancelled) return cancel(routed, notes.cancelled);
    if (await this.#pauses.isPaused(routed)) {
      const action = actionForPause(new Error(`${route.hook.name} is paused`), progressOf(invocation));
      return { ...action, isPaused: action.kind === 'requeue' };
    }
    const tick = tickWakeUp(routed);
    if (tick && (await this.#lastRuns.covers(tick))) {
      return { kind: 'skipped', reason: 'A run that began after this tick was queued has covered it' };
    }
    const began = Date.now();
    const decision = await this.#runWhileHidden(routed, notes);
    if (tick && decision.kind === 'done') await this.#lastRuns.record(tick, began);
    return decision;
  }

  async #runWhileHidden(invocation: RoutedInvocation, notes: RetryNotes): Promise<Decision> {
    let stopExtending: StopExtending;
    try {
      stopExtending = await keepHidden(invocation);
    } catch (cause) {
      const error = new Error('The event may have gone to another run, so this one did not start', { cause });
      return { kind: 'leave', error };
    }
    return this.#countAndRun(invocation, notes).finally(stopExtending);
  }

  async #countAndRun(invocation: RoutedInvocation, notes: RetryNotes): Promise<Decision> {
    const { route, message, attempts, lambda, log } = invocation;
    const { retry, timeoutSeconds } = route.hook;
    await attempts.count(callLimitMs(lambda), retry.attempts).catch((error: unknown) => {
      log.warn('cannot count attempts in the bucket, so this one is not the last', { reason: messageOf(error) });
    });
    // The receive count is no proof of a crash.
    if (attempts.isCounted && !attempts.isLimitLowered && keepsCrashing(attempts.ofMessage, retry)) {
      const error = new Error('The function crashed, ran out of memory or blocked past its timeout: see its log');
      return { kind: 'deadLetter', error, cause: 'crashed' };
    }
    await notes.noteUnreportedRun();

    try {
      // After the count, so that a load which kills the process is a crash like any other.
      if (message.freshness !== 'dropped') await withTimeLimit(timeLeftMs(lambda), this.#load);
    } catch (cause) {
      return afterLoadFailure(invocation, new Error('The function does not load', { cause }));
    }
    await clearEarlierMarker(invocation);

    const timeLimitMs = Math.min(timeoutSeconds * 1000, timeLeftMs(lambda));
    const outcome = await runAttempt(invocation, {
      runner: async (run) => (await this.#load())(run),
      timeLimitMs,
      requeueIfReplaced: () => this.#revisions.throwIfReplaced(),
    });
    if (outcome.kind === 'retry' && (await failedByOutage(outcome, invocation))) {
      await refundAttempt(invocation);
      return { ...actionForOutage(outcome.error, progressOf(invocation), Math.random()), isOutage: true };
    }
    const hasTimedOut = 'error' in outcome && outcome.error instanceof TimeoutError;
    const wasCutShort = hasTimedOut && timeLimitMs < timeoutSeconds * 1000;
    return actionFor(outcome, { ...progressOf(invocation), wasCutShort }, retry, Math.random());
  }
}

function cancel({ attempts, findings }: Invocation, note: RetryNote): Decision {
  attempts.setUsed(note.attempts ?? note.failures);
  if (note.isFinalizing) findings.isFinalizing = true;
  // The stack would be this function's.
  const error = Object.assign(new Error(note.reason), { stack: undefined });
  return { kind: 'deadLetter', error, cause: 'permanent', isCancelled: true };
}

/** A hook that has asked for its retry has chosen the delay, and expects it to count. */
async function failedByOutage(
  { error, afterSeconds }: Extract<Outcome, { kind: 'retry' }>,
  { services, lambda }: Invocation,
): Promise<boolean> {
  const limitMs = Math.max(callLimitMs(lambda), MIN_READINESS_MS);
  return afterSeconds === undefined && isOutage(error, services.transport, limitMs);
}

/** The hook has not run, so failures to load are counted in place of its attempts. */
async function afterLoadFailure(invocation: RoutedInvocation, error: Error): Promise<Decision> {
  const { route, message, attempts, lambda } = invocation;
  const [failures] = await Promise.all([
    attempts.countLoadFailure(callLimitMs(lambda)).catch(() => undefined),
    refundAttempt(invocation),
  ]);
  const counted = { attempt: failures ?? message.receives, isUncounted: failures === undefined };
  const action = actionForLoadFailure(error, { ...progressOf(invocation), ...counted }, route.hook.retry);
  return { ...action, isLoadFailure: true };
}

function refundAttempt({ attempts, lambda, log }: Invocation): Promise<void> {
  return attempts
    .refund(callLimitMs(lambda))
    .catch((error: unknown) => log.warn('this receive will count as an attempt', { reason: messageOf(error) }));
}

function progressOf({ message: { receives, sentAt, receivedAt }, attempts }: Invocation): Progress {
  const now = Date.now();
  const times = { ageSeconds: (now - sentAt) / 1000, heldSeconds: (now - receivedAt) / 1000 };
  return { attempt: attempts.number, isUncounted: !attempts.isCounted, receives, ...times };
}
