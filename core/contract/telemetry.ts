import type { MetricUnit } from './metrics.ts';

/** Hookline's own CloudWatch metrics. */
export const METRIC_NAMESPACE = 'Hookline';
/** What handlers and hooks measure. */
export const USER_METRIC_NAMESPACE = 'Hookline/Hooks';

/** The functions write these by deployment and hook, and again by deployment alone. */
export const HOOK_METRICS = {
  Runs: 'Count',
  Errors: 'Count',
  Retries: 'Count',
  DeadLetters: 'Count',
  LastingFailures: 'Count',
  Duration: 'Milliseconds',
  Delay: 'Milliseconds',
} as const satisfies Record<string, MetricUnit>;

/** The leading watcher writes these once a minute, by deployment. */
export const WATCHER_METRICS = {
  Heartbeat: 'Count',
  WatchesBroken: 'Count',
  WatchesWaiting: 'Count',
  EventsSent: 'Count',
  EventsFiltered: 'Count',
  EventsUnsent: 'Count',
  QueuesRefusing: 'Count',
  HooksLooping: 'Count',
  CheckpointsFailing: 'Count',
} as const satisfies Record<string, MetricUnit>;

/** The listeners write these by deployment and function, and again by deployment alone. */
export const REVIEW_METRICS = {
  Reviews: 'Count',
  ReviewDenials: 'Count',
  ReviewsNotEnforced: 'Count',
  ReviewFailures: 'Count',
  ReviewDuration: 'Milliseconds',
} as const satisfies Record<string, MetricUnit>;
/** Each registrar writes this by deployment: how many functions' webhooks are broken, or have been removed. */
export const WEBHOOKS_BROKEN_METRIC = 'WebhooksBroken';

/** The `modules` function writes these by deployment and module, and again by deployment alone. */
export const MODULE_METRICS = { kept: 'ModuleKept', repaired: 'ModuleRepaired', failed: 'ModuleFailed' } as const;
/** By deployment, at each periodic converge: modules that are failed or held back, plus errors that are no module's. */
export const MODULE_PROBLEMS_METRIC = 'ModuleProblems';

export type HookMetric = keyof typeof HOOK_METRICS;
export type ModuleMetric = (typeof MODULE_METRICS)[keyof typeof MODULE_METRICS] | typeof MODULE_PROBLEMS_METRIC;
export type ReviewMetric = keyof typeof REVIEW_METRICS;
export type WatcherMetric = keyof typeof WATCHER_METRICS;
export type Dimensions = Readonly<Record<string, string>>;

/** The anchors in docs/runbook.md, to which the alarms and `hookline status` point. */
export const RUNBOOK_ENTRIES = [
  'dead-letters',
  'dead-letters-expiring',
  'oldest-message',
  'hook-failing',
  'error-rate',
  'paused',
  'queue-stalled',
  'throttles',
  'heartbeat-missing',
  'watch-broken',
  'queue-refusing',
  'hook-looping',
  'checkpoints-failing',
  'watcher-not-ready',
  'watcher-outdated',
  'retained-queue',
  'status-incomplete',
  'module-failed',
  'module-config-invalid',
  'modules-not-converging',
  'webhook-failing',
  'webhook-broken',
] as const;

export type RunbookEntry = (typeof RUNBOOK_ENTRIES)[number];

/** A failure counts as lasting, and rings an alarm, once its event has been failing for this long. */
export const LASTING_FAILURE_SECONDS = 120;

/** For the alarm and for `hookline status`. The default retries of one event are over in 20 minutes. */
export const STALE_EVENT_SECONDS = 30 * 60;

export function deploymentDimensions(deployment: string): Dimensions {
  return { Deployment: deployment };
}

export function hookDimensions(deployment: string, hook: string): Dimensions {
  return { ...deploymentDimensions(deployment), Hook: dimensionValue(hook) };
}

/** CloudWatch takes only printable ASCII, and a hook's name or label may be any text. */
export function dimensionValue(text: string): string {
  const escape = (character: string): string => `\\u{${character.codePointAt(0)!.toString(16)}}`;
  return text.replace(/[^ -~]/gu, escape).slice(0, 1024);
}

/** The watcher's variables that say where it reports. With none of them it only saves its status. */
export interface TelemetryEnvironment {
  /** Serves /healthz, /readyz and /metrics on this port. */
  HOOKLINE_HTTP_PORT?: string;
  /** Default: every address. */
  HOOKLINE_HTTP_HOST?: string;
  /** Set where there is a CloudWatch to write to and read from. */
  HOOKLINE_CLOUDWATCH?: 'true';
  /** How often the status is saved when nothing changes. */
  HOOKLINE_STATUS_SECONDS?: string;
  HOOKLINE_DLQ_URL?: string;
}
