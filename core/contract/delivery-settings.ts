import type { Binding, FunctionSpec, HookSpec } from './manifest.ts';
import { isAdmission, MAX_WEBHOOK_SECONDS, webhooksOf } from './webhook.ts';

export const MAX_LAMBDA_SECONDS = 900;
/** Time after a hook's timeout in which the runtime reports the failure. */
export const REPORTING_SECONDS = 5;
/** How long an invocation may go on starting the events of a batch, each of which gets its whole timeout. */
const BATCH_SECONDS = 10;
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

/** Whether the binding's changes share a lane, and so messages. A function that converges merges its wake-ups itself. */
export function getsBatches({ converges }: FunctionSpec, { lane }: HookSpec, binding: Binding): boolean {
  return !converges && binding.type === 'watch' && (lane === 'single' || binding.queue !== undefined);
}

/** The numbers that tie a function to its queue, shared by the stack and by `dev`. */
export function deliverySettings(spec: FunctionSpec): DeliverySettings {
  const { hooks, pod } = spec;
  const reviews = webhooksOf({ hooks }).map((each) => (isAdmission(each) ? each.timeoutSeconds : MAX_WEBHOOK_SECONDS));
  const longestRun = Math.max(...hooks.map((hook) => hook.timeoutSeconds), ...reviews);
  const hasBatches = hooks.some((hook) => hook.bindings.some((binding) => getsBatches(spec, hook, binding)));
  const invocationSeconds = (hasBatches ? BATCH_SECONDS : 0) + longestRun + REPORTING_SECONDS;
  const lambdaTimeoutSeconds = Math.min(invocationSeconds, MAX_LAMBDA_SECONDS);
  return {
    lambdaTimeoutSeconds: pod ? invocationSeconds : lambdaTimeoutSeconds,
    // A worker sets its own, so the queue is the same wherever the function runs.
    visibilitySeconds: lambdaTimeoutSeconds + VISIBILITY_MARGIN_SECONDS,
    maxReceiveCount: MAX_RECEIVES,
  };
}
