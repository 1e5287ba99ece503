import { randomUUID } from 'node:crypto';
import { bindingType, matchBinding, type EventName } from '../core/contract/binding-types.ts';
import { bindingSelects } from '../core/contract/binding-match.ts';
import { EventType, type AwsEvent, type DeletionReason, type HooklineEvent } from '../core/contract/event.ts';
import { reconciledBinding } from '../core/contract/inbox.ts';
import { hashOf } from '../core/lib/hash.ts';
import type { KindRef, Metadata, StoredObject } from '../core/kube/objects.ts';
import type { Binding, HookSpec } from '../core/contract/manifest.ts';
import { madeUpAwsEvents } from '../local/aws/made-up-events.ts';
import {
  eventRef,
  resourceEvent,
  runRequestedEvent,
  startupEvent,
  synchronizedEvent,
  tickEvent,
  wakeUpEvent,
  type Address,
} from '../watcher/events.ts';

/** What a test says of an event. The rest is filled in as the watcher would. */
export interface MadeUpEvent {
  /** Default: the only binding that takes such an event, or else the only one whose selectors match the object. */
  readonly binding?: string;
  /** Default: `added` with an object, and otherwise `tick` or `startup`, as the binding has it. */
  readonly type?: 'added' | 'modified' | 'deleted' | 'synchronized' | 'tick' | 'startup' | 'runRequested';
  /** It need not be in the cluster, and gets a uid and a resourceVersion if it has none. A controller's must be. */
  readonly object?: KindRef & { readonly metadata: Metadata; readonly [field: string]: unknown };
  /** For an `eventBridge` binding, whose pattern it must match. The envelope's other fields are filled in. */
  readonly aws?: Partial<AwsEvent>;
  /** For `deleted`. Default: `deleted`. */
  readonly reason?: DeletionReason;
  /** When the change was seen, or the tick was due. Default: now. */
  readonly time?: Date;
}

/** Refuses an event that the hook could never get, since a test of that would prove nothing. */
export function makeUpEvent(deployment: string, hook: HookSpec, given: MadeUpEvent): HooklineEvent {
  const { type, time = new Date() } = given;
  if (type !== undefined && !Object.hasOwn(EventType, type)) {
    throw new Error(`type: "${type}" is not one of ${Object.keys(EventType).join(', ')}`);
  }
  // The watcher's ids name a change, and a test may make up the same one twice.
  return { ...watchersEvent(deployment, hook, given, time), id: hashOf(randomUUID()) };
}

function watchersEvent(deployment: string, hook: HookSpec, given: MadeUpEvent, time: Date): HooklineEvent {
  if (given.type === 'runRequested') return runRequestedEvent({ deployment, hook }, time);
  if (given.aws) return eventFromAws(deployment, hook, given, time);
  const address = { deployment, hook, binding: reconciledBinding(hook) ?? bindingFor(hook, given) };
  const spec = { name: hook.name, kind: 'handler', memoryMb: 0, maxConcurrency: 0, rules: [], hooks: [hook] };
  return matchBinding(address.binding, {
    eventBridge: () => eventFromAws(deployment, hook, given, time),
    watch({ wakes }) {
      if (wakes) return wakeUpFor(address, given, time);
      return given.type === 'synchronized' ? synchronizedEvent(address, time) : objectEvent(address, given, time);
    },
    schedule: () => tickEvent(address, time),
    // Not the last, so that it leaves the marker of the real startup alone.
    startup: () => startupEvent(address, spec, false, time),
  });
}

function eventFromAws(
  deployment: string,
  hook: HookSpec,
  { aws = {}, binding }: MadeUpEvent,
  time: Date,
): HooklineEvent {
  const bindings = hook.bindings.filter(({ name }) => name === (binding ?? name));
  const events = madeUpAwsEvents(deployment, { ...hook, bindings }, aws, time);
  const takers = events.map((event) => event.binding);
  if (takers.length > 1) throw ambiguity(hook, takers);
  return events[0]!;
}

const ambiguity = (hook: HookSpec, names: readonly string[]): Error =>
  new Error(`Several bindings of ${hook.name} take this event: set binding to one of ${names.join(', ')}`);

function wakeUpFor(address: Address, { object }: MadeUpEvent, time: Date): HooklineEvent {
  const { namespace, name = '', uid } = object?.metadata ?? {};
  if (!object || !uid)
    throw new Error('A controller reads its object from the cluster: send the one that kit.kube.apply returns');
  return wakeUpEvent(address, { ref: eventRef(object, { namespace, name, uid }), failures: 0 }, time);
}

function objectEvent(address: Address, given: MadeUpEvent, time: Date): HooklineEvent {
  const object = asStored(given.object!, time);
  const ref = eventRef(object, object.metadata);
  const version = object.metadata.resourceVersion;
  const change =
    given.type === 'deleted'
      ? ({ event: 'deleted', reason: given.reason ?? 'deleted' } as const)
      : ({ event: given.type === 'modified' ? 'modified' : 'added' } as const);
  const { finalizer, ...event } = resourceEvent(address, { ...change, ref, version, object }, time);
  // A finalizer can go only on an object that the cluster has.
  return finalizer && given.object!.metadata.uid ? { ...event, finalizer } : event;
}

export function asStored(object: NonNullable<MadeUpEvent['object']>, time: Date): StoredObject {
  const name = object.metadata?.name;
  if (!name) throw new Error('object.metadata.name is missing');
  const creationTimestamp = time.toISOString().replace(/\.\d+/, '');
  return {
    ...object,
    metadata: { uid: randomUUID(), resourceVersion: '1', creationTimestamp, ...object.metadata, name },
  };
}

function bindingFor(hook: HookSpec, given: MadeUpEvent): Binding {
  const { binding: name, object, type = object && 'added' } = given;
  const named = hook.bindings.filter((binding) => binding.name === (name ?? binding.name));
  const possible = named.filter((binding) => takes(binding, type, object));
  // Selectors only choose between bindings, so that a made-up object need not carry every label.
  const selecting = possible.filter((binding) => selects(binding, object));
  const found = selecting.length > 0 ? selecting : possible;
  const takers = found.map((binding) => binding.name);
  if (takers.length > 1) throw ambiguity(hook, takers);
  if (found[0]) return found[0];
  const wanted = [type ?? 'an event', object ? `for a ${object.kind}` : 'without an object'].join(' ');
  const which = name ? `binding "${name}"` : 'binding';
  const fault = named.length === 0 ? `has no binding "${name}"` : `has no ${which} that takes ${wanted}`;
  throw new Error(`${hook.name} ${fault}. It has: ${hook.bindings.map(describe).join('; ') || 'none'}`);
}

function takes(binding: Binding, type: EventName | undefined, object: KindRef | undefined): boolean {
  if (binding.type !== 'watch') return !object && namesOf(binding).some((name) => name === (type ?? name));
  if (type === undefined || !namesOf(binding).includes(type)) return false;
  return type === 'synchronized' || (object !== undefined && bindingSelects(binding, { ofKind: object }));
}

function selects(binding: Binding, object: MadeUpEvent['object']): boolean {
  const { name = '', namespace, labels = {} } = object?.metadata ?? {};
  return !object || (binding.type === 'watch' && bindingSelects(binding, { identity: { name, namespace }, labels }));
}

const namesOf = (binding: Binding): EventName[] => bindingType(binding).eventNames(binding);

function describe(binding: Binding): string {
  const kind = binding.type === 'watch' ? `${binding.resource.apiVersion} ${binding.resource.kind}: `.trimStart() : '';
  return `${binding.name} (${kind}${namesOf(binding).join(', ')})`;
}
