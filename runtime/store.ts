import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { Bucket } from '../core/aws/bucket.ts';
import { SHORT_LIVED_DAYS, SHORT_LIVED_TAG } from '../core/contract/bucket-layout.ts';
import type { Duration } from '../core/contract/function-settings.ts';
import type { HandlerContext, SetOptions, Store } from '../core/contract/handler-context.ts';
import { durationSeconds } from '../core/lib/duration.ts';
import { exactJson, parseExactJson } from '../core/lib/exact-json.ts';
import { hashOf } from '../core/lib/hash.ts';
import { asJson } from '../core/lib/json.ts';
import { approximated, rounded, unrounded } from '../core/lib/rounded-numbers.ts';
import { readStored } from '../core/lib/stored-json.ts';

export type StoreBucket = Pick<Bucket, 'readTagged' | 'writeIf' | 'delete'>;

export interface StoreOptions extends Pick<HandlerContext, 'now' | 'signal'> {
  readonly bucket: () => Promise<StoreBucket>;
  readonly prefix: string;
  /** How long the run can go on. */
  readonly runSeconds: number;
}

const STORE_VERSION = 1;
const MAX_VALUE_BYTES = 256 * 1024;
const SHORT_LIVED_SECONDS = SHORT_LIVED_DAYS * 24 * 60 * 60;
const POLL_MS = 250;
const RELEASE_MS = 400;

const entrySchema = z.object({
  version: z.literal(STORE_VERSION),
  key: z.string(),
  value: z.unknown(),
  expires: z.iso.datetime().optional(),
});

/** `context.store` and `context.once`. Their keys are apart. */
export function openStore(options: StoreOptions): Pick<HandlerContext, 'store' | 'once'> {
  const { prefix, signal, runSeconds } = options;
  const marks = { ...options, prefix: `${prefix}once/` };
  const done = valuesIn(marks);

  /** The claim keeps other lanes from doing the same work meanwhile. If this run dies, it ends with the run's time. */
  async function claim(key: string): Promise<boolean> {
    while (!(await done.set(key, 'running', { expected: undefined, ttl: runSeconds }))) {
      if ((await done.get(key)) === 'done') return false;
      await sleep(POLL_MS, undefined, { signal });
    }
    return true;
  }

  return {
    store: valuesIn({ ...options, prefix: `${prefix}values/` }),
    async once(key, work, { ttl = SHORT_LIVED_SECONDS } = {}) {
      ttlSeconds(ttl);
      if (!(await claim(key))) return false;
      try {
        await work();
      } catch (error) {
        // The run's own signal may be the reason.
        await valuesIn({ ...marks, signal: AbortSignal.timeout(RELEASE_MS) })
          .delete(key)
          .catch(() => undefined);
        throw error;
      }
      await done.set(key, 'done', { ttl });
      return true;
    },
  };
}

function valuesIn({ bucket, prefix, now, signal }: StoreOptions): Store {
  function pathOf(key: string): string {
    if (typeof key !== 'string' || key === '')
      throw new TypeError(`A key must be some text, not ${JSON.stringify(key)}`);
    return `${prefix}${hashOf(key)}.json`;
  }

  async function read(key: string): Promise<{ value: unknown; etag: string | null }> {
    const stored = await (await bucket()).readTagged(pathOf(key), signal);
    if (!stored) return { value: undefined, etag: null };
    const entry = readStored(entrySchema, stored.json, parseExactJson);
    if (!entry)
      throw new Error(`The stored value ${pathOf(key)} is damaged or from a newer Hookline: set or delete its key`);
    const hasExpired = entry.expires !== undefined && Date.parse(entry.expires) <= now().getTime();
    return { value: hasExpired ? undefined : rounded(entry.value, `store ${key}`), etag: stored.etag };
  }

  async function set(key: string, value: unknown, options: SetOptions = {}): Promise<boolean> {
    const seconds = options.ttl === undefined ? undefined : ttlSeconds(options.ttl);
    const expires = seconds && new Date(now().getTime() + seconds * 1000).toISOString();
    const json = exactJson({ version: STORE_VERSION, key, value: unrounded(checked(value)), expires });
    const tag = seconds && seconds <= SHORT_LIVED_SECONDS ? SHORT_LIVED_TAG : undefined;
    for (;;) {
      const current = 'expected' in options ? await read(key) : undefined;
      if (current && !isDeepStrictEqual(current.value, asJson(approximated(options.expected)))) return false;
      if (await (await bucket()).writeIf(pathOf(key), json, { etag: current?.etag, tag }, signal)) return true;
    }
  }

  return {
    get: async <Value>(key: string) => (await read(key)).value as Value | undefined,
    set,
    delete: async (key) => (await bucket()).delete(pathOf(key), signal),
  };
}

function checked(value: unknown): unknown {
  const json = JSON.stringify(approximated(value)) as string | undefined;
  if (json === undefined) throw new TypeError('store.set needs a JSON value. To remove a key, call store.delete');
  const bytes = Buffer.byteLength(json);
  if (bytes <= MAX_VALUE_BYTES) return value;
  throw new RangeError(`store.set takes up to ${MAX_VALUE_BYTES} bytes of JSON, and this value has ${bytes}`);
}

function ttlSeconds(ttl: Duration): number {
  const seconds = durationSeconds(ttl);
  if (seconds > 0) return seconds;
  throw new RangeError(`ttl must be a positive number of seconds, or text such as "12h", not ${ttl}`);
}
