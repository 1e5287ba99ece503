import { COMBINED_RUN_FAILED, RUN_FINISHED, type RunReport } from '../../core/contract/log-messages.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { shorten, writeToStdout } from '../../core/lib/log.ts';
import type { Invocation } from '../invocation.ts';
import type { QueueAction } from '../queue-action.ts';
import type { Settlement } from '../settle.ts';
import { builtInMetricsLine } from './built-in-metrics.ts';
import { logContext } from './run-log.ts';
import { logWithWrites } from './writes.ts';

const LEVELS = { done: 'info', skipped: 'info', allowedFailure: 'warn', retry: 'warn', deadLetter: 'error' } as const;

/** Writes the event's metrics, and its `run finished` line. */
export function reportRun(invocation: Invocation, action: QueueAction, end: Settlement & { durationMs: number }): void {
  const { spec, services, message, route, lambda } = invocation;
  const { event } = route;
  const receives = Number(message.record.attributes.ApproximateReceiveCount);
  const context = logContext(invocation);
  const report: RunReport = { ...context, type: event?.type, subject: event?.subject, ...end };
  // A deploy is no failure, and must ring no alarm.
  if (action.kind !== 'requeue') {
    const now = Date.now();
    const hook = spec.hooks.find(({ name }) => name === report.hook)?.name;
    const delayMs = event && message.freshness === 'fresh' ? now - end.durationMs - Date.parse(event.time) : undefined;
    writeToStdout(builtInMetricsLine({ ...report, deployment: services.deployment, hook, delayMs }, now));
  }
  // Not through the mask: a Secret that holds the word "done" must not garble the outcome.
  const fields = {
    ...report,
    ...(receives !== report.attempt && { receives }),
    requestId: lambda.awsRequestId,
  };
  logWithWrites(LEVELS[report.outcome], RUN_FINISHED, fields, invocation.writes, services.mask.apply);
}

/** It writes no metric, since the runs that follow show which event fails. */
export function reportCombinedFailure(
  invocation: Invocation,
  action: Exclude<QueueAction, { kind: 'done' }>,
  events: number,
): void {
  const { services, route, lambda, writes } = invocation;
  const reason = shorten(services.mask.apply('error' in action ? messageOf(action.error) : action.reason), 2000);
  const about = { type: route.event?.type, subject: route.event?.subject, events };
  const fields = { ...logContext(invocation), ...about, outcome: 'retry', reason, requestId: lambda.awsRequestId };
  logWithWrites('warn', COMBINED_RUN_FAILED, fields, writes, services.mask.apply);
}
