import { backoff } from '../../core/lib/backoff.ts';

export interface WatchState {
  /** `listing` lists for the subscribers that have no position. Often there are none. */
  readonly phase: 'discovering' | 'listing' | 'watching';
  /** The tries in a row that achieved nothing. */
  readonly failures: number;
}

export type Problem =
  /** The cluster does not serve the kind: a missing CRD, or a 404. */
  | 'unserved'
  /** The API server no longer has the history from our version: a 410 in either form. */
  | 'expired'
  | 'forbidden'
  /** The kind has no watch, as the metrics APIs have none, or has no namespaces to select by. */
  | 'unwatchable'
  /** Anything else, such as a reset, silence, 429 or 503. */
  | 'unavailable';

export type WatchInput =
  | { readonly kind: 'discovered' }
  | { readonly kind: 'listed' }
  /** An event was queued for sending, or a bookmark came. */
  | { readonly kind: 'advanced' }
  /** We ended the stream, because a subscriber or a namespace has joined. */
  | { readonly kind: 'interrupted' }
  | { readonly kind: 'closed'; readonly lastedMs: number }
  | { readonly kind: 'failed'; readonly problem: Problem; readonly retryAfterSeconds?: number | undefined };

export interface Step {
  readonly next: WatchState;
  readonly waitMs: number;
}

export const INITIAL_STATE: WatchState = { phase: 'discovering', failures: 0 };

const FIRST_WAIT_MS = 250;
const MAX_WAIT_MS = 15_000;
const MAX_DISCOVERY_WAIT_MS = 3000;
const MAX_RETRY_AFTER_SECONDS = 300;
/** A stream that ends sooner was turned away rather than timed out. */
const HEALTHY_STREAM_MS = 1000;

/** Decides what a watch does after each success or failure, and how long it waits first. `random` is from 0 up to 1. */
export function step(state: WatchState, input: WatchInput, random: number): Step {
  const { failures } = state;
  const proceed = (phase: WatchState['phase'], count = failures): Step => ({
    next: { phase, failures: count },
    waitMs: 0,
  });
  const retry = (phase: WatchState['phase'], maxMs = MAX_WAIT_MS, leastMs = 0): Step => ({
    next: { phase, failures: failures + 1 },
    waitMs: Math.max(backoff(failures + 1, FIRST_WAIT_MS, maxMs, random), leastMs),
  });
  switch (input.kind) {
    case 'discovered':
    case 'interrupted':
      return proceed('listing');
    case 'listed':
      // The count stays, so that a server which lists but will not watch is not listed in a tight loop.
      return proceed('watching');
    case 'advanced':
      return proceed('watching', 0);
    case 'closed':
      return input.lastedMs >= HEALTHY_STREAM_MS ? proceed('listing', 0) : retry('listing');
    case 'failed': {
      if (input.problem === 'unserved') return retry('discovering', MAX_DISCOVERY_WAIT_MS);
      if (input.problem === 'expired' && failures === 0) return proceed('listing', 1);
      const askedMs = Math.min(input.retryAfterSeconds ?? 0, MAX_RETRY_AFTER_SECONDS) * 1000;
      return retry(state.phase === 'discovering' ? 'discovering' : 'listing', MAX_WAIT_MS, askedMs);
    }
  }
}
