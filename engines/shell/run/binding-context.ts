import { messageOf } from '../../../core/lib/errors.ts';
import { EventType, type EventRef, type HooklineEvent } from '../../../core/contract/event.ts';
import type { HookBinding, HookConfig, KubernetesBinding } from '../common/catalog.ts';
import { unrounded } from '../../../core/lib/rounded-numbers.ts';
import type { StoredObject } from '../../../core/kube/objects.ts';
import type { Logger } from '../../../core/lib/log.ts';
import { entriesOf, type Entry } from './entries.ts';
import { isTooDeep } from './nesting.ts';
import type { SnapshotReader } from './snapshots.ts';

interface Sources {
  readonly snapshot: SnapshotReader;
  readonly log: Logger;
}
type ResourceEvent = Extract<HooklineEvent, { type: keyof typeof V1_EVENTS }>;

const V0_EVENTS = { [EventType.added]: 'add', [EventType.modified]: 'update', [EventType.deleted]: 'delete' };
const V1_EVENTS = { [EventType.added]: 'Added', [EventType.modified]: 'Modified', [EventType.deleted]: 'Deleted' };

const isResourceEvent = (event: HooklineEvent): event is ResourceEvent => event.type in V1_EVENTS;

/** An element of the array in `$BINDING_CONTEXT_PATH`. `own` is absent at startup. */
export async function bindingContext(
  event: HooklineEvent,
  own: HookBinding | undefined,
  { version, onStartup, bindings }: HookConfig,
  sources: Sources,
): Promise<object> {
  if (!own && onStartup !== undefined) return { binding: 'onStartup' };
  // What is left is `hookline run` on a hook that only watches. In v1 it gets to see its first binding anew.
  const binding = own ?? (version === 'v1' ? bindings[0] : undefined);
  if (!binding) return { binding: event.binding };
  if (version === 'v0') return { binding: binding.name, ...(isResourceEvent(event) && v0Fields(event)) };

  const fields = await v1Fields(event, binding, sources);
  if (binding.snapshots.length === 0) return { binding: binding.name, ...fields };
  const included = bindings.filter(({ key }) => binding.snapshots.includes(key)) as KubernetesBinding[];
  return { binding: binding.name, ...fields, snapshots: await snapshotsOf(included, sources.snapshot) };
}

export async function snapshotsOf(
  included: readonly KubernetesBinding[],
  snapshot: SnapshotReader,
): Promise<Record<string, Entry[]>> {
  // Unnamed bindings of one group share a name, and so a list.
  const snapshots = new Map<string, Entry[]>();
  for (const [index, entries] of (await Promise.all(included.map(snapshot))).entries()) {
    const { name } = included[index]!;
    snapshots.set(name, (snapshots.get(name) ?? []).concat(entries));
  }
  return Object.fromEntries(snapshots);
}

function v0Fields({ type, data: { ref } }: ResourceEvent): object {
  return {
    resourceEvent: V0_EVENTS[type],
    resourceNamespace: ref.namespace ?? '',
    resourceKind: ref.kind,
    resourceName: ref.name,
  };
}

async function v1Fields(event: HooklineEvent, binding: HookBinding, { snapshot, log }: Sources): Promise<object> {
  if (binding.group) return { type: 'Group', groupName: binding.group };
  if (binding.type === 'schedule') return { type: 'Schedule' };
  if (!isResourceEvent(event)) return { type: 'Synchronization', objects: await snapshot(binding) };

  const { object: given, ref } = event.data;
  const object = given && !(event.type === EventType.deleted && isTooDeep(given)) ? unrounded(given) : objectOf(ref);
  const [entry] = await entriesOf([object], binding).catch((error: unknown) => {
    if (event.type !== EventType.deleted) throw error;
    // The hook must still learn that the object has gone.
    log.warn('filterResult is null', { reason: messageOf(error) });
    return [{ ...(binding.keepObjects && { object }), filterResult: null }];
  });
  return { type: 'Event', watchEvent: V1_EVENTS[event.type], ...entry };
}

/** All that is known of an object whose deletion the watcher did not see. */
function objectOf({ apiVersion, kind, name, namespace, uid }: EventRef): StoredObject {
  return { apiVersion, kind, metadata: { name, namespace, uid } } as StoredObject;
}
