import { openBucket } from '../../core/aws/bucket.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { createLogger } from '../../core/lib/log.ts';
import { respond, RESPONDING_MS, type ResourceRequest, type Result } from '../installer/protocol.ts';
import { retryUntil } from '../installer/retry.ts';
import { isInProgress, readStackStatus } from '../installer/stack-status.ts';
import { retire, retirementPropertiesSchema } from './retire.ts';

/** While the resource exists, the function has no retirement marker. */
export async function handler(
  request: ResourceRequest,
  context: { getRemainingTimeInMillis(): number },
): Promise<void> {
  const signal = AbortSignal.timeout(Math.max(context.getRemainingTimeInMillis() - RESPONDING_MS, 0));
  await respond(request, await handle(request, signal));
}

async function handle(request: ResourceRequest, signal: AbortSignal): Promise<Result> {
  const { RequestType, PhysicalResourceId: physicalId = 'none' } = request;
  try {
    // Anyone who may invoke this Lambda can make up a request, and must not switch a policy off that way.
    const stackStatus = await readStackStatus(signal);
    if (!isInProgress(stackStatus)) throw new Error(`It acts only during a deploy. Its stack is ${stackStatus}`);
    const properties = retirementPropertiesSchema.parse(request.ResourceProperties);
    const bucket = openBucket(properties.Bucket);
    if (RequestType === 'Delete') {
      await retire(bucket, properties, signal);
      return { status: 'SUCCESS', physicalId };
    }
    await retryUntil(signal, () => bucket.delete(properties.MarkerKey, signal));
    // With a new key as its id, CloudFormation deletes the old resource, which retires a Lambda that was replaced.
    return { status: 'SUCCESS', physicalId: properties.MarkerKey };
  } catch (error) {
    if (RequestType !== 'Delete') return { status: 'FAILED', physicalId, reason: messageOf(error) };
    // The cluster may be gone, which must not keep the stack from being deleted.
    createLogger().warn('the stack goes on, but the webhooks may still be registered', { reason: messageOf(error) });
    return { status: 'SUCCESS', physicalId };
  }
}
