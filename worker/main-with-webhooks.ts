// The workers' entry point in a project where one of them has webhooks. Other projects ship no listener.
import { once } from 'node:events';
import { optionalVariable } from '../core/contract/environment.ts';
import { LISTENER_DRAIN_SECONDS } from '../core/contract/webhook-plan.ts';
import { listeningAddress, objectNamedBy, podTransport } from '../webhooks/pod-settings.ts';
import { reviewRecorder } from '../webhooks/review-metrics.ts';
import { WebhookServer } from '../webhooks/server.ts';
import { runInPod } from './pod-main.ts';
import type { ListenerHost } from './worker.ts';

async function startListener({
  functions,
  metrics,
  deployment,
  log,
  signal,
}: ListenerHost): Promise<() => Promise<void>> {
  const server = new WebhookServer({
    transport: podTransport(),
    secret: objectNamedBy('HOOKLINE_WEBHOOK_SECRET'),
    invoke: (route, event, deadline) => functions.invoke(route.function, event, deadline),
    onReview: reviewRecorder(metrics, deployment),
    log,
  });
  if (!signal.aborted) await Promise.race([server.followCertificates(), once(signal, 'abort')]);
  if (signal.aborted) return () => server.close(0);
  await server.listen(...listeningAddress());
  return () => server.close(LISTENER_DRAIN_SECONDS * 1000);
}

await runInPod(optionalVariable('HOOKLINE_WEBHOOK_SECRET') ? startListener : undefined);
