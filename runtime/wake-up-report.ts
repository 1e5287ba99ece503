// A message that waits for its retry blocks its lane, so a change of the object would have to wait too. A controller
// therefore finishes with every wake-up at once, and has the watcher send another when a retry or a timer is due.
import { EventType } from '../core/contract/event.ts';
import { INBOX_VERSION, type Report } from '../core/contract/inbox.ts';
import type { RetryPolicy } from '../core/contract/manifest.ts';
import type { Invocation } from './invocation.ts';
import type { Message } from './message.ts';
import type { Route } from './routing.ts';
import type { Decision } from './settle.ts';

export interface NextWakeUp {
  /** What becomes of this one. */
  readonly decision: Decision;
  readonly afterSeconds?: number | undefined;
  readonly failures: number;
}

export interface WakeUpProgress {
  readonly attempt: number;
  /** The failures before this message. */
  readonly earlier: number;
  readonly requeueAfterSeconds?: number | undefined;
}

const MIN_SECONDS_AFTER_DEAD_LETTER = 60;

/** A redriven dead letter gets all of its attempts again. */
export function earlierFailures({ event }: Route, { freshness }: Message): number {
  return event?.type === EventType.wakeUp && freshness === 'fresh' ? event.data.failures : 0;
}

/** Undefined if the message stays in its queue. An object gets one dead letter until it changes or succeeds. */
export function nextWakeUp(decision: Decision, progress: WakeUpProgress, policy: RetryPolicy): NextWakeUp | undefined {
  const { attempt: failures, earlier, requeueAfterSeconds } = progress;
  if (decision.kind === 'leave' || decision.kind === 'requeue') return undefined;
  if (decision.kind === 'retry') {
    // A timer's delay follows from the attempts, and these two are none.
    return decision.isLoadFailure || decision.isOutage
      ? undefined
      : { decision, afterSeconds: decision.afterSeconds, failures };
  }
  if (decision.kind !== 'deadLetter') {
    return { decision, afterSeconds: decision.kind === 'done' ? requeueAfterSeconds : undefined, failures: 0 };
  }
  const { error, cause } = decision;
  const afterSeconds =
    cause === 'permanent' ? undefined : Math.max(policy.maxDelaySeconds, MIN_SECONDS_AFTER_DEAD_LETTER);
  const logged: Decision = afterSeconds ? { kind: 'retry', error, afterSeconds } : { kind: 'allowedFailure', error };
  return {
    decision: earlier < policy.attempts ? decision : logged,
    afterSeconds,
    failures: Math.max(failures, policy.attempts),
  };
}

/** The decision as it stands for this event, and the report that must reach the watcher before the message goes. */
export function withReport(invocation: Invocation, decision: Decision): { decision: Decision; report?: Report } {
  const { route, message, attempts, findings } = invocation;
  if (!route.hook || route.event.type !== EventType.wakeUp || message.freshness === 'dropped') return { decision };
  const { requeueAfterSeconds, versions, blockedBy } = findings;
  const progress = { attempt: attempts.number, earlier: attempts.earlier, requeueAfterSeconds };
  const next = nextWakeUp(decision, progress, route.hook.retry);
  if (!next) return { decision };
  const { namespace, name, uid } = route.event.data.ref;
  const dueAt = next.afterSeconds === undefined ? undefined : Date.now() + Math.round(next.afterSeconds * 1000);
  const run = {
    revision: route.hook.revision,
    sentAt: message.sentAt,
    dueAt,
    failures: next.failures,
    versions,
    blockedBy,
  };
  return { decision: next.decision, report: { version: INBOX_VERSION, type: 'report', namespace, name, uid, ...run } };
}
