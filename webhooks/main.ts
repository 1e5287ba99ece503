// The second container of the watcher's Pods. A process of its own, so that a long list or a jq filter delays no review.
import { once } from 'node:events';
import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { openBucket } from '../core/aws/bucket.ts';
import { MetricPublisher } from '../core/aws/metric-publisher.ts';
import { clientSettings } from '../core/aws/settings.ts';
import { optionalVariable, requiredVariable } from '../core/contract/environment.ts';
import { LISTENER_DRAIN_SECONDS, type PlannedFunction, type WebhookStatus } from '../core/contract/webhook-plan.ts';
import { messageOf } from '../core/lib/errors.ts';
import { createLogger } from '../core/lib/log.ts';
import { interruptionSignal } from '../core/process/interruption.ts';
import { lambdaInvoker } from './invoke-lambda.ts';
import { listeningAddress, objectNamedBy, podTransport } from './pod-settings.ts';
import { Registrar } from './registrar.ts';
import { hasRetirementMarker } from './retirement.ts';
import { recordHealth, reviewRecorder } from './review-metrics.ts';
import { WebhookServer } from './server.ts';
import { statusCopier } from './status-copy.ts';

const log = createLogger();

async function run(signal: AbortSignal): Promise<void> {
  const stopped = once(signal, 'abort');
  const deployment = requiredVariable('HOOKLINE_DEPLOYMENT');
  const transport = podTransport();
  const metrics = new MetricPublisher(new CloudWatchClient(clientSettings()), log);
  const bucket = openBucket(requiredVariable('HOOKLINE_BUCKET'));
  const copyStatus = statusCopier(bucket);
  function onStatus(status: WebhookStatus): Promise<void> {
    recordHealth(metrics, deployment, status);
    return copyStatus(status);
  }
  const isRetired = async (planned: PlannedFunction): Promise<boolean> =>
    optionalVariable('HOOKLINE_WEBHOOK_RETIREMENT') !== undefined && hasRetirementMarker(bucket, planned);
  void new Registrar({
    transport,
    plan: objectNamedBy('HOOKLINE_WEBHOOK_PLAN'),
    log,
    signal,
    onStatus,
    isRetired,
  }).run();

  const secret = objectNamedBy('HOOKLINE_WEBHOOK_SECRET');
  const onReview = reviewRecorder(metrics, deployment);
  const server = new WebhookServer({ transport, secret, log, invoke: lambdaInvoker(), onReview });
  await Promise.race([server.followCertificates(), stopped]);
  if (signal.aborted) return;
  log.info('listener ready', { port: await server.listen(...listeningAddress()) });

  await stopped;
  log.info('listener draining');
  await server.close(LISTENER_DRAIN_SECONDS * 1000);
  await metrics.stop();
}

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
process.noDeprecation = true;
try {
  await run(interruptionSignal());
  process.exit(0);
} catch (error) {
  log.error('the listener cannot start', { reason: messageOf(error) });
  process.exit(1);
}
