import { ChangeMessageVisibilityCommand } from '@aws-sdk/client-sqs';
import pLimit from 'p-limit';
import type { Bucket } from '../../../core/aws/bucket.ts';
import { retriesPrefix } from '../../../core/contract/bucket-layout.ts';
import { deliverySettings } from '../../../core/contract/delivery-settings.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { retryNoteSchema, type RetryNote } from '../../../core/contract/retry-note.ts';
import { readStored } from '../../../core/lib/stored-json.ts';
import type { Target } from '../target.ts';

/** A note that no run has renewed for this long after its retry is one that could not be deleted. */
const OVERDUE_SECONDS = 120;
/** What SQS says of a message whose wait is over. */
const NOT_HIDDEN = /^(AWS\.SimpleQueueService\.)?(MessageNotInflight|ReceiptHandleIsInvalid|InvalidParameterValue)/;

/** Shared by all requests for notes and their messages. */
export const withConnection = pLimit(25);

export interface StoredNote extends RetryNote {
  readonly key: string;
}

export interface Notes {
  readonly notes: readonly StoredNote[];
  /** How many were past the limit. */
  readonly unread: number;
}

export async function readNotes(bucket: Bucket, spec: FunctionSpec, now: number, limit = Infinity): Promise<Notes> {
  const keys = await bucket.list(retriesPrefix(spec.name));
  async function readNote(key: string): Promise<StoredNote[]> {
    const note = readStored(retryNoteSchema, await bucket.read(key));
    return note ? [{ ...note, key }] : [];
  }
  const read = await Promise.all(keys.slice(0, limit).map((key) => withConnection(readNote, key)));
  const oldest = now - (deliverySettings(spec).lambdaTimeoutSeconds + OVERDUE_SECONDS) * 1000;
  const notes = read.flat().filter(({ retryAt }) => Date.parse(retryAt) > oldest);
  return { notes, unread: keys.length - read.length };
}

/** Ends a message's wait. It does nothing if the message is visible already, or has been received again. */
export async function makeVisible({ sqs }: Target, QueueUrl: string, ReceiptHandle: string): Promise<void> {
  const command = new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
  await sqs.send(command).catch((error: Error) => {
    if (!NOT_HIDDEN.test(error.name)) throw error;
  });
}
