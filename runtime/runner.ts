import type { HooklineEvent } from '../core/contract/event.ts';
import type { HandlerContext } from '../core/contract/handler-context.ts';
import type { Report } from '../core/contract/inbox.ts';
import type { Binding, HookSpec } from '../core/contract/manifest.ts';
import type { ReviewAnswer, ReviewEvent } from '../core/contract/review.ts';
import type { LambdaContext } from './time-limit.ts';

/** What a controller's run has for the watcher. It fills this in as it goes, so that a failure loses none of it. */
export interface Findings extends Pick<Report, 'versions' | 'blockedBy'> {
  requeueAfterSeconds?: number | undefined;
  /** The run got as far as `finalize`, so its dead letter stands for the finalizer. */
  isFinalizing?: true;
}

export interface Run {
  readonly event: HooklineEvent;
  readonly hook: HookSpec;
  readonly binding: Binding;
  /** When the queue accepted the event, in milliseconds since 1970 by AWS's clock. */
  readonly sentAt: number;
  /** Whether the event is a redriven dead letter, or came from a deposed watcher. */
  readonly isStale?: boolean;
  /** False if no other run has had this message. Unlike `context.attempt`, it counts runs that an outage ended. */
  readonly isRedelivered?: boolean;
  /** When `context.signal` fires, in milliseconds since 1970. */
  readonly deadline?: number;
  readonly context: HandlerContext;
  readonly findings: Findings;
  /** Throws if a deploy has replaced this code. For a run that finds another revision's work in a store. */
  readonly requeueIfReplaced: () => Promise<void>;
  /**
   * Takes the hook's next waiting event into this run, if there is one. Should the run then not succeed, the runtime
   * runs each of its events again by itself.
   */
  readonly takeNext?: () => Promise<Pick<Run, 'event' | 'binding'> | undefined>;
  /** Wraps the part of the run that is the hook's own. `allowFailure` excuses no other. */
  readonly asHook: (work: () => Promise<void>) => Promise<void>;
}

/** Nothing, or why the hook did not need to run, or a failure that is to be neither retried nor dead-lettered. */
export type RunResult = void | { readonly skipped: string } | { readonly failed: unknown };

/** All that the runtime knows of an engine: given an event, it gives a result, or throws if the hook failed. */
export interface Runner {
  (run: Run): Promise<RunResult>;
  /** Added by `withReviews`, for a function that may have webhooks. */
  readonly review?: (event: ReviewEvent, lambda: LambdaContext) => Promise<ReviewAnswer>;
}
