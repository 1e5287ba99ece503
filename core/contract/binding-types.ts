import { groupOf } from '../kube/objects.ts';
import { watchRights, type Reader } from './binding-rights.ts';
import { EventType, type QueuedEvent } from './event.ts';
import type { Binding, Rule, WatchBinding } from './manifest.ts';

export type BindingOfType<Type extends Binding['type']> = Extract<Binding, { type: Type }>;
export type EventName = keyof typeof EventType;

/** What every type of binding supplies. */
export interface BindingType<Of extends Binding> {
  /** Whether the runtime reads a marker in the bucket for it, to learn that its work has been done. */
  readonly hasMarker: boolean;
  /** The events that it gives to its hook. */
  eventNames(binding: Of): EventName[];
  /** Whether it can take an event, which may have been queued before a deploy changed the binding. */
  accepts(binding: Of, event: QueuedEvent): boolean;
  /** The fields that are part of its key in a checkpoint. When one changes, the binding starts afresh. */
  checkpointKey(binding: Of): string[];
  /** The Kubernetes rights that `reader` needs for it. The watcher's depend on those of the binding's function. */
  rights(binding: Of, reader: Reader, functionRules?: readonly Rule[]): Rule[];
  /** One line for `check` and `dev`. */
  describe(binding: Of): string;
}

const BINDING_TYPES: { readonly [Type in Binding['type']]: BindingType<BindingOfType<Type>> } = {
  watch: {
    hasMarker: false,
    eventNames: watchEventNames,
    accepts: watchAccepts,
    checkpointKey: ({ resource }) => [groupOf(resource.apiVersion), resource.kind],
    rights: watchRights,
    describe: describeWatch,
  },
  schedule: {
    hasMarker: true,
    eventNames: () => ['tick'],
    accepts: (_, event) => event.type === EventType.tick,
    checkpointKey: ({ schedule, timeZone = '' }) => [schedule, timeZone],
    rights: () => [],
    describe: ({ schedule, timeZone }) => `schedule ${schedule}${timeZone ? ` (${timeZone})` : ''}`,
  },
  startup: {
    hasMarker: true,
    eventNames: () => ['startup'],
    accepts: (_, event) => event.type === EventType.startup,
    checkpointKey: () => [],
    rights: () => [],
    describe: () => 'startup',
  },
  eventBridge: {
    hasMarker: false,
    eventNames: () => ['awsEvent'],
    accepts: (_, event) => event.type === EventType.awsEvent,
    checkpointKey: () => [],
    rights: () => [],
    describe: ({ pattern, bus }) => `eventBridge ${JSON.stringify(pattern)}${bus ? ` on ${bus}` : ''}`,
  },
};

export function bindingType(binding: Binding): BindingType<Binding> {
  return BINDING_TYPES[binding.type];
}

/** For what only one part of Hookline knows about each type. A new type does not compile until it has a case. */
export function matchBinding<Result>(
  binding: Binding,
  cases: { readonly [Type in Binding['type']]: (binding: BindingOfType<Type>) => Result },
): Result {
  return (cases[binding.type] as (binding: Binding) => Result)(binding);
}

export function bindingsOfType<Type extends Binding['type']>(
  type: Type,
  bindings: readonly Binding[],
): BindingOfType<Type>[] {
  return bindings.filter((binding): binding is BindingOfType<Type> => binding.type === type);
}

function watchEventNames({ events, existing, wakes }: WatchBinding): EventName[] {
  if (wakes) return wakes.role === 'for' ? ['wakeUp'] : [];
  return existing === 'synchronized' ? [...events, existing] : events;
}

function watchAccepts(binding: WatchBinding, event: QueuedEvent): boolean {
  const { resource, existing, finalizer, wakes } = binding;
  if ((event.type === EventType.wakeUp) !== (wakes !== undefined)) return false;
  if (event.type === EventType.synchronized) return existing === 'synchronized';
  if (!('ref' in event.data)) return false;
  const { apiVersion, kind } = event.data.ref;
  const isWanted = finalizer === true || watchEventNames(binding).some((name) => EventType[name] === event.type);
  const isSameKind = groupOf(resource.apiVersion) === groupOf(apiVersion) && resource.kind === kind;
  return isWanted && (resource.loose === true || isSameKind);
}

function describeWatch(binding: WatchBinding): string {
  const { resource, namespaces, labels, fields, namespaceLabels, when, changes, coalesce, finalizer, events, wakes } =
    binding;
  const names = wakes?.names ?? binding.names;
  const someEvents = events.length < 3 && (events.join() || 'none');
  const limits = Object.entries({
    namespaces,
    names,
    labels,
    fields,
    namespaceLabels,
    when,
    events: someEvents,
    changes,
    coalesce,
    finalizer,
  });
  const given = limits.flatMap(([key, value]) => (value ? `${key}: ${String(value)}` : []));
  return `watch ${`${resource.apiVersion} ${resource.kind}`.trim()}${given.length > 0 ? ` (${given.join('; ')})` : ''}`;
}
