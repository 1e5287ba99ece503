import * as z from 'zod';
import type { Message } from '@aws-sdk/client-sqs';
import { queueNameOf } from '../../../core/aws/queue-depth.ts';
import { ERROR_ATTRIBUTE, FAILURE_ATTRIBUTE, failureSchema, type Failure } from '../../../core/contract/dead-letter.ts';
import { eventsInBatch } from '../../../core/contract/event-batch.ts';
import { EventType } from '../../../core/contract/event.ts';
import type { Manifest } from '../../../core/contract/manifest.ts';
import { readStored } from '../../../core/lib/stored-json.ts';

/** On a message that was moved to a group of its own: what SQS knew of it before. */
export const ORIGIN_ATTRIBUTE = 'origin';
export const ORIGIN_VERSION = 1;

export const originSchema = z.object({
  version: z.literal(ORIGIN_VERSION),
  id: z.string(),
  lane: z.string(),
  time: z.iso.datetime(),
  queueName: z.string().optional(),
});

export type Origin = z.infer<typeof originSchema>;

/** A dead letter without its body. This is what `dlq list --json` prints. */
export interface Letter {
  readonly id: string;
  /** When it was dead-lettered. */
  readonly time: string;
  readonly function?: string;
  readonly hook?: string;
  readonly binding?: string;
  readonly type?: string;
  /** `Kind/name` or `Kind/namespace/name`. */
  readonly object?: string;
  readonly eventId?: string;
  /** Set if it is a whole batch of events. The other fields then say what they all have in common. */
  readonly events?: number;
  readonly lane: string;
  /** The finalizer that stays on the object while this letter exists. */
  readonly finalizer?: string;
  /** `unreported` means that the queue's redrive policy moved it, so nothing more is known. */
  readonly cause: Failure['cause'] | 'cancelled' | 'unreported';
  readonly attempts?: number;
  readonly error: Failure['error'];
  readonly logTail: readonly string[];
}

export interface Deployed {
  readonly queueUrls: ReadonlyMap<string, string>;
  readonly manifest: Manifest | undefined;
}

const UNREPORTED = 'The function never reported a result, as when it crashes while loading: see its log';

// Each field is read by itself, so that an invalid event still shows its valid fields.
const text = z.string().min(1).optional().catch(undefined);
const eventSchema = z.object({
  id: text,
  hook: text,
  binding: text,
  type: text,
  subject: text,
  partitionkey: text,
  finalizer: text,
});

export function letterOf(message: Message, deployed: Deployed): Letter {
  const origin = originOf(message);
  const failure = readStored(failureSchema, attributeOf(message, FAILURE_ATTRIBUTE));
  const batch = eventsInBatch(message.Body ?? '');
  const event = sharedFields((batch ?? [message.Body]).map((json) => readStored(eventSchema, json) ?? {}));
  return {
    id: origin.id,
    time: origin.time,
    function: failure?.function ?? functionOf(event.hook, origin.queueName, deployed),
    hook: event.hook,
    binding: event.binding,
    type: event.type,
    object: event.subject,
    eventId: event.id,
    ...(batch && { events: batch.length }),
    lane: failure?.lane || (event.partitionkey ?? origin.lane),
    // The binding's other events name it too, but only a deletion, or a controller's `finalize`, releases it.
    finalizer: event.type === EventType.deleted || failure?.isFinalizing ? event.finalizer : undefined,
    cause: failure?.isCancelled ? 'cancelled' : (failure?.cause ?? 'unreported'),
    attempts: failure?.attempts,
    error: failure?.error ?? { name: 'Error', message: attributeOf(message, ERROR_ATTRIBUTE) ?? UNREPORTED },
    logTail: failure?.logTail ?? [],
  };
}

function sharedFields([first = {}, ...others]: readonly Record<string, string | undefined>[]): z.infer<
  typeof eventSchema
> {
  return Object.fromEntries(
    Object.entries(first).filter(([name, value]) => others.every((each) => each[name] === value)),
  );
}

export function originOf(message: Message): Origin {
  const { SentTimestamp, MessageGroupId, DeadLetterQueueSourceArn } = message.Attributes ?? {};
  return (
    readStored(originSchema, attributeOf(message, ORIGIN_ATTRIBUTE)) ?? {
      version: ORIGIN_VERSION,
      id: message.MessageId!,
      lane: MessageGroupId ?? message.MessageId!,
      time: new Date(Number(SentTimestamp)).toISOString(),
      queueName: DeadLetterQueueSourceArn?.split(':').at(-1),
    }
  );
}

export const attributeOf = (message: Message, name: string): string | undefined =>
  message.MessageAttributes?.[name]?.StringValue;

function functionOf(hook: string | undefined, queueName: string | undefined, deployed: Deployed): string | undefined {
  const { queueUrls, manifest } = deployed;
  const bySource = [...queueUrls].find(([, url]) => queueNameOf(url) === queueName)?.[0];
  const byHook = manifest?.functions.find(({ hooks }) => hooks.some(({ name }) => name === hook))?.name;
  // A handler's function has its name.
  return bySource ?? byHook ?? (hook !== undefined && queueUrls.has(hook) ? hook : undefined);
}
