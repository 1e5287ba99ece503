import type { ClusterWrite } from './cluster-write.ts';

/** Log lines that programs read as well as people: `dev` builds its display from them, and `history` its list. */
export const RUN_FINISHED = 'run finished';
/** Follows the `run finished` line of a run with too many writes for one line, and has the same fields. */
export const MORE_WRITES = 'more writes of the run';
/** Takes the place of `run finished` for a run with several events, each of which then gets a run of its own. */
export const COMBINED_RUN_FAILED = 'a run with several events did not succeed, so each runs again by itself';
export const RUN_UNREPORTED = 'the last attempt ended without a report';
export const WATCHER_READY = 'watcher ready';

/** The fields of a `run finished` line, which the runtime writes once for each delivery of an event. */
export interface RunReport {
  readonly function: string;
  readonly attempt: number;
  readonly outcome: 'done' | 'skipped' | 'allowedFailure' | 'retry' | 'deadLetter';
  readonly durationMs: number;
  // These five are missing only for a message that is no event.
  readonly eventId?: string;
  readonly hook?: string;
  readonly binding?: string;
  readonly type?: string;
  /** `Kind/name` or `Kind/namespace/name`, for resource events. */
  readonly subject?: string;
  /** Why the run failed or was skipped. */
  readonly reason?: string;
  readonly stack?: string;
  readonly retryInSeconds?: number;
  /** Set if the event has left its queue, and a controller's timer brings the retry. */
  readonly isRetriedByTimer?: boolean;
  /** Absent if it wrote nothing. */
  readonly writes?: readonly ClusterWrite[];
}
