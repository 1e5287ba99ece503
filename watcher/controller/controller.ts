import QuickLRU from 'quick-lru';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import { reconciledBinding, type InboxMessage } from '../../core/contract/inbox.ts';
import type { WatchBinding } from '../../core/contract/manifest.ts';
import type { HookStatus } from '../../core/contract/watcher-status.ts';
import { describeRef } from '../../core/kube/objects.ts';
import type { BindingState } from '../checkpoint/binding-state.ts';
import { bindingCheckpointKey, objectKey, parseObjectKey, selectionCheckpointKey } from '../checkpoint/keys.ts';
import type { WakeUpState } from '../checkpoint/wake-up-state.ts';
import { eventRef, wakeUpEvent, type Address, type Change } from '../events.ts';
import { pause } from '../pause.ts';
import type { EventQueue, PublishContext } from '../publish/context.ts';
import type { LastWriter } from '../publish/last-writer.ts';
import type { Digester } from '../watch/filters.ts';
import { selectionsOf } from '../watch/selection.ts';
import { childDigester, ownerDigester, ownerNameIn, referencesIn } from './digests.ts';
import { ANY_NAME, referenceId, ReferenceIndex } from './references.ts';
import { WorkQueue } from './work-queue.ts';

/** How late a timer may fire. */
const TICK_MS = 200;

/** The watcher's side of a controller. It turns the changes of all its bindings into wake-ups for the owners. */
export class Controller {
  readonly #address: Address<WatchBinding>;
  readonly #context: PublishContext;
  readonly #queue: EventQueue;
  readonly #state: WakeUpState;
  /** What the `for` binding knows, for each of its namespaces. */
  readonly #owners: readonly BindingState[];
  readonly #references = new ReferenceIndex();
  readonly #work: WorkQueue;
  /** The owners that a timer or someone else has woken lately. */
  readonly #wokenFromOutside = new QuickLRU<string, true>({ maxSize: 1000, maxAge: 10_000 });
  #isRunning = false;
  #isFlushScheduled = false;

