import { configurationTypes } from '../core/cluster-objects/webhooks.ts';
import { RETIRED } from '../core/contract/retirement.ts';
import type { PlannedFunction, WebhookPlan } from '../core/contract/webhook-plan.ts';
import type { ConversionWebhook } from '../core/contract/webhook.ts';
import type { Kube } from '../core/kube/kube.ts';
import type { Registration } from './configurations.ts';
import { emptyConfigurations, registerAdmission, type Clients, type Registered } from './register-admission.ts';
import { registerConversion, releaseConversion } from './register-conversion.ts';

const WORST_FIRST: readonly Registered['health'][] = ['removed', 'broken', 'starting', 'waiting', 'serving'];

/** Registers all of a function's webhooks, and gives the health of the worst. */
export async function registerFunction(
  clients: Clients,
  registration: Registration,
  isStillPlanned: () => Promise<boolean>,
): Promise<Registered> {
  const parts: Registered[] = [];
  for (const type of configurationTypes(registration.planned.webhooks)) {
    parts.push(await registerAdmission(clients, registration, type));
  }
  const isReachable = parts.every(({ health }) => health === 'serving');
  for (const webhook of conversionsOf(registration.planned)) {
    parts.push(await registerConversion(clients.kube, registration, webhook, { isReachable, isStillPlanned }));
  }
  const [worst] = parts.toSorted((a, b) => WORST_FIRST.indexOf(a.health) - WORST_FIRST.indexOf(b.health));
  return { ...worst!, wasCurrent: parts.every(({ wasCurrent }) => wasCurrent) };
}

/** For a function that is about to be deleted by a stack that cannot reach the cluster. */
export async function retireFunction(kube: Kube, plan: WebhookPlan, planned: PlannedFunction): Promise<Registered> {
  await emptyConfigurations(kube, plan.prefix, planned.name, configurationTypes(planned.webhooks));
  for (const webhook of conversionsOf(planned)) await releaseConversion(kube, plan.owner, webhook);
  return { ...RETIRED, wasCurrent: true };
}

/** Each CRD once, though several hooks may convert it. */
function conversionsOf({ webhooks }: PlannedFunction): ConversionWebhook[] {
  const conversions = webhooks.filter((webhook) => webhook.type === 'conversion');
  return [...new Map(conversions.map((webhook) => [webhook.name, webhook])).values()];
}
