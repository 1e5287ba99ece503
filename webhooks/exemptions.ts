// What no webhook is asked about, so that Hookline and the cluster can always start again. The API server applies
// these, since a filter in the listener would be no use while the listener is down.
import { FIELD_MANAGER } from '../core/cluster-objects/apply.ts';
import { watcherServiceAccountName } from '../core/cluster-objects/names.ts';
import { OWNER_LABEL } from '../core/cluster-objects/objects.ts';
import { CONTROL_PLANE_NAMESPACES, EXEMPT_GROUPS, OWN_CONDITION_PREFIX } from '../core/contract/webhook-exemptions.ts';
import type { WebhookPlan } from '../core/contract/webhook-plan.ts';

export interface MatchCondition {
  readonly name: string;
  readonly expression: string;
}

type Place = Pick<WebhookPlan, 'namespace' | 'exemptNamespaces'>;

const CONTROL_PLANE_USERS = ['system:kube-controller-manager', 'system:kube-scheduler', 'system:kube-proxy'];

/** JSON's strings and lists are CEL's too. */
const literal = (value: string | readonly string[]): string => JSON.stringify(value);

export function exemptNamespacesOf({ namespace, exemptNamespaces }: Place): string[] {
  return [...new Set([namespace, ...CONTROL_PLANE_NAMESPACES, ...exemptNamespaces])];
}

/** A webhook is called only if all of them are true. */
export function exemptionConditions(plan: WebhookPlan, configurationName: string): MatchCondition[] {
  const exempt = {
    'control-plane': `request.resource.group in ${literal(EXEMPT_GROUPS)} || request.userInfo.username == "system:apiserver"`,
    'cluster-scoped': `${IS_CLUSTER_SCOPED} && (${isControlPlane(plan)})`,
    deploy: isDeploy(configurationName),
    ...(plan.onlyForUser !== undefined && { 'other-users': `!(${isDeveloper(plan.onlyForUser, plan.namespace)})` }),
  };
  return Object.entries(exempt).map(([name, expression]) => ({
    name: `${OWN_CONDITION_PREFIX}${name}`,
    expression: `!(${expression})`,
  }));
}

/** No namespace selector leaves out Nodes, certificate requests or CRDs. */
const IS_CLUSTER_SCOPED = '(!has(request.namespace) || request.namespace == "")';

/** Only for cluster-scoped objects: the Pods that a ReplicaSet's controller makes must still be reviewed. */
function isControlPlane({ prefix, namespace, exemptNamespaces }: WebhookPlan): string {
  // The other accounts of Hookline's namespace are those of functions, which run users' code.
  const registrar = `system:serviceaccount:${namespace}:${watcherServiceAccountName(prefix)}`;
  const accounts = [...CONTROL_PLANE_NAMESPACES, ...exemptNamespaces].map((name) => `system:serviceaccounts:${name}`);
  const groups = literal(['system:nodes', 'system:bootstrappers', ...accounts]);
  return [
    `request.userInfo.username in ${literal([...CONTROL_PLANE_USERS, registrar])}`,
    'request.userInfo.username.startsWith("eks:")',
    `has(request.userInfo.groups) && request.userInfo.groups.exists(group, group in ${groups})`,
  ].join(' || ');
}

/** Anyone can set a label or a field manager, so those count only from someone who could delete the webhook anyway. */
function isDeploy(configurationName: string): string {
  const isLabelled = (object: string): string =>
    `${object} != null && has(${object}.metadata) && has(${object}.metadata.labels) && ${literal(OWNER_LABEL)} in ${object}.metadata.labels`;
  const isApplied = `has(request.options) && has(request.options.fieldManager) && request.options.fieldManager == ${literal(FIELD_MANAGER)}`;
  const mayDelete = `authorizer.group("admissionregistration.k8s.io").resource("validatingwebhookconfigurations").name(${literal(configurationName)}).check("delete").allowed()`;
  return `(${isLabelled('object')} || ${isLabelled('oldObject')} || ${isApplied}) && ${mayDelete}`;
}

/** The person who runs `dev`, or one of its functions. */
function isDeveloper(user: string, namespace: string): string {
  const account = literal(`system:serviceaccount:${namespace}:`);
  return `request.userInfo.username == ${literal(user)} || request.userInfo.username.startsWith(${account})`;
}
