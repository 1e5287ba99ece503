import type { Rule } from '../../core/contract/manifest.ts';
import type { ResourceCall } from '../../core/kube/resource-call.ts';

/** The first four lead past the API server, to programs that know no dry run. */
const NO_DRY_RUN = ['exec', 'attach', 'portforward', 'proxy', 'token'];

export function hasNoDryRun({ verb, subresource = '' }: ResourceCall): boolean {
  return verb === 'proxy' || NO_DRY_RUN.includes(subresource);
}

/** What RBAC would say of the roles that these rules become. */
export function rulesAllow(rules: readonly Rule[], call: ResourceCall): boolean {
  const { verb, group, resource, subresource, namespace, name } = call;
  const has = (list: readonly string[], ...wanted: string[]): boolean =>
    list.some((item) => item === '*' || wanted.includes(item));
  const resources = subresource ? [`${resource}/${subresource}`, `*/${subresource}`] : [resource];
  return rules.some(
    (rule) =>
      has(rule.verbs, verb) &&
      has(rule.apiGroups, group) &&
      has(rule.resources, ...resources) &&
      (!rule.resourceNames?.length || (name !== undefined && rule.resourceNames.includes(name))) &&
      (!rule.namespaces || (namespace !== undefined && rule.namespaces.includes(namespace))),
  );
}

/** Such as `patch deployments.apps/scale shop/web`. */
export function describeCall({ verb, group, resource, subresource, namespace, name }: ResourceCall): string {
  const what = [[resource, group].filter(Boolean).join('.'), subresource].filter(Boolean).join('/');
  const which = [resource === 'namespaces' ? undefined : namespace, name].filter(Boolean).join('/');
  return [verb, what, which].filter(Boolean).join(' ');
}
