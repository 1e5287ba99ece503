// Which requests the API server would send to a webhook, decided as it decides.
import type { AdmissionRequest } from '../../core/contract/review-requests.ts';
import { EXEMPT_GROUPS } from '../../core/contract/webhook-exemptions.ts';
import type { AdmissionWebhook } from '../../core/contract/webhook.ts';
import { groupOf, type StoredObject } from '../../core/kube/objects.ts';
import { matchesLabels } from '../../core/kube/selectors.ts';
import type { ServedResource } from '../../core/kube/served-resources.ts';

type Rule = AdmissionWebhook['rules'][number];
type Labels = Readonly<Record<string, string>> | undefined;

export interface Audited extends ServedResource {
  readonly operation: 'CREATE' | 'UPDATE';
}

export const AUDIT_USER = 'hookline:audit';
const OPERATIONS = ['CREATE', 'UPDATE'] as const;
/** The API server asks no webhook about the objects that configure admission. */
const UNREVIEWED_GROUPS = [...EXEMPT_GROUPS, 'admissionregistration.k8s.io'];

const has = (list: readonly string[], item: string): boolean => list.includes('*') || list.includes(item);
const versionOf = (apiVersion: string): string => apiVersion.split('/').at(-1)!;

/** `pods` and `pods/*` cover Pods themselves, and `pods/exec` does not. */
const wholeResourcesOf = ({ resources }: Rule): string[] =>
  resources.flatMap((resource) => /^([^/]+)(\/\*)?$/.exec(resource)?.[1] ?? []);

/** The rules that say something about an object that exists. */
export function auditableRules({ rules }: AdmissionWebhook): Rule[] {
  return rules.filter(
    (rule) => wholeResourcesOf(rule).length > 0 && OPERATIONS.some((operation) => has(rule.operations, operation)),
  );
}

export function coversVersion({ apiGroups, apiVersions }: Rule, apiVersion: string): boolean {
  const group = groupOf(apiVersion);
  return has(apiGroups, group) && has(apiVersions, versionOf(apiVersion)) && !UNREVIEWED_GROUPS.includes(group);
}

/** Each resource that a rule covers, in the first of its versions, as a creation if that is reviewed. */
export function auditedResources(rules: readonly Rule[], served: readonly ServedResource[]): Audited[] {
  const byName = new Map<string, Audited>();
  for (const resource of served) {
    const { apiVersion, plural, namespaced, verbs } = resource;
    const covering = rules.filter(
      (rule) =>
        coversVersion(rule, apiVersion) &&
        has(wholeResourcesOf(rule), plural) &&
        has([rule.scope ?? '*'], namespaced ? 'Namespaced' : 'Cluster'),
    );
    const operation = OPERATIONS.find(
      (each) => verbs.includes(each.toLowerCase()) && covering.some(({ operations }) => has(operations, each)),
    );
    const name = `${plural}.${groupOf(apiVersion)}`;
    if (operation && !byName.has(name)) byName.set(name, { ...resource, operation });
  }
  return [...byName.values()];
}

/** A Namespace is judged by its own name and labels. Any other object outside a namespace passes. */
export function passesNamespaceSelector(
  { namespaces, namespaceLabels }: AdmissionWebhook,
  object: StoredObject,
  { exempt, labelsOf }: { readonly exempt: readonly string[]; readonly labelsOf: (namespace: string) => Labels },
): boolean {
  const namespace = namespaceOf(object);
  if (namespace === undefined) return true;
  if (exempt.includes(namespace) || (namespaces && !namespaces.includes(namespace))) return false;
  return !namespaceLabels || matchesLabels(namespaceLabels, labelsOf(namespace));
}

export function requestFor(
  { apiVersion, kind, plural, operation }: Audited,
  object: StoredObject,
): AdmissionRequest<StoredObject> {
  const groupVersion = { group: groupOf(apiVersion), version: versionOf(apiVersion) };
  const names = { kind: { ...groupVersion, kind }, resource: { ...groupVersion, resource: plural } };
  const originals = { requestKind: names.kind, requestResource: names.resource };
  const optionsKind = operation === 'CREATE' ? 'CreateOptions' : 'UpdateOptions';
  return {
    uid: crypto.randomUUID(),
    operation,
    ...names,
    ...originals,
    name: object.metadata.name,
    namespace: namespaceOf(object),
    userInfo: { username: AUDIT_USER, groups: ['system:authenticated'] },
    object,
    oldObject: operation === 'UPDATE' ? object : null,
    dryRun: true,
    options: { apiVersion: 'meta.k8s.io/v1', kind: optionsKind, dryRun: ['All'] },
  };
}

function namespaceOf({ apiVersion, kind, metadata }: StoredObject): string | undefined {
  return apiVersion === 'v1' && kind === 'Namespace' ? metadata.name : metadata.namespace;
}
