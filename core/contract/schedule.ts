import { Cron } from 'croner';
import { parseDurationMs } from '../lib/duration.ts';
import { messageOf } from '../lib/errors.ts';
import { hashOf } from '../lib/hash.ts';

/** The first tick after a moment, both in milliseconds since 1970. */
export type NextTick = (after: number) => number;

const DESCRIPTORS: Readonly<Record<string, string>> = {
  '@yearly': '0 0 1 1 *',
  '@annually': '0 0 1 1 *',
  '@monthly': '0 0 1 * *',
  '@weekly': '0 0 * * 0',
  '@daily': '0 0 * * *',
  '@midnight': '0 0 * * *',
  '@hourly': '0 * * * *',
};

/** Reads 5 or 6 cron fields, a descriptor or `@every DURATION`, each after an optional `TZ=Zone`. */
export function parseSchedule(schedule: string, timeZone?: string): NextTick {
  const words = schedule.trim().split(/\s+/);
  const prefixZone = /^(?:CRON_)?TZ=(.*)$/i.exec(words[0]!)?.[1];
  if (prefixZone !== undefined) words.shift();
  if (prefixZone !== undefined && timeZone !== undefined) {
    throw new Error('the time zone is given twice: drop either the TZ= prefix or timeZone');
  }
  const zone = checkedTimeZone(prefixZone ?? timeZone ?? 'UTC');

  const first = words[0]?.toLowerCase() ?? '';
  if (first === '@every') return interval(words.slice(1).join(''));
  if (!first.startsWith('@')) return cron(words, zone);
  const pattern = words.length === 1 ? DESCRIPTORS[first] : undefined;
  if (pattern) return cron(pattern.split(' '), zone);
  throw new Error(
    `"${words.join(' ')}" is not a descriptor: write ${Object.keys(DESCRIPTORS).join(', ')} or @every 90s`,
  );
}

/** The ticks of `@every DURATION` on a fixed grid, which `seed` shifts by up to one interval. */
export function splayedSchedule(schedule: string, seed: string): NextTick {
  const period = parseSchedule(schedule)(0);
  const offset = parseInt(hashOf(seed).slice(0, 12), 16) % period;
  return (after) => (Math.floor((after - offset) / period) + 1) * period + offset;
}

export function checkedTimeZone(timeZone: string): string {
  try {
    return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
  } catch {
    throw new Error(`"${timeZone}" is not a time zone: write an IANA name, such as Europe/Oslo`);
  }
}

function interval(duration: string): NextTick {
  const seconds = Math.floor(parseDurationMs(duration) / 1000);
  if (seconds < 1) throw new Error(`@every ${duration} is too often: the shortest interval is 1s`);
  return (after) => after + seconds * 1000;
}

/** How many values each of the six fields has. */
const FIELD_SIZES = [60, 60, 24, 31, 12, 7];

/** Rewrites what shell-operator's cron accepts and Croner does not. A step past a field's end leaves its first value. */
function forCroner(fields: readonly string[]): string[] {
  return fields.map((field, index) => {
    const size = FIELD_SIZES.slice(-fields.length)[index]!;
    const items = field
      .split(',')
      .filter(Boolean)
      .map((item) => item.replace(/^\*-\w+/, '*').replace(/(?<=^|[-/])\+(?=\d)/g, ''));
    return (items.join(',') || field).replace(/(?<=\/)\d+/g, (step) => String(Math.min(Number(step), size)));
  });
}

function cron(fields: readonly string[], timezone: string): NextTick {
  const pattern = fields.join(' ');
  if (fields.length !== 5 && fields.length !== 6) {
    throw new Error(
      `"${pattern}" is not a schedule: write 5 fields (minute hour day month weekday), or 6 with seconds first`,
    );
  }
  // Cron's old rule: two day fields are alternatives only when neither starts with a wildcard.
  const domAndDow = [fields.at(-3)!, fields.at(-1)!].some((field) => /(^|,)[*?]/.test(field));
  let calendar: Cron;
  try {
    calendar = new Cron(forCroner(fields).join(' '), { timezone, domAndDow, sloppyRanges: true });
  } catch (error) {
    throw new Error(`"${pattern}" is not a schedule: ${messageOf(error).replace(/^Cron\w+: /, '')}`, { cause: error });
  }
  if (!calendar.nextRun()) throw new Error(`"${pattern}" never comes: check the day against the month`);
  return (after) => calendar.nextRun(new Date(after))?.getTime() ?? Infinity;
}
