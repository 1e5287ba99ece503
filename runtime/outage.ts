import { hasStatus, NoAnswerError } from '../core/kube/errors.ts';
import type { KubeTransport } from '../core/kube/transport.ts';
import { causesOf } from '../core/lib/errors.ts';
import { NoAnswerInTime, withTimeLimit } from './time-limit.ts';

/** An expired credential, a throttle, and a server that is starting or stopping. No event causes these. */
const OUTAGE_STATUSES = [401, 429, 502, 503];

export const showsOutage = (error: unknown): boolean =>
  error instanceof NoAnswerError || hasStatus(error, ...OUTAGE_STATUSES);

/**
 * Whether the cluster is to blame for a failed run. A 500, a timeout or a failed kubectl may be the event's own doing,
 * so for those it asks the API server whether it is ready.
 */
export async function isOutage(error: unknown, transport: KubeTransport, limitMs: number): Promise<boolean> {
  if (causesOf(error).some(showsOutage)) return true;
  try {
    await withTimeLimit(limitMs, async (signal) => (await transport.open({ path: '/readyz', signal })).resume());
    return false;
  } catch (answer) {
    return showsOutage(answer) || hasStatus(answer, 500, 504) || answer instanceof NoAnswerInTime;
  }
}
