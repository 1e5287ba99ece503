import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Bucket } from '../core/aws/bucket.ts';
import { isController } from '../core/contract/inbox.ts';
import type { KubeTransport } from '../core/kube/transport.ts';
import type { Logger } from '../core/lib/log.ts';
import type { Manifest } from '../core/contract/manifest.ts';
import type { WatcherProgress } from '../core/contract/watcher-progress.ts';
import type { WatcherStatus } from '../core/contract/watcher-status.ts';
import { Checkpointer } from './checkpoint/checkpointer.ts';
import { wakeUpsCheckpointKey } from './checkpoint/keys.ts';
import { SegmentChain } from './checkpoint/segment-chain.ts';
import { loadCheckpoint, type Checkpoint } from './checkpoint/load.ts';
import { WakeUpState } from './checkpoint/wake-up-state.ts';
import { finalizerOf } from './events.ts';
import type { InboxQueue } from './inbox/inbox-queue.ts';
import type { PublishContext } from './publish/context.ts';
import { FunctionPublisher } from './publish/function-publisher.ts';
import { runNoteSweeper } from './publish/note-sweeper.ts';
import { bindingStatesFor } from './checkpoint/bindings.ts';
import { endsWithin } from './pause.ts';
import type { SendBatch } from './send/batch.ts';
import { SendBuffer } from './send/send-buffer.ts';
import type { WatchTiming } from './watch/api.ts';
import { conditionOf, digesterOf } from './watch/filters.ts';
import { WatchRegistry } from './watch/registry.ts';

export interface WatcherOptions {
  readonly deployment: string;
  readonly manifest: Manifest;
  /** Higher than that of every earlier leader. */
  readonly term: number;
  /** The cluster's identity. */
  readonly cluster: string;
  readonly transport: KubeTransport;
  readonly bucket: Bucket;
  readonly senderFor: (functionName: string) => SendBatch;
  readonly inboxFor?: (functionName: string) => InboxQueue;
  readonly isQueueEmpty?: (functionName: string) => Promise<boolean>;
  readonly log: Logger;
  readonly timing?: WatchTiming;
}

/** Unsent events that all queues together may hold, and the least that each one gets. */
const BUFFER_BYTES = 4_000_000;
const MIN_BUFFER_BYTES = 256_000;
// The steps of a handover. With the Lease's release they stay under 2 s.
const DRAIN_MS = 600;
const ANSWER_MS = 400;
const LAST_CHECKPOINT_MS = 600;
const DELETE_MS = 200;

/** What a replica does for one term as leader. */
export class Watcher {
  readonly #stopping = new AbortController();
  readonly #watches: WatchRegistry;
  readonly #publishers: readonly FunctionPublisher[];
  readonly #checkpointer: Checkpointer;
  readonly #sweepNotes: () => Promise<void>;
  #ready = false;

  /** Call `recordTerm` next. */
  static async open(options: WatcherOptions, signal: AbortSignal): Promise<Watcher> {
    const checkpoint = await loadCheckpoint({ ...options, signal });
    reportRetiredFinalizers(checkpoint, options);
    return new Watcher(options, checkpoint);
  }

