import { addToSet, FIELD_MANAGER } from '../../core/cluster-objects/apply.ts';
import { OWNER_LABEL, type PlainObject } from '../../core/cluster-objects/objects.ts';
import { currentStatus, isInForce, type WebhookHealth } from '../../core/contract/webhook-plan.ts';
import { createKube } from '../../core/kube/client.ts';
import type { KubeTransport } from '../../core/kube/transport.ts';
import { isWebhookPlan, planIn } from '../kubernetes/plan-lambdas.ts';
import { retryUntil } from './retry.ts';

/** Waits until the registrar has made the plan true, and throws its reason if it has not in time. No plan is no wait. */
export function awaitWebhooks(
  transport: KubeTransport,
  { name, namespace }: PlainObject['metadata'],
  signal: AbortSignal,
): Promise<readonly WebhookHealth[]> {
  const kube = createKube(transport, { fieldManager: FIELD_MANAGER, signal });
  return retryUntil(signal, async () => {
    const found = await kube.get({ apiVersion: 'v1', kind: 'ConfigMap', name, namespace });
    return found ? requireInForce(found.data ?? {}) : [];
  });
}

/** Takes the files of the plan's ConfigMap. */
export function requireInForce(files: Readonly<Record<string, string>>): readonly WebhookHealth[] {
  const status = currentStatus(files);
  if (!status) {
    throw notInForce("No listener has reported on them: read the log of the container listener in the watcher's pods");
  }
  const failing = status.functions.filter((each) => !isInForce(each));
  if (failing.length === 0) return status.functions;
  throw notInForce(failing.map(({ name, health, reason = health }) => `Function ${name}: ${reason}`).join('; '));
}

const notInForce = (reason: string): Error => new Error(`The webhooks are not in force. ${reason}`);

/**
 * To be called before a set is applied. A worker that is about to go gets reviews until the registrar has pointed the
 * API server elsewhere, as when its function moves to Lambda or is renamed. This waits for that before any pruning.
 */
export async function handOverWebhooks(
  transport: KubeTransport,
  objects: readonly PlainObject[],
  { owner, signal }: { readonly owner: string; readonly signal: AbortSignal },
): Promise<void> {
  const configMap = objects.find(isWebhookPlan);
  if (!configMap) return;
  const { namespace, servers } = planIn(configMap);
  const kube = createKube(transport, { fieldManager: FIELD_MANAGER, signal });
  const labels = `${OWNER_LABEL}=${owner}`;
  const services = await retryUntil(signal, () => kube.list({ apiVersion: 'v1', kind: 'Service', namespace, labels }));
  if (services.every(({ metadata }) => metadata.name in servers)) return;
  await retryUntil(signal, () => addToSet(transport, objects, { owner, signal }));
  await awaitWebhooks(transport, configMap.metadata, signal);
}
