import { KubeError } from '../../core/kube/errors.ts';
import { pause, untilAborted } from '../pause.ts';
import { problemOf, STREAM_REFUSED, type WatchApi } from './api.ts';
import type { WatchHealth } from './health.ts';
import type { NamespaceScope } from './namespace-scope.ts';
import { INITIAL_STATE, step, type Problem, type WatchInput, type WatchState } from './state.ts';
import { SubscriberSet } from './subscriber-set.ts';
import { oldestFirst } from './versions.ts';

export interface SharedWatchOptions {
  readonly api: WatchApi;
  readonly health: Pick<WatchHealth, 'heard' | 'working' | 'failed'>;
  readonly scope?: NamespaceScope | undefined;
  readonly signal: AbortSignal;
  /** For tests that cannot wait out a backoff. */
  readonly wait?: typeof pause;
}

/** How many more streams a watch may open for subscribers with busy lanes. Each takes those too slow for the one before. */
const MAX_SLOWER_STREAMS = 3;

/** One list-and-watch. It does what the state machine says, and tells the machine what happened. */
export class SharedWatch {
  readonly subscribers: SubscriberSet;
  readonly #options: SharedWatchOptions;
  #slower: SharedWatch | undefined;
  #state: WatchState = INITIAL_STATE;
  #interruption = new AbortController();
  #isStreaming = false;
  /** The watch's streams that have failed and not opened since. They share one health, which a working one must not clear. */
  readonly #failing: Set<SharedWatch>;

  constructor(options: SharedWatchOptions, faster: readonly SharedWatch[] = []) {
    const { api, scope, health, signal } = options;
    const interrupt = (): void => this.#interruption.abort();
    const slower = (): SubscriberSet => {
      if (!this.#slower) void (this.#slower = new SharedWatch(options, [...faster, this])).run();
      return this.#slower.subscribers;
    };
    const previous = faster.at(-1);
    this.#options = options;
    this.#failing = previous ? previous.#failing : new Set();
    this.subscribers = new SubscriberSet({
      api,
      scope,
      interrupt,
      onExpired: (error) => health.failed('expired', error),
      slower: faster.length < MAX_SLOWER_STREAMS ? slower : undefined,
      faster: previous?.subscribers,
    });
    scope?.onChange(interrupt);
    signal.addEventListener('abort', interrupt);
  }

  /** Every change up to this version has been filtered or buffered for sending. Undefined unless the streams are open. */
  get position(): string | undefined {
    const positions: string[] = [];
    for (let watch = this as SharedWatch | undefined; watch; watch = watch.#slower) {
      if (watch.subscribers.isEmpty) continue;
      if (!watch.#isStreaming || watch.#interruption.signal.aborted) return undefined;
      positions.push(watch.subscribers.oldestPosition!);
    }
    return oldestFirst(positions)[0];
  }

  /** Runs until the signal fires. No failure ends it. */
  async run(): Promise<void> {
    const { signal, wait = pause } = this.#options;
    while (!signal.aborted) {
      const input = await this.#act().catch((error: unknown) => (signal.aborted ? undefined : this.#failure(error)));
      const waitMs = input ? this.#step(input) : 0;
      if (waitMs > 0) await wait(waitMs, signal);
    }
  }

  async #act(): Promise<WatchInput> {
    const { api, signal } = this.#options;
    switch (this.#state.phase) {
      case 'discovering':
        await api.discover(signal);
        return { kind: 'discovered' };
      case 'listing':
        this.#interruption = new AbortController();
        await this.subscribers.catchUp(signal);
        return { kind: 'listed' };
      case 'watching':
        return this.#watch(this.#interruption.signal);
    }
  }

  async #watch(interruption: AbortSignal): Promise<WatchInput> {
    const { api, health, signal } = this.#options;
    const version = this.subscribers.oldestPosition;
    if (version === undefined) {
      this.#failing.delete(this);
      await untilAborted(interruption);
      return { kind: 'interrupted' };
    }
    try {
      const events = await api.watch(version, interruption);
      const opened = performance.now();
      this.#failing.delete(this);
      if (this.#failing.size === 0) health.heard();
      this.subscribers.streamOpened();
      this.#isStreaming = true;
      for await (const event of events) {
        await this.subscribers.announce(event, signal);
        this.#step({ kind: 'advanced' });
        if (interruption.aborted) break;
      }
      if (!interruption.aborted) return { kind: 'closed', lastedMs: performance.now() - opened };
    } catch (error) {
      if (!interruption.aborted) throw error;
    } finally {
      this.#isStreaming = false;
    }
    return { kind: 'interrupted' };
  }

  #failure(error: unknown): WatchInput {
    const problem = problemOf(error);
    this.#failed(problem, error);
    // Neither holds up the watcher's start.
    if (problem === 'unserved' || problem === 'unwatchable') this.subscribers.kindUnserved();
    if (problem === 'expired') this.subscribers.historyExpired();
    const retryAfterSeconds = error instanceof KubeError ? error.retryAfterSeconds : undefined;
    return { kind: 'failed', problem, retryAfterSeconds };
  }

  #failed(problem: Problem, error: unknown): void {
    this.#failing.add(this);
    this.#options.health.failed(problem, error);
  }

  /** Returns how long to wait before the next action. */
  #step(input: WatchInput): number {
    const { next, waitMs } = step(this.#state, input, Math.random());
    this.#state = next;
    if (input.kind === 'closed' && next.failures > 0) this.#failed('unavailable', new Error(STREAM_REFUSED));
    else if ((input.kind === 'closed' || input.kind === 'advanced') && this.#failing.size === 0)
      this.#options.health.working();
    return waitMs;
  }
}