  constructor(queue: EventQueue, state: WakeUpState, context: PublishContext) {
    const { spec } = queue;
    const hook = spec.hooks[0]!;
    const binding = reconciledBinding(hook)!;
    const bindingKey = bindingCheckpointKey(spec.name, hook, binding);
    this.#address = { deployment: context.deployment, hook, binding };
    this.#context = context;
    this.#queue = queue;
    this.#state = state;
    this.#owners = selectionsOf(binding).map((each) => context.stateOf(selectionCheckpointKey(bindingKey, each)));
    for (const { objects } of this.#owners) {
      for (const [key, { digest }] of objects) this.#references.set(key, referencesIn(digest));
    }
    this.#work = new WorkQueue({
      state,
      revision: hook.revision,
      reportMs: deliverySettings(spec).lambdaTimeoutSeconds * 1000,
      uidOf: (key) => this.#uidOf(key),
      backpressure: () => queue.backpressure,
      send: (...wakeUp) => this.#send(...wakeUp),
    });
  }

  get status(): NonNullable<HookStatus['controller']> {
    const objects = this.#owners.reduce((sum, { size }) => sum + size, 0);
    const failing = this.#state.failing.size;
    return { objects, timers: this.#state.timerCount, failing };
  }

  get pending(): number {
    return this.#work.pending + Number(this.#state.isAnyDue(Date.now()));
  }

  /** The objects that wait for a retry and have not been dead-lettered. */
  get retrying(): string[] {
    const { attempts } = this.#address.hook.retry;
    return [...this.#state.failing].filter((key) => {
      const { dueAt, failures } = this.#state.entries.get(key)!;
      return dueAt > 0 && failures < attempts;
    });
  }

  /** Until this is called, changes only gather. */
  async run(): Promise<void> {
    const { signal } = this.#context;
    this.#isRunning = true;
    for (; !signal.aborted; await pause(TICK_MS, signal)) this.#tick();
  }

  digesterFor({ wakes }: WatchBinding, changes: Digester | undefined): Digester | undefined {
    const { hook, binding } = this.#address;
    if (wakes?.role === 'for') return ownerDigester(hook, changes, this.#context.log);
    return wakes?.role === 'owns' ? childDigester(binding) : undefined;
  }

  /** For finding loops: the controller's own write is no sign of one if something else made it run. */
  causeOf(binding: WatchBinding, change: Change, writer: LastWriter): LastWriter {
    const owners = this.#ownersOf(binding, change);
    if (writer !== 'other') return owners.some((key) => this.#wokenFromOutside.has(key)) ? 'other' : writer;
    if (change.event !== 'deleted') for (const key of owners) this.#wokenFromOutside.set(key, true);
    return writer;
  }

  /** Afterwards the change is part of the saved state, so it needs no acknowledgement by the queue. */
  changed(binding: WatchBinding, change: Change): void {
    if (binding.wakes?.role === 'for') this.#ownerChanged(change);
    else for (const key of this.#ownersOf(binding, change)) this.#otherChanged(key, binding, change);
    this.#flushSoon();
  }

  /** A child or a reference that came and went while nobody watched leaves no trace in a list. */
  listed({ wakes }: WatchBinding): void {
    if (wakes?.role !== 'for') this.#wakeAll();
  }

  received(message: Exclude<InboxMessage, { type: 'awsEvent' }>): void {
    if (message.type === 'report') this.#work.reported(message);
    if (message.type === 'wake') this.#wakeOnRequest(objectKey(message));
    if (message.type === 'wakeAll') this.#wakeAll();
    if (message.type === 'advance') this.#bringForward([...this.#state.entries.keys()], message.ms);
    if (message.type === 'retryNow') this.#bringForward(this.retrying, Infinity);
    this.#flushSoon();
  }

  #ownerChanged({ event, ref, version, digests }: Change): void {
    const key = objectKey(ref);
    // A list can report the deletion of an earlier object of this name, while the binding knows the present one.
    if (event === 'deleted' && (this.#uidOf(key) ?? ref.uid) !== ref.uid) return;
    const [before, after] = [referencesIn(digests?.before), referencesIn(digests?.after)];
    this.#references.set(key, after);
    // A new reference may have changed before it was in the index, so even a run that saw this version is not enough.
    const mayBeCovered = event === 'modified' && after.every((id) => before.includes(id));
    // A failing object gets a last run, which finds it gone and clears its note for `hookline retries`.
    const needsLastRun = this.#address.binding.finalizer || this.#state.failing.has(key);
    if (event === 'deleted' && !needsLastRun) this.#work.forget(key, ref.uid);
    else this.#work.changed(key, ref.uid, mayBeCovered ? version : undefined);
  }

  /** A child or a reference has changed. A run can report that it has dealt with its own write of a child. */
  #otherChanged(key: string, { wakes }: WatchBinding, { event, ref, version }: Change): void {
    const uid = this.#uidOf(key);
    if (uid === undefined) return;
    if (wakes?.role === 'owns' && event !== 'deleted') this.#work.childChanged(key, uid, { uid: ref.uid, version });
    else this.#work.wake(key, uid);
  }

  #ownersOf(binding: WatchBinding, { event, ref, digests }: Change): string[] {
    const role = binding.wakes?.role;
    if (role === 'for') return [objectKey(ref)];
    if (role === 'references')
      return [ref, ANY_NAME].flatMap((name) => [...this.#references.ownersOf(referenceId(binding, name))]);
    const names = [digests?.before, digests?.after].flatMap((digest) => ownerNameIn(digest) ?? []);
    // An owner is in its child's namespace, or in none.
    const owners = names.flatMap((name) => [ref.namespace, ''].map((namespace) => objectKey({ namespace, name })));
    return event === 'deleted' ? [...owners, ...this.#blockedBy(describeRef(ref))] : owners;
  }

  #blockedBy(subject: string): string[] {
    return [...this.#state.failing].filter((key) => this.#state.entries.get(key)!.blockedBy === subject);
  }

  /** An object whose `finalize` fails has left the binding, but still has an entry. */
  #wakeOnRequest(key: string): void {
    const uid = this.#uidOf(key) ?? this.#state.entries.get(key)?.uid;
    if (uid !== undefined) this.#work.wake(key, uid);
  }

  #wakeAll(): void {
    for (const { objects } of this.#owners) for (const [key, { uid }] of objects) this.#work.wake(key, uid);
  }

  #bringForward(keys: readonly string[], ms: number): void {
    for (const key of keys) {
      const { uid, dueAt } = this.#state.entries.get(key)!;
      if (dueAt > 0) this.#state.update(key, uid, { dueAt: Math.max(dueAt - ms, 1) });
    }
    this.#tick();
  }

  #uidOf(key: string): string | undefined {
    return this.#owners.find(({ objects }) => objects.has(key))?.objects.get(key)!.uid;
  }

  #tick(): void {
    for (const key of this.#work.tick(Date.now())) this.#wokenFromOutside.set(key, true);
    this.#flushSoon();
  }

  // With setImmediate, the changes that have already been read merge.
  #flushSoon(): void {
    if (!this.#isRunning || this.#isFlushScheduled) return;
    this.#isFlushScheduled = true;
    setImmediate(() => {
      this.#isFlushScheduled = false;
      if (!this.#context.signal.aborted) this.#work.flush(Date.now());
    });
  }

  #send(key: string, uid: string, failures: number, onAcknowledged: () => void, hadFailed: boolean): void {
    const ref = eventRef(this.#address.binding.resource, { ...parseObjectKey(key), uid });
    this.#queue.send(wakeUpEvent(this.#address, { ref, failures, ...(hadFailed && { hadFailed }) }, new Date()), () => {
      onAcknowledged();
      this.#flushSoon();
    });
  }
}
