import { DeleteMessageBatchCommand, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import { MAX_BATCH_LENGTH } from '../send/message.ts';

export interface Received {
  readonly id: string;
  readonly body: string;
  readonly receipt: string;
}

/** What the watcher asks of SQS for one inbox. */
export interface InboxQueue {
  receive(signal: AbortSignal): Promise<Received[]>;
  delete(receipts: readonly string[]): Promise<unknown>;
}

export function inboxQueue(sqs: SQSClient, QueueUrl: string, WaitTimeSeconds: number): InboxQueue {
  return {
    async receive(abortSignal) {
      const command = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: MAX_BATCH_LENGTH, WaitTimeSeconds });
      const { Messages = [] } = await sqs.send(command, { abortSignal });
      return Messages.map((each) => ({ id: each.MessageId!, body: each.Body!, receipt: each.ReceiptHandle! }));
    },
    delete(receipts) {
      const Entries = receipts.map((ReceiptHandle, index) => ({ Id: String(index), ReceiptHandle }));
      return sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
    },
  };
}
