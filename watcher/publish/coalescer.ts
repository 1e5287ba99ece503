import { describeRef } from '../../core/kube/objects.ts';
import type { Acknowledge } from '../checkpoint/binding-state.ts';
import type { Change } from '../events.ts';
import { HeldChanges, type Forward } from './held-changes.ts';

const INTERVAL_MS = 1000;

/** For `coalesce`: sends an object's modifications at most once a second, and each time the newest. */
export class Coalescer {
  readonly #forward: Forward;
  /** By subject, the timers that end the time after an event in which modifications merge. */
  readonly #intervals = new Map<string, NodeJS.Timeout>();
  readonly #held = new HeldChanges();

  constructor(forward: Forward) {
    this.#forward = forward;
  }

  get heldCount(): number {
    return this.#held.size;
  }

  pass(change: Change, acknowledge: Acknowledge): void {
    const subject = describeRef(change.ref);
    const mayMerge = change.event === 'modified' && this.#intervals.has(subject);
    if (mayMerge && this.#held.hasRoomFor(subject)) return this.#held.hold(subject, change, acknowledge);
    this.#end(subject, this.#forward);
    const timer = setTimeout(() => this.#end(subject, (...held) => this.pass(...held)), INTERVAL_MS);
    this.#intervals.set(subject, timer);
    this.#forward(change, acknowledge);
  }

  releaseAll(): void {
    for (const subject of this.#intervals.keys()) this.#end(subject, this.#forward);
  }

  #end(subject: string, forward: Forward): void {
    clearTimeout(this.#intervals.get(subject));
    this.#intervals.delete(subject);
    this.#held.release(subject, forward);
  }
}
