import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { GetQueueAttributesCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { clientSettings } from '../core/aws/settings.ts';
import { createSqsClient } from '../core/aws/sqs.ts';
import { HOLD_SECONDS } from '../core/contract/delivery-settings.ts';
import { messageOf } from '../core/lib/errors.ts';
import { createLogger, writeToStdout, type Logger } from '../core/lib/log.ts';
import { pathDirs } from '../core/process/programs.ts';
import type { LogLine } from '../core/process/log-lines.ts';
import {
  LOG_GROUP_VARIABLE,
  READY_FILE,
  WORKER_READY,
  WORKER_WAIT_SECONDS,
  type WorkerConfig,
} from '../core/contract/worker.ts';
import { UserError } from '../core/lib/user-error.ts';
import { FunctionHost } from './pool/functions.ts';
import type { FunctionConfig } from './pool/instance.ts';
import { unpack } from './code.ts';
import { LogPublisher } from './log-publisher.ts';
import { MetricPublisher } from '../core/aws/metric-publisher.ts';

const IDLE_SECONDS = 600;
/** Where layers keep their programs. An image's own come first. */
const LAYER_PROGRAMS = ['bin', 'kubectl', 'helm'];

export interface WorkerOptions {
  /** An empty folder. */
  readonly dir: string;
  /** Tells it to take no more events, and to finish those in hand. */
  readonly signal: AbortSignal;
  /** For a function with webhooks. Resolves once they are served, to a function that drains them. */
  readonly startListener?: ((host: ListenerHost) => Promise<() => Promise<void>>) | undefined;
}

export interface ListenerHost extends Pick<WorkerOptions, 'signal'> {
  readonly functions: FunctionHost;
  readonly metrics: MetricPublisher;
  readonly deployment: string;
  readonly log: Logger;
}

/** Does Lambda's part for one function: feeds its bundle from its queue, and gets its metrics to CloudWatch. */
export async function runWorker(config: WorkerConfig, { dir, signal, startListener }: WorkerOptions): Promise<void> {
  const { function: name, concurrency, drainSeconds } = config;
  const queueUrl = config.environment.HOOKLINE_QUEUE_URL!;
  const log = createLogger({ context: { function: name } });
  const sqs = createSqsClient();
  const [instance] = await Promise.all([install(config, dir), checkQueue(sqs, queueUrl)]);

  const metrics = new MetricPublisher(new CloudWatchClient(clientSettings()), log);
  const logGroup = config.environment[LOG_GROUP_VARIABLE];
  const logs = logGroup ? new LogPublisher(new CloudWatchLogsClient(clientSettings()), logGroup, log) : undefined;
  function onLog({ json, record }: LogLine): void {
    // A metric's line is not printed too, or a log shipper that reads the format would count it again.
    if (!record) return metrics.add(json);
    writeToStdout(json);
    logs?.add(json);
  }
  const functions = new FunctionHost(sqs, onLog, {
    sharedSlots: Infinity,
    idle: { limit: concurrency, idleSeconds: IDLE_SECONDS },
    waitSeconds: WORKER_WAIT_SECONDS,
    drainMs: drainSeconds * 1000,
  });
  try {
    const definition = { name, queueUrl, maxConcurrency: concurrency, holdSeconds: HOLD_SECONDS, config: instance };
    await functions.putLoaded(definition).catch((cause: unknown) => {
      throw new UserError(`The function ${name} does not load: ${messageOf(cause)}`, { cause });
    });
    const deployment = config.environment.HOOKLINE_DEPLOYMENT!;
    const drainListener = await startListener?.({ functions, metrics, deployment, log, signal });
    await writeFile(join(dir, READY_FILE), '');
    log.info(WORKER_READY, { concurrency });
    if (!signal.aborted) await once(signal, 'abort');
    log.info('worker draining', { drainSeconds });
    await drainListener?.();
  } finally {
    await functions.keepOnly([]);
    await Promise.all([metrics.stop(), logs?.stop()]);
    sqs.destroy();
  }
  log.info('worker stopped');
}

async function install(config: WorkerConfig, dir: string): Promise<FunctionConfig> {
  const { code, layers, environment, memoryMb, timeoutSeconds } = config;
  const [codeDir, layersDir, tempDir] = [join(dir, 'code'), join(dir, 'layers'), join(dir, 'tmp')];
  await mkdir(tempDir, { recursive: true });
  await unpack(code, codeDir);
  for (const layer of layers) await unpack(layer, layersDir);
  const env = { ...process.env, ...environment };
  const PATH = [...pathDirs(env), ...LAYER_PROGRAMS.map((folder) => join(layersDir, folder))].join(delimiter);
  return { dir: codeDir, env: { ...env, PATH }, memoryMb, timeoutSeconds, tempDir };
}

async function checkQueue(sqs: SQSClient, QueueUrl: string): Promise<void> {
  try {
    await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['QueueArn'] }));
  } catch (cause) {
    throw new UserError(`Cannot use the queue ${QueueUrl}: ${messageOf(cause)}`, { cause });
  }
}
