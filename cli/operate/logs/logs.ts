import { setTimeout as sleep } from 'node:timers/promises';
import { RUN_UNREPORTED } from '../../../core/contract/log-messages.ts';
import { coversHook } from '../../../core/contract/pause.ts';
import { interruptionSignal } from '../../../core/process/interruption.ts';
import { dateAndTime, formatLogLine } from '../../display/log-line.ts';
import { painterFor } from '../../terminal.ts';
import { findScope } from '../find-hook.ts';
import type { TargetFlags } from '../flags.ts';
import { mayMean } from '../object-name.ts';
import { namedTargetRef } from '../open-target.ts';
import { ageText, printJsonLine } from '../output.ts';
import { objectOf, readLines, termsFor, type ReadLine } from './read.ts';

export interface LogsFlags extends TargetFlags {
  readonly object?: string;
  /** In milliseconds. */
  readonly since?: number;
  readonly follow?: boolean;
}

const DEFAULT_SINCE_MS = 60 * 60_000;
const LOCAL_POLL_MS = 500;
const AWS_POLL_MS = 3000;

export async function logs(name: string | undefined, flags: LogsFlags): Promise<void> {
  const { object, since: sinceMs = DEFAULT_SINCE_MS, follow, json } = flags;
  const ref = await namedTargetRef(flags);
  const scope = name === undefined ? undefined : await ref.use((target) => findScope(name, target));
  const paint = painterFor(process.stdout);
  const stamp = (time: Date): string => paint('dim', dateAndTime(time));
  const printed = new Map<string, number>();
  let since = Date.now() - sinceMs;

  // A line with no hook, such as the report of a crash, may be about any hook of its function.
  const keeps = ({ id, record }: ReadLine): boolean =>
    !printed.has(id) &&
    (!scope || typeof record.hook !== 'string' || coversHook(scope, scope.function, record.hook)) &&
    (object === undefined || mayMean(objectOf(record), object));

  // The target is looked up each time, so that following outlasts a deploy.
  const printNew = (): Promise<number> =>
    ref.use(async (target) => {
      const began = Date.now();
      const functions = scope ? [scope.function] : [...target.queueUrls.keys()];
      const lines = await readLines(target, { functions, since, anyOf: object ? termsFor(object) : undefined }, keeps);
      for (const line of lines) {
        printed.set(line.id, line.time);
        const text = json ? undefined : formatLogLine(line, paint, stamp);
        if (json) printJsonLine({ function: line.function, ...line.record });
        else if (text !== undefined) console.log(text);
      }
      if (object !== undefined && lines.some(({ record }) => record.msg === RUN_UNREPORTED))
        console.error('The report of a crash names no object. To see it, leave out --object.');
      // A line can arrive after later ones, so each reading overlaps the last.
      since = Math.max(since, began - target.timing.logLagMs);
      for (const [id, time] of printed) if (time < since) printed.delete(id);
      return lines.length;
    });

  if (!follow) {
    if ((await printNew()) === 0) console.error(`No line matches in the last ${ageText(sinceMs / 1000)}.`);
    return;
  }
  // A reader that has seen enough, as `head` has, ends the command too.
  const signal = interruptionSignal();
  while (!signal.aborted && process.stdout.writable) {
    await printNew();
    await sleep(ref.isLocal ? LOCAL_POLL_MS : AWS_POLL_MS, undefined, { signal }).catch(() => undefined);
  }
}
