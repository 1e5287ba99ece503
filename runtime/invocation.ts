import type { ClusterWrite } from '../core/contract/cluster-write.ts';
import type { FunctionSpec } from '../core/contract/manifest.ts';
import type { Logger } from '../core/lib/log.ts';
import type { AttemptCount } from './attempt-count.ts';
import type { Following } from './following.ts';
import type { Message } from './message.ts';
import type { Route } from './routing.ts';
import type { Findings } from './runner.ts';
import type { Services } from './services/services.ts';
import type { LambdaContext } from './time-limit.ts';

/** What each step of a delivery knows about the one event that it handles. */
export interface Invocation<KnownRoute extends Route = Route> {
  readonly spec: FunctionSpec;
  readonly services: Services;
  readonly lambda: LambdaContext;
  readonly message: Message;
  readonly route: KnownRoute;
  readonly attempts: AttemptCount;
  readonly findings: Findings;
  /** What the run has written to the cluster so far. */
  readonly writes: ClusterWrite[];
  readonly log: Logger;
  /** The latest lines of `log`, for a dead letter. */
  readonly logTail: readonly string[];
  readonly following?: Following;
}

/** An invocation whose message is an event for a binding that exists. */
export type RoutedInvocation = Invocation<Extract<Route, { binding: unknown }>>;
