import { setTimeout as sleep } from 'node:timers/promises';
import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  ReceiveMessageCommand,
  type Message,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import { messageOf } from '../../core/lib/errors.ts';
import type { Logger } from '../../core/lib/log.ts';
import { keepHidden } from './keep-hidden.ts';
import { reportsSuccess, sqsEventOf, type SqsEvent } from './sqs-event.ts';

const PAUSE_AFTER_FAILURE_MS = 1000;
/** As many as Lambda starts with. One receive for several messages would not do: it may bring several of one lane. */
const MAX_RECEIVERS = 5;

const laneOf = ({ Attributes }: Message): string | undefined => Attributes?.MessageGroupId;

type Result = 'done' | 'failed' | 'interrupted';

export interface PollerOptions {
  readonly sqs: SQSClient;
  readonly queueUrl: string;
  /** How long a receive waits for a message, and so how long stopping can take. */
  readonly waitSeconds: number;
  /** Hides each event for this long, again and again while it runs. Default: once, as the queue says. */
  readonly holdSeconds: () => number | undefined;
  /** Waits until one more event can run. Returns the function that frees its slot, or nothing if stopped. */
  readonly reserve: (signal: AbortSignal) => Promise<(() => void) | undefined>;
  /** Resolves to the function's response. Rejects if it threw, crashed or timed out. `signal` kills it. */
  readonly invoke: (event: SqsEvent, signal?: AbortSignal) => Promise<unknown>;
  readonly log: Logger;
}

/**
 * Does what Lambda's event source mapping does, with a batch size of 1 and partial batch responses.
 * It adds receivers while several lanes are busy. Each but the last ends when it finds the queue empty.
 * The returned function stops receiving, and resolves when every received message has been deleted or returned.
 */
export function startPoller(options: PollerOptions): () => Promise<void> {
  const { sqs, queueUrl: QueueUrl, waitSeconds, reserve, invoke, log } = options;
  const stopping = new AbortController();
  /** The loops that receive, and the deliveries. */
  const tasks = new Set<Promise<void>>();
  const inHand = new Set<Message>();
  let receivers = 0;
  let lastFailure: string | undefined;

  function track(task: Promise<void>): void {
    tasks.add(task);
    void task.then(() => tasks.delete(task));
  }

  async function poll(): Promise<void> {
    receivers++;
    // The slot is reserved first, because a received message that waited for one would use up its visibility timeout.
    for (let release; (release = await reserve(stopping.signal));) {
      const holdSeconds = options.holdSeconds();
      // SQS starts to count at some time during the call.
      const receivedAt = Date.now();
      const message = await receive(holdSeconds);
      if (!message) {
        release();
        if (receivers > 1) break;
        continue;
      }
      inHand.add(message);
      track(deliver(message, receivedAt, holdSeconds, release).finally(() => inHand.delete(message)));
      if (receivers < MAX_RECEIVERS && [...inHand].some((other) => laneOf(other) !== laneOf(message))) track(poll());
    }
    receivers--;
  }

  /** Never cancelled: the queue would still hand a message to the abandoned call, and hide it from everyone else. */
  async function receive(holdSeconds: number | undefined): Promise<Message | undefined> {
    const command = new ReceiveMessageCommand({
      QueueUrl,
      MaxNumberOfMessages: 1,
      WaitTimeSeconds: waitSeconds,
      VisibilityTimeout: holdSeconds,
      MessageSystemAttributeNames: ['All'],
      MessageAttributeNames: ['All'],
    });
    try {
      const { Messages } = await sqs.send(command);
      lastFailure = undefined;
      return Messages?.[0];
    } catch (error) {
      const reason = messageOf(error);
      if (reason !== lastFailure) log.warn('cannot read the queue; still trying', { reason });
      lastFailure = reason;
      await sleep(PAUSE_AFTER_FAILURE_MS);
      return undefined;
    }
  }

  async function deliver(
    message: Message,
    receivedAt: number,
    seconds: number | undefined,
    release: () => void,
  ): Promise<void> {
    const { ReceiptHandle, MessageId: messageId } = message;
    const hideFor = (VisibilityTimeout: number): Promise<unknown> =>
      sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout }));
    const onError = (error: unknown): void =>
      log.warn('cannot keep a running event hidden; still trying', { reason: messageOf(error), messageId });
    try {
      const hold =
        seconds === undefined ? undefined : keepHidden({ receivedAt, seconds, renew: () => hideFor(seconds), onError });
      // The next receive need not wait for the delete, since SQS holds back the lane until then.
      const result = await run(message, receivedAt, hold?.lost).finally(release);
      await hold?.release();
      if (result === 'done') await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
      if (result === 'interrupted') await hideFor(0);
    } catch (error) {
      log.warn('cannot delete or return a message, so it will be delivered again', { reason: messageOf(error) });
    }
  }

  async function run(message: Message, receivedAt: number, lost?: AbortSignal): Promise<Result> {
    try {
      return reportsSuccess(await invoke(sqsEventOf(message, receivedAt), lost)) ? 'done' : 'failed';
    } catch (error) {
      if (stopping.signal.aborted && !lost?.aborted) return 'interrupted';
      log.error('invocation failed; the event returns after its visibility timeout', {
        reason: messageOf(lost?.aborted ? lost.reason : error),
        attempt: Number(message.Attributes?.ApproximateReceiveCount),
        messageId: message.MessageId,
      });
      return 'failed';
    }
  }

  track(poll());
  return async () => {
    stopping.abort();
    while (tasks.size > 0) await Promise.all(tasks);
  };
}
