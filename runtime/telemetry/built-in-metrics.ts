import type { RunReport } from '../../core/contract/log-messages.ts';
import {
  deploymentDimensions,
  HOOK_METRICS,
  hookDimensions,
  METRIC_NAMESPACE,
  type HookMetric,
} from '../../core/contract/telemetry.ts';

export interface MeasuredRun extends Pick<RunReport, 'outcome' | 'attempt' | 'durationMs'> {
  readonly deployment: string;
  /** Only a hook that the function declares: a name from a stray message would be billed as new metrics. */
  readonly hook: string | undefined;
  /** From the event's time to the start of this run. Absent where it says nothing of the pipeline, as on a redrive. */
  readonly delayMs: number | undefined;
}

/** One log line in CloudWatch's embedded metric format. A count of zero is left out, since it would be billed. */
export function builtInMetricsLine(run: MeasuredRun, now: number): string {
  const { deployment, hook, outcome, attempt, durationMs, delayMs = NaN } = run;
  const values: Partial<Record<HookMetric, number>> = {
    Runs: 1,
    Duration: durationMs,
    ...(outcome !== 'done' && outcome !== 'skipped' && { Errors: 1 }),
    ...(outcome === 'retry' && { Retries: 1 }),
    ...(outcome === 'deadLetter' && { DeadLetters: 1 }),
    // A later attempt's delay is its backoff. The watcher's clock may be ahead of this one.
    ...(attempt === 1 && Number.isFinite(delayMs) && { Delay: Math.max(0, delayMs) }),
  };
  return metricsLine(deployment, hook, values, now);
}

export function metricsLine(
  deployment: string,
  hook: string | undefined,
  values: Partial<Record<HookMetric, number>>,
  now: number,
): string {
  const sets = [deploymentDimensions(deployment), ...(hook === undefined ? [] : [hookDimensions(deployment, hook)])];
  const directive = {
    Namespace: METRIC_NAMESPACE,
    Dimensions: sets.map((dimensions) => Object.keys(dimensions)),
    Metrics: (Object.keys(values) as HookMetric[]).map((Name) => ({ Name, Unit: HOOK_METRICS[Name] })),
  };
  return JSON.stringify({ _aws: { Timestamp: now, CloudWatchMetrics: [directive] }, ...sets.at(-1), ...values });
}
