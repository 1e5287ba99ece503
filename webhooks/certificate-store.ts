import type { WebhookPlan } from '../core/contract/webhook-plan.ts';
import type { KubeObject } from '../core/kube/built-in-types.ts';
import type { Kube } from '../core/kube/kube.ts';
import {
  CERTIFICATES_KEY,
  CERTIFICATES_VERSION,
  certificatesIn,
  isRotationDue,
  isUsable,
  ROTATE_ANNOTATION,
  rotated,
  type CertificateSet,
} from './certificate-set.ts';
import { createCertificate } from './create-certificate.ts';

export type Secret = KubeObject<'v1', 'Secret'>;

export interface StoredCertificates {
  readonly secret: Secret;
  readonly set: CertificateSet;
}

/** A server's certificates. It makes them if its Secret has none. */
export async function ensureCertificates(kube: Kube, plan: WebhookPlan, secret: Secret): Promise<StoredCertificates> {
  const address = plan.servers[secret.metadata.name]!;
  const host = 'service' in address ? `${address.service}.${plan.namespace}.svc` : address.host;
  const now = Date.now();
  const set = certificatesIn(secret);
  if (set && isUsable(set, host, now)) return { secret, set };
  const [current, next] = await Promise.all([createCertificate(host, now), createCertificate(host, now)]);
  return save(kube, secret, { version: CERTIFICATES_VERSION, host, current, next });
}

/** Call it only when every registration trusts the whole set. Resolves to whether it rotated. */
export async function rotateIfDue(kube: Kube, { secret, set }: StoredCertificates): Promise<boolean> {
  const now = Date.now();
  if (!isRotationDue(set, isRotationRequested(secret), now)) return false;
  await save(kube, secret, rotated(set, await createCertificate(set.host, now)));
  return true;
}

export const isRotationRequested = ({ metadata }: Secret): boolean => ROTATE_ANNOTATION in (metadata.annotations ?? {});

/** Fails with a conflict if the other replica has written first. */
async function save(kube: Kube, secret: Secret, set: CertificateSet): Promise<StoredCertificates> {
  const metadata = { resourceVersion: secret.metadata.resourceVersion, annotations: { [ROTATE_ANNOTATION]: null } };
  const data = { [CERTIFICATES_KEY]: Buffer.from(JSON.stringify(set)).toString('base64') };
  return { secret: await kube.patch(secret, { metadata, data }), set };
}
