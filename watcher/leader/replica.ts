import { setMaxListeners } from 'node:events';
import { backoff } from '../../core/lib/backoff.ts';
import type { StoredObject } from '../../core/kube/objects.ts';
import { WATCHER_READY } from '../../core/contract/log-messages.ts';
import type { WatcherProgress } from '../../core/contract/watcher-progress.ts';
import { WATCHER_STATUS_VERSION, type WatcherStatus } from '../../core/contract/watcher-status.ts';
import { describeAwsError } from '../aws-error.ts';
import { termOfKey } from '../checkpoint/format.ts';
import { segmentKeys } from '../checkpoint/load.ts';
import { pause, untilAborted } from '../pause.ts';
import type { SendBatch } from '../send/batch.ts';
import { FailureTracker } from '../failure-tracker.ts';
import { Watcher, type WatcherOptions } from '../watcher.ts';
import type { LeaseTiming } from './election.ts';
import { LeaseLock } from './lease-lock.ts';

export interface ReplicaOptions extends Omit<WatcherOptions, 'term' | 'cluster' | 'senderFor'> {
  readonly lease: { readonly namespace: string; readonly name: string };
  readonly identity: string;
  readonly senderFor: (functionName: string, leaseUntil: () => number) => SendBatch;
  /** Awaited before the log says that the watcher is ready. */
  readonly beforeReady?: () => Promise<void>;
  readonly leaseTiming?: LeaseTiming;
}

/** A leader that cannot open its checkpoint in this many tries lets the other replica try. */
const MAX_OPEN_FAILURES = 8;
const STEP_BACK_MS = 2000;

/** One watcher process: a standby until it has the Lease, and again when it has lost it. */
export class Replica {
  readonly #options: ReplicaOptions;
  readonly #lock: LeaseLock;
  readonly #stopping = new AbortController();
  readonly #failures: FailureTracker;
  readonly #ended: Promise<void>;
  #leading: { readonly term: number; readonly watcher: Watcher } | undefined;
  #whyNotLeading: string | undefined;

  constructor(options: ReplicaOptions) {
    const { transport, lease, identity, log, leaseTiming: timing } = options;
    this.#options = options;
    this.#lock = new LeaseLock({ transport, ...lease, identity, log, timing });
    this.#failures = new FailureTracker((reason) => log.warn('cannot open the checkpoint; retrying', { reason }));
    this.#ended = this.#run(this.#stopping.signal);
  }

  /** Undefined on a standby. */
  status(): WatcherStatus | undefined {
    if (!this.#leading) return undefined;
    const { term, watcher } = this.#leading;
    const { identity: leader, manifest } = this.#options;
    const time = new Date().toISOString();
    return { version: WATCHER_STATUS_VERSION, time, leader, term, revision: manifest.revision, ...watcher.status };
  }

  /** Undefined on a standby. */
  progress(): WatcherProgress | undefined {
    return this.#leading?.watcher.progress;
  }

  /** Why its last try to lead failed, unless it has led since. */
  whyNotLeading(): string | undefined {
    return this.#whyNotLeading;
  }

  /** Whether it has reached the Lease lately, as a leader or as a standby. */
  isInTouch(): boolean {
    return this.#lock.isInTouch;
  }

  /** A leader drains, saves and hands over. */
  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#ended;
  }

  async #run(signal: AbortSignal): Promise<void> {
    const lastTerm = (): Promise<number> => this.#lastTerm(signal);
    for (let term; (term = await this.#lock.acquire(lastTerm, signal)) !== undefined;) await this.#lead(term);
  }

  async #lastTerm(signal: AbortSignal): Promise<number> {
    try {
      return termOfKey((await segmentKeys(this.#options.bucket, signal))[0] ?? '') ?? 0;
    } catch (cause) {
      this.#whyNotLeading = `It cannot list its checkpoints in S3: ${describeAwsError(cause)}`;
      throw new Error(this.#whyNotLeading, { cause });
    }
  }

  async #lead(term: number): Promise<void> {
    const { log, manifest } = this.#options;
    const over = new AbortController();
    // A checkpoint's segments are read side by side.
    setMaxListeners(0, over.signal);
    const end = (): void => over.abort();
    if (this.#stopping.signal.aborted) end();
    this.#stopping.signal.addEventListener('abort', end, { signal: over.signal });
    void this.#lock.keep(over.signal).then(end);

    const watcher = await this.#open(term, over.signal);
    if (!watcher) {
      end();
      await this.#lock.release();
      return pause(STEP_BACK_MS, this.#stopping.signal);
    }
    log.info(`leading, in term ${term}`, { term });
    this.#leading = { term, watcher };
    this.#whyNotLeading = undefined;
    void watcher.start().then(async () => {
      await this.#options.beforeReady?.();
      if (!over.signal.aborted)
        log.info(WATCHER_READY, { revision: manifest.revision, functions: manifest.functions.length });
    });
    await untilAborted(over.signal);
    this.#leading = undefined;

    if (!this.#stopping.signal.aborted) {
      watcher.abandon();
      log.warn(`lost the Lease of term ${term}`, { term });
    } else if (await watcher.stop()) {
      const handover = (await this.#lock.release()) ? 'handed over the Lease' : 'left the Lease to run out';
      log.info(`stopped leading, and ${handover}`, { term });
    } else log.warn('stopped with a send unanswered, so the next leader waits for the Lease to run out');
  }

  async #open(term: number, signal: AbortSignal): Promise<Watcher | undefined> {
    const { transport } = this.#options;
    const senderFor = (name: string): SendBatch => this.#options.senderFor(name, () => this.#lock.validUntil(term));
    let watcher: Watcher | undefined;
    for (let failures = 1; failures <= MAX_OPEN_FAILURES && !signal.aborted; failures++) {
      try {
        // This namespace lasts as long as its cluster, so its uid identifies the cluster.
        const { metadata } = await transport.json<StoredObject>({ path: '/api/v1/namespaces/kube-system', signal });
        watcher ??= await Watcher.open({ ...this.#options, term, cluster: metadata.uid, senderFor }, signal);
        await watcher.recordTerm(signal);
        return watcher;
      } catch (error) {
        const reason = describeAwsError(error);
        this.#whyNotLeading = `It cannot open its checkpoint: ${reason}`;
        if (!signal.aborted) this.#failures.note(reason);
        await pause(backoff(failures, 200, 5000, Math.random()), signal);
      }
    }
    return undefined;
  }
}
