import type { Bucket } from '../core/aws/bucket.ts';
import { isRetired, retirementKey } from '../core/contract/retirement.ts';
import { planRevision, webhookStatusSchema, type PlannedFunction } from '../core/contract/webhook-plan.ts';
import { readStored } from '../core/lib/stored-json.ts';

const TIMEOUT_MS = 5000;

/** Whether the stack has left a retirement marker for the function. One of any version counts. */
export async function hasRetirementMarker(bucket: Pick<Bucket, 'read'>, planned: PlannedFunction): Promise<boolean> {
  return (await bucket.read(retirementKey(planned), AbortSignal.timeout(TIMEOUT_MS))) !== undefined;
}

/** The answer while the bucket cannot be read: in an outage, and for good once the stack has deleted the watcher's key. */
export function wasRetired(
  { name }: PlannedFunction,
  { text, savedStatus }: { readonly text: string; readonly savedStatus: string | undefined },
): boolean {
  const status = readStored(webhookStatusSchema, savedStatus);
  return status?.plan === planRevision(text) && status.functions.some((each) => each.name === name && isRetired(each));
}
