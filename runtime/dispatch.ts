import { isDeepStrictEqual } from 'node:util';
import { EventType, type HooklineEvent, type QueuedEvent } from '../core/contract/event.ts';
import type { Binding, WatchBinding } from '../core/contract/manifest.ts';
import { REREAD_NOTE_VERSION, rereadNotePrefix, type RereadNote } from '../core/contract/reread-note.ts';
import type { Discovery } from '../core/kube/discovery.ts';
import { isSecretKind, type ObjectRef } from '../core/kube/objects.ts';
import { eventsForCurrentState, readCurrent, type Current, type ResourceEvent } from './current-state.ts';
import { runFilter } from './filters.ts';
import { setFinalizer } from './finalizers.ts';
import type { Message } from './message.ts';
import { restoreEvent, type RestoreSources } from './restore-event.ts';
import type { RunResult } from './runner.ts';

export interface Dispatch extends RestoreSources {
  readonly functionName: string;
  readonly queued: QueuedEvent;
  readonly binding: Binding;
  readonly discovery: Discovery;
  readonly freshness: Message['freshness'];
  /** How long the event has been in the queue. */
  readonly waitedMs: number;
  readonly runHook: (event: HooklineEvent) => Promise<RunResult>;
}

/** An event that has waited less runs in any case, so that an object which never rests is still handled. */
const LATE_MS = 2000;

/** All that one message asks for: the hook's run, and what must come before and after it. */
export async function dispatch(job: Dispatch): Promise<RunResult> {
  const { binding, freshness, kube } = job;
  const queued = inVersionOf(binding, job.queued);
  if (queued.type === EventType.wakeUp && freshness !== 'dropped') return job.runHook(queued);
  const isResource = 'ref' in queued.data;
  if (freshness === 'dropped') {
    if (isResource && queued.finalizer) await setFinalizer(kube, queued.data.ref, queued.finalizer, false);
    return { skipped: 'The dead letter was dropped, so its finalizer is released' };
  }

  if (queued.type === EventType.runRequested && queued.data.target) {
    if (binding.type !== 'watch') return { skipped: 'The binding for this object no longer exists' };
    return binding.wakes ? job.runHook(queued) : runForObject(queued.data.target, binding, job);
  }

  if ((freshness === 'stale' || queued !== job.queued) && isResource && binding.type === 'watch') {
    const stale = queued as ResourceEvent;
    return runEach(eventsForCurrentState(stale, await readAndNote(stale, binding, job), binding), job);
  }

  if (queued.type === EventType.modified && binding.type === 'watch' && binding.coalesce && job.waitedMs > LATE_MS) {
    if (await isOvertaken(queued, binding, job)) return { skipped: 'A newer state of the object follows' };
  }
  const event = await restoreEvent(queued, binding, job);
  return event ? runBetweenFinalizers(event, job) : { skipped: 'The Secret was deleted or unselected before this run' };
}

async function runEach(events: readonly HooklineEvent[], job: Dispatch): Promise<RunResult> {
  let result: RunResult = { skipped: "The object's current state is nothing that the binding takes" };
  for (const event of events) result = await runBetweenFinalizers(event, job);
  return result;
}

/** Unlike a redrive, it never takes a missing object for a deleted one, since a misspelt name would start a clean-up. */
async function runForObject({ namespace, name }: ObjectRef, binding: WatchBinding, job: Dispatch): Promise<RunResult> {
  const { apiVersion, kind, namespaced } = await job.discovery.resolveIn(binding.resource, namespace, job.signal);
  if (namespaced !== Boolean(namespace)) return { skipped: `A ${kind} is in ${namespaced ? 'a' : 'no'} namespace` };
  const type = binding.events.includes('modified') ? EventType.modified : EventType.added;
  const eventFor = (uid: string): ResourceEvent => {
    const ref = { apiVersion, kind, ...(namespace && { namespace }), name, uid };
    return { ...job.queued, type, data: { ref } };
  };
  const current = await readAndNote(eventFor(''), binding, job);
  if (current === undefined) return { skipped: 'There is no such object' };
  if (current === 'outOfReach' || !current.isSelected) return { skipped: 'The binding does not select the object' };
  return runEach(eventsForCurrentState(eventFor(current.object.metadata.uid), current, binding), job);
}

