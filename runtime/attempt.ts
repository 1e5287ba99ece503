import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { storePrefix } from '../core/contract/bucket-layout.ts';
import type { HooklineEvent } from '../core/contract/event.ts';
import { fieldManagerOf } from '../core/contract/field-manager.ts';
import { embeddedMetricLines } from '../core/contract/metrics.ts';
import { PermanentFailure, RetryAfter } from '../core/contract/outcomes.ts';
import { hookDimensions, USER_METRIC_NAMESPACE } from '../core/contract/telemetry.ts';
import { createKube } from '../core/kube/client.ts';
import { writeToStdout, type Logger } from '../core/lib/log.ts';
import { now } from './clock.ts';
import { dispatch } from './dispatch.ts';
import type { RoutedInvocation } from './invocation.ts';
import type { Outcome } from './queue-action.ts';
import { restoreEvent } from './restore-event.ts';
import { RequeueError } from './revision-check.ts';
import { withinRun } from './run-scope.ts';
import type { Run, Runner, RunResult } from './runner.ts';
import { openStore } from './store.ts';
import { recordingWrites } from './telemetry/writes.ts';
import { openRunMetrics } from './telemetry/run-metrics.ts';

export interface Attempt extends Pick<Run, 'requeueIfReplaced'> {
  readonly runner: Runner;
  readonly timeLimitMs: number;
}

/** Lets a hook's abort listeners finish, and their last lines reach the dead letter. */
const WIND_DOWN_MS = 500;

export class TimeoutError extends Error {
  override readonly name = 'TimeoutError';
}

/** Runs a hook once, within its time limit. It never throws. */
export async function runAttempt(invocation: RoutedInvocation, attempt: Attempt): Promise<Outcome> {
  const { spec, services, message, route, attempts, findings, log } = invocation;
  const { event, hook, binding } = route;
  const { runner, timeLimitMs, requeueIfReplaced } = attempt;
  const { transport, discovery, mask, bucket, deployment } = services;
  const { metrics, series } = openRunMetrics();
  const deadline = new AbortController();
  const { signal } = deadline;
  // Each request that a hook has under way adds a listener.
  setMaxListeners(0, signal);
  const endsAt = Date.now() + timeLimitMs;
  // A run that ignores the signal lives on in this process, but its requests fail, so it cannot undo a later run.
  const kube = createKube(transport, {
    fieldManager: fieldManagerOf(hook.name),
    signal,
    discovery,
    inspect: mask.learn,
  });

  let hookIsRunning = false;
  async function asHook(own: () => Promise<void>): Promise<void> {
    hookIsRunning = true;
    await own();
    hookIsRunning = false;
  }

  const takeNext: Run['takeNext'] = async () => {
    const next = invocation.following?.take(invocation)?.route;
    if (!next) return undefined;
    const restored = await restoreEvent(next.event, next.binding, { kube, bucket, signal });
    return restored ? { event: restored, binding: next.binding } : takeNext?.();
  };

  let isRuntimeStep = true;
  async function runHook(restored: HooklineEvent): Promise<RunResult> {
    isRuntimeStep = false;
    const stored = openStore({ bucket, prefix: storePrefix(spec.name), now, signal, runSeconds: timeLimitMs / 1000 });
    const context = { kube, log, metrics, signal, attempt: attempts.number, now, ...stored };
    const result = await runner({
      event: restored,
      hook,
      binding,
      sentAt: message.sentAt,
      isStale: message.freshness === 'stale',
      isRedelivered: message.receives > 1,
      deadline: endsAt,
      context,
      findings,
      requeueIfReplaced,
      takeNext,
      asHook,
    });
    // Node reports an unhandled rejection only at the next turn of the event loop.
    await nextTurn();
    signal.throwIfAborted();
    isRuntimeStep = true;
    return result;
  }

  async function work(): Promise<Outcome> {
    const result = await dispatch({
      functionName: spec.name,
      queued: event,
      binding,
      freshness: message.freshness,
      waitedMs: Date.now() - message.sentAt,
      kube,
      discovery,
      bucket,
      signal,
      runHook,
    });
    if (!result) return { kind: 'done' };
    return 'failed' in result
      ? { kind: 'allowedFailure', error: result.failed }
      : { kind: 'skipped', reason: result.skipped };
  }

  const outcome = await withinDeadline(deadline, timeLimitMs, log, () =>
    recordingWrites(invocation.writes, work).catch(outcomeOfError),
  );

  const dimensions = hookDimensions(deployment, hook.name);
  embeddedMetricLines(USER_METRIC_NAMESPACE, dimensions, series(), Date.now()).forEach(writeToStdout);
  // A hook that returns because it was told to stop has not finished its work.
  const ended: Outcome = outcome && !signal.aborted ? outcome : { kind: 'retry', error: signal.reason };
  if (ended.kind === 'retry' && isRuntimeStep) return { ...ended, isRuntimeStep };
  return binding.allowFailure && hookIsRunning && 'error' in ended
    ? { kind: 'allowedFailure', error: ended.error }
    : ended;
}

/** Aborts `deadline` when the time is up, or at an uncaught error. Undefined if `work` does not end soon after that. */
async function withinDeadline(
  deadline: AbortController,
  limitMs: number,
  log: Logger,
  work: () => Promise<Outcome>,
): Promise<Outcome | undefined> {
  let timer: NodeJS.Timeout | undefined;
  let isOver = false;
  const outcome = await new Promise<Outcome | undefined>((resolve) => {
    const fail = (error: unknown): void => {
      if (isOver || deadline.signal.aborted) return;
      clearTimeout(timer);
      timer = setTimeout(() => resolve(undefined), WIND_DOWN_MS);
      withinRun({ log }, () => deadline.abort(error));
    };
    timer = setTimeout(
      () => fail(new TimeoutError(`The run timed out after ${Math.round(limitMs / 1000)} s`)),
      limitMs,
    );
    void withinRun({ log, fail }, work).then(resolve);
  });
  isOver = true;
  clearTimeout(timer);
  return outcome;
}

function outcomeOfError(error: unknown): Outcome {
  if (error instanceof RequeueError) return { kind: 'requeue', error, mayTakeDays: error.mayTakeDays };
  if (error instanceof PermanentFailure) return { kind: 'deadLetter', error, cause: 'permanent' };
  return error instanceof RetryAfter ? { kind: 'retry', error, afterSeconds: error.seconds } : { kind: 'retry', error };
}
