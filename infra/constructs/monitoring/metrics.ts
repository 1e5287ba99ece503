import { Duration } from 'aws-cdk-lib';
import { MathExpression, Metric, type MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import {
  deploymentDimensions,
  METRIC_NAMESPACE,
  type HookMetric,
  type ModuleMetric,
  type ReviewMetric,
  type WatcherMetric,
  type WEBHOOKS_BROKEN_METRIC,
} from '../../../core/contract/telemetry.ts';

export const MINUTE = Duration.minutes(1);
export const FIVE_MINUTES = Duration.minutes(5);

/** One of Hookline's metrics, for the whole deployment. */
export function ownMetric(
  deployment: string,
  metricName: HookMetric | WatcherMetric | ModuleMetric | ReviewMetric | typeof WEBHOOKS_BROKEN_METRIC,
  options: MetricOptions,
): Metric {
  const dimensionsMap = deploymentDimensions(deployment);
  return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap, period: FIVE_MINUTES, ...options });
}

/** A line for each hook. A search keeps the dashboard's size the same however many there are. */
export function byHook(deployment: string, metricName: HookMetric, statistic: string): MathExpression {
  return search(deployment, 'Hook', metricName, statistic);
}

/** A line for each function that has webhooks. */
export function reviewsByFunction(deployment: string, metricName: ReviewMetric, statistic: string): MathExpression {
  return search(deployment, 'Function', metricName, statistic);
}

function search(deployment: string, dimension: string, metricName: string, statistic: string): MathExpression {
  const schema = [METRIC_NAMESPACE, ...Object.keys(deploymentDimensions(deployment)), dimension].join(',');
  const terms = `{${schema}} MetricName="${metricName}" Deployment="${deployment}"`;
  return new MathExpression({
    expression: `SEARCH('${terms}', '${statistic}', ${FIVE_MINUTES.toSeconds()})`,
    label: `\${PROP('Dim.${dimension}')}`,
    period: FIVE_MINUTES,
  });
}
