import type { Manifest } from '../../../core/contract/manifest.ts';
import type { WebhookHealth, WebhookStatus } from '../../../core/contract/webhook-plan.ts';
import { hasWebhooks, webhooksOf, type Webhook } from '../../../core/contract/webhook.ts';

export interface WebhookReport {
  readonly function: string;
  readonly webhooks: readonly Pick<Webhook, 'type' | 'name'>[];
  readonly health: WebhookHealth['health'] | 'unknown';
  readonly reason?: string | undefined;
}

const UNREPORTED = { health: 'unknown', reason: 'No listener has reported on them' } as const;

/** One for each function that has webhooks. */
export function webhookReports({ functions }: Manifest, status: WebhookStatus | undefined): WebhookReport[] {
  return functions.filter(hasWebhooks).map((spec) => {
    const { health, reason } = status?.functions.find(({ name }) => name === spec.name) ?? UNREPORTED;
    // Several hooks may convert one CRD.
    const distinct = new Map(webhooksOf(spec).map(({ type, name }) => [`${type} ${name}`, { type, name }]));
    return { function: spec.name, webhooks: [...distinct.values()], health, reason };
  });
}
