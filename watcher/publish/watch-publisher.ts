import { fieldManagerOf } from '../../core/contract/field-manager.ts';
import type { WatchBinding } from '../../core/contract/manifest.ts';
import { rereadNotePrefix } from '../../core/contract/reread-note.ts';
import { hashOf } from '../../core/lib/hash.ts';
import type { Acknowledge, BindingState } from '../checkpoint/binding-state.ts';
import { selectionCheckpointKey, selectorsHash } from '../checkpoint/keys.ts';
import type { Controller } from '../controller/controller.ts';
import { isFromOtherRevision } from '../controller/digests.ts';
import { finalizerOf, resourceEvent, synchronizedEvent, type Address, type Change } from '../events.ts';
import { FailureTracker } from '../failure-tracker.ts';
import type { Backpressure } from '../send/send-buffer.ts';
import { selectionsOf, type Selection } from '../watch/selection.ts';
import { Subscription, type ChangeSink } from '../watch/subscription.ts';
import { Coalescer } from './coalescer.ts';
import type { EventQueue, PublishContext } from './context.ts';
import { recordFinalizer } from './finalizer-record.ts';
import type { Forward } from './held-changes.ts';
import { lastWriterOf } from './last-writer.ts';
import { LoopThrottle } from './loop-throttle.ts';
import { readRereadNotes } from './reread-notes.ts';

/** Publishes one watch binding's changes to its function's queue. */
export class WatchPublisher implements ChangeSink {
  filteredCount = 0;
  isMuted: boolean;
  readonly throttle: LoopThrottle;
  readonly #address: Address<WatchBinding>;
  readonly #state: BindingState;
  readonly #queue: EventQueue;
  readonly #controller: Controller | undefined;
  readonly #coalescer: Coalescer | undefined;
  readonly #fieldManager: string;
  #isOpen = false;

  constructor(
    address: Address<WatchBinding>,
    state: BindingState,
    queue: EventQueue,
    { log }: PublishContext,
    controller?: Controller,
  ) {
    const { hook, binding } = address;
    this.#address = address;
    this.#state = state;
    this.#queue = queue;
    this.#controller = controller;
    this.#fieldManager = fieldManagerOf(hook.name);
    this.isMuted = (binding.existing ?? 'added') !== 'added' && state.mark('opened') === undefined;
    const loops = new FailureTracker((subject) => {
      const fix = controller
        ? 'Leave out what differs in each run, such as the time'
        : 'Filter them out with changes or jqFilter, or write only what differs';
      const reason = `Its writes to ${subject} come back as events. ${fix}`;
      const fields = { hook: hook.name, binding: binding.name, subject, reason };
      log.error(`${hook.name} keeps triggering itself, and is being slowed`, fields);
    });
    const forward: Forward = (change, acknowledge) => {
      if (!controller) return queue.send(resourceEvent(address, change, new Date()), acknowledge);
      controller.changed(binding, change);
      acknowledge();
    };
    const coalescer = (this.#coalescer = binding.coalesce ? new Coalescer(forward) : undefined);
    this.throttle = new LoopThrottle(coalescer?.pass.bind(coalescer) ?? forward, (subject) => loops.note(subject));
  }

  /** The events that are held back, as a loop or to be merged. */
  get heldCount(): number {
    return this.throttle.heldCount + (this.#coalescer?.heldCount ?? 0);
  }

  releaseHeld(): void {
    this.throttle.releaseAll();
    this.#coalescer?.releaseAll();
  }

  get backpressure(): Backpressure | undefined {
    // A controller's changes merge, so they take no more room when its queue is slow.
    return this.#controller ? undefined : this.#queue.backpressure;
  }

  /** Resolves when every selection is being followed, or waits for its CRD. */
  async start(context: PublishContext): Promise<void> {
    const { watches, bucket, stateOf, digesterOf, conditionOf } = context;
    const { hook, binding } = this.#address;
    const finalizer = finalizerOf(this.#address);
    const changes = binding.changes === undefined ? undefined : digesterOf(binding.changes);
    const filters = {
      digester: this.#controller?.digesterFor(binding, changes) ?? changes,
      condition: binding.when === undefined ? undefined : conditionOf(binding.when),
    };
    // A new revision of a controller lists its objects, and reconciles them all.
    const revision = binding.wakes?.role === 'for' ? hook.revision : undefined;
    const isOutdated = revision === undefined ? undefined : isFromOtherRevision.bind(undefined, hook);
    const notesPrefix = rereadNotePrefix(this.#queue.spec.name, hook.name, binding.name);
    const selections = selectionsOf(binding);
    const unlisted = new Set(selections);
    const generation = this.#generationOf(selections.map((each) => selectorsHash(each, binding, finalizer)));
    this.#state.setMark('finalizer', finalizer);
    if (finalizer) void recordFinalizer(finalizer, context);

    const subscribe = (selection: Selection, ready: () => void): void => {
      const { watch, scope } = watches.watchFor(selection, hook.name);
      const state = stateOf(selectionCheckpointKey(this.#state.id, selection));
      // Under new selectors the stream would not mention the objects that they let in or shut out. A list does.
      const selectors = selectorsHash(selection, binding, finalizer, revision);
      const lastPosition = state.position;
      if (state.mark('selectors') !== selectors) state.position = undefined;
      state.setMark('selectors', selectors);
      const rereadNotes = readRereadNotes.bind(undefined, bucket, notesPrefix, selection.namespace);
      const options = { binding, state, sink: this, scope, ...filters, isOutdated, finalizer, generation, rereadNotes };
      watch.subscribers.add(new Subscription({ ...options, lastPosition }), {
        following: () => {
          unlisted.delete(selection);
          if (unlisted.size === 0) this.#open();
          ready();
        },
        unserved: () => {
          // Whatever appears once the CRD is there is new, not existing.
          if (binding.existing === 'ignored') this.#open();
          ready();
        },
      });
    };
    await Promise.all(selections.map((selection) => new Promise<void>((ready) => subscribe(selection, ready))));
  }

  emit(change: Change, acknowledge: Acknowledge): void {
    const runsKubectl = this.#queue.spec.runsPrograms === true;
    const writer = change.event === 'deleted' ? 'other' : lastWriterOf(change.object, this.#fieldManager, runsKubectl);
    this.throttle.pass(change, this.#controller?.causeOf(this.#address.binding, change, writer) ?? writer, acknowledge);
  }

  listed(): void {
    this.#controller?.listed(this.#address.binding);
  }

  filtered(): void {
    this.filteredCount++;
  }

  /** Counts the deploys that changed the selectors, since each can add or unselect an object that has not changed. */
  #generationOf(selectorHashes: readonly string[]): string | undefined {
    const state = this.#state;
    const selectors = hashOf(...selectorHashes.toSorted());
    const hasChanged = (state.mark('selectors') ?? selectors) !== selectors;
    if (hasChanged) state.setMark('generation', String(Number(state.mark('generation') ?? 0) + 1));
    state.setMark('selectors', selectors);
    return state.mark('generation');
  }

  /** Ends the muting. A hook that gets `synchronized` lists for itself, and so learns of the objects that were muted. */
  #open(): void {
    if (this.#isOpen) return;
    this.#isOpen = true;
    this.isMuted = false;
    const { hook, binding } = this.#address;
    const record = (): void => this.#state.setMark('opened', hook.revision);
    if (binding.existing !== 'synchronized') record();
    else if (this.#state.mark('opened') !== hook.revision)
      this.#queue.send(synchronizedEvent(this.#address, new Date()), record);
  }
}
