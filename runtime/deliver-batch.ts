import type { FunctionSpec } from '../core/contract/manifest.ts';
import { messageOf } from '../core/lib/errors.ts';
import { hashOf } from '../core/lib/hash.ts';
import { createLogger, writeToStdout } from '../core/lib/log.ts';
import { NO_PROGRESS, progressStore, type BatchProgress } from './batch-progress.ts';
import type { Delivery } from './delivery.ts';
import { readMessage, type SqsRecord } from './message.ts';
import { outageDelaySeconds } from './queue-action.ts';
import { routeOf } from './routing.ts';
import type { Services } from './services/services.ts';
import { timeLeftMs, type LambdaContext } from './time-limit.ts';

interface Batch {
  readonly spec: FunctionSpec;
  readonly services: Services;
  readonly delivery: Delivery;
  readonly lambda: LambdaContext;
  readonly record: SqsRecord;
  /** The JSON of each. */
  readonly events: readonly string[];
}

/** Delivers a message's events in order, each as if it were a message. Resolves to whether all of them are finished. */
export async function deliverBatch(batch: Batch): Promise<boolean> {
  const { spec, services, record } = batch;
  const log = createLogger({ context: { function: spec.name }, write: writeToStdout });
  const end = await deliverWhileInTime(batch).catch((error: unknown) => {
    log.warn("the lane waits until its batch's progress can be kept in the bucket", { reason: messageOf(error) });
    const { receives, sentAt } = readMessage(record, Date.now());
    return { returnInSeconds: outageDelaySeconds(receives, (Date.now() - sentAt) / 1000, Math.random()) };
  });
  if (typeof end === 'boolean') return end;
  try {
    await (await services.queue()).hide(record, end.returnInSeconds);
  } catch (error) {
    log.warn("the rest of the batch waits for the queue's visibility timeout", { reason: messageOf(error) });
  }
  return false;
}

async function deliverWhileInTime(batch: Batch): Promise<boolean | { readonly returnInSeconds: number }> {
  const { spec, services, delivery, lambda, record, events } = batch;
  const receives = Number(record.attributes.ApproximateReceiveCount);
  const store = progressStore(services, record.messageId, lambda);
  const start = receives === 1 ? NO_PROGRESS : await store.read();
  // The last receive may have ended in a crash. To find the event that causes it, each one's start is now recorded.
  const isRetry = receives - start.receivesBefore > 1;

  let { next, receivesBefore } = start;
  let runsSingly = start.runsSingly || (isRetry && start.returnedBy !== receives - 1);
  const save = (change?: Partial<BatchProgress>): Promise<void> =>
    store.write({ next, receivesBefore, runsSingly, ...change });
  const recordOf = (index: number): SqsRecord => {
    return { ...record, messageId: hashOf(record.messageId, String(index)), body: events[index]!, receivesBefore };
  };

  const following = (offset: number): SqsRecord | undefined =>
    runsSingly || next + 1 + offset >= events.length ? undefined : recordOf(next + 1 + offset);

  for (;;) {
    if (isRetry) await save();
    const beforeReturn = (): Promise<void> => save({ returnedBy: receives });
    const finished = await delivery.deliverWithFollowing(recordOf(next), lambda, { following, beforeReturn });
    if (finished === 'runSingly') runsSingly = true;
    else if (finished === 0) return false;
    else {
      next += finished;
      receivesBefore = receives - 1;
    }
    if (next >= events.length) return true;
    // Every run gets its whole timeout, in another invocation if need be.
    if (timeLeftMs(lambda) < (routeOf(events[next]!, spec).hook?.timeoutSeconds ?? 0) * 1000) break;
  }
  await save({ receivesBefore: receives });
  return { returnInSeconds: 0 };
}
