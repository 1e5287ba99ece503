import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Bucket } from '../../core/aws/bucket.ts';
import { isRetired, RETIREMENT_VERSION, type RetirementMarker } from '../../core/contract/retirement.ts';
import { WEBHOOK_STATUS_KEY, webhookStatusSchema } from '../../core/contract/webhook-plan.ts';
import { readStored } from '../../core/lib/stored-json.ts';
import { retryUntil } from '../installer/retry.ts';

/** The properties of a `Custom::HooklineRetirement` resource. */
export const retirementPropertiesSchema = z.object({
  Version: z.literal(`${RETIREMENT_VERSION}`),
  Function: z.string(),
  Bucket: z.string(),
  MarkerKey: z.string(),
});

export type RetirementProperties = z.infer<typeof retirementPropertiesSchema>;

/** Time for every API server to learn of the change, and for the reviews under way to end. */
const SETTLING_MS = 5000;

/** Writes the marker, and waits until the registrar has unregistered the function. Throws if it has not in time. */
export async function retire(
  bucket: Pick<Bucket, 'read' | 'write'>,
  { Function: name, MarkerKey }: RetirementProperties,
  signal: AbortSignal,
  settlingMs = SETTLING_MS,
): Promise<void> {
  const marker: RetirementMarker = { version: RETIREMENT_VERSION, retiredAt: new Date().toISOString() };
  await retryUntil(signal, () => bucket.write(MarkerKey, JSON.stringify(marker), signal));
  const wasRegistered = await retryUntil(signal, async () => {
    const status = readStored(webhookStatusSchema, await bucket.read(WEBHOOK_STATUS_KEY, signal));
    const own = status?.functions.find((each) => each.name === name);
    if (own && !isRetired(own)) throw new Error(`The registrar last reported them as ${own.health}`);
    return own !== undefined;
  });
  if (wasRegistered) await sleep(settlingMs, undefined, { signal }).catch(() => undefined);
}
