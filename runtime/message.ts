import { MAX_QUEUE_VISIBILITY_SECONDS } from '../core/contract/delivery-settings.ts';
import {
  LEASE_ATTRIBUTE,
  PAUSED_ATTRIBUTE,
  REPLAY_ATTRIBUTE,
  REVISION_ATTRIBUTE,
} from '../core/contract/message-attributes.ts';

/** The parts of a record in Lambda's SQS event that the runtime uses. */
export interface SqsRecord {
  readonly messageId: string;
  readonly receiptHandle: string;
  readonly body: string;
  readonly attributes: {
    readonly ApproximateReceiveCount: string;
    readonly ApproximateFirstReceiveTimestamp?: string;
    readonly SentTimestamp?: string;
    readonly MessageGroupId?: string;
  };
  readonly messageAttributes?: Readonly<Record<string, { readonly stringValue?: string }>>;
  /** Added by Hookline's own poller, in milliseconds since 1970. Lambda does not say. */
  readonly receivedAt?: number;
  /** Added for an event of a batch: how many of the message's receives went to the events before it. */
  readonly receivesBefore?: number;
}

/** A record, with its attributes parsed. Times are in milliseconds since 1970. */
export interface Message {
  readonly record: SqsRecord;
  /** Those that went to this event. */
  readonly receives: number;
  readonly sentAt: number;
  /** The earliest that this receive can have been. */
  readonly receivedAt: number;
  /** The function's revision as the sender knew it. */
  readonly revision: string | undefined;
  /** The sender knew of a pause in this function. */
  readonly mayBePaused: boolean;
  /**
   * `stale`: redriven, or sent by a watcher whose Lease had run out, so newer events may have overtaken it.
   * `dropped`: a dead letter that comes back only to release its finalizer, or to end a startup.
   */
  readonly freshness: 'fresh' | 'stale' | 'dropped';
}

export function readMessage(record: SqsRecord, now: number): Message {
  const { attributes, messageAttributes = {}, receivedAt, receivesBefore = 0 } = record;
  const sentAt = Number(attributes.SentTimestamp ?? now);
  const replay = messageAttributes[REPLAY_ATTRIBUTE]?.stringValue;
  const isLate = sentAt > Number(messageAttributes[LEASE_ATTRIBUTE]?.stringValue ?? Infinity);
  // SQS gives the time of the first receive only. Lambda keeps no message beyond its visibility timeout.
  const firstReceivedAt = Number(attributes.ApproximateFirstReceiveTimestamp ?? now);
  return {
    record,
    receives: Number(attributes.ApproximateReceiveCount) - receivesBefore,
    sentAt,
    receivedAt: receivedAt ?? Math.max(firstReceivedAt, now - MAX_QUEUE_VISIBILITY_SECONDS * 1000),
    revision: messageAttributes[REVISION_ATTRIBUTE]?.stringValue,
    mayBePaused: PAUSED_ATTRIBUTE in messageAttributes,
    freshness: replay === 'drop' ? 'dropped' : replay !== undefined || isLate ? 'stale' : 'fresh',
  };
}
