import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import {
  CreateLogStreamCommand,
  PutLogEventsCommand,
  type CloudWatchLogsClient,
} from '@aws-sdk/client-cloudwatch-logs';
import { messageOf } from '../core/lib/errors.ts';
import { shorten, type Logger } from '../core/lib/log.ts';

const FLUSH_MS = 5000;
const REQUEST_MS = 10_000;
/** CloudWatch Logs takes 1 MiB a request, and counts 26 bytes for each line besides its text. */
const BATCH = { bytes: 1_000_000, lines: 10_000, bytesPerLine: 26 };
const MAX_LINE_LENGTH = 250_000;
/** While CloudWatch Logs is out of reach, this much of the newest lines is kept. */
const MAX_UNSENT_BYTES = 8_000_000;

interface Line {
  readonly timestamp: number;
  readonly message: string;
}

const sizeOf = ({ message }: Line): number => Buffer.byteLength(message) + BATCH.bytesPerLine;

/** Sends a worker's log to its function's log group, where `hookline logs` reads it. It never holds up a run. */
export class LogPublisher {
  readonly #client: CloudWatchLogsClient;
  readonly #stream: { readonly logGroupName: string; readonly logStreamName: string };
  readonly #log: Logger;
  readonly #timer = setInterval(() => void this.flush(), FLUSH_MS);
  #unsent: Line[] = [];
  #hasStream = false;
  #flushing: Promise<void> | undefined;
  #lastFailure: string | undefined;

  constructor(client: CloudWatchLogsClient, logGroupName: string, log: Logger) {
    this.#client = client;
    this.#stream = { logGroupName, logStreamName: `${hostname()}/${randomUUID()}` };
    this.#log = log;
  }

  add(line: string): void {
    // A request's lines must be in the order of their times, even if the clock is set back.
    const timestamp = Math.max(Date.now(), this.#unsent.at(-1)?.timestamp ?? 0);
    this.#unsent.push({ timestamp, message: shorten(line, MAX_LINE_LENGTH) });
  }

  /** Never rejects. */
  flush(): Promise<void> {
    return (this.#flushing ??= this.#send().finally(() => (this.#flushing = undefined)));
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#flushing;
    if (this.#lastFailure === undefined) await this.flush();
    this.#client.destroy();
  }

  async #send(): Promise<void> {
    try {
      while (this.#unsent.length > 0) await this.#sendBatch();
      this.#lastFailure = undefined;
    } catch (error) {
      const reason = messageOf(error);
      if (reason !== this.#lastFailure) this.#log.warn('cannot send the log to CloudWatch; still trying', { reason });
      this.#lastFailure = reason;
      // Someone may have deleted the stream.
      this.#hasStream = false;
      this.#unsent = firstWithin(this.#unsent.reverse(), MAX_UNSENT_BYTES).reverse();
    }
  }

  async #sendBatch(): Promise<void> {
    const options = { abortSignal: AbortSignal.timeout(REQUEST_MS) };
    if (!this.#hasStream) {
      await this.#client.send(new CreateLogStreamCommand(this.#stream), options).catch((error: Error) => {
        if (error.name !== 'ResourceAlreadyExistsException') throw error;
      });
      this.#hasStream = true;
    }
    // A request may span 24 hours.
    const end = this.#unsent[0]!.timestamp + 60 * 60_000;
    const logEvents = firstWithin(this.#unsent.slice(0, BATCH.lines), BATCH.bytes).filter(
      (line) => line.timestamp < end,
    );
    await this.#client.send(new PutLogEventsCommand({ ...this.#stream, logEvents }), options);
    this.#unsent.splice(0, logEvents.length);
  }
}

function firstWithin(lines: readonly Line[], maxBytes: number): Line[] {
  let bytes = 0;
  return lines.filter((line) => (bytes += sizeOf(line)) <= maxBytes);
}
