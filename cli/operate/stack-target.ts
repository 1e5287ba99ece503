import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { ListQueueTagsCommand, paginateListDeadLetterSourceQueues } from '@aws-sdk/client-sqs';
import { createS3Client, openBucket } from '../../core/aws/bucket.ts';
import { oldestMessageQuery, readRecent } from '../../core/aws/cloudwatch.ts';
import { queueNameOf } from '../../core/aws/queue-depth.ts';
import { clientSettings } from '../../core/aws/settings.ts';
import { createSqsClient } from '../../core/aws/sqs.ts';
import { PAUSE_POLL_MS } from '../../core/contract/pause.ts';
import { FUNCTION_TAG, type Deployment } from '../../infra/outputs.ts';
import { hasRunSince } from '../../watcher/probe/silence.ts';
import { senderCredentials, type Access } from './access.ts';
import type { RetainedQueue, Target, Timing } from './target.ts';

/** CloudWatch's metrics can be some minutes behind. */
const TIMING: Timing = { pausePollMs: PAUSE_POLL_MS.aws, logLagMs: 60_000, stallMs: 300_000 };

/** The clients take the account and region in which the stack was found. */
export function stackTarget(deployment: Deployment, access: Access = {}): Target {
  const { name, revision, bucket, deadLetterQueueUrl: QueueUrl, functions, senderRoleArn } = deployment;
  const sqs = createSqsClient(access.credentials, access);
  const asSender = senderRoleArn === undefined ? access.credentials : senderCredentials(senderRoleArn, access);
  const sender = createSqsClient(asSender, access);
  const s3 = createS3Client(access);
  const cloudWatch = new CloudWatchClient({ ...clientSettings(), ...access });
  return {
    name,
    hasEnded: false,
    revision,
    sqs,
    sender,
    bucket: openBucket(bucket, s3),
    deadLetterQueueUrl: QueueUrl,
    queueUrls: new Map(functions.map((output) => [output.name, output.queueUrl])),
    logOf: (functionName) => `the log group ${functions.find((found) => found.name === functionName)?.logGroup}`,
    timing: TIMING,
    // Only two commands need that client, which takes a while to load.
    async *readLogs(query) {
      yield* (await import('./logs/log-groups.ts')).readLogGroups(functions, query, access);
    },
    hasRunSince: (spec, time) => hasRunSince(cloudWatch, name, spec, time),

    // A retained queue keeps its redrive policy, by which the dead-letter queue still knows it.
    async retainedQueues() {
      const inUse = new Set(functions.map(({ queueUrl }) => queueNameOf(queueUrl)));
      const retained: RetainedQueue[] = [];
      const pages = paginateListDeadLetterSourceQueues({ client: sqs, pageSize: 1000 }, { QueueUrl });
      for await (const { queueUrls = [] } of pages) {
        for (const queueUrl of queueUrls.filter((url) => !inUse.has(queueNameOf(url)))) {
          const { Tags } = await sqs.send(new ListQueueTagsCommand({ QueueUrl: queueUrl }));
          retained.push({ queueUrl, function: Tags?.[FUNCTION_TAG] });
        }
      }
      return retained;
    },

    oldestAges: async (queueUrls) =>
      (await readRecent(cloudWatch, queueUrls.map(oldestMessageQuery))).map(([newest]) => newest),
    peek: () => Promise.resolve(undefined),
    whyWatcherIsDown: () => Promise.resolve(undefined),
    advice: 'Check your AWS credentials, and that they have the rights listed in docs/operating.md.',
    close: () => [sqs, sender, s3, cloudWatch].forEach((client) => client.destroy()),
  };
}
