// Some events only wake a hook, which then looks at the present state: a tick, or a change that it sees in a snapshot.
// One rule holds for them all: a successful run covers every such wake-up that was queued before the run began.
import { EventType } from '../core/contract/event.ts';
import { messageOf } from '../core/lib/errors.ts';
import type { Logger } from '../core/lib/log.ts';
import type { RoutedInvocation } from './invocation.ts';
import { MARKER_LIMIT_MS, markerKey, type Markers } from './services/markers.ts';
import { withTimeLimit } from './time-limit.ts';

/** SQS's clock stamps the event, and the function's clock stamps the run. */
const CLOCK_MARGIN_MS = 250;
/** Longer than a cold start, so only a schedule that has fallen behind has ticks which wait this long. */
const LATE_TICK_MS = 5000;

interface Queued {
  readonly event: { readonly type: string };
  readonly sentAt: number;
}

export interface WakeUp extends Queued {
  /** Wake-ups with the same key ask for the same work. It also names their marker in the bucket. */
  readonly key: string;
  /** False spares the calls to the bucket. Only this instance's own runs are then known. */
  readonly usesMarker: boolean;
  readonly log: Logger;
}

/** Whether a successful run that began at `began` covers the event. Nothing covers a person's request to run. */
export function isCoveredBy(began: number, { event, sentAt }: Queued, marginMs = CLOCK_MARGIN_MS): boolean {
  // A time in the future is from a clock that was ahead, and would cover changes that no run has seen.
  return event.type !== EventType.runRequested && sentAt + marginMs < began && began <= Date.now();
}

/** Undefined unless the binding is a schedule. */
export function tickWakeUp({ route: { event, hook, binding }, message, log }: RoutedInvocation): WakeUp | undefined {
  if (binding.type !== 'schedule') return undefined;
  // A worker's clock may be ahead of SQS's, but it is close to the watcher's, which gave the tick its time.
  const sentAt = Math.max(message.sentAt, Date.parse(event.time));
  const key = markerKey('tick', hook.name, hook.revision, binding.name);
  return { key, event, sentAt, usesMarker: Date.now() - message.sentAt > LATE_TICK_MS, log };
}

/** When the last successful run began, by key. A marker only saves work: if it is out of reach, the hook runs. */
export class LastRuns {
  readonly #markers: Markers;
  /** What this instance knows already, which spares a burst of wake-ups its reads. */
  readonly #began = new Map<string, number>();

  constructor(markers: Markers) {
    this.#markers = markers;
  }

  async covers(wakeUp: WakeUp): Promise<boolean> {
    const { key } = wakeUp;
    if (isCoveredBy(this.#began.get(key) ?? 0, wakeUp)) return true;
    const began = await useMarker(wakeUp, (signal) => this.#markers.read(key, signal));
    if (began === undefined) return false;
    this.#began.set(key, began);
    return isCoveredBy(began, wakeUp);
  }

  /** Call it after the run for that wake-up has succeeded. */
  async record(wakeUp: WakeUp, began: number): Promise<void> {
    this.#began.set(wakeUp.key, began);
    await useMarker(wakeUp, (signal) => this.#markers.write(wakeUp.key, began, signal));
  }
}

async function useMarker<Result>(
  { usesMarker, log }: WakeUp,
  call: (signal: AbortSignal) => Promise<Result>,
): Promise<Result | undefined> {
  if (!usesMarker) return undefined;
  return withTimeLimit(MARKER_LIMIT_MS, call).catch((error: unknown) => {
    log.warn("the last run's marker is out of reach, so the hook may run more often", { reason: messageOf(error) });
    return undefined;
  });
}
