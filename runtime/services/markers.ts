import * as z from 'zod';
import type { Bucket } from '../../core/aws/bucket.ts';
import { markersPrefix } from '../../core/contract/bucket-layout.ts';
import { hashOf } from '../../core/lib/hash.ts';
import { readStored } from '../../core/lib/stored-json.ts';
import type { Services } from './services.ts';

/** The time limit of a call for a marker. */
export const MARKER_LIMIT_MS = 3000;

const MARKER_VERSION = 1;
const markerSchema = z.object({ version: z.literal(MARKER_VERSION), time: z.iso.datetime() });

const markerJson = (time: number): string =>
  JSON.stringify({ version: MARKER_VERSION, time: new Date(time).toISOString() });

export function markerKey(
  purpose: 'group' | 'rate' | 'tick' | 'snapshot' | 'synchronization',
  ...identity: readonly string[]
): string {
  return `${purpose}-${hashOf(...identity)}.json`;
}

/** Times that the function's instances share through the bucket, in milliseconds since 1970. */
export class Markers {
  readonly #bucket: () => Promise<Bucket>;
  readonly #prefix: string;

  constructor({ bucket, functionName }: Pick<Services, 'bucket' | 'functionName'>) {
    this.#bucket = bucket;
    this.#prefix = markersPrefix(functionName);
  }

  /** A missing or damaged marker reads as 0, which only costs a run. */
  async read(key: string, signal: AbortSignal): Promise<number> {
    const marker = readStored(markerSchema, await (await this.#bucket()).read(this.#prefix + key, signal));
    return marker ? Date.parse(marker.time) : 0;
  }

  async write(key: string, time: number, signal: AbortSignal): Promise<void> {
    await (await this.#bucket()).write(this.#prefix + key, markerJson(time), signal);
  }

  /** Does nothing if the marker exists. */
  async create(key: string, time: number, signal: AbortSignal): Promise<void> {
    await (await this.#bucket()).writeIf(this.#prefix + key, markerJson(time), { etag: null }, signal);
  }
}
