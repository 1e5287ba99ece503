import { vi } from 'vitest';

/**
 * Runs work that ends only at a time limit, with a clock for `setTimeout` that makes the limit come at once.
 * The clock stands still until `isWaiting`, so that earlier steps do not run into limits of their own.
 */
export async function fastForward<Result>(work: () => Promise<Result>, isWaiting = () => true): Promise<Result> {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  const ticking = setInterval(() => isWaiting() && vi.advanceTimersByTime(2000), 50);
  try {
    return await work();
  } finally {
    clearInterval(ticking);
    vi.useRealTimers();
  }
}
