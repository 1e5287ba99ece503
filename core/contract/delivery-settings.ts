import type { FunctionSpec } from './manifest.ts';
import { isAdmission, MAX_WEBHOOK_SECONDS, webhooksOf } from './webhook.ts';

export const MAX_LAMBDA_SECONDS = 900;
/** Time after a hook's timeout in which the runtime reports the failure. */
export const REPORTING_SECONDS = 5;
export const RETENTION_SECONDS = 14 * 24 * 60 * 60;
/** Extra runs after the last attempt, since a message's first receive counts as an attempt even if nothing ran. */
export const SPARE_RUNS = 1;
/** A failure to load is not the hook's, so even a hook with one attempt outlasts a few minutes of them. */
export const SPARE_LOADS = 3;
/** The most that SQS allows. Throttles spend receives, so it is the runtime that counts attempts and dead-letters. */
export const MAX_RECEIVES = 1000;

/** How much longer a queue hides a message than its function can run. */
export const VISIBILITY_MARGIN_SECONDS = 30;
export const MAX_QUEUE_VISIBILITY_SECONDS = MAX_LAMBDA_SECONDS + VISIBILITY_MARGIN_SECONDS;
/** SQS refuses to hide a message beyond this time from its receive, however often the time is extended. */
export const MAX_HIDDEN_SECONDS = 12 * 60 * 60;

/** A worker hides an event for this long at a time, so one whose pod has died returns soon. */
export const HOLD_SECONDS = 90;

export interface DeliverySettings {
  /** When the process is killed, on Lambda or in a worker. */
  readonly lambdaTimeoutSeconds: number;
  readonly visibilitySeconds: number;
  readonly maxReceiveCount: number;
}

/** The numbers that tie a function to its queue, shared by the stack and by `dev`. */
export function deliverySettings({ hooks, pod }: FunctionSpec): DeliverySettings {
  const reviews = webhooksOf({ hooks }).map((each) => (isAdmission(each) ? each.timeoutSeconds : MAX_WEBHOOK_SECONDS));
  const longestRun = Math.max(...hooks.map((hook) => hook.timeoutSeconds), ...reviews);
  const lambdaTimeoutSeconds = Math.min(longestRun + REPORTING_SECONDS, MAX_LAMBDA_SECONDS);
  return {
    lambdaTimeoutSeconds: pod ? longestRun + REPORTING_SECONDS : lambdaTimeoutSeconds,
    // A worker sets its own, so the queue is the same wherever the function runs.
    visibilitySeconds: lambdaTimeoutSeconds + VISIBILITY_MARGIN_SECONDS,
    maxReceiveCount: MAX_RECEIVES,
  };
}
