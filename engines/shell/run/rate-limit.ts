import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_DELAY_SECONDS, retryAfter } from '../../../core/contract/outcomes.ts';
import { MAX_PAUSE_SECONDS, type Rate } from '../common/catalog.ts';
import type { Run } from '../../../runtime/runner.ts';
import { markerKey, type Markers } from '../../../runtime/services/markers.ts';

/** A token bucket as one number: the time at which it is full again. */
export function takeToken(
  fullAt: number,
  { intervalMs, burst }: Rate,
  now: number,
): { waitMs: number; fullAt: number } {
  const from = Math.max(fullAt, now);
  return { waitMs: Math.max(0, from - (burst - 1) * intervalMs - now), fullAt: from + intervalMs };
}

const keyOf = (hookName: string, rate: Rate): string => markerKey('rate', hookName, String(rate.intervalMs));

/** Holds the run, and with it its lane, until the hook's `settings` allow one more. */
export async function waitForTurn({ hook, context }: Run, rate: Rate, markers: Markers): Promise<void> {
  const { signal, attempt } = context;
  const key = keyOf(hook.name, rate);
  const { waitMs, fullAt } = takeToken(await markers.read(key, signal), rate, Date.now());
  // The limit must never lose an event, so one that cannot go back to the queue runs early.
  const canReturn = attempt < hook.retry.attempts;
  if (waitMs > MAX_PAUSE_SECONDS * 1000 && canReturn) {
    throw retryAfter(Math.min(waitMs / 1000, MAX_DELAY_SECONDS), 'The hook waits for its executionMinInterval');
  }
  await markers.write(key, fullAt, signal);
  await sleep(Math.min(waitMs, MAX_PAUSE_SECONDS * 1000), undefined, { signal });
}

/** The same for a run that is part of longer work and cannot go back to the queue. It is early if the wait is long. */
export async function pauseForTurn(hookName: string, rate: Rate, markers: Markers, signal: AbortSignal): Promise<void> {
  const key = keyOf(hookName, rate);
  const now = Date.now();
  const { waitMs, fullAt } = takeToken(await markers.read(key, signal), rate, now);
  const pauseMs = Math.min(waitMs, MAX_PAUSE_SECONDS * 1000);
  // An early run empties the bucket and no more, or each would push the hook's events further off.
  await markers.write(key, fullAt - (waitMs - pauseMs), signal);
  await sleep(pauseMs, undefined, { signal });
}

/** The same for a review, which cannot come back later. It fails at once unless half its time would be left to run in. */
export async function waitWithinReview(
  hook: { readonly name: string; readonly file: string },
  rate: Rate,
  markers: Markers,
  { signal, deadline }: { readonly signal: AbortSignal; readonly deadline: number },
): Promise<void> {
  const key = keyOf(hook.name, rate);
  const { waitMs, fullAt } = takeToken(await markers.read(key, signal), rate, Date.now());
  if (waitMs > (deadline - Date.now()) / 2) {
    throw new Error(
      `${hook.file} may not run for another ${Math.ceil(waitMs / 1000)} s, which is too late for this review: raise its executionBurst, or lower its executionMinInterval`,
    );
  }
  await markers.write(key, fullAt, signal);
  await sleep(waitMs, undefined, { signal });
}
