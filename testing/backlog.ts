import { queueNameOf } from '../core/aws/queue-depth.ts';
import { eventsInBatch } from '../core/contract/event-batch.ts';
import { parseEvent, type QueuedEvent } from '../core/contract/event.ts';
import { RUN_FINISHED } from '../core/contract/log-messages.ts';
import { inspectQueue, type EmulatedMessage } from '../local/aws/peek.ts';
import type { Recording } from './recording.ts';

/** A message whose last attempt has failed, and which the queue hides until its next. */
export interface Retry {
  readonly description: string;
  readonly queueUrl: string;
  readonly receiptHandle: string;
  readonly dueAt: number;
}

export interface Backlog {
  /** The events that are running, or could be. An event that waits behind a retry in its lane is not among them. */
  readonly active: readonly string[];
  /** The soonest first. */
  readonly retries: readonly Retry[];
}

export async function backlogOf(recording: Recording): Promise<Backlog> {
  const { endpoint, queueUrls } = recording.pipeline.state;
  const active: string[] = [];
  const retries: Retry[] = [];
  for (const queueUrl of Object.values(queueUrls)) {
    const { ready, inflight } = await inspectQueue(endpoint, queueNameOf(queueUrl));
    const heldLanes = new Set(inflight.map(({ message }) => message.messageGroupId));
    const [next] = ready.filter(({ messageGroupId }) => !heldLanes.has(messageGroupId));
    if (next) active.push(describe(next));
    for (const { message, receiptHandle, visibilityDeadline: dueAt } of inflight) {
      const reason = failureOf(message, recording);
      if (reason === undefined) active.push(describe(message));
      else retries.push({ description: `${describe(message)} fails: ${reason}`, queueUrl, receiptHandle, dueAt });
    }
  }
  return { active, retries: retries.sort((a, b) => a.dueAt - b.dueAt) };
}

const eventsIn = (body: string): QueuedEvent[] => (eventsInBatch(body) ?? [body]).map(parseEvent);

function failureOf(
  { messageId, body, approximateReceiveCount }: EmulatedMessage,
  { logs }: Recording,
): string | undefined {
  const ids: unknown[] = eventsIn(body).map(({ id }) => id);
  const run = logs.findLast(
    ({ msg, eventId, attempt, receives = attempt }) =>
      msg === RUN_FINISHED && ids.includes(eventId) && receives === approximateReceiveCount,
  );
  if (run?.outcome === 'retry' && !run.isRetriedByTimer) return String(run.reason);
  // A function that crashed reports nothing, so the poller does.
  const crash = logs.findLast((log) => log.messageId === messageId && log.attempt === approximateReceiveCount);
  return crash && String(crash.reason);
}

function describe({ body, approximateReceiveCount }: EmulatedMessage): string {
  const [first, ...others] = eventsIn(body);
  const { hook, binding, subject } = first!;
  if (others.length > 0) return `${hook}.${binding} for ${subject}, or one of the ${others.length} events behind it,`;
  return `${hook}.${binding}${subject ? ` for ${subject}` : ''} (attempt ${Math.max(approximateReceiveCount, 1)})`;
}