  private constructor(options: WatcherOptions, checkpoint: Checkpoint) {
    const { manifest, term, cluster, bucket, senderFor, log } = options;
    const { signal } = this.#stopping;
    // Every watch and timer listens to it.
    setMaxListeners(0, signal);
    const statesByKey = bindingStatesFor(manifest, checkpoint.states);
    const wakeUps = new Map(
      manifest.functions.filter(isController).map(({ name }) => {
        const key = wakeUpsCheckpointKey(name);
        return [name, checkpoint.wakeUps.get(key) ?? new WakeUpState(key)];
      }),
    );
    const states = [...statesByKey.values(), ...wakeUps.values()];
    const chain = new SegmentChain(states, term, cluster, checkpoint.keys);
    this.#checkpointer = new Checkpointer({ chain, states, bucket, log });
    this.#watches = new WatchRegistry({ ...options, signal });

    // The term alone could repeat within SQS's five minutes, were the Lease and the bucket both replaced.
    const sender = `${term}.${randomUUID()}`;
    let sends = 0;
    const context: PublishContext = {
      ...options,
      signal,
      watches: this.#watches,
      stateOf: (key) => statesByKey.get(key)!,
      wakeUpsOf: (name) => wakeUps.get(name),
      whenSaved: (listener) => this.#checkpointer.whenSaved(listener),
      digesterOf: sharedByText((filter) => digesterOf(filter, log)),
      conditionOf: sharedByText((filter) => conditionOf(filter, log)),
      nextDeduplicationId: () => `${sender}.${++sends}`,
    };
    this.#sweepNotes = () => runNoteSweeper(manifest, context);
    const capacityBytes = Math.max(BUFFER_BYTES / manifest.functions.length, MIN_BUFFER_BYTES);
    this.#publishers = manifest.functions.map((spec) => {
      const buffer = new SendBuffer({ name: spec.name, send: senderFor(spec.name), capacityBytes, log });
      return new FunctionPublisher(spec, buffer, context);
    });
  }

  get status(): Pick<WatcherStatus, 'ready' | 'watches' | 'hooks' | 'queues' | 'checkpointFault'> {
    return {
      ready: this.#ready,
      watches: this.#watches.statuses,
      hooks: this.#publishers.flatMap(({ hookStatuses }) => hookStatuses),
      queues: this.#publishers.map(({ queueStatus }) => queueStatus),
      checkpointFault: this.#checkpointer.failures.lasting,
    };
  }

  get progress(): WatcherProgress {
    const total = (count: (publisher: FunctionPublisher) => number | undefined): number =>
      this.#publishers.reduce((sum, publisher) => sum + (count(publisher) ?? 0), 0);
    const retries = this.#publishers.flatMap(({ spec, controller }) =>
      controller ? [[spec.name, controller.retrying.length] as const] : [],
    );
    return {
      unsent: total(({ unsent }) => unsent),
      watches: this.#watches.progress,
      wakeUps: total(({ controller }) => controller?.pending),
      retries: Object.fromEntries(retries),
      inboxMessages: total(({ inbox }) => inbox?.heldCount),
    };
  }

  /**
   * Saves the last checkpoint under this term before anything is sent, so that a crash from here on is known as one.
   * If it fails, call it again: a second watcher of this term would mix its segments with those already written.
   */
  recordTerm(signal: AbortSignal): Promise<void> {
    return this.#checkpointer.save(false, signal);
  }

  /** Resolves when every binding has listed, or is waiting for its CRD. */
  async start(): Promise<void> {
    void this.#checkpointer.run(this.#stopping.signal);
    void this.#sweepNotes();
    await Promise.all(this.#publishers.map((publisher) => publisher.start()));
    this.#ready = !this.#stopping.signal.aborted;
  }

  /** Drains and saves. Resolves to whether every send was answered, so that none can land after a successor's. */
  async stop(): Promise<boolean> {
    this.#stopping.abort();
    const buffers = this.#publishers.map(({ buffer }) => buffer);
    for (const { watches } of this.#publishers) watches.forEach((watch) => watch.releaseHeld());
    await endsWithin(DRAIN_MS, Promise.all(buffers.map((buffer) => buffer.drained())));
    await endsWithin(ANSWER_MS, Promise.all(buffers.map((buffer) => buffer.close())));
    const isAllAnswered = buffers.every((buffer) => buffer.isAllAnswered);
    const isClean = isAllAnswered && buffers.every(({ size }) => size === 0);
    // If this fails, the successor starts from an earlier checkpoint, and repeats a few events.
    await this.#checkpointer.save(isClean, AbortSignal.timeout(LAST_CHECKPOINT_MS)).catch(() => undefined);
    await endsWithin(DELETE_MS, Promise.all(this.#publishers.flatMap(({ inbox }) => inbox?.deleted() ?? [])));
    return isAllAnswered;
  }

  /** Stops at once, for a leader that has been deposed. */
  abandon(): void {
    this.#stopping.abort();
    for (const { buffer } of this.#publishers) void buffer.close();
  }
}

function sharedByText<Made>(make: (text: string) => Made): (text: string) => Made {
  const made = new Map<string, Made>();
  return (text) => made.get(text) ?? made.set(text, make(text)).get(text)!;
}

function reportRetiredFinalizers({ states }: Checkpoint, { deployment, manifest, log }: WatcherOptions): void {
  const hooks = manifest.functions.flatMap((spec) => spec.hooks);
  const inUse = new Set(
    hooks.flatMap((hook) => hook.bindings.map((binding) => finalizerOf({ deployment, hook, binding }))),
  );
  for (const finalizer of [...states.values()].flatMap((state) => state.mark('finalizer') ?? [])) {
    const reason = 'Objects that still have it cannot be deleted: run hookline finalizers remove';
    if (!inUse.has(finalizer))
      log.warn(`no binding releases the finalizer ${finalizer} any more`, { finalizer, reason });
  }
}
