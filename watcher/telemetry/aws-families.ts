import type { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import type { SQSClient } from '@aws-sdk/client-sqs';
import { oldestMessageQuery, readRecent, RECENT_MINUTES } from '../../core/aws/cloudwatch.ts';
import { queueDepth, totalOf, type QueueDepth } from '../../core/aws/queue-depth.ts';
import type { Manifest } from '../../core/contract/manifest.ts';
import {
  deploymentDimensions,
  hookDimensions,
  METRIC_NAMESPACE,
  type Dimensions,
  type HookMetric,
  type ReviewMetric,
} from '../../core/contract/telemetry.ts';
import { hasWebhooks } from '../../core/contract/webhook.ts';
import { sum } from './heartbeat.ts';
import type { Family } from './prometheus.ts';
import type { Reading } from './readings.ts';

export interface Subjects {
  readonly deployment: string;
  readonly manifest: Manifest;
  /** By function name. */
  readonly queueUrls: Readonly<Record<string, string>>;
  readonly deadLetterQueueUrl: string | undefined;
}

interface Count {
  readonly metric: HookMetric | ReviewMetric;
  readonly name: string;
  readonly what: string;
}

/** One series, under its names in Prometheus and in CloudWatch. */
interface Series {
  readonly labels: Readonly<Record<string, string>>;
  readonly dimensions: Dimensions;
}

const HOOK_COUNTS: readonly Count[] = [
  { metric: 'Runs', name: 'hook_recent_runs', what: 'Runs' },
  { metric: 'Errors', name: 'hook_recent_errors', what: 'Failed runs' },
  { metric: 'DeadLetters', name: 'hook_recent_dead_letters', what: 'Events dead-lettered' },
];

const REVIEW_COUNTS: readonly Count[] = [
  { metric: 'Reviews', name: 'webhook_recent_reviews', what: 'Reviews' },
  { metric: 'ReviewDenials', name: 'webhook_recent_denials', what: 'Denied requests' },
  { metric: 'ReviewsNotEnforced', name: 'webhook_recent_not_enforced', what: 'Denials that became warnings' },
  { metric: 'ReviewFailures', name: 'webhook_recent_failures', what: 'Failed reviews' },
];

/** A queue that cannot be read does not hide the others. */
export async function readSqs(sqs: SQSClient, subjects: Subjects, signal: AbortSignal): Promise<Reading> {
  let fault: unknown;
  const depthOf = async (url: string | undefined): Promise<QueueDepth | undefined> =>
    url === undefined ? undefined : queueDepth(sqs, url, signal).catch((error: unknown) => void (fault = error));
  const [deadLetters, ...depths] = await Promise.all(
    [subjects.deadLetterQueueUrl, ...Object.values(subjects.queueUrls)].map(depthOf),
  );
  const samples = Object.keys(subjects.queueUrls).flatMap((name, index): Family['samples'] => {
    const depth = depths[index];
    if (!depth) return [];
    return [
      [{ function: name, state: 'waiting' }, depth.waiting],
      [{ function: name, state: 'in_flight' }, depth.inFlight],
    ];
  });
  const families: Family[] = [
    { name: 'queue_messages', help: "Events in a function's queue.", samples },
    {
      name: 'dead_letters',
      help: 'Messages in the dead-letter queue.',
      samples: deadLetters ? [[{}, totalOf(deadLetters)]] : [],
    },
  ];
  return { families, fault };
}

export async function readCloudWatch(
  cloudWatch: CloudWatchClient,
  { deployment, manifest, queueUrls }: Subjects,
  signal: AbortSignal,
): Promise<Reading> {
  const hooks = manifest.functions.flatMap((spec) =>
    spec.hooks.map(({ name }) => ({
      labels: { function: spec.name, hook: name },
      dimensions: hookDimensions(deployment, name),
    })),
  );
  const reviewers = manifest.functions.filter(hasWebhooks).map(({ name }) => ({
    labels: { function: name },
    dimensions: { ...deploymentDimensions(deployment), Function: name },
  }));
  const readCounts = async ({ metric, name, what }: Count, series: readonly Series[]): Promise<Family> => {
    const query = { namespace: METRIC_NAMESPACE, name: metric, statistic: 'Sum' } as const;
    const queries = series.map(({ dimensions }) => ({ ...query, dimensions }));
    const values = await readRecent(cloudWatch, queries, signal);
    const help = `${what} in the last ${RECENT_MINUTES} minutes.`;
    return { name, help, samples: series.map(({ labels }, index) => [labels, sum(values[index]!)]) };
  };
  const readAges = async (): Promise<Family> => {
    const values = await readRecent(cloudWatch, Object.values(queueUrls).map(oldestMessageQuery), signal);
    return {
      name: 'queue_oldest_message_seconds',
      help: "The age of the oldest event in a function's queue.",
      // SQS stops reporting a queue that is empty and idle.
      samples: Object.keys(queueUrls).map((name, index) => [{ function: name }, values[index]![0] ?? 0]),
    };
  };
  const counts = [
    ...HOOK_COUNTS.map((count) => readCounts(count, hooks)),
    ...(reviewers.length > 0 ? REVIEW_COUNTS.map((count) => readCounts(count, reviewers)) : []),
  ];
  return { families: await Promise.all([...counts, readAges()]) };
}
