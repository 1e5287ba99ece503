import type * as z from 'zod';
import type { Message, SQSClient } from '@aws-sdk/client-sqs';
import type { Bucket } from '../../core/aws/bucket.ts';
import { manifestSchema, type FunctionSpec, type Manifest } from '../../core/contract/manifest.ts';
import { PAUSES_KEY, pausesIn, type Pause } from '../../core/contract/pause.ts';
import { MANIFEST_KEY, savedStatusSchema, STATUS_KEY, type SavedStatus } from '../../core/contract/saved-status.ts';
import { WEBHOOK_STATUS_KEY, webhookStatusSchema, type WebhookStatus } from '../../core/contract/webhook-plan.ts';
import { UserError } from '../../core/lib/user-error.ts';

export interface RetainedQueue {
  readonly queueUrl: string;
  /** The function that used to read it. */
  readonly function: string | undefined;
}

export interface LogQuery {
  readonly functions: readonly string[];
  /** In milliseconds since 1970. */
  readonly since: number;
  /** Lines that hold none of these may be left out. */
  readonly anyOf?: readonly string[] | undefined;
}

export interface LogEvent {
  /** The same each time that the line is read. */
  readonly id: string;
  readonly functionName: string;
  readonly time: number;
  readonly line: string;
}

export interface Timing {
  /** How long the watcher may take to notice a pause. */
  readonly pausePollMs: number;
  /** How long a line may take to reach the log. */
  readonly logLagMs: number;
  /** With events waiting and no run reported for this long, a queue is not moving. */
  readonly stallMs: number;
}

/** A running deployment, on AWS or under `dev`, as the operating commands see it. */
export interface Target {
  readonly name: string;
  /** A `dev` that has stopped, though its emulator may go on. */
  readonly hasEnded: boolean;
  /** The revision that the functions run, where that can differ from the watcher's. */
  readonly revision?: string;
  readonly sqs: SQSClient;
  /** Acts as the stack's sender role, since the queues deny other senders. */
  readonly sender: SQSClient;
  readonly bucket: Bucket;
  readonly deadLetterQueueUrl: string;
  /** By function name. */
  readonly queueUrls: ReadonlyMap<string, string>;
  /** Where a person finds a function's log. */
  logOf(functionName: string): string;
  /** The functions' log lines, in any order. */
  readLogs(query: LogQuery): AsyncIterable<LogEvent>;
  /** Whether the function has ended a run, however it went, after this time. */
  hasRunSince(spec: FunctionSpec, time: number): Promise<boolean>;
  readonly timing: Timing;
  /** The queues of functions that were removed. */
  retainedQueues(): Promise<RetainedQueue[]>;
  /** The age in seconds of each queue's oldest message, where it is known. It receives none. */
  oldestAges(queueUrls: readonly string[]): Promise<(number | undefined)[]>;
  /** Every message, without receiving any. Only the emulator can do that: on AWS it is undefined. */
  peek(queueUrl: string): Promise<Message[] | undefined>;
  /** Set if the watcher is known to be down, before its saved status has expired. */
  whyWatcherIsDown(): Promise<string | undefined>;
  /** What to check when a call to AWS fails. */
  readonly advice: string;
  close(): void;
}

// The watcher saves its status and its manifest in the bucket. Both are undefined until a watcher has been leader.

export const readStatus = (target: Target): Promise<SavedStatus | undefined> =>
  readSaved(target, STATUS_KEY, savedStatusSchema);

export const readManifest = (target: Target): Promise<Manifest | undefined> =>
  readSaved(target, MANIFEST_KEY, manifestSchema);

export async function requireManifest(target: Target): Promise<Manifest> {
  const manifest = await readManifest(target);
  if (!manifest) throw new UserError(`The watcher of ${target.name} has yet to list its hooks: see hookline status`);
  return manifest;
}

/** The registrar saves it. It stays in the bucket after a deploy has removed the last webhook. */
export const readWebhookStatus = (target: Target): Promise<WebhookStatus | undefined> =>
  readSaved(target, WEBHOOK_STATUS_KEY, webhookStatusSchema);

export const readPauses = async (target: Target): Promise<Pause[]> => pausesIn(await target.bucket.read(PAUSES_KEY));

async function readSaved<Saved>({ bucket }: Target, key: string, schema: z.ZodType<Saved>): Promise<Saved | undefined> {
  const json = await bucket.read(key);
  try {
    return json === undefined ? undefined : schema.parse(JSON.parse(json));
  } catch (cause) {
    const advice = 'Use the version of Hookline that is deployed, or restart the watcher to have it written again';
    throw new UserError(`s3://${bucket.name}/${key} is damaged, or in a later format. ${advice}`, { cause });
  }
}
