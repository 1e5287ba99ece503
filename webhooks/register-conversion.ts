import { isDeepStrictEqual } from 'node:util';
import {
  convertedVersions,
  CONVERTER_LABEL,
  CRD_KIND,
  REPLACED_CONVERSION_ANNOTATION,
  servingOnly,
  type LiveCrd,
} from '../core/cluster-objects/conversion.ts';
import { releaseCrd } from '../core/cluster-objects/unregister.ts';
import type { WebhookPlan } from '../core/contract/webhook-plan.ts';
import type { ConversionWebhook } from '../core/contract/webhook.ts';
import type { Kube } from '../core/kube/kube.ts';
import type { StoredObject } from '../core/kube/objects.ts';
import type { KubeTransport } from '../core/kube/transport.ts';
import { clientConfigOf, targetOf, type Registration } from './configurations.ts';
import { TARGET_ANNOTATION, type Registered } from './register-admission.ts';

export interface ConversionOptions {
  /** Whether the API server has just reached the function. */
  readonly isReachable: boolean;
  /** Whether the cluster still has this plan. A deploy that has removed the conversion must not be undone. */
  readonly isStillPlanned: () => Promise<boolean>;
}

/** Points a CRD's conversion at the function. */
export async function registerConversion(
  kube: Kube,
  registration: Registration,
  webhook: ConversionWebhook,
  { isReachable, isStillPlanned }: ConversionOptions,
): Promise<Registered> {
  const { plan } = registration;
  const crd = await kube.get({ ...CRD_KIND, name: webhook.name });
  if (!crd) return { health: 'waiting', reason: `The cluster has no CRD ${webhook.name} yet`, wasCurrent: true };
  const refusal = whyNotOurs(crd, registration);
  if (refusal) return { health: 'broken', reason: refusal, wasCurrent: true };

  const target = targetOf(registration);
  const { labels = {}, annotations = {}, resourceVersion } = crd.metadata;
  const isRegistered = labels[CONVERTER_LABEL] === plan.owner && annotations[TARGET_ANNOTATION] === target;
  // A conversion that is registered must get each new certificate, whatever the check says.
  if (!isRegistered && !isReachable) return { health: 'starting', wasCurrent: true };

  const clientConfig = clientConfigOf(registration, webhook) as { service?: object };
  // With the API server's default, so that the two compare.
  if (clientConfig.service) clientConfig.service = { ...clientConfig.service, port: 443 };
  const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
  const spec = { ...crd.spec, conversion, ...servingOnly(crd, webhook.versions ?? convertedVersions(crd) ?? []) };
  if (isRegistered && isDeepStrictEqual(spec, crd.spec)) return { health: 'serving', wasCurrent: true };
  if (!(await isStillPlanned())) return { health: 'starting', wasCurrent: false };

  const isAnothers = labels[CONVERTER_LABEL] === undefined && crd.spec.conversion?.strategy === 'Webhook';
  const replaced = isAnothers && { [REPLACED_CONVERSION_ANNOTATION]: JSON.stringify(crd.spec.conversion) };
  // A merge would keep the old `url` beside a new `service`.
  await kube.patch(crd, [
    { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
    { op: 'add', path: '/metadata/labels', value: { ...labels, [CONVERTER_LABEL]: plan.owner } },
    { op: 'add', path: '/metadata/annotations', value: { ...annotations, ...replaced, [TARGET_ANNOTATION]: target } },
    { op: 'replace', path: '/spec', value: spec },
  ]);
  return { health: 'serving', wasCurrent: false };
}

export async function releaseConversion(kube: Kube, owner: string, { name }: ConversionWebhook): Promise<void> {
  const crd = await kube.get({ ...CRD_KIND, name });
  if (crd?.metadata.labels?.[CONVERTER_LABEL] === owner) await releaseCrd(kube, crd);
}

/** The resourceVersion of each CRD that the plan converts. It reads only their metadata, since a CRD can be large. */
export function crdVersions(transport: KubeTransport, plan: WebhookPlan, signal: AbortSignal): Promise<unknown[]> {
  const conversions = plan.functions.flatMap(({ webhooks }) => webhooks).filter(({ type }) => type === 'conversion');
  const accept = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
  const versions = conversions.map(({ name }) => {
    const path = `/apis/${CRD_KIND.apiVersion}/customresourcedefinitions/${encodeURIComponent(name)}`;
    // The full pass reports whatever is wrong.
    return transport.json<StoredObject>({ path, accept, signal }).then(
      ({ metadata }) => metadata.resourceVersion,
      () => null,
    );
  });
  return Promise.all(versions);
}

/** A deployment takes over from another program, as shell-operator does. `dev` takes over from nobody. */
function whyNotOurs({ metadata, spec }: LiveCrd, { plan }: Registration): string | undefined {
  const holder = metadata.labels?.[CONVERTER_LABEL];
  if (holder === plan.owner) return undefined;
  if (holder !== undefined) {
    return `${holder} converts ${metadata.name} already. If it is gone, run hookline webhooks remove for it`;
  }
  const isTaken = plan.onlyForUser !== undefined && spec.conversion?.strategy === 'Webhook';
  return isTaken ? `${metadata.name} has a conversion webhook already, which dev does not replace` : undefined;
}
