import * as z from 'zod';
import type { ObjectRef, StoredObject } from '../kube/objects.ts';
import { parseExactJson } from '../lib/exact-json.ts';
import { parseJson } from '../lib/json.ts';

export const EVENT_VERSION = 1;

export const EventType = {
  added: 'dev.hookline.resource.added',
  modified: 'dev.hookline.resource.modified',
  deleted: 'dev.hookline.resource.deleted',
  synchronized: 'dev.hookline.resource.synchronized',
  tick: 'dev.hookline.schedule.tick',
  startup: 'dev.hookline.startup',
  runRequested: 'dev.hookline.run.requested',
  wakeUp: 'dev.hookline.controller.wakeup',
  awsEvent: 'dev.hookline.aws.event',
} as const;

/** The CloudEvents attributes of every event, with Hookline's extensions. */
export interface Envelope {
  readonly specversion: '1.0';
  /** Names the change: the same on every attempt, and when the watcher sends it again. */
  readonly id: string;
  readonly source: string;
  /** When the watcher saw the change, or when the tick was due. */
  readonly time: string;
  readonly datacontenttype: 'application/json';
  /** `Kind/name` or `Kind/namespace/name`, for resource events. */
  readonly subject?: string;
  readonly hook: string;
  /** The lane: events that share it run in order, one at a time. */
  readonly partitionkey: string;
  readonly formatversion: typeof EVENT_VERSION;
  /** W3C trace context. Every log line of the event's runs has it too. */
  readonly traceparent?: string;
  /** The finalizer of the event's binding, if it has one. */
  readonly finalizer?: string;
}

export interface EventRef extends ObjectRef {
  readonly uid: string;
}

/** `unselected`: the object still exists, but the binding's selectors no longer match it. */
export type DeletionReason = 'deleted' | 'unselected';

export interface RunRequest {
  readonly requestedTime: string;
  /** From `hookline run --define`. They hold for this run. */
  readonly classes?: readonly string[];
  /** From `hookline run --object`. The hook gets that object's current state in place of this event. */
  readonly target?: ObjectRef;
}

/** An event as EventBridge delivers it. */
export interface AwsEvent {
  readonly version?: string;
  readonly id: string;
  readonly source: string;
  readonly 'detail-type': string;
  readonly account: string;
  readonly region: string;
  readonly time: string;
  /** The ARNs that it is about. */
  readonly resources: readonly string[];
  readonly detail: Readonly<Record<string, unknown>>;
}

/** Tells a controller which object to look at. */
export interface WakeUpData {
  readonly ref: EventRef;
  /** How many runs in a row have failed for it since it last changed. */
  readonly failures: number;
  /** Set if its last run failed, but a change since has set `failures` back to 0. */
  readonly hadFailed?: boolean;
  readonly object?: undefined;
}

export type EventBody =
  | {
      readonly type: typeof EventType.added | typeof EventType.modified;
      readonly data: { readonly ref: EventRef; readonly object: StoredObject };
    }
  | {
      readonly type: typeof EventType.deleted;
      readonly data: { readonly ref: EventRef; readonly reason: DeletionReason; readonly object?: StoredObject };
    }
  | { readonly type: typeof EventType.synchronized; readonly data: { readonly revision: string } }
  | { readonly type: typeof EventType.runRequested; readonly data: RunRequest }
  | { readonly type: typeof EventType.wakeUp; readonly data: WakeUpData }
  | { readonly type: typeof EventType.awsEvent; readonly data: AwsEvent }
  | { readonly type: typeof EventType.tick; readonly data: { readonly scheduledTime: string } }
  | { readonly type: typeof EventType.startup; readonly data: { readonly revision: string; readonly last: boolean } };

export type HooklineEvent = Envelope & { readonly binding: string } & EventBody;

/** With `dataref`, the whole `data` is in the bucket and the queued one lacks `object` or `detail`. */
export type QueuedEvent = Envelope & { readonly binding: string; readonly dataref?: string } & (
    | Exclude<EventBody, { data: { object: StoredObject } }>
    | {
        readonly type: typeof EventType.added | typeof EventType.modified;
        readonly data: { readonly ref: EventRef; readonly object?: StoredObject };
      }
  );

// Loose, so that an attribute added by a later watcher reaches the handler.
const envelope = z.looseObject({
  specversion: z.literal('1.0'),
  id: z.string().min(1),
  source: z.string().min(1),
  time: z.string(),
  hook: z.string(),
  binding: z.string(),
  formatversion: z.literal(EVENT_VERSION),
  dataref: z.string().optional(),
  traceparent: z.string().optional(),
  finalizer: z.string().optional(),
});
const objectRef = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
});
const resourceData = z.looseObject({
  ref: objectRef.extend({ uid: z.string() }),
  object: z.looseObject({ metadata: z.looseObject({ name: z.string() }) }).optional(),
});

const queuedEventSchema = z.discriminatedUnion('type', [
  envelope
    .extend({ type: z.enum([EventType.added, EventType.modified]), data: resourceData })
    .refine(({ data, dataref }) => data.object ?? dataref, { path: ['data', 'object'], error: 'is missing' }),
  envelope.extend({
    type: z.literal(EventType.deleted),
    data: resourceData.extend({ reason: z.enum(['deleted', 'unselected']) }),
  }),
  envelope.extend({ type: z.literal(EventType.synchronized), data: z.looseObject({ revision: z.string() }) }),
  envelope.extend({
    type: z.literal(EventType.runRequested),
    data: z.looseObject({
      requestedTime: z.string(),
      classes: z.array(z.string()).optional(),
      target: objectRef.optional(),
    }),
  }),
  envelope.extend({ type: z.literal(EventType.wakeUp), data: resourceData.extend({ failures: z.number() }) }),
  envelope.extend({ type: z.literal(EventType.awsEvent), data: z.looseObject({ id: z.string() }) }),
  envelope.extend({ type: z.literal(EventType.tick), data: z.looseObject({ scheduledTime: z.string() }) }),
  envelope.extend({
    type: z.literal(EventType.startup),
    data: z.looseObject({ revision: z.string(), last: z.boolean() }),
  }),
]);

/** Throws if the message is not an event that this release can read. */
export function parseEvent(body: string): QueuedEvent {
  const json = parseJson(body, parseExactJson);
  if (json === undefined) throw new Error('The message is not JSON');
  const { error } = queuedEventSchema.safeParse(json);
  if (!error) return json as QueuedEvent;
  const faults = error.issues.map(({ path, message }) => `${path.join('.') || 'body'}: ${message}`);
  throw new Error(`The message is not a Hookline event of format ${EVENT_VERSION}: ${faults.join('; ')}`);
}
