import { SendMessageBatchCommand, type SQSClient } from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import type { Bucket } from '../../core/aws/bucket.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { LEASE_ATTRIBUTE, PAUSED_ATTRIBUTE, REVISION_ATTRIBUTE } from '../../core/contract/message-attributes.ts';
import type { Message } from './message.ts';

/** Resolves to the messages that failed singly, each with its reason. Throws when the whole call failed. */
export type SendBatch = (batch: readonly Message[]) => Promise<ReadonlyMap<Message, string>>;

/** As many as the SDK has sockets. More would wait for one, each holding its request in memory several times over. */
const withSocket = pLimit(50);

/** `leaseUntil` says how long this replica may still send, in milliseconds since 1970. */
export function batchSender(
  sqs: SQSClient,
  queueUrl: string,
  bucket: Bucket,
  leaseUntil: () => number,
  hasPause = (): boolean => false,
): SendBatch {
  const stored = new WeakSet<Message>();

  return async (batch) => {
    const failed = new Map<Message, string>();
    await Promise.all(
      batch.map(async (message) => {
        if (!message.attachment || stored.has(message)) return;
        await bucket.write(message.attachment.key, message.attachment.json).then(
          () => stored.add(message),
          (error: unknown) => failed.set(message, `S3: ${messageOf(error)}`),
        );
      }),
    );

    const sendable = batch.filter((message) => !failed.has(message));
    if (sendable.length > 0) await withSocket(() => send(sendable, failed));
    return failed;
  };

  async function send(sendable: readonly Message[], failed: Map<Message, string>): Promise<void> {
    const until = leaseUntil();
    if (Date.now() >= until)
      return sendable.forEach((message) => failed.set(message, 'The Lease has not been renewed'));

    const Entries = sendable.map(({ lane, body, deduplicationId, revision }, index) => ({
      Id: String(index),
      MessageBody: body,
      MessageGroupId: lane,
      MessageDeduplicationId: deduplicationId,
      MessageAttributes: {
        [LEASE_ATTRIBUTE]: { DataType: 'Number', StringValue: String(until) },
        ...(revision !== undefined && { [REVISION_ATTRIBUTE]: { DataType: 'String', StringValue: revision } }),
        ...(hasPause() && { [PAUSED_ATTRIBUTE]: { DataType: 'String', StringValue: 'true' } }),
      },
    }));
    const { Successful = [], Failed = [] } = await sqs.send(
      new SendMessageBatchCommand({ QueueUrl: queueUrl, Entries }),
    );
    sendable.forEach((message, index) => {
      if (Successful.some(({ Id }) => Id === String(index))) return;
      const entry = Failed.find(({ Id }) => Id === String(index));
      failed.set(message, entry ? `${entry.Code}: ${entry.Message}` : 'SQS did not acknowledge it');
    });
  }
}
