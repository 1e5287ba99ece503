import { randomUUID } from 'node:crypto';
import { CloudEvent } from 'cloudevents';
import {
  EVENT_VERSION,
  EventType,
  type AwsEvent,
  type DeletionReason,
  type EventBody,
  type EventRef,
  type HooklineEvent,
  type WakeUpData,
} from '../core/contract/event.ts';
import { finalizerName } from '../core/contract/finalizer.ts';
import { hashOf } from '../core/lib/hash.ts';
import { describeRef, isSecretKind, type KindRef, type ObjectRef, type StoredObject } from '../core/kube/objects.ts';
import type { Binding, FunctionSpec, HookSpec } from '../core/contract/manifest.ts';
import { bindingForRunRequest } from '../core/contract/run-request.ts';
import { startupRevision } from '../core/contract/startup-marker.ts';

/** Whom an event is for. */
export interface Address<Kind extends Binding = Binding> {
  readonly deployment: string;
  readonly hook: HookSpec;
  readonly binding: Kind;
}

/** What happened to an object, as one binding sees it. */
export type Change = {
  readonly ref: EventRef;
  /** Names the object's state in the event's id: its resourceVersion, or for a deletion the last one that was known. */
  readonly version: string;
  /** Tells apart the times that an unchanged object enters or leaves the binding, with its namespace or by a deploy. */
  readonly selectionVersion?: string | undefined;
  /** For a controller: what the binding kept of the object before this change, and keeps after it. */
  readonly digests?: { readonly before: string | undefined; readonly after: string | undefined } | undefined;
} & (
  | { readonly event: 'added' | 'modified'; readonly object: StoredObject }
  | { readonly event: 'deleted'; readonly reason: DeletionReason; readonly object?: StoredObject | undefined }
);

interface Occurrence {
  /** What tells this event from the binding's others of its type. */
  readonly identity: readonly string[];
  readonly lane: string;
  readonly time: Date;
  readonly subject?: string | undefined;
}

const MAX_GROUP_ID_LENGTH = 128;
const validated = new WeakSet<Binding>();

export function finalizerOf({ deployment, hook, binding }: Address): string | undefined {
  return binding.type === 'watch' && binding.finalizer ? finalizerName(deployment, hook.name, binding.name) : undefined;
}

/** An object that is in no namespace gets no such field. */
export function eventRef(
  { apiVersion, kind }: KindRef,
  { namespace, name, uid }: Omit<EventRef, keyof KindRef>,
): EventRef {
  return { apiVersion, kind, ...(namespace && { namespace }), name, uid };
}

export function resourceEvent(address: Address, change: Change, time: Date): HooklineEvent {
  const { ref, version, selectionVersion } = change;
  const subject = describeRef(ref);
  const hidesValues = isSecretKind(ref) || (address.binding.type === 'watch' && address.binding.identityOnly);
  const shown = (object: StoredObject): StoredObject => (hidesValues ? withoutValues(object) : object);
  const body: EventBody =
    change.event === 'deleted'
      ? {
          type: EventType.deleted,
          data: { ref, reason: change.reason, ...(change.object && { object: shown(change.object) }) },
        }
      : { type: EventType[change.event], data: { ref, object: shown(change.object) } };
  const identity = selectionVersion === undefined ? [ref.uid, version] : [ref.uid, version, selectionVersion];
  // The lane has no uid in it, so that a re-creation waits for the deletion before it.
  return eventOf(address, { identity, lane: laneOf(address, subject), time, subject }, body);
}

export function wakeUpEvent(address: Address, data: WakeUpData, time: Date): HooklineEvent {
  const subject = describeRef(data.ref);
  // It stands for any number of changes, so no version can name it.
  return eventOf(address, { identity: [randomUUID()], lane: subject, time, subject }, { type: EventType.wakeUp, data });
}

/** Events about one AWS resource share a lane. */
export function awsEvent(address: Address, data: AwsEvent, time: Date): HooklineEvent {
  const subject = data.resources?.[0] || undefined;
  const lane = laneOf(address, `aws/${subject ?? data.id}`);
  return eventOf(address, { identity: [data.id], lane, time, subject }, { type: EventType.awsEvent, data });
}

export function synchronizedEvent(address: Address, time: Date): HooklineEvent {
  const { revision } = address.hook;
  const occurrence = { identity: [revision], lane: laneOf(address, `synchronized/${address.binding.name}`), time };
  return eventOf(address, occurrence, { type: EventType.synchronized, data: { revision } });
}

