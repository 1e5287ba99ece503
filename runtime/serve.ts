import { eventsInBatch } from '../core/contract/event-batch.ts';
import type { FunctionSpec } from '../core/contract/manifest.ts';
import { probeIn } from '../core/contract/probe.ts';
import type { ReviewAnswer, ReviewEvent } from '../core/contract/review.ts';
import { deliverBatch } from './deliver-batch.ts';
import { Delivery } from './delivery.ts';
import { loader, preload } from './load.ts';
import type { SqsRecord } from './message.ts';
import type { Runner } from './runner.ts';
import { servicesFromEnvironment, type Services } from './services/services.ts';
import type { LambdaContext } from './time-limit.ts';

interface SqsEvent {
  readonly Records: readonly SqsRecord[];
}

interface BatchResponse {
  readonly batchItemFailures: readonly { readonly itemIdentifier: string }[];
}

export interface LambdaHandler {
  (event: ReviewEvent, context: LambdaContext): Promise<ReviewAnswer>;
  (event: SqsEvent, context: LambdaContext): Promise<BatchResponse>;
}

/**
 * The entry point of every function, whichever engine supplies its runner.
 * A deploy's probe also calls `checkCode`, for an engine whose runner loads even when the user's code does not.
 */
export async function serve(
  spec: FunctionSpec,
  createRunner: (services: Services) => Promise<Runner>,
  checkCode?: () => Promise<unknown>,
): Promise<LambdaHandler> {
  // The SDK's version is the bundle's, so the warning is nothing that a user can act on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  // The same goes for client-node's use of deprecated modules, which Node 24 reports at every cold start.
  process.noDeprecation = true;
  const services = await servicesFromEnvironment(spec.name);
  process.setSourceMapsEnabled(true);

  const load = loader(services, createRunner);
  // A Lambda that cannot load stays up, to give the reason in probes and dead letters. A worker exits with it.
  await (process.env.LAMBDA_TASK_ROOT ? preload(spec.name, load) : load());
  const delivery = new Delivery(spec, services, load);

  async function deliver(record: SqsRecord, context: LambdaContext): Promise<boolean> {
    const events = eventsInBatch(record.body);
    if (events) return deliverBatch({ spec, services, delivery, lambda: context, record, events });
    const probe = probeIn(record.body);
    if (!probe) return delivery.deliver(record, context);
    const { answerProbe } = await import('./probe.ts');
    await answerProbe(probe, { spec, services, load: () => load().then(checkCode) }, context);
    return true;
  }

  async function review(event: ReviewEvent, context: LambdaContext): Promise<ReviewAnswer> {
    const runner = await load();
    if (!event.review.webhook) await checkCode?.();
    return runner.review?.(event, context) ?? { outcome: 'notDeclared' };
  }

  async function deliverRecords({ Records }: SqsEvent, context: LambdaContext): Promise<BatchResponse> {
    if (!Records) throw new Error('A Hookline function takes only SQS events, from its own queue');
    // The batch size is 1. Should someone raise it, the others go back unrun rather than out of order.
    const [first, ...others] = Records;
    const failed = first && !(await deliver(first, context)) ? [first, ...others] : others;
    return { batchItemFailures: failed.map(({ messageId }) => ({ itemIdentifier: messageId })) };
  }

  return ((event: SqsEvent | ReviewEvent, context: LambdaContext) =>
    'review' in event ? review(event, context) : deliverRecords(event, context)) as LambdaHandler;
}
