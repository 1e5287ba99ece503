import type { Failure } from '../core/contract/dead-letter.ts';
import type { QueuedEvent } from '../core/contract/event.ts';
import type { Duration } from '../core/contract/function-settings.ts';
import type { Kube } from '../core/kube/kube.ts';
import type { RunReport } from '../core/contract/log-messages.ts';
import type { ReviewReport } from '../core/contract/review.ts';
import type { LogRecord } from '../core/lib/log.ts';
import type { MadeUpEvent } from './made-up-event.ts';
import type { Measurement } from './measurements.ts';

export interface TestKitOptions {
  /** The project's folder. Default: the current one. */
  readonly project?: string | URL;
  /** The handlers and hooks to run, by name or file. Default: all. */
  readonly only?: readonly string[];
  /** Whether startup and changes in the cluster cause events. If not, only `send` does. Default: true. */
  readonly watch?: boolean;
  /** Variables for the functions, on top of this process's. */
  readonly env?: Readonly<Record<string, string>>;
  /** A cluster that may be written to freely. Default: a throw-away one. */
  readonly kubeconfig?: string;
  /** Whether the throw-away cluster runs kube-controller-manager, where it is installed. Default: false. */
  readonly controllers?: boolean;
}

export interface SettleOptions {
  /** Seconds after which it rejects, and says what is still going on. Default: 60. */
  readonly timeout?: number;
  /**
   * `run` (the default) skips each wait for a retry, so that a failing event ends as a dead letter at once.
   * `leave` counts an event that is waiting for its retry as quiet.
   */
  readonly retries?: 'run' | 'leave';
}

export interface DeadLetter {
  readonly event: QueuedEvent;
  readonly cause: Failure['cause'];
  readonly attempts: number;
  /** The message of the last attempt's error. */
  readonly error: string;
}

/** A project, running as it would be deployed. The lists grow as things happen. */
export interface TestKit {
  /** The cluster, as its administrator. The functions have only their own rules. */
  readonly kube: Kube;
  /** The path of a kubeconfig for the same, for kubectl. */
  readonly kubeconfig: string;
  /** One for each attempt. */
  readonly runs: readonly RunReport[];
  /** One for each call of a webhook's code. The latest may come a moment after its write has returned. */
  readonly reviews: readonly ReviewReport[];
  /** What the functions and the watcher have logged, and what hooks have printed. */
  readonly logs: readonly LogRecord[];
  readonly metrics: readonly Measurement[];
  /** Waits until all is quiet. Resolves to the runs since it last was. */
  readonly settle: (options?: SettleOptions) => Promise<RunReport[]>;
  /** Queues a made-up event for a handler or hook, and settles. Resolves to the attempts at that event. */
  readonly send: (hook: string, event?: MadeUpEvent, options?: SettleOptions) => Promise<RunReport[]>;
  /**
   * Lets time pass, and settles. Controllers' timers that come due fire once, and `context.now` and the store's
   * times to live move on. `Date`, schedules and the cluster's clock do not. Resolves as `settle` does.
   */
  readonly advance: (duration: Duration, options?: SettleOptions) => Promise<RunReport[]>;
  readonly deadLetters: () => Promise<DeadLetter[]>;
  /** Ends every process and removes every file. The end of this process does that too. */
  readonly stop: () => Promise<void>;
}

/** Builds a project, and runs it on a real API server. Resolves once the objects already there have been handled. */
export async function startTestKit(options: TestKitOptions = {}): Promise<TestKit> {
  // The SDK is pinned to a release that supports every Node version that Hookline does.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  // Loaded here, so that a test which only calls `runHandler` does not wait for it.
  return (await import('./start-kit.ts')).startKit(options);
}
