// A server's certificates, as its Secret holds them. The API server trusts all three, and listeners present `current`.
// So `next` is trusted for a whole period before it is used, and a listener that is late to switch is still trusted.
import * as z from 'zod';
import type { KubeObject } from '../core/kube/built-in-types.ts';
import { parseJson } from '../core/lib/json.ts';

export const CERTIFICATES_VERSION = 1;
export const CERTIFICATES_KEY = 'certificates.json';
/** On the Secret, it asks for a rotation now. The registrar removes it. */
export const ROTATE_ANNOTATION = 'hookline.dev/rotate';

const DAY_MS = 24 * 60 * 60 * 1000;
export const VALID_MS = 365 * DAY_MS;
const ROTATION_MS = 30 * DAY_MS;
/** Time for every listener and API server to learn of one rotation before the next. */
const MIN_ROTATION_MS = 30_000;

const certificateSchema = z.object({
  /** Both are PEM. The certificate is its own authority. */
  cert: z.string(),
  key: z.string(),
  /** Signs the webhooks' paths, so that a rotation retires those too. */
  pathKey: z.string(),
  /** In milliseconds since 1970. */
  createdAt: z.number(),
});

const setSchema = z.object({
  version: z.literal(CERTIFICATES_VERSION),
  /** The name or address that the certificates are for. */
  host: z.string(),
  previous: certificateSchema.optional(),
  current: certificateSchema,
  next: certificateSchema,
});

export type Certificate = z.infer<typeof certificateSchema>;
export type CertificateSet = z.infer<typeof setSchema>;

/** Undefined while the Secret is empty. */
export function certificatesIn({ metadata, data }: KubeObject<'v1', 'Secret'>): CertificateSet | undefined {
  const encoded = data?.[CERTIFICATES_KEY];
  if (!encoded) return undefined;
  const set = setSchema.safeParse(parseJson(Buffer.from(encoded, 'base64').toString())).data;
  if (set) return set;
  throw new Error(`The Secret ${metadata.name} is damaged, or from a later release: remove its ${CERTIFICATES_KEY}`);
}

export const trusted = ({ previous, current, next }: CertificateSet): Certificate[] =>
  previous ? [previous, current, next] : [current, next];

/** In base64, as the API server takes it. */
export function caBundleOf(set: CertificateSet): string {
  const pems = trusted(set).map(({ cert }) => cert);
  return Buffer.from(pems.join('\n')).toString('base64');
}

/** False also if no rotation could save it, as after a year with the cluster switched off. */
export function isUsable(set: CertificateSet, host: string, now: number): boolean {
  return set.host === host && now < set.current.createdAt + VALID_MS;
}

export function isRotationDue({ next }: CertificateSet, isRequested: boolean, now: number): boolean {
  return now - next.createdAt >= (isRequested ? MIN_ROTATION_MS : ROTATION_MS);
}

export function rotated(set: CertificateSet, next: Certificate): CertificateSet {
  return { ...set, previous: set.current, current: set.next, next };
}
