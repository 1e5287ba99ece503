import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { openBucket } from '../core/aws/bucket.ts';
import { queueDepth, totalOf } from '../core/aws/queue-depth.ts';
import { clientSettings } from '../core/aws/settings.ts';
import { createSqsClient } from '../core/aws/sqs.ts';
import { optionalVariable, requiredVariable } from '../core/contract/environment.ts';

import { messageOf } from '../core/lib/errors.ts';
import { kubeconfigFileCredentials, serviceAccountCredentials } from '../core/kube/kubeconfig.ts';
import { KubeTransport } from '../core/kube/transport.ts';
import { createLogger } from '../core/lib/log.ts';
import { PAUSE_POLL_MS } from '../core/contract/pause.ts';
import type { ProbeEnvironment } from '../core/contract/probe.ts';
import { inboxQueue } from './inbox/inbox-queue.ts';
import { Replica } from './leader/replica.ts';
import { endsWithin } from './pause.ts';
import { missedPodIdentity, replaceOwnPod } from './pod-identity.ts';
import { ProbeRequests } from './probe/requests.ts';
import { batchSender } from './send/batch.ts';
import { followPauses } from './send/pauses.ts';
import { readSettings } from './settings.ts';
import { startTelemetry } from './telemetry/telemetry.ts';

const STOP_MS = 2500;
/** Under the time after which the SDK gives up on a silent connection. */
const RECEIVE_SECONDS = 15;

const log = createLogger();
const stopping = new AbortController();
let replica: Replica | undefined;

async function start(): Promise<void> {
  const kubeconfig = optionalVariable('HOOKLINE_KUBECONFIG');
  const transport = new KubeTransport(kubeconfig ? kubeconfigFileCredentials(kubeconfig) : serviceAccountCredentials());
  if (missedPodIdentity()) {
    await replaceOwnPod(transport, log);
    process.exit(0);
  }

  const { manifest, queueUrls, inboxUrls, lease } = await readSettings();
  // Otherwise the SDK sorts and chains its middleware again for every call.
  const sqs = createSqsClient(undefined, { cacheMiddleware: true });
  const bucket = openBucket(requiredVariable('HOOKLINE_BUCKET'));
  const deployment = requiredVariable('HOOKLINE_DEPLOYMENT');
  const receiveSeconds = Number(optionalVariable('HOOKLINE_RECEIVE_SECONDS') ?? RECEIVE_SECONDS);
  const pollMs =
    1000 * Number(optionalVariable('HOOKLINE_PAUSE_POLL_SECONDS')) || PAUSE_POLL_MS[kubeconfig ? 'dev' : 'aws'];
  const pauses = await followPauses(bucket, pollMs, log, stopping.signal);
  replica = new Replica({
    deployment,
    manifest,
    lease,
    // A container that restarts keeps its pod's name, and is a new holder all the same.
    identity: `${hostname()}_${randomBytes(4).toString('hex')}`,
    transport,
    bucket,
    senderFor: (functionName, leaseUntil) =>
      batchSender(sqs, queueUrls[functionName]!, bucket, leaseUntil, () =>
        pauses().some((pause) => pause.function === functionName),
      ),
    inboxFor: (functionName) => inboxQueue(sqs, inboxUrls[functionName]!, receiveSeconds),
    isQueueEmpty: async (functionName) => totalOf(await queueDepth(sqs, queueUrls[functionName]!)) === 0,
    beforeReady: (): Promise<void> => telemetry.flush(),
    log,
  });
  const telemetry = startTelemetry({ deployment, manifest, queueUrls, replica, bucket, sqs, log });
  if ((process.env as ProbeEnvironment).HOOKLINE_PROBES === 'true') {
    const cloudWatch = new CloudWatchClient(clientSettings());
    const options = { deployment, manifest, queueUrls, lease, replica, transport, bucket, sqs, cloudWatch, log };
    void new ProbeRequests(options).run(stopping.signal);
  }
}

async function stop(signal: string): Promise<void> {
  log.info('stopping', { signal });
  stopping.abort();
  if (replica && !(await endsWithin(STOP_MS, replica.stop()))) {
    log.warn('stopped before the handover was done, so the next leader may wait for the Lease to run out');
  }
  process.exit(0);
}

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
process.noDeprecation = true;
// By default V8 lets garbage grow to three times the live heap. On the command line, a Node without this flag would not start.
setFlagsFromString('--heap-growing-percent=30');
for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => void stop(signal));
start().catch((error: unknown) => {
  log.error('the watcher cannot start', { reason: messageOf(error) });
  process.exit(1);
});
