import { describeRef } from '../../core/kube/objects.ts';
import type { Acknowledge } from '../checkpoint/binding-state.ts';
import type { Change } from '../events.ts';
import { HeldChanges, type Forward } from './held-changes.ts';
import type { LastWriter } from './last-writer.ts';

/** The self-triggered events that have come in a row for one object. */
interface Streak {
  count: number;
  /** When the last one was let through. */
  lastAt: number;
  holds: number;
  /** Ends the latest hold. */
  timer?: NodeJS.Timeout;
}

/** The limit is higher where the writer is unsure, since a script that waits for the hook after each write looks the same. */
const FREE_EVENTS = { self: 30, maybeSelf: 100 };
/** An event that takes longer than this to follow the last one starts a new streak. */
const MAX_GAP_MS = 10_000;
const FIRST_HOLD_MS = 1000;
const MAX_HOLD_MS = 30_000;
/** A mere backlog ends when it is held. A streak that goes on after this many holds is a loop. */
const HOLDS_TO_REPORT = 3;
/** For a hook that creates what it watches, each time under a new name. It regains one a second. */
const FREE_CREATIONS = 5000;

/**
 * Slows a binding whose runs trigger its next events. A held event cannot cause another, so the loop turns ever more
 * slowly. Anyone else's change releases it at once. Held events of the hook's own writes merge into the last.
 */
export class LoopThrottle {
  readonly #forward: Forward;
  readonly #report: (subject: string) => void;
  readonly #streaks = new Map<string, Streak>();
  readonly #held = new HeldChanges();
  #creations = { left: FREE_CREATIONS, at: Date.now() };
  #sweptAt = Date.now();

  constructor(forward: Forward, report: (subject: string) => void) {
    this.#forward = forward;
    this.#report = report;
  }

  /** The objects that are being slowed. */
  get looping(): string[] {
    this.#forgetEnded();
    return [...this.#streaks].filter(([, { holds }]) => holds >= HOLDS_TO_REPORT).map(([subject]) => subject);
  }

  get heldCount(): number {
    return this.#held.size;
  }

  pass(change: Change, writer: LastWriter, acknowledge: Acknowledge): void {
    if (Date.now() - this.#sweptAt > MAX_GAP_MS) this.#forgetEnded();
    const subject = describeRef(change.ref);
    const isHeld = this.#held.has(subject);
    if (isHeld && writer === 'self' && change.event === 'modified')
      return this.#held.hold(subject, change, acknowledge);

    let streak = this.#streaks.get(subject);
    // A change that came while an event was held was not caused by it. A deletion names no writer.
    const isIndependent = isHeld || (writer === 'other' && change.event !== 'deleted');
    if (streak && (isIndependent || Date.now() - streak.lastAt > MAX_GAP_MS)) {
      this.#release(subject, streak);
      this.#streaks.delete(subject);
      streak = undefined;
    }
    if (writer === 'other') return this.#forward(change, acknowledge);

    streak ??= { count: 0, lastAt: 0, holds: 0 };
    streak.count++;
    streak.lastAt = Date.now();
    this.#streaks.set(subject, streak);
    const isRunaway = writer === 'self' && change.event === 'added' && !this.#spendCreation();
    const isFree = streak.count <= FREE_EVENTS[writer] && !isRunaway;
    if (isFree || !this.#held.hasRoomFor(subject)) return this.#forward(change, acknowledge);
    this.#held.hold(subject, change, acknowledge);
    this.#releaseLater(subject, streak, isRunaway);
  }

  releaseAll(): void {
    this.#streaks.forEach((streak, subject) => this.#release(subject, streak));
  }

  #releaseLater(subject: string, streak: Streak, isRunaway: boolean): void {
    const holdMs = isRunaway ? MAX_HOLD_MS : Math.min(FIRST_HOLD_MS * 2 ** streak.holds, MAX_HOLD_MS);
    streak.holds = isRunaway ? HOLDS_TO_REPORT : streak.holds + 1;
    if (streak.holds >= HOLDS_TO_REPORT) this.#report(subject);
    streak.timer = setTimeout(() => this.#release(subject, streak), holdMs);
    // Waiting must not earn a runaway more creations.
    if (isRunaway) this.#creations.at = Date.now() + holdMs;
  }

  #release(subject: string, streak: Streak): void {
    if (!this.#held.has(subject)) return;
    clearTimeout(streak.timer);
    streak.lastAt = Date.now();
    this.#held.release(subject, this.#forward);
  }

  #spendCreation(): boolean {
    const now = Date.now();
    const left = Math.min(this.#creations.left + Math.max(0, now - this.#creations.at) / 1000, FREE_CREATIONS);
    this.#creations = { left: left >= 1 ? left - 1 : left, at: Math.max(now, this.#creations.at) };
    return left >= 1;
  }

  #forgetEnded(): void {
    this.#sweptAt = Date.now();
    for (const [subject, { lastAt }] of this.#streaks) {
      if (!this.#held.has(subject) && this.#sweptAt - lastAt > MAX_GAP_MS) this.#streaks.delete(subject);
    }
  }
}