/** Whether the watcher is sure to send a later state of the event's object. */
async function isOvertaken(event: ResourceEvent, binding: WatchBinding, job: Dispatch): Promise<boolean> {
  const { changes } = binding;
  const { ref, object: queued } = event.data;
  // A Secret's event gets the newest state anyway, and a large object is not worth reading twice.
  if (!queued || isSecretKind(ref)) return false;
  // What `changes` looks at can change back while the watcher is down. The note then makes it send an event even so.
  const current = await (changes === undefined
    ? readCurrent(event, binding, job.kube)
    : readAndNote(event, binding, job));
  if (typeof current !== 'object' || !current.isSelected) return false;
  const { uid, resourceVersion } = current.object.metadata;
  if (uid !== ref.uid || resourceVersion === queued.metadata.resourceVersion) return false;
  return (
    changes === undefined ||
    !isDeepStrictEqual(await runFilter(changes, queued), await runFilter(changes, current.object))
  );
}

/** Reads the object again, and leaves the watcher a note of any state that is not the event's own. */
async function readAndNote(stale: ResourceEvent, binding: WatchBinding, job: Dispatch): Promise<Current | undefined> {
  const { functionName, kube, bucket, signal } = job;
  const prefix = rereadNotePrefix(functionName, stale.hook, binding.name);
  const noted = new Set([encodeURIComponent(stale.data.object?.metadata.resourceVersion ?? '')]);
  // Twice, since a watcher may list between the first reading and its note. The second reading is then after that list.
  for (let readings = 1; ; readings++) {
    const current = await readCurrent(stale, binding, kube);
    if (typeof current !== 'object') return current;
    const { namespace, name, uid, resourceVersion } = current.object.metadata;
    const note: RereadNote = { version: REREAD_NOTE_VERSION, namespace, name, uid };
    const keys = [encodeURIComponent(resourceVersion)];
    if (current.namespaceVersion) keys.push(`${current.namespaceVersion}/${uid}`);
    const unnoted = keys.filter((key) => !noted.has(key));
    for (const key of unnoted) {
      await (await bucket()).write(prefix + key, JSON.stringify(note), signal);
      noted.add(key);
    }
    if (unnoted.length === 0 || readings === 2) return current;
  }
}

/** A deploy can move a binding to another version of its kind. A queued object is then of no use, and is read again. */
function inVersionOf(binding: Binding, queued: QueuedEvent): QueuedEvent {
  if (binding.type !== 'watch' || binding.resource.loose || !('ref' in queued.data)) return queued;
  const { apiVersion } = binding.resource;
  const { ref, object, ...rest } = queued.data;
  return ref.apiVersion === apiVersion
    ? queued
    : ({ ...queued, data: { ...rest, ref: { ...ref, apiVersion } } } as QueuedEvent);
}

async function runBetweenFinalizers(event: HooklineEvent, { binding, kube, runHook }: Dispatch): Promise<RunResult> {
  const { finalizer } = event;
  if (!finalizer || binding.type !== 'watch' || !('ref' in event.data)) return runHook(event);
  const { ref } = event.data;
  if (event.type === EventType.deleted) {
    const result = await runHook(event);
    await setFinalizer(kube, ref, finalizer, false);
    return result;
  }

  // First, so that the hook makes nothing whose cleanup could be missed. A repeated event's own copy proves nothing.
  if (binding.finalizer && !(await setFinalizer(kube, ref, finalizer, true)))
    return { skipped: 'The object was deleted before a finalizer could hold it for this run' };
  const isWanted = binding.events.some((name) => EventType[name] === event.type);
  return isWanted ? runHook(event) : { skipped: 'The object only needed its finalizer' };
}
