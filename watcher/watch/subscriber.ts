import type { DeletionReason, EventRef } from '../../core/contract/event.ts';
import type { StoredObject } from '../../core/kube/objects.ts';
import type { Backpressure } from '../send/send-buffer.ts';
import type { HistoryScan } from './history-scan.ts';

export type ReasonForLeaving = (ref: EventRef) => Promise<DeletionReason>;

export interface ListInProgress {
  /** Undefined for a list of every namespace. */
  readonly namespace: string | undefined;
  /** Set for a list of the past. The subscriber may already know later states of some objects. */
  readonly atVersion: string | undefined;
  readonly inScope: (namespace: string) => boolean;
}

/** A subscriber that has `ignored` a change has counted it, and has neither sent nor recorded anything. */
export type Outcome = 'ignored' | void;

/** Is told what a watch sees, one call at a time. A call that failed is made again, so each must be safe to repeat. */
export interface Subscriber {
  /** It has been told of every change up to this resourceVersion. Without one it needs a list. */
  position: string | undefined;
  /** `list` is undefined for an object from the stream. It returns a promise only if it has to wait for something. */
  present(object: StoredObject, list?: ListInProgress): Promise<Outcome> | Outcome;
  /** Subscribers with the same key ignore the same changes to an object, as long as their records of it agree. */
  readonly filterKey?: string | undefined;
  /** Called in place of `present` for a change that a subscriber with the same key has ignored. */
  countIgnored?(): void;
  gone(object: StoredObject, reason: ReasonForLeaving): Promise<void> | void;
  /** Called once the list's snapshot has been taken, at `version`. */
  beginList(list: ListInProgress, version: string): Promise<void> | void;
  /** Called only for a list that finished. Gives the keys of the objects that were not `present` since it began. */
  endList(list: ListInProgress): Iterable<string>;
  /** Called with each of those keys. */
  missing(key: string, reason: ReasonForLeaving): Promise<void> | void;
  /** The stream has caught up with the cluster. */
  caughtUp?(): void;
  /** It has been told of the objects of each namespace that joined or left up to this version. */
  namespacesListed?(version: string): void;
  /** Defined while a crash may have left it unaware of objects that its hook was sent. */
  pendingScan?(): HistoryScan | undefined;
  /** Called before each catch-up. It gives up its position if a list must correct what its hook was told. */
  checkPosition?(): Promise<void>;
  /** Set while its send buffer is full. */
  readonly backpressure?: Backpressure | undefined;
}

/** Hears how a subscriber's start ends. Each method may be called again later. */
export interface StartListener {
  /** The subscriber has a position, and the stream has just opened. */
  following(): void;
  /** The cluster does not serve the kind, so the watch waits for its CRD. */
  unserved(): void;
}