export function tickEvent(address: Address, due: Date): HooklineEvent {
  const scheduledTime = due.toISOString();
  const occurrence = { identity: [scheduledTime], lane: scheduleLane(address), time: due };
  return eventOf(address, occurrence, { type: EventType.tick, data: { scheduledTime } });
}

/** All of a function's startup events share a lane. That of a function with one hook can be the hook's own. */
export function startupEvent(address: Address, spec: FunctionSpec, last: boolean, time: Date): HooklineEvent {
  const revision = startupRevision(spec);
  const lane = spec.hooks.length === 1 ? laneOf(address, 'startup') : 'startup';
  return eventOf(address, { identity: [revision], lane, time }, { type: EventType.startup, data: { revision, last } });
}

/** It takes the lane of the binding's ticks, so that it never overlaps one. */
export function runRequestedEvent(
  { deployment, hook }: Omit<Address, 'binding'>,
  time: Date,
  classes: readonly string[] = [],
): HooklineEvent {
  const address = { deployment, hook, binding: bindingForRunRequest(hook) };
  const occurrence = { identity: [randomUUID()], lane: scheduleLane(address), time };
  const data = { requestedTime: time.toISOString(), ...(classes.length > 0 && { classes: [...classes] }) };
  return eventOf(address, occurrence, { type: EventType.runRequested, data });
}

/** It takes the lane of the object's own events, so that it never overlaps one. */
export function objectRequestedEvent(address: Address, target: ObjectRef, time: Date): HooklineEvent {
  const subject = describeRef(target);
  const data = { requestedTime: time.toISOString(), target };
  const occurrence = { identity: [randomUUID()], lane: laneOf(address, subject), time, subject };
  return eventOf(address, occurrence, { type: EventType.runRequested, data });
}

/** What the queue holds of data that is too large for it. Only an object or an AWS event's detail can be that large. */
export function dataWithoutPayload({ data }: EventBody): object {
  return { ...data, object: undefined, detail: undefined };
}

function scheduleLane(address: Address): string {
  return laneOf(address, `schedule/${address.binding.name}`);
}

function laneOf({ hook, binding }: Address, ownLane: string): string {
  if (binding.queue !== undefined) return `queue/${binding.queue}`;
  return hook.lane === 'single' ? `hook/${hook.name}` : (hook.lanePrefix ?? '') + ownLane;
}

function eventOf(address: Address, { identity, lane, time, ...about }: Occurrence, body: EventBody): HooklineEvent {
  const { deployment, hook, binding } = address;
  const subject = hook.subject ?? about.subject;
  const id = hashOf(deployment, hook.name, binding.name, body.type, ...identity);
  const finalizer = finalizerOf(address);
  const envelope = {
    specversion: '1.0',
    id,
    source: `/hookline/${encodeURIComponent(deployment)}`,
    type: body.type,
    ...(subject && { subject }),
    time: time.toISOString(),
    datacontenttype: 'application/json',
    formatversion: EVENT_VERSION,
    hook: hook.name,
    binding: binding.name,
    partitionkey: groupIdOf(lane),
    // The id has the form of a trace id, so a replay stays in the same trace.
    traceparent: `00-${id}-${id.slice(16)}-01`,
    ...(finalizer && { finalizer }),
  } as const;
  // A binding's later envelopes differ only in values that are made here.
  if (!validated.has(binding) && new CloudEvent(envelope, false).validate()) validated.add(binding);
  return { ...envelope, ...body };
}

/** SQS takes up to 128 printable ASCII characters. A lane that does not fit keeps a readable start. */
export function groupIdOf(lane: string): string {
  const printable = lane.replace(/[^!-~]/g, '_');
  if (printable === lane && lane.length <= MAX_GROUP_ID_LENGTH) return lane;
  const digest = hashOf(lane);
  return `${printable.slice(0, MAX_GROUP_ID_LENGTH - digest.length - 1)}~${digest}`;
}

/** Annotations go too, since `kubectl apply` copies the values into one. */
function withoutValues({ apiVersion, kind, metadata }: StoredObject): StoredObject {
  const { name, namespace, uid, resourceVersion, creationTimestamp, labels } = metadata;
  return {
    apiVersion,
    kind,
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp, ...(labels && { labels }) },
  };
}
