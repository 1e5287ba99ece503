import QuickLRU from 'quick-lru';
import { childVersion, type Report } from '../../core/contract/inbox.ts';
import { objectKey } from '../checkpoint/keys.ts';
import type { WakeUpState } from '../checkpoint/wake-up-state.ts';
import type { Backpressure } from '../send/send-buffer.ts';

export interface WorkQueueOptions {
  readonly state: WakeUpState;
  /** The controller's revision. */
  readonly revision: string;
  /** A wake-up whose report takes longer than this no longer holds back the next. The wait doubles each time. */
  readonly reportMs: number;
  /** Undefined for an object that the controller's selectors do not take now. */
  readonly uidOf: (key: string) => string | undefined;
  readonly backpressure: () => Backpressure | undefined;
  readonly send: (key: string, uid: string, failures: number, onAcknowledged: () => void, hadFailed: boolean) => void;
}

/** Why an object is dirty. */
interface Cause {
  /** The object itself has changed, so its failures no longer count. */
  hasChanged: boolean;
  /** Its latest modification. A run that has seen this version has dealt with every one before. */
  version: string | undefined;
  /** By uid, the same for each child that has been added or modified. */
  children?: Map<string, string>;
  /** There is a reason besides those, such as a timer or a child's deletion. */
  hasOther: boolean;
  /** How long it waits for an overdue report that could cover it. */
  heldUntil?: number;
}

const MAX_REPORT_MS = 60 * 60_000;
const LATE_REPORT_MS = 5000;
/** The watch brings a run's own status write within moments of its report, so few need remembering. */
const REMEMBERED_REPORTS = 1000;

/**
 * As in client-go, an object is dirty, being processed, or both. So it has one wake-up in the queue at a time, and all
 * that happens until that run's report becomes one more. Timers and retries are wake-ups that come later.
 */
