import type { QueueDepth } from '../../../core/aws/queue-depth.ts';
import { deliverySettings } from '../../../core/contract/delivery-settings.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import type { RetryNote } from '../../../core/contract/retry-note.ts';

/**
 * The time since which a run must have ended, or else the function's queue is not moving.
 * Undefined if its events have not waited that long, or are waiting for a retry.
 */
export function stallBegin(
  spec: FunctionSpec,
  { inFlight, oldestSeconds = 0 }: QueueDepth & { readonly oldestSeconds?: number },
  notes: readonly Pick<RetryNote, 'retryAt' | 'isTimer'>[],
  stallMs: number,
  now: number,
): number | undefined {
  const waitMs = stallMs + (inFlight > 0 ? deliverySettings(spec).lambdaTimeoutSeconds * 1000 : 0);
  const isRetrying = notes.some(({ retryAt, isTimer }) => !isTimer && Date.parse(retryAt) > now - waitMs);
  return oldestSeconds * 1000 < waitMs || isRetrying ? undefined : now - waitMs;
}
