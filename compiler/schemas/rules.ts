import * as z from 'zod';
import type { Rule } from '../../core/contract/manifest.ts';
import { BUILT_IN_KINDS } from '../../core/kube/built-in-kinds.ts';
import { groupOf } from '../../core/kube/objects.ts';
import { closest } from '../../core/lib/suggest.ts';
import { fields, listOf, namespaceList, parsedBy, refuse } from './parts.ts';
import { kindsCalled } from './watched-kind.ts';

const VERBS = ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete', 'deletecollection'];
const SPECIAL_VERBS = ['*', 'bind', 'escalate', 'impersonate', 'use', 'approve', 'sign', 'attest', 'proxy'];

// RBAC accepts any word, and a wrong one simply grants nothing, so slips are caught here.
function checkedVerb(verb: string): string {
  if (VERBS.includes(verb) || SPECIAL_VERBS.includes(verb)) return verb;
  if (verb === 'apply') throw new Error('"apply" is not a verb: server-side apply needs "create" and "patch"');
  const meant = closest(verb, VERBS);
  throw new Error(`"${verb}" is not a verb: ${meant ? `did you mean "${meant}"?` : `use ${VERBS.join(', ')}`}`);
}

function checkedGroup(group: string): string {
  if (group === 'core' || (/^v\d/.test(group) && !group.includes('.')))
    throw new Error(`"${group}" is not a group: write '' for the core group`);
  if (group.includes('/')) throw new Error(`"${group}" has a version: write "${groupOf(group)}"`);
  if (!/^(\*|[-a-z0-9.]*)$/.test(group))
    throw new Error(`"${group}" is not a group: use lower-case letters, digits, "-" and "."`);
  return group;
}

/** Why a rule would grant nothing on this resource. Only built-in groups can be known. */
function resourceFault(resource: string, { apiGroups, namespaces, verbs }: Rule): string | undefined {
  const plural = resource.split('/')[0]!;
  const inGroups = BUILT_IN_KINDS.filter((kind) => apiGroups.includes(groupOf(kind.apiVersion)));
  // A CRD's group has a dot in it.
  const onlyBuiltInGroups = apiGroups.every(
    (group) => /^[^.*]*$/.test(group) || inGroups.some((kind) => groupOf(kind.apiVersion) === group),
  );
  const named = kindsCalled(plural);
  const granted = named.find((kind) => apiGroups.includes(groupOf(kind.apiVersion)));
  if (granted && granted.plural !== plural)
    return `"${resource}" is not a resource: write the plural, "${granted.plural}"`;
  if (!/^(\*|[-a-z0-9.]+)(\/(\*|[-a-z0-9]+))?$/.test(resource))
    return `"${resource}" is not a resource: write its plural in lower case`;
  if (!granted && named[0] && onlyBuiltInGroups)
    return `"${named[0].plural}" is in the group '${groupOf(named[0].apiVersion)}': add that to apiGroups`;
  const plurals = inGroups.map((kind) => kind.plural);
  const meant = !named[0] && onlyBuiltInGroups && closest(plural, plurals);
  if (meant) return `"${resource}" is not a resource: did you mean "${meant}"?`;
  // A Role can grant rights on its own Namespace, and to bind a ClusterRole there, but on no other cluster-wide object.
  const isForRole = granted?.kind === 'Namespace' || (granted?.kind === 'ClusterRole' && verbs.includes('bind'));
  if (granted && namespaces && !granted.namespaced && !isForRole) {
    return `"${plural}" are not in a namespace: give them a rule without namespaces`;
  }
  return undefined;
}

export const ruleSchema: z.ZodType<Rule> = fields({
  apiGroups: listOf(z.string().transform(parsedBy(checkedGroup)), "name a group, or '' for the core group"),
  resources: listOf(z.string(), 'name a resource, such as "configmaps"'),
  verbs: listOf(z.string().transform(parsedBy(checkedVerb)), 'name a verb, such as "get"'),
  resourceNames: listOf(
    z.string().min(1, 'is empty'),
    'name an object, or leave the field out for all of them',
  ).optional(),
  namespaces: namespaceList.optional(),
}).superRefine((rule, context) => {
  rule.resources.forEach((resource, index) => {
    const message = resourceFault(resource, rule);
    if (message) refuse(context, ['resources', index], message);
  });
});
