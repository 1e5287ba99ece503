import { finished, type Readable } from 'node:stream';

const NEWLINE = 0x0a;
/** The stream is paused while more than this waits to be taken. */
const MAX_WAITING_BYTES = 64 * 1024;

/**
 * The complete lines of a stream, parsed, and read only as fast as they are taken, which `readline` does not promise.
 * An unfinished last line is dropped: the watch resumes from before it. It listens to the stream itself, since
 * each layer of async iteration costs as much as a filter does.
 */
export async function* linesOf<Line>(stream: Readable, parse: (line: Buffer) => Line): AsyncGenerator<Line> {
  const lines: Buffer[] = [];
  let unfinished: Buffer[] = [];
  let waitingBytes = 0;
  let ending: { readonly error: Error | null | undefined } | undefined;
  let wake: (() => void) | undefined;
  stream.on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      const tail = chunk.subarray(start, end);
      const line = unfinished.length > 0 ? Buffer.concat([...unfinished, tail]) : tail;
      unfinished = [];
      if (line.length > 0) lines.push(line);
      waitingBytes += line.length;
    }
    if (start < chunk.length) unfinished.push(start > 0 ? chunk.subarray(start) : chunk);
    if (waitingBytes > MAX_WAITING_BYTES) stream.pause();
    if (lines.length > 0) wake?.();
  });
  finished(stream, (error) => {
    ending = { error };
    wake?.();
  });

  try {
    while (lines.length > 0 || !ending) {
      const line = lines.shift();
      if (line) {
        waitingBytes -= line.length;
        yield parse(line);
      } else {
        if (stream.isPaused()) stream.resume();
        await new Promise<void>((resolve) => (wake = resolve));
        wake = undefined;
      }
    }
    if (ending.error) throw ending.error;
  } finally {
    if (!stream.readableEnded) stream.destroy();
  }
}
