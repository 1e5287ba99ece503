// A deploy creates the Secrets and the configurations empty, and the registrar fills them. The registrar can create
// none, so a configuration that a deploy or a person has deleted stays deleted.
import type { Manifest, Rule } from '../contract/manifest.ts';
import { PLAN_KEY, WEBHOOK_PLAN_VERSION, type ServerAddress, type WebhookPlan } from '../contract/webhook-plan.ts';
import { hasWebhooks, webhooksOf, type AdmissionWebhook, type Webhook } from '../contract/webhook.ts';
import type { KindRef } from '../kube/objects.ts';
import { convertedVersions } from './conversion.ts';
import { webhookConfigurationName, webhookPlanName, webhookServerName } from './names.ts';
import type { PlainObject } from './objects.ts';

const ADMISSION_GROUP = 'admissionregistration.k8s.io';

export const CONFIGURATION_KINDS = {
  mutating: { apiVersion: `${ADMISSION_GROUP}/v1`, kind: 'MutatingWebhookConfiguration' },
  validating: { apiVersion: `${ADMISSION_GROUP}/v1`, kind: 'ValidatingWebhookConfiguration' },
} as const satisfies Record<AdmissionWebhook['type'], KindRef>;

interface Place {
  readonly prefix: string;
  readonly namespace: string;
}

export interface PlanOptions extends Place, Pick<WebhookPlan, 'owner' | 'onlyForUser'> {
  /** By function name. Under CDK they are tokens. */
  readonly lambdas?: Readonly<Record<string, string | undefined>>;
  /** For `dev`, whose one listener serves every function. Default: each server has a Service of its own name. */
  readonly address?: ServerAddress;
}

/** Undefined for a project without webhooks. */
export function webhookPlan(manifest: Manifest, options: PlanOptions): WebhookPlan | undefined {
  const { lambdas = {}, address, ...rest } = options;
  const functions = manifest.functions.filter(hasWebhooks).map((spec) => ({
    name: spec.name,
    server: webhookServerName(rest.prefix, spec.pod && !address ? spec.name : undefined),
    lambda: lambdas[spec.name],
    concurrency: Math.ceil(spec.maxConcurrency / (spec.pod?.replicas ?? 1)),
    webhooks: webhooksOf(spec).map((webhook) => withVersions(webhook, manifest)),
  }));
  if (functions.length === 0) return undefined;
  // The watcher's Pods always have a listener, since it keeps serving a function that is moving into the cluster.
  const names = [webhookServerName(rest.prefix), ...functions.map(({ server }) => server)];
  const servers = Object.fromEntries(names.map((service) => [service, address ?? { service }]));
  const exemptNamespaces = manifest.exemptNamespaces ?? [];
  return { version: WEBHOOK_PLAN_VERSION, ...rest, exemptNamespaces, servers, functions };
}

/** A rollback leaves a CRD as it is, so the live one may have a version that the code does not know. */
function withVersions(webhook: Webhook, { crds = [] }: Manifest): Webhook {
  const crd = webhook.type === 'conversion' && crds.find(({ metadata }) => metadata.name === webhook.name);
  return crd ? { ...webhook, versions: convertedVersions(crd) ?? [] } : webhook;
}

/** Every function has a validating configuration, which holds at least the check that it can be reached. */
export function configurationTypes(webhooks: readonly Webhook[]): AdmissionWebhook['type'][] {
  return webhooks.some(({ type }) => type === 'mutating') ? ['mutating', 'validating'] : ['validating'];
}

/** The plan, and the objects that the registrar fills. */
export function webhookObjects(plan: WebhookPlan | undefined): PlainObject[] {
  if (!plan) return [];
  const { prefix, namespace, servers, functions } = plan;
  const data = { [PLAN_KEY]: JSON.stringify(plan) };
  return [
    ...Object.keys(servers).map((name) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace } })),
    ...functions.flatMap(({ name, webhooks }) =>
      configurationTypes(webhooks).map((type) => ({
        ...CONFIGURATION_KINDS[type],
        metadata: { name: webhookConfigurationName(prefix, name) },
      })),
    ),
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: webhookPlanName(prefix), namespace }, data },
  ];
}

/** What the watcher's Pods need for the registrar. Every right is limited to objects by name. */
export function registrarRules(manifest: Manifest, { prefix, namespace }: Place): Rule[] {
  const plan = webhookPlan(manifest, { prefix, namespace, owner: prefix });
  if (!plan) return [];
  const configurations = (type: AdmissionWebhook['type']): string[] =>
    plan.functions
      .filter(({ webhooks }) => configurationTypes(webhooks).includes(type))
      .map(({ name }) => webhookConfigurationName(prefix, name));
  const crds = plan.functions.flatMap(({ webhooks }) => webhooks).filter(({ type }) => type === 'conversion');
  const rule = (group: string, resource: string, names: string[]): Rule => {
    return { apiGroups: [group], resources: [resource], verbs: ['get', 'patch'], resourceNames: [...new Set(names)] };
  };
  const rules = [
    { ...rule('', 'configmaps', [webhookPlanName(prefix)]), namespaces: [namespace] },
    { ...rule('', 'secrets', Object.keys(plan.servers)), namespaces: [namespace] },
    rule(ADMISSION_GROUP, 'validatingwebhookconfigurations', configurations('validating')),
    rule(ADMISSION_GROUP, 'mutatingwebhookconfigurations', configurations('mutating')),
    rule(
      'apiextensions.k8s.io',
      'customresourcedefinitions',
      crds.map(({ name }) => name),
    ),
  ];
  // A rule with no names would cover every object.
  return rules.filter(({ resourceNames }) => resourceNames!.length > 0);
}

/** A worker's listener reads the certificates of its own server, and no others. */
export function workerListenerRules(spec: Manifest['functions'][number], { prefix, namespace }: Place): Rule[] {
  if (!spec.pod || !hasWebhooks(spec)) return [];
  const resourceNames = [webhookServerName(prefix, spec.name)];
  return [{ apiGroups: [''], resources: ['secrets'], verbs: ['get'], resourceNames, namespaces: [namespace] }];
}
