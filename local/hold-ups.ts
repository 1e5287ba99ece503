import type { WatcherStatus } from '../core/contract/watcher-status.ts';
import { runReportOf, type LogLine } from '../core/process/log-lines.ts';

/** How long `dev` waits for a function's startup, or for a watch that fails, before it goes on without it. */
const PATIENCE_MS = 10_000;
/** One failure may be a new role that does not count yet. */
const FAILURES_THAT_LAST = 2;

/** Something that keeps the watcher from being ready, and may never end. */
export interface HoldUp {
  readonly message: string;
  readonly reason: string;
}

/** Works out from the log and the watcher's status whether all that is left of a start is stuck, and why. */
export class HoldUps {
  readonly #failures = new Map<string, { readonly count: number; readonly reason: string }>();

  note(line: LogLine): void {
    const { origin, function: name, record } = line;
    const report = runReportOf(line);
    if (name === undefined || !record) return;
    const hasCrashed = origin === 'dev' && record.level === 'error';
    if (report?.outcome === 'retry' || hasCrashed) {
      const count = (this.#failures.get(name)?.count ?? 0) + 1;
      const what = report ? `${report.hook}.${report.binding}` : 'Its process';
      this.#failures.set(name, { count, reason: `${what} fails: ${String(record.reason)}` });
    } else if (report) this.#failures.delete(name);
  }

  /** Empty while something is still getting on, such as a long list. */
  in({ queues, watches }: Pick<WatcherStatus, 'queues' | 'watches'>, waitedMs: number): HoldUp[] {
    const isLate = waitedMs >= PATIENCE_MS;
    const startups = queues
      .filter(({ starting }) => starting)
      .map(({ function: name }) => {
        const { count = 0, reason = 'It is slow, or the function is paused' } = this.#failures.get(name) ?? {};
        const message = `the bindings of ${name} wait for its startup`;
        return { message, reason, isStuck: isLate || count >= FAILURES_THAT_LAST };
      });
    const lists = watches
      .filter(({ health }) => health === 'starting' || health === 'broken')
      .map(({ watch, hooks, reason }) => {
        const message = `${hooks.join(', ')} cannot watch ${watch} yet`;
        return { message, reason: reason ?? '', isStuck: isLate && reason !== undefined };
      });
    const unfinished = [...startups, ...lists];
    return unfinished.every(({ isStuck }) => isStuck)
      ? unfinished.map(({ message, reason }) => ({ message, reason }))
      : [];
  }
}
