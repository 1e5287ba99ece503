import type { Bucket } from '../../core/aws/bucket.ts';
import type { HooklineEvent } from '../../core/contract/event.ts';
import type { FunctionSpec } from '../../core/contract/manifest.ts';
import type { Logger } from '../../core/lib/log.ts';
import type { BindingState } from '../checkpoint/binding-state.ts';
import type { WakeUpState } from '../checkpoint/wake-up-state.ts';
import type { InboxQueue } from '../inbox/inbox-queue.ts';
import type { Backpressure } from '../send/send-buffer.ts';
import type { Digester, Filter } from '../watch/filters.ts';
import type { WatchRegistry } from '../watch/registry.ts';

/** What the publishers of one leader share. */
export interface PublishContext {
  readonly deployment: string;
  /** The cluster's identity. */
  readonly cluster: string;
  readonly bucket: Bucket;
  readonly watches: WatchRegistry;
  readonly stateOf: (checkpointKey: string) => BindingState;
  /** Undefined for a function that is no controller. */
  readonly wakeUpsOf: (functionName: string) => WakeUpState | undefined;
  /** Calls back once the states as they are now are in a checkpoint. */
  readonly whenSaved: (listener: () => void) => void;
  readonly digesterOf: (filter: string) => Digester;
  readonly conditionOf: (filter: string) => Filter<boolean>;
  readonly inboxFor?: ((functionName: string) => InboxQueue) | undefined;
  readonly nextDeduplicationId: () => string;
  readonly isQueueEmpty?: ((functionName: string) => Promise<boolean>) | undefined;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

/** One function's queue, as its bindings see it. */
export interface EventQueue {
  readonly spec: FunctionSpec;
  readonly backpressure: Backpressure | undefined;
  send(event: HooklineEvent, onAcknowledged?: () => void): void;
}
