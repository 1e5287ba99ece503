import type { Bucket } from '../core/aws/bucket.ts';
import { WEBHOOK_STATUS_KEY, type WebhookStatus } from '../core/contract/webhook-plan.ts';

/** The other replica may have written something else since, so an unchanged status is written again after this. */
const REWRITE_MS = 60_000;
const TIMEOUT_MS = 5000;

/** Keeps a copy of the registrar's status in the bucket, which is all that `hookline status` can read. */
export function statusCopier(bucket: Pick<Bucket, 'write'>): (status: WebhookStatus) => Promise<void> {
  let last = { json: '', at: 0 };
  return async (status) => {
    const json = JSON.stringify(status);
    if (json === last.json && Date.now() < last.at + REWRITE_MS) return;
    await bucket.write(WEBHOOK_STATUS_KEY, json, AbortSignal.timeout(TIMEOUT_MS));
    last = { json, at: Date.now() };
  };
}
