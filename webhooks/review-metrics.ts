import type { MetricPublisher } from '../core/aws/metric-publisher.ts';
import type { ReviewAnswer } from '../core/contract/review.ts';
import {
  deploymentDimensions,
  METRIC_NAMESPACE,
  REVIEW_METRICS,
  WEBHOOKS_BROKEN_METRIC,
  type ReviewMetric,
} from '../core/contract/telemetry.ts';
import { isInForce, type WebhookStatus } from '../core/contract/webhook-plan.ts';
import type { ListenerOptions } from './listener.ts';

/** A count of zero is left out, since it would be billed. */
const COUNTED_AS: Partial<Record<ReviewAnswer['outcome'], ReviewMetric>> = {
  denied: 'ReviewDenials',
  notEnforced: 'ReviewsNotEnforced',
  refused: 'ReviewFailures',
  failed: 'ReviewFailures',
};

/** The listener measures, since only it sees a throttle, a crash, and the whole time that the API server waits. */
export function reviewRecorder(publisher: MetricPublisher, deployment: string): ListenerOptions['onReview'] {
  const whole = deploymentDimensions(deployment);
  return (route, outcome, durationMs) => {
    const counted = COUNTED_AS[outcome];
    const values = { Reviews: 1, ReviewDuration: durationMs, ...(counted && { [counted]: 1 }) };
    for (const dimensions of [whole, { ...whole, Function: route.function }]) {
      for (const [name, value] of Object.entries(values)) {
        const unit = REVIEW_METRICS[name as ReviewMetric];
        publisher.record({ namespace: METRIC_NAMESPACE, name, unit, dimensions, values: [value] });
      }
    }
  };
}

export function recordHealth(publisher: MetricPublisher, deployment: string, { functions }: WebhookStatus): void {
  const { length } = functions.filter((each) => !isInForce(each));
  const dimensions = deploymentDimensions(deployment);
  publisher.record({
    namespace: METRIC_NAMESPACE,
    name: WEBHOOKS_BROKEN_METRIC,
    unit: 'Count',
    dimensions,
    values: [length],
  });
}
