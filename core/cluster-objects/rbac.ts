import { bindingType } from '../contract/binding-types.ts';
import type { FunctionSpec, Manifest, Rule } from '../contract/manifest.ts';
import { probeConfigMapName } from '../contract/probe.ts';
import {
  functionGroupName,
  functionRoleName,
  functionServiceAccountName,
  watcherLeaseName,
  watcherRoleName,
  watcherServiceAccountName,
} from './names.ts';
import { RBAC_GROUP, RBAC_VERSION, type PlainObject } from './objects.ts';
import { registrarRules, workerListenerRules } from './webhooks.ts';

export interface AccessOptions {
  /** A DNS label that no other deployment in the cluster uses. Every name starts with it. */
  readonly prefix: string;
  /** Where the ServiceAccounts live. */
  readonly namespace: string;
  /** What a function is to the cluster: the member of a Group (EKS), or a ServiceAccount that is created here. */
  readonly functionSubject: 'Group' | 'ServiceAccount';
  /** What the watcher needs besides its bindings. */
  readonly extraWatcherRules?: readonly Rule[];
}

interface Subject {
  readonly kind: 'Group' | 'ServiceAccount';
  readonly name: string;
  readonly apiGroup?: string;
  readonly namespace?: string;
}

/** The project's own kinds, and who may do what in the cluster, in the order in which it can be applied. */
export function accessObjects(manifest: Manifest, options: AccessOptions): PlainObject[] {
  const { prefix, namespace, extraWatcherRules = [] } = options;
  const watcher: Subject = { kind: 'ServiceAccount', name: watcherServiceAccountName(prefix), namespace };
  const objects = [
    ...identity([watcher], watcherRoleName(prefix), [
      ...watcherRules(manifest),
      ...rulesToLead(options),
      ...registrarRules(manifest, { prefix, namespace }),
      ...extraWatcherRules,
    ]),
    ...manifest.functions.flatMap((spec) =>
      identity(subjectsOf(spec, options), functionRoleName(prefix, spec.name), [
        ...spec.rules,
        ...workerListenerRules(spec, options),
      ]),
    ),
  ];
  const namespaces = new Set(objects.flatMap(({ metadata }) => metadata.namespace ?? []));
  const homes = [...namespaces].map((name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }));

  return [...(manifest.crds ?? []), ...homes, ...objects];
}

function subjectsOf({ name, pod }: FunctionSpec, { prefix, namespace, functionSubject }: AccessOptions): Subject[] {
  const account: Subject = { kind: 'ServiceAccount', name: functionServiceAccountName(prefix, name), namespace };
  if (functionSubject === 'ServiceAccount') return [account];
  const group: Subject = { kind: 'Group', apiGroup: RBAC_GROUP, name: functionGroupName(prefix, name) };
  // A function that moves into the cluster runs on Lambda until the end of that deploy.
  return pod ? [account, group] : [group];
}

function watcherRules({ functions }: Manifest): Rule[] {
  return functions.flatMap(({ hooks, rules }) =>
    hooks.flatMap((hook) => hook.bindings).flatMap((binding) => bindingType(binding).rights(binding, 'watcher', rules)),
  );
}

function rulesToLead({ prefix, namespace }: AccessOptions): Rule[] {
  const leases = { apiGroups: ['coordination.k8s.io'], resources: ['leases'], namespaces: [namespace] };
  return [
    // RBAC cannot limit a create by name.
    { ...leases, verbs: ['create'] },
    { ...leases, verbs: ['get', 'watch', 'patch'], resourceNames: [watcherLeaseName(prefix)] },
    // A deploy asks for probes there, and reads the watcher's report.
    {
      apiGroups: [''],
      resources: ['configmaps'],
      verbs: ['get', 'patch'],
      resourceNames: [probeConfigMapName(watcherLeaseName(prefix))],
      namespaces: [namespace],
    },
    // Its uid tells a checkpoint of this cluster from one of another.
    { apiGroups: [''], resources: ['namespaces'], verbs: ['get'], resourceNames: ['kube-system'] },
  ];
}

function identity(subjects: readonly Subject[], roleName: string, rules: readonly Rule[]): PlainObject[] {
  const accounts = subjects.flatMap(({ kind, name, namespace }) =>
    kind === 'ServiceAccount' ? [{ apiVersion: 'v1', kind, metadata: { name, namespace } }] : [],
  );
  const clusterRules = rules.filter((rule) => rule.namespaces === undefined);
  const namespaces = [...new Set(rules.flatMap((rule) => rule.namespaces ?? []))].sort();
  const rulesIn = (where: string): Rule[] => rules.filter((rule) => rule.namespaces?.includes(where));
  return [
    ...accounts,
    ...(clusterRules.length > 0 ? grant(subjects, { name: roleName }, clusterRules) : []),
    ...namespaces.flatMap((where) => grant(subjects, { name: roleName, namespace: where }, rulesIn(where))),
  ];
}

function grant(subjects: readonly Subject[], metadata: PlainObject['metadata'], rules: readonly Rule[]): PlainObject[] {
  const kind = metadata.namespace === undefined ? 'ClusterRole' : 'Role';
  const roleRef = { apiGroup: RBAC_GROUP, kind, name: metadata.name };
  return [
    { apiVersion: RBAC_VERSION, kind, metadata, rules: distinctPolicyRules(rules) },
    { apiVersion: RBAC_VERSION, kind: `${kind}Binding`, metadata, roleRef, subjects },
  ];
}

function distinctPolicyRules(rules: readonly Rule[]): Omit<Rule, 'namespaces'>[] {
  const policyRules = rules.map(({ namespaces, ...rule }) => rule);
  return [...new Map(policyRules.map((rule) => [JSON.stringify(rule), rule])).values()];
}
