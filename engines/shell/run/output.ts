import { exactJson, parseExactJson } from '../../../core/lib/exact-json.ts';
import { parseJson } from '../../../core/lib/json.ts';
import type { StreamName } from '../../../core/process/execute.ts';
import type { Logger, LogLevel } from '../../../core/lib/log.ts';

const MAX_LINE_LENGTH = 10_000;
/** More than is shown, so that the mask sees the whole of a value which the cut would split. */
const MAX_HELD_LENGTH = 64_000;
const MAX_LINES = 5000;
const MAX_RUN_LENGTH = 2_000_000;
const TAIL_LINES = 8;
const TAIL_LINE_LENGTH = 400;
const LEVELS = new Map<string, LogLevel>([
  ['trace', 'debug'],
  ['debug', 'debug'],
  ['warn', 'warn'],
  ['warning', 'warn'],
  ['error', 'error'],
  ['fatal', 'error'],
]);

/** Logs what one run prints, line by line and within bounds, and keeps the end of its stderr. */
export class HookOutput {
  readonly #log: Logger;
  readonly #mask: (text: string) => string;
  readonly #partial = { stdout: '', stderr: '' };
  /** The start of what may be a JSON object on several lines. */
  readonly #block = { stdout: '', stderr: '' };
  readonly #stderr: string[] = [];
  #lines = 0;
  #length = 0;
  #dropped = 0;

  constructor(log: Logger, mask: (text: string) => string) {
    this.#log = log;
    this.#mask = mask;
  }

  get stderrTail(): string {
    return this.#stderr.map((line) => this.#mask(line).slice(0, TAIL_LINE_LENGTH)).join('\n');
  }

  readonly write = (stream: StreamName, text: string): void => {
    const lines = (this.#partial[stream] + text).split('\n').map((line) => line.slice(0, MAX_HELD_LENGTH));
    this.#partial[stream] = lines.pop()!;
    for (const line of lines) this.#take(stream, line.trimEnd());
  };

  end(): void {
    for (const stream of ['stdout', 'stderr'] as const) {
      this.write(stream, '\n');
      this.#flushBlock(stream);
    }
    if (this.#dropped > 0) this.#log.warn(`the hook printed ${this.#dropped} more lines, which are not logged`);
  }

  #take(stream: StreamName, line: string): void {
    if (line === '') return;
    if (stream === 'stderr' && this.#stderr.push(line.trim()) > TAIL_LINES) this.#stderr.shift();
    if (this.#block[stream] && !/^[\s}"]/.test(line)) this.#flushBlock(stream);
    if (line !== '{' && !this.#block[stream]) return this.#emit(stream, line.trim());
    this.#block[stream] += `${line}\n`;
    if (line === '}' || this.#block[stream].length > MAX_HELD_LENGTH) this.#flushBlock(stream);
  }

  #flushBlock(stream: StreamName): void {
    const text = this.#block[stream].trim();
    this.#block[stream] = '';
    if (text) for (const part of parseObject(text) ? [text] : text.split('\n')) this.#emit(stream, part.trim());
  }

  #emit(output: StreamName, text: string): void {
    this.#length += Math.min(text.length, MAX_LINE_LENGTH);
    if (++this.#lines > MAX_LINES || this.#length > MAX_RUN_LENGTH) return void this.#dropped++;
    const record = parseObject(text);
    if (!record) return this.#log.info(this.#cut(text), { output });

    const { level, msg, time, ...rest } = record;
    const json = exactJson(rest);
    const fields =
      json.length > MAX_LINE_LENGTH
        ? { hook_truncated: this.#cut(json) }
        : Object.fromEntries(Object.entries(rest).map(([key, value]) => [`hook_${this.#mask(key)}`, value]));
    const message = typeof msg === 'string' ? msg : msg === undefined ? 'hook result' : exactJson(msg);
    const known = typeof level === 'string' ? LEVELS.get(level.toLowerCase()) : undefined;
    this.#log[known ?? 'info'](this.#cut(message), { output, ...fields });
  }

  #cut(text: string): string {
    return text.length > MAX_LINE_LENGTH ? `${this.#mask(text).slice(0, MAX_LINE_LENGTH)}:truncated` : text;
  }
}

function parseObject(text: string): Record<string, unknown> | undefined {
  return text.startsWith('{') ? (parseJson(text, parseExactJson) as Record<string, unknown> | undefined) : undefined;
}
