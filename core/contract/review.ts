// How the listener asks a function for a review. Old listeners meet new functions during a deploy.
import { gunzipSync, gzipSync } from 'node:zlib';
import type { Webhook } from './webhook.ts';
import type { ClusterWrite } from './cluster-write.ts';

export const REVIEW_VERSION = 1;

/** A function's event. */
export interface ReviewEvent {
  readonly review: {
    readonly version: typeof REVIEW_VERSION;
    /** Absent when the listener only checks that the function loads. */
    readonly webhook?: Pick<Webhook, 'type' | 'name'>;
    /** How long the listener will wait. */
    readonly timeLimitMs: number;
    /** The packed AdmissionReview or ConversionReview. */
    readonly body?: string;
  };
}

export type ReviewOutcome = 'allowed' | 'denied' | 'notEnforced' | 'converted' | 'refused' | 'failed';

export type ReviewAnswer =
  /** `body` is a packed AdmissionResponse without its `uid`, or the list of converted objects. */
  | { readonly outcome: 'allowed' | 'denied' | 'notEnforced' | 'converted'; readonly body: string }
  /** A conversion refused an object, for a reason that the client should see. */
  | { readonly outcome: 'refused'; readonly message: string }
  /** The code threw or timed out. Its log says why, since the reason may not be for the client's eyes. */
  | { readonly outcome: 'failed' }
  /** The running code has no such webhook, or was only asked to load. */
  | { readonly outcome: 'notDeclared' | 'loaded' };

const GZIP = 'gzip:';
/** Below this, compressing takes longer than it saves. */
const COMPRESS_FROM = 64 * 1024;

/** Lambda parses its payload, which rounds 64-bit integers, and takes 6 MB. So JSON travels as text, compressed if long. */
export function pack(json: string | Buffer): string {
  return json.length < COMPRESS_FROM ? json.toString() : GZIP + gzipSync(json, { level: 1 }).toString('base64');
}

export function unpack(packed: string): Buffer {
  return packed.startsWith(GZIP) ? gunzipSync(Buffer.from(packed.slice(GZIP.length), 'base64')) : Buffer.from(packed);
}

export const REVIEW_FINISHED = 'review finished';

/** The fields of a `review finished` line. It names the object, and holds nothing of it. */
export interface ReviewReport {
  readonly function: string;
  readonly hook: string;
  readonly webhook: string;
  readonly type: 'validating' | 'mutating' | 'conversion';
  readonly outcome: ReviewOutcome;
  readonly durationMs: number;
  /** Such as `CREATE Pod/shop/web`, or `3 objects to example.com/v2`. */
  readonly subject: string;
  readonly user?: string | undefined;
  /** A mutation's patch, and whatever else the review wrote. */
  readonly writes?: readonly ClusterWrite[];
  /** Why it was denied, or failed. */
  readonly reason?: string | undefined;
  readonly stack?: string | undefined;
}
