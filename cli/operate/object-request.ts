import { bindingsOfType } from '../../core/contract/binding-types.ts';
import type { QueuedEvent } from '../../core/contract/event.ts';
import type { WatchBinding } from '../../core/contract/manifest.ts';
import { findBuiltInKind } from '../../core/kube/built-in-kinds.ts';
import { describeRef, type ObjectRef } from '../../core/kube/objects.ts';
import { createLogger } from '../../core/lib/log.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { bindingCheckpointKey, parseObjectKey } from '../../watcher/checkpoint/keys.ts';
import { loadCheckpoint, type Checkpoint } from '../../watcher/checkpoint/load.ts';
import { objectRequestedEvent } from '../../watcher/events.ts';
import type { Declared } from './find-hook.ts';
import { OBJECT_FORMS } from './flags.ts';
import { isWordFor } from './object-name.ts';
import { readStatus, type Target } from './target.ts';

interface Candidate {
  readonly binding: WatchBinding;
  readonly ref: ObjectRef;
}

const CHECKPOINT_MS = 60_000;

/** A request for each binding of the hook that may select the object. The function reads the object itself. */
export async function eventsForObject(text: string, declared: Declared, target: Target): Promise<QueuedEvent[]> {
  const { hook } = declared;
  const bindings = bindingsOfType('watch', hook.bindings).filter(takesObjects);
  if (bindings.length === 0 || hook.subject !== undefined)
    throw new UserError(`${hook.name} has no binding for added or modified objects, so run it without --object`);
  if ((await readStatus(target))?.queues.some((queue) => queue.function === declared.spec.name && queue.starting))
    throw new UserError(`${hook.name} gets no object until its startup is over: see hookline retries list`);
  const written = candidatesFor(text, bindings);
  const candidates = isComplete(written) ? written : await completed(written, text, declared, target);
  const objects = [...new Set(candidates.map(({ ref }) => describeRef(ref)))];
  if (objects.length > 1) throw new UserError(`${text} could mean ${objects.join(' or ')}: write which`);
  const time = new Date();
  return candidates.map(({ binding, ref }) =>
    objectRequestedEvent({ deployment: target.name, hook, binding }, ref, time),
  );
}

function takesObjects({ wakes, events }: WatchBinding): boolean {
  return wakes ? wakes.role === 'for' : events.some((event) => event !== 'deleted');
}

/** Of two parts, the first is a kind if the hook watches one of that name, and otherwise a namespace. */
function candidatesFor(text: string, bindings: readonly WatchBinding[]): Candidate[] {
  const parts = text.split('/');
  if (parts.length > 3 || parts.includes('')) throw new UserError(`${text} is no object: write ${OBJECT_FORMS}`);
  const ofKind = parts.length > 1 ? bindings.filter((binding) => isKindOf(binding, parts[0]!)) : [];
  // A namespace has no capital letter.
  if (ofKind.length === 0 && (parts.length === 3 || (parts.length === 2 && /[A-Z]/.test(parts[0]!)))) {
    const kinds = [...new Set(bindings.map(({ resource }) => resource.kind))];
    throw new UserError(`It watches no ${parts[0]}, but only ${kinds.join(', ')}`);
  }
  const [name = '', namespace] = parts.slice(ofKind.length > 0 ? 1 : 0).reverse();
  const candidates = (ofKind.length > 0 ? ofKind : bindings).flatMap((binding): Candidate[] => {
    const { apiVersion, kind, loose } = binding.resource;
    if (namespace && findBuiltInKind(binding.resource)?.namespaced === false) return [];
    const ref = { apiVersion, kind: loose && ofKind.length > 0 ? parts[0]! : kind, name };
    return [{ binding, ref: namespace ? { ...ref, namespace: namespace.toLowerCase() } : ref }];
  });
  if (candidates.length === 0) throw new UserError(`${text} names a namespace, but such an object is in none`);
  return candidates;
}

function isKindOf({ resource: { kind, plural } }: WatchBinding, text: string): boolean {
  // A hook may have written the kind as its plural.
  return isWordFor(kind, text) || text.toLowerCase() === plural || isWordFor(text, kind);
}

function isComplete(candidates: readonly Candidate[]): boolean {
  const kinds = new Set(candidates.map(({ ref }) => ref.kind));
  return kinds.size === 1 && candidates.every(({ ref }) => ref.namespace || findBuiltInKind(ref)?.namespaced === false);
}

/** The command has no access to the cluster, but the watcher's checkpoint names every object of each binding. */
async function completed(
  written: readonly Candidate[],
  text: string,
  { spec, hook }: Declared,
  target: Target,
): Promise<Candidate[]> {
  const states = [...(await readCheckpoint(target)).states];
  const known = written.flatMap(({ binding, ref }) => {
    const prefix = bindingCheckpointKey(spec.name, hook, binding);
    return states
      .flatMap(([key, state]) => (key.startsWith(prefix) ? [...state.objects.keys()] : []))
      .map(parseObjectKey)
      .filter(({ namespace, name }) => name === ref.name && namespace === (ref.namespace ?? namespace))
      .map(({ namespace }) => ({ binding, ref: namespace ? { ...ref, namespace } : ref }));
  });
  if (known.length > 0) return known;
  const advice = 'If it is only seconds old, try again, or write Kind/namespace/name';
  throw new UserError(`${hook.name} selects no object called ${text}. ${advice}`);
}

function readCheckpoint({ bucket }: Target): Promise<Checkpoint> {
  // Setting a damaged checkpoint aside is the watcher's job.
  const readOnly = { ...bucket, write: () => Promise.resolve() };
  const options = { bucket: readOnly, cluster: '', log: createLogger({ write: () => undefined }) };
  const signal = AbortSignal.timeout(CHECKPOINT_MS);
  const load = (): Promise<Checkpoint> => loadCheckpoint({ ...options, signal });
  // The watcher may delete a segment between the list and the read.
  return load().catch(load);
}
