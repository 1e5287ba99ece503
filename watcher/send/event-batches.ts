import { MAX_RECEIVES } from '../../core/contract/delivery-settings.ts';
import { batchBody } from '../../core/contract/event-batch.ts';
import type { Message } from './message.ts';

/** Half of what SQS takes, which leaves room for other lanes in the same call. */
const MAX_BYTES = 512 * 1024;

/** How many of a lane's waiting messages can go as one. None, if the first must go alone. */
export function batchLength(waiting: readonly Message[]): number {
  // The brackets, and a comma for each.
  let bytes = 1;
  let receives = 0;
  const firstLeftOut = waiting.findIndex((message) => {
    bytes += message.bytes + 1;
    receives += message.receivesInBatch ?? Infinity;
    return bytes > MAX_BYTES || receives > MAX_RECEIVES;
  });
  return firstLeftOut < 0 ? waiting.length : firstLeftOut;
}

/** One message with the events of several. */
export function batchOf(parts: readonly Message[]): Message {
  const { lane, deduplicationId, revision } = parts[0]!;
  const bytes = parts.reduce((sum, part) => sum + part.bytes + 1, 1);
  return { lane, deduplicationId, revision, body: batchBody(parts.map(({ body }) => body)), bytes, parts };
}
