import { closeSync, fstatSync, openSync, readSync, renameSync, writeFileSync } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { codeOf } from '../core/lib/errors.ts';
import { parseJson } from '../core/lib/json.ts';
import type { LogLine } from '../core/process/log-lines.ts';

const NEWER_FILE = 'logs.jsonl';
const OLDER_FILE = 'logs.1.jsonl';
const MAX_FILE_BYTES = 8 * 1024 * 1024;
const NEWLINE = 0x0a;

export interface StoredLog {
  readonly functionName: string;
  /** In milliseconds since 1970. */
  readonly time: number;
  /** A log record, as JSON. */
  readonly line: string;
}

export interface LogStoreOptions {
  /** Called for the first of a series of failures. A full disk loses lines, and stops nothing. */
  readonly onError: (error: unknown) => void;
  readonly maxFileBytes?: number;
}

/** Does the job of CloudWatch Logs: keeps the functions' lines in the state folder, where other commands read them. */
export class LogStore {
  readonly #dir: string;
  readonly #options: LogStoreOptions;
  #file: { readonly fd: number; bytes: number } | undefined;
  #isFailing = false;
  #isClosed = false;

  constructor(stateDir: string, options: LogStoreOptions) {
    this.#dir = stateDir;
    this.#options = options;
  }

  /** Keeps what a function printed and what `dev` says about it, but no metrics. The line can be read on return. */
  append({ function: name, record, json }: LogLine): void {
    if (name === undefined || !record || this.#isClosed) return;
    try {
      this.#write(`${record.function === name ? json : JSON.stringify({ ...record, function: name })}\n`);
      this.#isFailing = false;
    } catch (error) {
      this.#closeFile();
      if (this.#isFailing) return;
      this.#isFailing = true;
      this.#options.onError(error);
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#closeFile();
  }

  #write(text: string): void {
    const file = (this.#file ??= openToAppend(join(this.#dir, NEWER_FILE)));
    writeFileSync(file.fd, text);
    file.bytes += Buffer.byteLength(text);
    if (file.bytes < (this.#options.maxFileBytes ?? MAX_FILE_BYTES)) return;
    this.#closeFile();
    renameSync(join(this.#dir, NEWER_FILE), join(this.#dir, OLDER_FILE));
  }

  #closeFile(): void {
    if (this.#file) closeSync(this.#file.fd);
    this.#file = undefined;
  }
}

function openToAppend(path: string): { fd: number; bytes: number } {
  const fd = openSync(path, 'a+', 0o600);
  const { size } = fstatSync(fd);
  const last = Buffer.alloc(1, NEWLINE);
  if (size > 0) readSync(fd, last, 0, 1, size - 1);
  // A writer that was killed may have left half a line.
  if (last[0] !== NEWLINE) writeFileSync(fd, '\n');
  return { fd, bytes: size };
}

const storedSchema = z.object({ function: z.string(), time: z.string() });

/** Oldest first. Empty if no function has logged yet. */
export async function readStoredLogs(stateDir: string): Promise<StoredLog[]> {
  // In this order, a rotation between the two reads shows one file twice. In the other, it would hide one.
  const newer = await readLogFile(join(stateDir, NEWER_FILE));
  const older = await readLogFile(join(stateDir, OLDER_FILE));
  const texts = older?.inode === newer?.inode ? [older?.text] : [older?.text, newer?.text];
  const logs: StoredLog[] = [];
  for (const line of texts.flatMap((text) => text?.split('\n') ?? [])) {
    const record = storedSchema.safeParse(parseJson(line)).data;
    if (!record) continue;
    logs.push({ functionName: record.function, time: Date.parse(record.time) || (logs.at(-1)?.time ?? 0), line });
  }
  return logs.sort((a, b) => a.time - b.time);
}

async function readLogFile(path: string): Promise<{ inode: number; text: string } | undefined> {
  let file: FileHandle | undefined;
  try {
    file = await open(path);
    return { inode: (await file.stat()).ino, text: await file.readFile('utf8') };
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  } finally {
    await file?.close();
  }
}