export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #state: WakeUpState;
  readonly #dirty = new Map<string, Cause>();
  /** The dirty keys that may be sent, oldest first. The others are `#waiting`. */
  readonly #ready = new Set<string>();
  readonly #waiting = new Set<string>();
  readonly #unacknowledged = new Set<string>();
  readonly #processing = new Map<string, { readonly until: number; readonly waitMs: number }>();
  readonly #seenVersions = new QuickLRU<string, readonly string[]>({ maxSize: REMEMBERED_REPORTS });

  constructor(options: WorkQueueOptions) {
    this.#options = options;
    this.#state = options.state;
    for (const [key, { uid, isDirty }] of this.#state.entries) if (isDirty) this.wake(key, uid);
  }

  /** The objects that are dirty or being processed, each counted once or twice. */
  get pending(): number {
    return this.#dirty.size + this.#processing.size;
  }

  /** The object itself has changed. `version` is that of a modification, and undefined for any other change. */
  changed(key: string, uid: string, version?: string): void {
    if (version !== undefined && this.#seenVersions.get(key)?.includes(version)) return;
    const cause = this.#markDirty(key, uid);
    cause.hasChanged = true;
    cause.version = version;
    cause.hasOther ||= version === undefined;
  }

  /** One of the object's children has been added or modified. */
  childChanged(key: string, uid: string, child: { readonly uid: string; readonly version: string }): void {
    const version = childVersion(child.uid, child.version);
    if (this.#seenVersions.get(key)?.includes(version)) return;
    (this.#markDirty(key, uid).children ??= new Map<string, string>()).set(child.uid, version);
  }

  wake(key: string, uid: string): void {
    this.#markDirty(key, uid).hasOther = true;
  }

  /** The object is gone, and its timer with it. */
  forget(key: string, uid: string): void {
    for (const keys of [this.#dirty, this.#ready, this.#waiting, this.#processing]) keys.delete(key);
    this.#state.update(key, uid, { isDirty: false, dueAt: 0, failures: 0 });
  }

  reported(report: Report): void {
    const { uid, sentAt: asOf, dueAt = 0, failures, blockedBy } = report;
    const key = objectKey(report);
    this.#processing.delete(key);
    if (this.#waiting.delete(key)) this.#ready.add(key);

    const entry = this.#state.entries.get(key);
    const selectedUid = this.#options.uidOf(key);
    if ((selectedUid ?? entry?.uid ?? uid) !== uid || asOf < (entry?.asOf ?? 0)) return;
    if (report.revision === this.#options.revision) this.#cover(key, report.versions ?? []);
    // An object that has left the selectors gets no timer, but its `finalize` may need a retry.
    const timer = { dueAt: selectedUid !== undefined || failures > 0 ? dueAt : 0, failures, asOf, blockedBy };
    this.#state.update(key, selectedUid ?? uid, { ...timer, isDirty: this.#isUnsent(key) });
  }

  /** Stops waiting for reports that are overdue, and fires the timers that are due. Returns the keys of those. */
  tick(now: number): string[] {
    const due = this.#state.due(now);
    for (const key of due) {
      const { uid } = this.#state.entries.get(key)!;
      this.#state.update(key, uid, { isDirty: true, dueAt: 0 });
      this.wake(key, uid);
    }
    // An object can go without a wake-up, as when someone removes the finalizer of a failed `finalize`.
    for (const key of this.#state.failing) {
      const { uid, isDirty, dueAt } = this.#state.entries.get(key)!;
      if (!isDirty && dueAt === 0 && this.#options.uidOf(key) === undefined)
        this.#state.update(key, uid, { failures: 0 });
    }
    for (const key of this.#waiting) {
      if (this.#processing.get(key)!.until > now) continue;
      // In a long queue, a run begins when its report is overdue already. These changes may be its own writes.
      const cause = this.#dirty.get(key)!;
      if (!cause.hasOther && (cause.heldUntil ??= now + LATE_REPORT_MS) > now) continue;
      this.#waiting.delete(key);
      this.#ready.add(key);
    }
    return due;
  }

  /** Sends what is ready, as far as the send buffer has room. */
  flush(now: number): void {
    const { backpressure, send, reportMs } = this.#options;
    for (const key of this.#ready) {
      if (backpressure()) return;
      if (this.#unacknowledged.has(key)) continue;
      const { uid, failures: earlier } = this.#state.entries.get(key)!;
      const failures = this.#dirty.get(key)!.hasChanged ? 0 : earlier;
      const waitMs = Math.min(
        (this.#processing.get(key)?.waitMs ?? reportMs / 2) * 2,
        Math.max(MAX_REPORT_MS, reportMs),
      );
      this.#ready.delete(key);
      this.#dirty.delete(key);
      this.#processing.set(key, { until: now + waitMs, waitMs });
      this.#unacknowledged.add(key);
      // The run will set the next timer.
      this.#state.update(key, uid, { dueAt: 0, failures, blockedBy: undefined });
      send(key, uid, failures, () => this.#acknowledged(key), failures < earlier);
    }
  }

  #acknowledged(key: string): void {
    this.#unacknowledged.delete(key);
    const entry = this.#state.entries.get(key);
    if (entry) this.#state.update(key, entry.uid, { isDirty: this.#isUnsent(key) });
  }

  #isUnsent(key: string): boolean {
    return this.#dirty.has(key) || this.#unacknowledged.has(key);
  }

  #markDirty(key: string, uid: string): Cause {
    const entry = this.#state.entries.get(key);
    if (entry?.uid !== uid || !entry.isDirty) this.#state.update(key, uid, { isDirty: true });
    const known = this.#dirty.get(key);
    if (known) return known;
    const cause = { hasChanged: false, version: undefined, hasOther: false };
    this.#dirty.set(key, cause);
    (this.#processing.has(key) ? this.#waiting : this.#ready).add(key);
    return cause;
  }

  /** Takes back the modifications that a run has seen, whether the watch has brought them yet or not. */
  #cover(key: string, versions: readonly string[]): void {
    this.#seenVersions.set(key, versions);
    const cause = this.#dirty.get(key);
    if (!cause) return;
    if (cause.version !== undefined && versions.includes(cause.version)) cause.hasChanged = false;
    for (const [uid, version] of cause.children ?? []) if (versions.includes(version)) cause.children!.delete(uid);
    if (cause.hasChanged || cause.hasOther || cause.children?.size) return;
    this.#dirty.delete(key);
    this.#ready.delete(key);
  }
}
