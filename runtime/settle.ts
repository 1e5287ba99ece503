import { FAILURE_VERSION } from '../core/contract/dead-letter.ts';
import type { Report } from '../core/contract/inbox.ts';
import type { RunReport } from '../core/contract/log-messages.ts';
import { messageOf } from '../core/lib/errors.ts';
import type { Invocation } from './invocation.ts';
import { unsettledRetrySeconds, type QueueAction } from './queue-action.ts';
import { markStartupOver } from './startup.ts';
import { describeError } from './telemetry/failure-report.ts';

export type Decision = QueueAction & {
  /** No hook has run, so a startup event that ends like this does not end the startup. */
  readonly isLoadFailure?: boolean;
  /** The cluster failed the run, so it was no attempt. */
  readonly isOutage?: boolean;
  /** It is requeued because its hook is paused. */
  readonly isPaused?: boolean;
  /** It is dead-lettered because a person cancelled its retry. */
  readonly isCancelled?: boolean;
};

export type Settlement = Pick<RunReport, 'outcome' | 'reason' | 'stack' | 'retryInSeconds' | 'isRetriedByTimer'>;

/** Carries out a queue action. It never throws: if the end of a run cannot be recorded, the event is retried. */
export async function settle(
  invocation: Invocation,
  decision: Decision,
  report?: Report,
  beforeReturn?: () => Promise<void>,
): Promise<Settlement> {
  const { services, message, route, attempts, log } = invocation;
  const allowedAttempts = (route.hook?.retry.attempts ?? 0) - attempts.earlier;
  async function recordAndReport(): Promise<Settlement> {
    const recorded = await recordEnd(invocation, decision);
    if (!report) return recorded;
    await (await services.queue()).tellWatcher(report);
    return decision.kind === 'retry' ? { ...recorded, isRetriedByTimer: true } : recorded;
  }
  const settlement = await recordAndReport().catch((error: unknown): Settlement => ({
    outcome: 'retry',
    reason: `The run ended as "${decision.kind}", which could not be recorded: ${messageOf(error)}`,
    retryInSeconds: unsettledRetrySeconds(decision, message.receives, allowedAttempts, Math.random()),
  }));
  if (settlement.outcome !== 'retry' || settlement.isRetriedByTimer) return settlement;
  await beforeReturn?.().catch((error: unknown) => {
    log.warn('the earlier events of its batch may run again', { reason: messageOf(error) });
  });
  if (settlement.retryInSeconds === undefined) return settlement;
  try {
    await (await services.queue()).hide(message.record, settlement.retryInSeconds);
  } catch (error) {
    log.warn("the retry waits for the queue's visibility timeout", { reason: messageOf(error) });
  }
  return settlement;
}

async function recordEnd(invocation: Invocation, decision: Decision): Promise<Settlement> {
  const { spec, services, message, route, attempts, logTail } = invocation;
  if (decision.kind === 'leave') return { outcome: 'retry', reason: messageOf(decision.error) };
  if (decision.kind === 'requeue') {
    return { outcome: 'retry', reason: messageOf(decision.error), retryInSeconds: decision.afterSeconds };
  }
  if (decision.kind !== 'retry' && !decision.isLoadFailure) await markStartupOver(invocation);
  if (decision.kind === 'done') return { outcome: 'done' };
  if (decision.kind === 'skipped') return { outcome: 'skipped', reason: decision.reason };

  const error = describeError(decision.error, route.hook?.file, services.mask.apply);
  const failed = { outcome: decision.kind, reason: error.message, stack: error.stack };
  if (decision.kind === 'retry') return { ...failed, retryInSeconds: decision.afterSeconds };
  if (decision.kind === 'allowedFailure') return failed;

  const queue = await services.queue();
  await queue.deadLetter(message.record, {
    version: FAILURE_VERSION,
    function: spec.name,
    queueUrl: services.queueUrl,
    lane: message.record.attributes.MessageGroupId ?? '',
    cause: decision.cause,
    attempts: attempts.number,
    isCancelled: decision.isCancelled,
    isFinalizing: invocation.findings.isFinalizing,
    time: new Date().toISOString(),
    error,
    // Masked again, for a value that was logged before the function saw it in a Secret.
    logTail: logTail.map(services.mask.apply),
  });
  return failed;
}
