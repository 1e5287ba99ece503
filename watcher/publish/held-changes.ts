import type { Acknowledge } from '../checkpoint/binding-state.ts';
import type { Change } from '../events.ts';
import { wholeOf } from '../watch/lazy-object.ts';

export type Forward = (change: Change, acknowledge: Acknowledge) => void;

/** Each held change is a whole object. */
const MAX_HELD = 1000;

/** Changes that wait to be sent, one for each subject. */
export class HeldChanges {
  readonly #bySubject = new Map<string, { readonly change: Change; readonly acknowledgements: Acknowledge[] }>();

  get size(): number {
    return this.#bySubject.size;
  }

  has(subject: string): boolean {
    return this.#bySubject.has(subject);
  }

  hasRoomFor(subject: string): boolean {
    return this.size < MAX_HELD || this.has(subject);
  }

  /** A modification takes the place of the change that is held already, and is acknowledged for both. */
  hold(subject: string, latest: Change, acknowledge: Acknowledge): void {
    const { change: earlier, acknowledgements = [] } = this.#bySubject.get(subject) ?? {};
    // The hook must still hear that the object is new.
    const event = earlier?.event === 'added' ? 'added' : latest.event;
    const change = { ...latest, event, object: latest.object && wholeOf(latest.object) } as Change;
    acknowledgements.push(acknowledge);
    this.#bySubject.set(subject, { change, acknowledgements });
  }

  release(subject: string, forward: Forward): void {
    const held = this.#bySubject.get(subject);
    this.#bySubject.delete(subject);
    if (held) forward(held.change, () => held.acknowledgements.forEach((acknowledge) => acknowledge()));
  }
}
