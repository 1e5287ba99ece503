import type { StoredObject } from '../../core/kube/objects.ts';
import { objectKey } from '../checkpoint/keys.ts';
import type { Outcome, ReasonForLeaving, Subscriber } from './subscriber.ts';
import { isAtOrBefore } from './versions.ts';

/**
 * Tells a stream's events to the subscribers that filter alike. Their records of an object can differ, as after a
 * deploy or a crash. Once all have ignored the same change to it, the records agree, and the first decides for all.
 */
export class FilterGroup {
  readonly #first: Subscriber;
  readonly #others: readonly Subscriber[];
  /** The keys of the objects whose latest change every subscriber ignored. */
  readonly #agreed = new Set<string>();

  /** They hold only until a subscriber leaves the stream, or is told of objects in another way. */
  static of(subscribers: readonly Subscriber[]): FilterGroup[] {
    const byFilter = new Map<unknown, Subscriber[]>();
    for (const subscriber of subscribers) {
      const key = subscriber.filterKey ?? subscriber;
      if (!byFilter.get(key)?.push(subscriber)) byFilter.set(key, [subscriber]);
    }
    return [...byFilter.values()].map((alike) => new FilterGroup(alike));
  }

  private constructor([first, ...others]: readonly Subscriber[]) {
    this.#first = first!;
    this.#others = others;
  }

  /** Whether every subscriber ignored the change. It is a promise only if one has to wait for something. */
  present(object: StoredObject): Promise<boolean> | boolean {
    const first = tell(this.#first, object);
    if (first instanceof Promise) return first.then((isIgnored) => this.#tellOthers(object, isIgnored));
    return this.#tellOthers(object, first);
  }

  async gone(object: StoredObject, reason: ReasonForLeaving): Promise<false> {
    const { resourceVersion } = object.metadata;
    this.#agreed.delete(objectKey(object.metadata));
    for (const subscriber of [this.#first, ...this.#others]) {
      if (isAtOrBefore(resourceVersion, subscriber.position!)) continue;
      await subscriber.gone(object, reason);
      subscriber.position = resourceVersion;
    }
    return false;
  }

  #tellOthers(object: StoredObject, hasFirstIgnored: boolean): Promise<boolean> | boolean {
    if (this.#others.length === 0) return hasFirstIgnored;
    const key = objectKey(object.metadata);
    if (!hasFirstIgnored || !this.#agreed.has(key)) return this.#askOthers(object, key, hasFirstIgnored);
    // None is ahead of the first, since they have been at the same position and the first is told first.
    for (const subscriber of this.#others) {
      subscriber.countIgnored?.();
      subscriber.position = object.metadata.resourceVersion;
    }
    return true;
  }

  async #askOthers(object: StoredObject, key: string, hasFirstIgnored: boolean): Promise<boolean> {
    this.#agreed.delete(key);
    let haveAllIgnored = hasFirstIgnored;
    for (const subscriber of this.#others) {
      const telling = tell(subscriber, object);
      if (!(telling instanceof Promise ? await telling : telling)) haveAllIgnored = false;
    }
    if (haveAllIgnored) this.#agreed.add(key);
    return haveAllIgnored;
  }
}

/** Whether the subscriber looked at the change and ignored it. */
function tell(subscriber: Subscriber, object: StoredObject): Promise<boolean> | boolean {
  const { resourceVersion } = object.metadata;
  if (isAtOrBefore(resourceVersion, subscriber.position!)) return false;
  const advance = (outcome: Outcome): boolean => {
    subscriber.position = resourceVersion;
    return outcome === 'ignored';
  };
  const outcome = subscriber.present(object);
  return outcome instanceof Promise ? outcome.then(advance) : advance(outcome);
}
