import { createInterface } from 'node:readline';
import { exactJson } from '../../core/lib/exact-json.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { oneLine, printable } from '../terminal.ts';

export const printJson = (value: unknown): void => console.log(safeJson(value, 2));
export const printJsonLine = (value: unknown): void => console.log(safeJson(value, 0));

/** JSON leaves some control characters raw, so these are escaped too. */
function safeJson(value: unknown, indent: number): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return exactJson(value, undefined, indent).replace(/[\u007f-\u009f\p{Bidi_Control}]/gu, escape);
}

export const say = (text: string): void => console.log(printable(text));
export const warn = (text: string): void => console.error(`warning: ${oneLine(text)}`);

/** Prints an error. The command goes on, and ends with exit code 1. */
export function reportError(text: string): void {
  console.error(`error: ${oneLine(text)}`);
  process.exitCode = 1;
}

/** Cuts a text to at most this many characters. */
export const clip = (text: string, max: number): string => (text.length > max ? `${text.slice(0, max - 1)}…` : text);

export function table(rows: readonly (readonly (string | number | undefined)[])[]): string {
  const cells = rows.map((row) => row.map((cell) => oneLine(String(cell ?? '-'))));
  const widths = cells[0]!.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]!.length), 0));
  const line = (row: readonly string[]): string => row.map((cell, column) => cell.padEnd(widths[column]!)).join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}

/** As kubectl writes an age: `45s`, `12m`, `3h`, `9d`. */
export function ageText(seconds: number): string {
  const units = Object.entries({ d: 86_400, h: 3600, m: 60 });
  const [unit, size] = units.find(([, length]) => seconds >= 2 * length) ?? ['s', 1];
  return `${Math.max(0, Math.floor(seconds / size))}${unit}`;
}

export const secondsSince = (time: string, now = Date.now()): number => (now - Date.parse(time)) / 1000;

/** Throws unless the answer on stdin is yes. */
export async function confirm(question: string, signal?: AbortSignal): Promise<void> {
  process.stderr.write(`${oneLine(question)} [y/N] `);
  const lines = createInterface({ input: process.stdin, terminal: false, signal });
  const answer = await new Promise<string>((resolve) => lines.once('line', resolve).once('close', () => resolve('')));
  lines.close();
  process.stdin.destroy();
  if (!process.stdin.isTTY) process.stderr.write('\n');
  if (!/^y(es)?$/i.test(answer.trim())) throw new UserError('Nothing was done. Answer y, or give --yes');
}
