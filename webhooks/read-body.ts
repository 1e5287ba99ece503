import type { IncomingMessage } from 'node:http';
import { HttpError } from './answers.ts';
import type { Route } from './routes.ts';

const MIB = 1024 * 1024;
/** A write is 3 MiB at most, and the review of an update holds two objects. */
export const MAX_ADMISSION_BYTES = 7 * MIB;
/** A conversion may hold a whole list. Its answer takes as much memory again. */
export const MAX_CONVERSION_BYTES = 96 * MIB;
const MAX_HELD_BYTES = 128 * MIB;

/** Reads reviews, and bounds the memory that they take together. */
export class BodyReader {
  #held = 0;

  /** The body counts as held until `use` has ended. */
  async withBody<Result>(
    request: IncomingMessage,
    { webhook }: Route,
    signal: AbortSignal,
    use: (body: Buffer) => Promise<Result>,
  ): Promise<Result> {
    const limit = webhook?.type === 'conversion' ? MAX_CONVERSION_BYTES : MAX_ADMISSION_BYTES;
    const tooLarge = (): HttpError => new HttpError(413, `The review is larger than ${limit / MIB} MiB`);
    if (Number(request.headers['content-length']) > limit) throw tooLarge();
    let length = 0;
    try {
      const body = await new Promise<Buffer>((resolve, reject) => {
        const chunks: Buffer[] = [];
        const refuse = (error: Error): void => {
          request.off('data', take).pause();
          reject(error);
        };
        const take = (chunk: Buffer): void => {
          chunks.push(chunk);
          length += chunk.length;
          this.#held += chunk.length;
          if (length > limit) refuse(tooLarge());
          else if (this.#held > MAX_HELD_BYTES) refuse(new HttpError(503, "Hookline's listener has too many reviews"));
        };
        signal.addEventListener('abort', () => refuse(new HttpError(408, 'The review did not arrive in time')));
        request.on('data', take).on('error', refuse);
        request.on('end', () => resolve(Buffer.concat(chunks.splice(0))));
      });
      return await use(body);
    } finally {
      this.#held -= length;
    }
  }
}
