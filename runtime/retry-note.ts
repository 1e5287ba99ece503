import { retriesPrefix } from '../core/contract/bucket-layout.ts';
import { RetryAfter } from '../core/contract/outcomes.ts';
import { RETRY_NOTE_VERSION, type RetryNote } from '../core/contract/retry-note.ts';
import { messageOf } from '../core/lib/errors.ts';
import { hashOf } from '../core/lib/hash.ts';
import type { Invocation } from './invocation.ts';
import type { Decision, Settlement } from './settle.ts';
import { withTimeLimit } from './time-limit.ts';

const NOTE_MS = 1000;

/** Tells `hookline status` that a lane is failing, or no longer is. A first run that succeeds makes no request. */
export async function updateRetryNote(invocation: Invocation, decision: Decision, end: Settlement): Promise<void> {
  const { spec, services, route, message, attempts, log } = invocation;
  // Modules report their failures by module. A deploy's requeue says nothing of the hook.
  if (!route.hook || spec.converges || decision.kind === 'requeue' || decision.kind === 'leave') return;
  // A hook that asks for its retry is waiting, and has not failed.
  const isFailing = end.outcome === 'retry' && !('error' in decision && decision.error instanceof RetryAfter);
  const failures = attempts.earlier + message.receives;
  if (!isFailing && failures === 1) return;

  const { MessageGroupId: lane = '', ApproximateFirstReceiveTimestamp: firstReceived } = message.record.attributes;
  const key = `${retriesPrefix(spec.name)}${hashOf(lane)}.json`;
  const note: RetryNote = {
    version: RETRY_NOTE_VERSION,
    hook: route.hook.name,
    subject: route.event.subject,
    failures,
    since: new Date(Number(firstReceived ?? Date.now())).toISOString(),
    retryAt: new Date(Date.now() + (end.retryInSeconds ?? 0) * 1000).toISOString(),
    reason: end.reason ?? '',
  };
  await withTimeLimit(NOTE_MS, async (signal) => {
    const bucket = await services.bucket();
    await (isFailing ? bucket.write(key, JSON.stringify(note), signal) : bucket.delete(key, signal));
  }).catch((error: unknown) => log.debug('cannot update the note for hookline status', { reason: messageOf(error) }));
}
