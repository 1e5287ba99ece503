import { median, type Results } from '../results.ts';

/** One value per round. Empty where the scenario has not run. */
export type Series = readonly number[];
export type Read = ReturnType<typeof readerOf>;

export const NOT_MEASURED = 'not measured';

export function readerOf({ cases }: Results) {
  return (name: string, quantity: string, subject = 'hookline'): Series => cases[name]?.[quantity]?.[subject] ?? [];
}

/** Round by round. A series of one value stands for every round. */
export function combine(a: Series, b: Series, operate: (a: number, b: number) => number): Series {
  const length = a.length && b.length && Math.max(a.length, b.length);
  return Array.from({ length }, (_, round) => operate(a[round % a.length]!, b[round % b.length]!));
}

export const over = (a: Series, b: Series) => combine(a, b, (x, y) => x / y);
export const less = (a: Series, b: Series) => combine(a, b, (x, y) => x - y);

/** For a quantity of which less is better. */
export const betterPeer = (read: Read, name: string, quantity: string) =>
  combine(read(name, quantity, 'informer'), read(name, quantity, 'fluent'), Math.min);

const UNITS = { '': 1, '×': 1, '%': 0.01, B: 1, kB: 1e3, MB: 1e6, µs: 1, ms: 1, s: 1, '/s': 1 };
export type Unit = keyof typeof UNITS;

export function digits(value: number, unit: Unit = '') {
  const scaled = value / UNITS[unit];
  return scaled.toLocaleString('en-US', { maximumSignificantDigits: Math.abs(scaled) < 1 ? 2 : 3 });
}

/** The median. */
export function typical(series: Series, unit: Unit = '') {
  if (series.length === 0) return NOT_MEASURED;
  return `${digits(median(series), unit)}${/^[\wµ]/.test(unit) ? ' ' : ''}${unit}`;
}

/** The median, and the range of the rounds. */
export function spread(series: Series, unit: Unit = '') {
  const [low, high] = [digits(Math.min(...series), unit), digits(Math.max(...series), unit)];
  return series.length === 0 || low === high ? typical(series, unit) : `${typical(series, unit)} (${low} to ${high})`;
}

export function table(head: readonly string[], rows: readonly (readonly string[])[]) {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
