import { AsyncLocalStorage } from 'node:async_hooks';
import { formatWithOptions, inspect } from 'node:util';
import type { Logger, LogLevel } from '../core/lib/log.ts';
import { cappedLog } from './telemetry/capped-log.ts';

/** What a run's code reaches without being handed it. */
export interface RunScope {
  readonly log: Logger;
  /** Fails the run, if it is still going. */
  readonly fail?: (error: unknown) => void;
}

const CONSOLE_LEVELS = {
  log: 'info',
  info: 'info',
  dirxml: 'info',
  debug: 'debug',
  warn: 'warn',
  error: 'error',
} as const;
/** A value cut short would no longer match its mask. */
const UNCUT = { maxStringLength: null };
const currentScope = new AsyncLocalStorage<RunScope>();

export function withinRun<Result>(scope: RunScope, work: () => Result): Result {
  return currentScope.run(scope, work);
}

/** Replaces a part of the current run's scope. */
export function withinScope<Result>(part: Pick<RunScope, 'log'>, work: () => Result): Result {
  return currentScope.run({ ...currentScope.getStore(), ...part }, work);
}

/** Sends `console` and stray errors through the log of the run that they come from, so that they are tagged and masked. */
export function captureProcess(outsideRuns: Logger): void {
  const scope = (): RunScope => currentScope.getStore() ?? { log: outsideRuns };
  const consoleLog = (): Logger => (currentScope.getStore() ? cappedLog(scope().log) : outsideRuns);
  for (const [method, level] of Object.entries(CONSOLE_LEVELS) as [keyof typeof CONSOLE_LEVELS, LogLevel][]) {
    console[method] = (...values: unknown[]): void => consoleLog()[level](formatWithOptions(UNCUT, ...values));
  }
  console.dir = (value: unknown, options?: object): void => consoleLog().info(inspect(value, { ...options, ...UNCUT }));

  for (const name of ['unhandledRejection', 'uncaughtException']) {
    // Lambda's own listeners would print the error unmasked and end the process, under whichever event is running.
    process.removeAllListeners(name).on(name, (error: unknown) => {
      const { log, fail } = scope();
      log.error('an error that nothing waited for: is an await missing?', { error });
      fail?.(error);
    });
  }
}
