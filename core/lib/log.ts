import { messageOf } from './errors.ts';
import { isRecord } from './json.ts';

export type LogLevel = 'debug' | 'info' | 'warn' | 'error';
export type LogFields = Readonly<Record<string, unknown>>;

/** Writes one JSON line per call. */
export type Logger = Readonly<Record<LogLevel, (message: string, fields?: LogFields) => void>>;

export interface LogRecord extends LogFields {
  readonly time: string;
  readonly level: LogLevel;
  readonly msg: string;
}

export interface LoggerOptions {
  /** Fields on every line. A caller's fields cannot replace them. */
  readonly context?: LogFields;
  /** Applied to the message, and to every key, string and number in the caller's fields. */
  readonly mask?: (text: string) => string;
  readonly write?: (line: string) => void;
}

/** Well under the 256 KB that every CloudWatch Logs path accepts. */
const MAX_TEXT_LENGTH = 32_000;

export const writeToStdout = (line: string): void => void process.stdout.write(`${line}\n`);

export function createLogger({ context, mask = (text) => text, write = writeToStdout }: LoggerOptions = {}): Logger {
  const at =
    (level: LogLevel) =>
    (message: string, fields?: LogFields): void => {
      const own = { time: new Date().toISOString(), level, msg: shorten(mask(messageOf(message))), ...context };
      write(JSON.stringify({ ...own, ...plainFields(fields, mask), ...own }));
    };
  return { debug: at('debug'), info: at('info'), warn: at('warn'), error: at('error') };
}

export function shorten(text: string, limit = MAX_TEXT_LENGTH): string {
  return text.length > limit ? `${text.slice(0, limit)}… (${text.length - limit} more characters)` : text;
}

/** About how much of a line the caller's message and fields take. */
export function lengthOfLine(message: string, fields?: LogFields): number {
  return shorten(messageOf(message)).length + JSON.stringify(plainFields(fields, (text) => text)).length;
}

/** Logging must never fail a run, whatever it is handed. */
function plainFields(fields: unknown, mask: (text: string) => string): LogFields {
  if (fields === undefined) return {};
  const isPlain = Object.prototype.toString.call(fields) === '[object Object]';
  try {
    const json = JSON.stringify(isPlain ? fields : { detail: fields }, (_key, value: unknown) =>
      plainValue(value, mask),
    );
    const masked = JSON.parse(json, (_key, value: unknown) => withMaskedKeys(value, mask)) as LogFields;
    return json.length > MAX_TEXT_LENGTH ? { fields: shorten(JSON.stringify(masked)) } : masked;
  } catch (error) {
    return { fields: `not logged: ${mask(messageOf(error))}` };
  }
}

function plainValue(value: unknown, mask: (text: string) => string): unknown {
  if (typeof value === 'string') return mask(value);
  if (typeof value === 'bigint') return mask(value.toString());
  if (typeof value === 'number') return mask(String(value)) === String(value) ? value : mask(String(value));
  if (value instanceof Error) return { name: value.name, message: messageOf(value), stack: value.stack };
  if (value instanceof Set) return [...value];
  if (value instanceof Map) return Object.fromEntries(value);
  if (ArrayBuffer.isView(value)) return `<${value.byteLength} bytes>`;
  return isSerialisedBuffer(value) ? `<${value.data.length} bytes>` : value;
}

function withMaskedKeys(value: unknown, mask: (text: string) => string): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [mask(key), inner])) : value;
}

// A Buffer's bytes would spell out a secret past the mask.
function isSerialisedBuffer(value: unknown): value is { data: unknown[] } {
  const candidate = value as { type?: unknown; data?: unknown } | null | undefined;
  return candidate?.type === 'Buffer' && Array.isArray(candidate.data);
}
