import type { Bucket } from '../../core/aws/bucket.ts';
import { requiredVariable } from '../../core/contract/environment.ts';
import type { Credentials } from '../../core/kube/credentials.ts';
import type { Discovery } from '../../core/kube/discovery.ts';
import type { KubeTransport } from '../../core/kube/transport.ts';
import { clusterCredentials } from './cluster-credentials.ts';
import type { Queue } from './queue.ts';
import { RecordingTransport } from './recording-transport.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';

/** What a function instance keeps between invocations. None of it is state that a run depends on. */
export interface Services {
  readonly deployment: string;
  readonly functionName: string;
  readonly queueUrl: string;
  readonly credentials: Credentials;
  readonly transport: KubeTransport;
  readonly discovery: Discovery;
  readonly mask: SecretMask;
  // Loaded on first use: a run that succeeds needs neither.
  readonly queue: () => Promise<Queue>;
  readonly bucket: () => Promise<Bucket>;
}

export async function servicesFromEnvironment(functionName: string): Promise<Services> {
  const queueUrl = requiredVariable('HOOKLINE_QUEUE_URL');
  const deadLetterQueueUrl = requiredVariable('HOOKLINE_DLQ_URL');
  const bucketName = requiredVariable('HOOKLINE_BUCKET');
  const credentials = await clusterCredentials();
  const transport = new RecordingTransport(credentials);
  let queue: Promise<Queue> | undefined;
  let bucket: Promise<Bucket> | undefined;
  return {
    deployment: requiredVariable('HOOKLINE_DEPLOYMENT'),
    functionName,
    queueUrl,
    credentials,
    transport,
    discovery: transport.discovery,
    mask: new SecretMask(),
    queue: () => (queue ??= import('./queue.ts').then(({ openQueue }) => openQueue(queueUrl, deadLetterQueueUrl))),
    bucket: () => (bucket ??= import('../../core/aws/bucket.ts').then(({ openBucket }) => openBucket(bucketName))),
  };
}
