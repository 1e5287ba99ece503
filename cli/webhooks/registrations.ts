import { CONVERTER_LABEL, CRD_KIND } from '../../core/cluster-objects/conversion.ts';
import { OWNER_LABEL } from '../../core/cluster-objects/objects.ts';
import { CONFIGURATION_KINDS } from '../../core/cluster-objects/webhooks.ts';
import type { Webhook } from '../../core/contract/webhook.ts';
import type { Kube } from '../../core/kube/kube.ts';
import { CHECK_WEBHOOK } from '../../webhooks/configurations.ts';

/** A webhook configuration of Hookline's, or a CRD whose conversion it has registered. */
export interface Registration {
  readonly owner: string;
  readonly type: Webhook['type'];
  readonly name: string;
  /** The names in a configuration, without Hookline's own check. */
  readonly webhooks: readonly string[];
}

export const isDevOwner = (owner: string): boolean => /^hookline-dev-[0-9a-f]{8}\.watcher$/.test(owner);

/** Of every deployment and every `dev`, by owner. */
export async function findRegistrations(kube: Kube): Promise<Registration[]> {
  const found: Registration[] = [];
  for (const type of ['mutating', 'validating'] as const) {
    for (const configuration of await kube.list({ ...CONFIGURATION_KINDS[type], labels: OWNER_LABEL })) {
      const { metadata, webhooks = [] } = configuration as typeof configuration & { webhooks?: { name: string }[] };
      const names = webhooks.map(({ name }) => name).filter((name) => name !== CHECK_WEBHOOK);
      found.push({ owner: metadata.labels![OWNER_LABEL]!, type, name: metadata.name, webhooks: names });
    }
  }
  for (const { metadata } of await kube.list({ ...CRD_KIND, labels: CONVERTER_LABEL })) {
    found.push({ owner: metadata.labels![CONVERTER_LABEL]!, type: 'conversion', name: metadata.name, webhooks: [] });
  }
  return found.sort((a, b) => a.owner.localeCompare(b.owner, 'en'));
}
