// What the registrar writes for a function, as pure functions of the plan and the certificates.
import { webhookConfigurationName } from '../core/cluster-objects/names.ts';
import type { PlannedFunction, WebhookPlan } from '../core/contract/webhook-plan.ts';
import { isAdmission, type AdmissionWebhook, type Webhook } from '../core/contract/webhook.ts';
import { labelExpressions } from '../core/kube/selectors.ts';
import { caBundleOf, type CertificateSet } from './certificate-set.ts';
import { exemptionConditions, exemptNamespacesOf } from './exemptions.ts';
import { pathOf } from './routes.ts';

export const CHECK_WEBHOOK = 'check.webhooks.hookline.dev';
export const CHECK_LABEL = 'hookline.dev/webhook-check';

const NAMESPACE_NAME = 'kubernetes.io/metadata.name';
/** Long enough for a cold start. */
const CHECK_SECONDS = 15;

/** A function, with all that decides how the API server reaches it. */
export interface Registration {
  readonly plan: WebhookPlan;
  readonly planned: PlannedFunction;
  readonly certificates: CertificateSet;
}

/** One item of a configuration's `webhooks`. */
export interface WebhookEntry {
  readonly name: string;
}

/** Changes when the function is served from somewhere else, which must be checked before it takes over. */
export function targetOf({ plan, planned }: Registration): string {
  return JSON.stringify([plan.servers[planned.server], planned.lambda]);
}

export function clientConfigOf({ plan, planned, certificates }: Registration, webhook?: Webhook): object {
  const { name, lambda, concurrency, server } = planned;
  const path = pathOf({ function: name, lambda, concurrency, webhook }, certificates.current.pathKey);
  const caBundle = caBundleOf(certificates);
  const address = plan.servers[server]!;
  if ('service' in address) return { caBundle, service: { namespace: plan.namespace, name: address.service, path } };
  const host = address.host.includes(':') ? `[${address.host}]` : address.host;
  return { caBundle, url: `https://${host}:${address.port}${path}` };
}

export function admissionEntries(registration: Registration, type: AdmissionWebhook['type']): WebhookEntry[] {
  const { plan, planned } = registration;
  const exemptions = exemptionConditions(plan, webhookConfigurationName(plan.prefix, planned.name));
  const webhooks = planned.webhooks.filter(isAdmission).filter((webhook) => webhook.type === type);
  return webhooks.map((webhook) => {
    const { type: own, labels, namespaceLabels, namespaces, matchConditions = [], ...asWritten } = webhook;
    const inNamespaces = [
      { key: NAMESPACE_NAME, operator: 'NotIn', values: exemptNamespacesOf(plan) },
      ...(namespaces ? [{ key: NAMESPACE_NAME, operator: 'In', values: namespaces }] : []),
      ...labelExpressions(namespaceLabels),
    ];
    return {
      ...asWritten,
      // A `dev` that is killed must block nobody. While it runs, its listener applies the real policy.
      ...(plan.onlyForUser !== undefined && { failurePolicy: 'Ignore' }),
      admissionReviewVersions: ['v1'],
      clientConfig: clientConfigOf(registration, webhook),
      namespaceSelector: { matchExpressions: inNamespaces },
      objectSelector: { matchExpressions: labelExpressions(labels) },
      matchConditions: [...exemptions, ...matchConditions],
    };
  });
}

/** Matches nothing but the registrar's dry run with this label. The listener denies it once the function has answered. */
export function checkEntry(registration: Registration, label: string): WebhookEntry {
  const entry = {
    name: CHECK_WEBHOOK,
    admissionReviewVersions: ['v1'],
    clientConfig: clientConfigOf(registration),
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['UPDATE'] }],
    namespaceSelector: { matchLabels: { [NAMESPACE_NAME]: registration.plan.namespace } },
    objectSelector: { matchLabels: { [CHECK_LABEL]: label } },
    matchConditions: [{ name: 'dry-run', expression: 'request.dryRun == true' }],
    failurePolicy: 'Fail',
    sideEffects: 'None',
    timeoutSeconds: CHECK_SECONDS,
  };
  return entry;
}
