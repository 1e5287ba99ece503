import { escapeForSqs, toSqsJson } from '../../core/aws/sqs-text.ts';
import { eventsPrefix } from '../../core/contract/bucket-layout.ts';
import type { HooklineEvent } from '../../core/contract/event.ts';
import type { StoredObject } from '../../core/kube/objects.ts';
import { dataWithoutPayload } from '../events.ts';
import { jsonOf } from '../watch/lazy-object.ts';

/** An event, or a batch of them, ready to send. */
export interface Message {
  readonly lane: string;
  readonly body: string;
  readonly bytes: number;
  /** Only a retry of this send repeats it. If it named the change, SQS could drop the second A of A, B, A. */
  readonly deduplicationId: string;
  /** The function's revision in this watcher's manifest. */
  readonly revision?: string;
  readonly onAcknowledged?: (() => void) | undefined;
  /** Must be in the bucket before the message is sent. */
  readonly attachment?: { readonly key: string; readonly json: string };
  /** Set if it may share a message with the events beside it in its lane: the most receives that it can use. */
  readonly receivesInBatch?: number | undefined;
  /** If it is a batch of events, the messages that it was made of. */
  readonly parts?: readonly Message[];
}

/** The most messages that SQS sends, receives or deletes in one call. */
export const MAX_BATCH_LENGTH = 10;
/** A quarter of what SQS takes, which leaves room in a batch, and for a dead letter's error. */
const MAX_INLINE_BYTES = 256 * 1024;

export function packEvent(
  event: HooklineEvent,
  deduplicationId: string,
  home: { bucket: string; functionName: string },
): Message {
  // `+` leaves the parts as they are, so the messages of many handlers share one copy of an object until they are sent.
  const messageFrom = (...parts: string[]): Message => ({
    lane: event.partitionkey,
    body: parts.reduce((body, part) => body + part),
    bytes: parts.reduce((bytes, part) => bytes + Buffer.byteLength(part), 0),
    deduplicationId,
  });
  const { data, ...envelope } = event;
  const { object, ...rest } = data as { readonly object?: StoredObject };
  const dataParts = object ? [upToMember(rest, 'object'), escapeForSqs(jsonOf(object)), '}'] : [toSqsJson(data)];
  const whole = messageFrom(upToMember(envelope, 'data'), ...dataParts, '}');
  if (whole.bytes <= MAX_INLINE_BYTES) return whole;

  const key = `${eventsPrefix(home.functionName)}${event.id}.json`;
  const reference = { ...event, dataref: `s3://${home.bucket}/${key}`, data: dataWithoutPayload(event) };
  return { ...messageFrom(toSqsJson(reference)), attachment: { key, json: dataParts.join('') } };
}

/** The JSON of an object that is not empty, left open for the value of one more member. */
function upToMember(object: object, name: string): string {
  return `${toSqsJson(object).slice(0, -1)},"${name}":`;
}
