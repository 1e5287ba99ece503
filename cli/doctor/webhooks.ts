import { watcherDeploymentName, webhookPlanName } from '../../core/cluster-objects/names.ts';
import { currentStatus, LISTENER_PORT, type WebhookHealth } from '../../core/contract/webhook-plan.ts';
import { unlessForbidden } from '../../core/cluster-objects/unregister.ts';
import type { Kube } from '../../core/kube/kube.ts';
import type { Deployment } from '../../infra/outputs.ts';
import { count } from '../display/manifest.ts';
import { findRegistrations, isDevOwner } from '../webhooks/registrations.ts';
import { failed, firstFew, ok, unknown, worst, type Verdict } from './finding.ts';

type Place = Pick<Deployment, 'prefix' | 'namespace'>;

const DEPLOY_AGAIN = 'Deploy again. Outside EKS, run hookline connect.';
const OVERLAY =
  "On EKS, the control plane cannot reach Pods on an overlay network, such as Calico's or Cilium's: use the VPC CNI.";
const LAMBDA = 'The Pods need a route to Lambda: a NAT gateway, or a VPC endpoint for lambda.';

/** Undefined for a deployment without webhooks. */
export async function checkWebhooks(kube: Kube, place: Place): Promise<Verdict | undefined> {
  const { prefix, namespace } = place;
  const plan = await kube.get({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: webhookPlanName(prefix) });
  return plan && webhooksVerdict(plan.data ?? {}, place);
}

/** Takes the files of the plan's ConfigMap. */
export function webhooksVerdict(files: Readonly<Record<string, string>>, place: Place): Verdict {
  const status = currentStatus(files);
  if (!status) {
    return failed('No listener has reported on the webhooks of the latest deploy', listenerLog(place));
  }
  const verdicts = status.functions.map((health) => healthVerdict(health, place));
  return worst(verdicts, `The API server reaches the webhooks of ${count(verdicts.length, 'function')}`);
}

function healthVerdict({ name, health, reason = health }: WebhookHealth, place: Place): Verdict {
  const detail = `${name}: ${reason}`;
  if (health === 'serving') return ok(detail);
  if (health === 'waiting') return unknown(detail, 'Install the CRD. Its conversion is then registered by itself.');
  if (health === 'starting') return unknown(detail, 'Run doctor again in a minute.');
  return failed(detail, health === 'removed' ? DEPLOY_AGAIN : adviceFor(reason, place).join('\n'));
}

/** The reason holds the API server's own words. A timeout does not say which hop was silent. */
function adviceFor(reason: string, place: Place): string[] {
  if (/address is not allowed/i.test(reason)) return [OVERLAY];
  if (/no endpoints|connection refused/i.test(reason)) return ['No listener is ready.', listenerLog(place)];
  if (!reason.includes('cannot reach it')) return [listenerLog(place)];
  if (!/timeout|deadline exceeded|no route/i.test(reason)) return [LAMBDA, listenerLog(place)];
  return [
    `The security group of the nodes must admit the cluster's on port ${LISTENER_PORT}.`,
    `So must any NetworkPolicy of yours: kubectl -n ${place.namespace} get networkpolicies`,
    OVERLAY,
    LAMBDA,
  ];
}

function listenerLog({ prefix, namespace }: Place): string {
  return `kubectl -n ${namespace} logs deployment/${watcherDeploymentName(prefix)} -c listener`;
}

/** Undefined if there are none, or if the caller may not look. */
export async function checkDevLeftovers(kube: Kube): Promise<Verdict | undefined> {
  const found = await unlessForbidden(findRegistrations(kube));
  const owners = [...new Set(found.map(({ owner }) => owner))].filter(isDevOwner);
  if (owners.length === 0) return undefined;
  const commands = owners.map((owner) => `npx hookline webhooks remove --kubeconfig FILE --owner ${owner}`);
  return unknown(
    `A hookline dev has webhooks in this cluster: ${firstFew(owners)}`,
    ['If it is no longer running, remove them:', ...commands].join('\n'),
  );
}
