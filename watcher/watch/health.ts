import { messageOf } from '../../core/lib/errors.ts';
import type { Logger } from '../../core/lib/log.ts';
import type { WatchStatus } from '../../core/contract/watcher-status.ts';
import type { Problem } from './state.ts';

const REPEAT_AFTER_MS = 5 * 60_000;
const BROKEN_AFTER_MS = 30_000;
/** A stream that has stayed open this long is working, however quiet its kind. */
const SETTLED_MS = 2000;
const FORBIDDEN_ADVICE =
  "The watcher's role is made from the binding's kind: if the resource named here is an irregular plural, set watch.plural";

interface Fault {
  readonly problem: Problem;
  readonly reason: string;
  readonly since: number;
  readonly loggedAt: number;
}

export function isForbidden({ reason }: WatchStatus): boolean {
  return reason?.endsWith(FORBIDDEN_ADVICE) ?? false;
}

/** One watch's condition. It is logged when it changes, and now and then while it stays bad. */
export class WatchHealth {
  readonly hooks = new Set<string>();
  readonly #watch: string;
  readonly #log: Logger;
  #fault: Fault | undefined;
  #lastHeard: number | undefined;
  #settling: NodeJS.Timeout | undefined;

  constructor(watch: string, log: Logger) {
    this.#watch = watch;
    this.#log = log;
  }

  get status(): WatchStatus {
    const lastHeard = this.#lastHeard === undefined ? undefined : new Date(this.#lastHeard).toISOString();
    const reason = this.#fault?.reason;
    return { watch: this.#watch, hooks: [...this.hooks], health: this.#health(), reason, lastHeard };
  }

  /** A stream has opened. */
  heard(): void {
    this.#lastHeard = Date.now();
    clearTimeout(this.#settling);
    if (this.#fault) this.#settling = setTimeout(() => this.working(), SETTLED_MS).unref();
  }

  /** A stream has carried something, or has ended in good time. */
  working(): void {
    this.#lastHeard = Date.now();
    if (this.#fault && this.#fault.problem !== 'expired')
      this.#log.info(`watching ${this.#watch}`, { watch: this.#watch });
    this.#fault = undefined;
  }

  failed(problem: Problem, error: unknown): void {
    clearTimeout(this.#settling);
    const now = performance.now();
    const last = this.#fault;
    const reason = problem === 'forbidden' ? `${messageOf(error)}. ${FORBIDDEN_ADVICE}` : messageOf(error);
    const isWorthLogging = last?.problem !== problem || now - last.loggedAt >= REPEAT_AFTER_MS;
    // Waiting for a CRD is no fault, so it does not count toward being broken.
    const since = last && last.problem !== 'unserved' ? last.since : now;
    this.#fault = { problem, reason, since, loggedAt: isWorthLogging ? now : last.loggedAt };
    if (isWorthLogging) this.#report(problem, reason);
  }

  #health(): WatchStatus['health'] {
    const fault = this.#fault;
    if (fault?.problem === 'unserved') return 'waiting';
    const needsFix = fault?.problem === 'forbidden' || fault?.problem === 'unwatchable';
    if (fault && (needsFix || performance.now() - fault.since >= BROKEN_AFTER_MS)) return 'broken';
    return this.#lastHeard === undefined ? 'starting' : 'healthy';
  }

  #report(problem: Problem, reason: string): void {
    const watch = this.#watch;
    const fields = { watch, problem, reason };
    if (problem === 'expired') this.#log.info(`listing ${watch} again: its history has expired`, { watch });
    else if (problem === 'unserved') this.#log.warn(`waiting for the CRD of ${watch}`, fields);
    else if (problem === 'forbidden') this.#log.error(`may not watch ${watch}`, fields);
    else if (problem === 'unwatchable') this.#log.error(`cannot watch ${watch}`, fields);
    else this.#log.warn(`cannot watch ${watch}; retrying`, fields);
  }
}
