import { RUN_FINISHED, type RunReport } from '../../core/contract/log-messages.ts';
import { writeToStdout } from '../../core/lib/log.ts';
import type { Invocation } from '../invocation.ts';
import type { QueueAction } from '../queue-action.ts';
import type { Settlement } from '../settle.ts';
import { builtInMetricsLine } from './built-in-metrics.ts';
import { logContext } from './run-log.ts';
import { logWithWrites } from './writes.ts';

const LEVELS = { done: 'info', skipped: 'info', allowedFailure: 'warn', retry: 'warn', deadLetter: 'error' } as const;

/** Writes the invocation's metrics, and its `run finished` line. */
export function reportRun(invocation: Invocation, action: QueueAction, end: Settlement & { durationMs: number }): void {
  const { spec, services, message, route, lambda } = invocation;
  const { event } = route;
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
    ...(message.receives !== report.attempt && { receives: message.receives }),
    requestId: lambda.awsRequestId,
  };
  logWithWrites(LEVELS[report.outcome], RUN_FINISHED, fields, invocation.writes, services.mask.apply);
}
