import type { HooklineEvent } from '../core/contract/event.ts';
import type { Bindings } from '../core/contract/binding-definitions.ts';
import type { Handler } from '../engines/handlers/common/define.ts';
import { watchEventSchema, type Binding, type HookSpec } from '../core/contract/manifest.ts';
import { NO_BINDING } from '../core/contract/run-request.ts';
import { handlerRunner } from '../engines/handlers/run/runner.ts';
import { asStored, makeUpEvent, type MadeUpEvent } from './made-up-event.ts';
import { plainContext, type HandlerRun, type RunHandlerOptions } from './plain-context.ts';

/**
 * Runs a handler once in this process, with no queue or cluster. It rejects with what the handler throws,
 * or with the `retryAfter` or `permanentFailure` that it returns.
 */
export async function runHandler<On extends Bindings>(
  handler: Handler<On>,
  event: MadeUpEvent = {},
  options: RunHandlerOptions = {},
): Promise<HandlerRun> {
  if (typeof handler?.run !== 'function' || !handler.on) {
    throw new TypeError("runHandler takes a handler file's default export. For an executable hook, use startTestKit");
  }
  const hook = hookOf(handler);
  const object = event.object && asStored(event.object, event.time ?? new Date());
  const made = makeUpEvent('test', hook, { ...event, object: object && { ...object } });
  const { context, recorded } = plainContext(hook.name, 'runHandler', options);
  const run = await handlerRunner(() => Promise.resolve({ default: handler as unknown as Handler }));
  await run({
    // A function reads a Secret's values from the cluster, and here there is none.
    event: object ? ({ ...made, data: { ...made.data, object } } as HooklineEvent) : made,
    hook,
    binding: hook.bindings.find(({ name }) => name === made.binding) ?? NO_BINDING,
    sentAt: Date.now(),
    context,
    findings: {},
    requeueIfReplaced: () => Promise.resolve(),
    asHook: (work) => work(),
  });
  return recorded();
}

function hookOf({ name = 'handler', on, lane = 'object' }: Pick<Handler, 'name' | 'on' | 'lane'>): HookSpec {
  const bindings = Object.entries(on).map(([name, binding]): Binding => {
    if ('schedule' in binding) return { type: 'schedule', name, schedule: binding.schedule };
    if ('eventBridge' in binding) return { type: 'eventBridge', name, pattern: binding.eventBridge };
    if (!('watch' in binding)) return { type: 'startup', name };
    const events = [...(binding.events ?? watchEventSchema.options)];
    return { type: 'watch', name, resource: { plural: '', ...binding.watch }, events };
  });
  const retry = { attempts: 1, firstDelaySeconds: 0, maxDelaySeconds: 0 };
  return { name, file: '', revision: 'test', lane, timeoutSeconds: 0, retry, bindings };
}
