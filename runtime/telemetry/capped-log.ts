import { lengthOfLine, type Logger, type LogLevel } from '../../core/lib/log.ts';

const MAX_LINES = 5000;
const MAX_LENGTH = 2_000_000;
const CUT = `the run has logged ${MAX_LINES} lines or 2 MB, so the rest of its own lines are not logged`;

const capped = new WeakMap<Logger, Logger>();

/**
 * What user code gets in place of a run's logger. All calls for one logger share one allowance, so `log` and `console`
 * count together. Hookline's own lines go to the logger itself, and are never dropped.
 */
export function cappedLog(log: Logger): Logger {
  if (!capped.has(log)) capped.set(log, withCap(log));
  return capped.get(log)!;
}

function withCap(log: Logger): Logger {
  let [lines, length, isCut] = [0, 0, false];
  const at =
    (level: LogLevel): Logger[LogLevel] =>
    (message, fields) => {
      if (isCut) return;
      length += lengthOfLine(message, fields);
      isCut = ++lines > MAX_LINES || length > MAX_LENGTH;
      if (isCut) log.warn(CUT);
      else log[level](message, fields);
    };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}
