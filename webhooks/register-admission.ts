import { setTimeout as sleep } from 'node:timers/promises';
import { webhookConfigurationName, webhookPlanName } from '../core/cluster-objects/names.ts';
import { CONFIGURATION_KINDS } from '../core/cluster-objects/webhooks.ts';
import type { WebhookHealth } from '../core/contract/webhook-plan.ts';
import type { AdmissionWebhook } from '../core/contract/webhook.ts';
import { hasStatus } from '../core/kube/errors.ts';
import type { Kube } from '../core/kube/kube.ts';
import type { StoredObject } from '../core/kube/objects.ts';
import { messageOf } from '../core/lib/errors.ts';
import { hashOf } from '../core/lib/hash.ts';
import { CHECK_PASSED } from './answers.ts';
import {
  admissionEntries,
  CHECK_LABEL,
  CHECK_WEBHOOK,
  checkEntry,
  targetOf,
  type Registration,
  type WebhookEntry,
} from './configurations.ts';
import { withoutPaths } from './routes.ts';

/** A hash of what was last written. Comparing the fields would mean fighting the API server's defaults. */
export const REVISION_ANNOTATION = 'hookline.dev/registration';
/** The target that the API server has been seen to reach. */
export const TARGET_ANNOTATION = 'hookline.dev/served-by';

const CHECK_TRIES = 40;
const CHECK_PAUSE_MS = 50;

export interface Clients {
  readonly kube: Kube;
  readonly dryRunKube: Kube;
}

export interface Registered extends Omit<WebhookHealth, 'name'> {
  /** Nothing had to be written, so the API server has known the certificates for some time. */
  readonly wasCurrent: boolean;
}

type Configuration = StoredObject & { readonly webhooks?: readonly WebhookEntry[] };

/** Fills one configuration. Its webhooks go in once the API server has reached the function, and then stay in. */
export async function registerAdmission(
  { kube, dryRunKube }: Clients,
  registration: Registration,
  type: AdmissionWebhook['type'],
): Promise<Registered> {
  const name = webhookConfigurationName(registration.plan.prefix, registration.planned.name);
  const found = (await kube.get({ ...CONFIGURATION_KINDS[type], name })) as Configuration | undefined;
  if (!found) {
    return { health: 'removed', reason: `Its ${type} configuration has been deleted: deploy again`, wasCurrent: true };
  }
  let live = found;

  async function writeAndCheck(entries: readonly WebhookEntry[], target: string | undefined): Promise<Registered> {
    const revision = hashOf(type, JSON.stringify([checkEntry(registration, ''), entries, target]));
    const webhooks = [checkEntry(registration, revision), ...entries];
    const { resourceVersion, annotations = {} } = live.metadata;
    if (annotations[REVISION_ANNOTATION] !== revision || live.webhooks?.length !== webhooks.length) {
      const own = { [REVISION_ANNOTATION]: revision, [TARGET_ANNOTATION]: target ?? null };
      live = await kube.patch(live, { metadata: { resourceVersion, annotations: own }, webhooks });
    }
    return { ...(await check(dryRunKube, registration, revision)), wasCurrent: live === found };
  }

  const target = targetOf(registration);
  const oldTarget = found.metadata.annotations?.[TARGET_ANNOTATION];
  if (oldTarget !== target) {
    const kept = found.webhooks?.filter((entry) => entry.name !== CHECK_WEBHOOK) ?? [];
    const reached = await writeAndCheck(kept, oldTarget);
    if (reached.health !== 'serving') return reached;
  }
  return writeAndCheck(admissionEntries(registration, type), target);
}

/** Empties a function's configurations, which the registrar has no right to delete. */
export async function emptyConfigurations(
  kube: Kube,
  prefix: string,
  functionName: string,
  types: readonly AdmissionWebhook['type'][],
): Promise<void> {
  const annotations = { [REVISION_ANNOTATION]: null, [TARGET_ANNOTATION]: null };
  for (const type of types) {
    const ref = { ...CONFIGURATION_KINDS[type], name: webhookConfigurationName(prefix, functionName) };
    const live = (await kube.get(ref)) as Configuration | undefined;
    if (live?.webhooks) await kube.patch(ref, { metadata: { annotations }, webhooks: null });
  }
}

/** Only this revision of the configuration selects the label, so a denial also shows that it is in force. */
async function check(dryRunKube: Kube, { plan }: Registration, label: string): Promise<Omit<WebhookHealth, 'name'>> {
  const ref = { apiVersion: 'v1', kind: 'ConfigMap', namespace: plan.namespace, name: webhookPlanName(plan.prefix) };
  for (let tries = 0; tries < CHECK_TRIES; tries++) {
    try {
      await dryRunKube.patch(ref, { metadata: { labels: { [CHECK_LABEL]: label } } });
    } catch (error) {
      const message = messageOf(error);
      if (hasStatus(error, 403) && message.includes(CHECK_PASSED)) return { health: 'serving' };
      const reason = withoutPaths(message).replace(/^.*failed to call webhook: /, '');
      return { health: 'broken', reason: `The API server cannot reach it: ${reason}` };
    }
    await sleep(CHECK_PAUSE_MS);
  }
  return { health: 'starting', reason: 'The API server has not begun to use its configuration' };
}
