// With a lane for each object, no lane keeps a binding's events behind its Synchronization. Were they to overlap, the
// Synchronization could end by acting on an older state than an event's.
import { EventType } from '../../../core/contract/event.ts';
import { RequeueError } from '../../../runtime/revision-check.ts';
import type { Run } from '../../../runtime/runner.ts';
import { MARKER_LIMIT_MS, markerKey, type Markers } from '../../../runtime/services/markers.ts';
import { withTimeLimit } from '../../../runtime/time-limit.ts';

/** Covers the return of an event whose run crashed. */
const MARGIN_SECONDS = 120;

/** Holds a binding's events back until its Synchronization is over. A marker says until when they must wait. */
export class SynchronizationGate {
  readonly #markers: Markers;
  readonly #passed = new Set<string>();

  constructor(markers: Markers) {
    this.#markers = markers;
  }

  async pass(run: Run, work: () => Promise<void>): Promise<void> {
    const { hook, binding, event, context } = run;
    const hasLanePerObject = hook.lane === 'object' && binding.queue === undefined;
    if (!hasLanePerObject || binding.type !== 'watch' || binding.existing !== 'synchronized') return work();
    const key = markerKey('synchronization', hook.name, hook.revision, binding.name);
    // No wait outlasts the time by which the next attempt is overdue, as after a cancelled retry.
    const overdueAt = Date.now() + (hook.timeoutSeconds + hook.retry.maxDelaySeconds + MARGIN_SECONDS) * 1000;

    if (event.type !== EventType.synchronized) return this.#awaitTurn(key, overdueAt).then(work);
    await this.#write(key, overdueAt);
    try {
      await work();
    } catch (error) {
      if (context.attempt >= hook.retry.attempts || binding.allowFailure) await this.#write(key, Date.now());
      throw error;
    }
    await this.#write(key, Date.now());
  }

  async #awaitTurn(key: string, overdueAt: number): Promise<void> {
    if (this.#passed.has(key)) return;
    const read = withTimeLimit(MARKER_LIMIT_MS, (signal) => this.#markers.read(key, signal));
    const waitUntil = await read.catch(() => Infinity);
    if (waitUntil > 0 && waitUntil <= Date.now()) return void this.#passed.add(key);
    if (waitUntil === 0)
      await withTimeLimit(MARKER_LIMIT_MS, (signal) => this.#markers.create(key, overdueAt, signal)).catch(() => {});
    throw new RequeueError("The event waits for its binding's Synchronization", { mayTakeDays: true });
  }

  /** Every wait ends by itself, so a failure to write need not fail the run. */
  #write(key: string, time: number): Promise<void> {
    return withTimeLimit(MARKER_LIMIT_MS, (signal) => this.#markers.write(key, time, signal)).catch(() => {});
  }
}
