import type { MetricUnit } from '../core/contract/metrics.ts';
import { USER_METRIC_NAMESPACE } from '../core/contract/telemetry.ts';
import { parseMetricLine } from '../core/aws/metric-data.ts';

/** What one run wrote for one of its own metrics. */
export interface Measurement {
  readonly hook: string;
  readonly name: string;
  readonly unit: MetricUnit;
  readonly values: readonly number[];
  /** Only executable hooks have labels. */
  readonly labels: Readonly<Record<string, string>>;
}

/** Reads a line in CloudWatch's embedded metric format, and leaves out Hookline's built-in metrics. */
export function measurementsIn(json: string): Measurement[] {
  return parseMetricLine(json)
    .filter(({ namespace }) => namespace === USER_METRIC_NAMESPACE)
    .flatMap(({ name, unit, values, dimensions: { Deployment, Hook: hook, ...labels } }) =>
      hook === undefined ? [] : { hook, name, unit: unit as MetricUnit, values, labels },
    );
}
