import { bindingType } from '../core/contract/binding-types.ts';
import { EventType, parseEvent, type QueuedEvent } from '../core/contract/event.ts';
import type { Binding, FunctionSpec, HookSpec } from '../core/contract/manifest.ts';
import { bindingForRunRequest } from '../core/contract/run-request.ts';
import { mayHoldBigInteger } from '../core/lib/exact-json.ts';
import { withPlainNumbers } from './restore-event.ts';

export type Route =
  | { readonly event: QueuedEvent; readonly hook: HookSpec; readonly binding: Binding; readonly fault?: undefined }
  | { readonly event?: QueuedEvent; readonly hook?: undefined; readonly fault: unknown };

/** Finds the hook and binding that a message is for. A deploy may have changed them since it was queued. */
export function routeOf(body: string, { hooks }: FunctionSpec): Route {
  let event: QueuedEvent;
  try {
    const exact = parseEvent(body);
    event = mayHoldBigInteger(body) ? ({ ...exact, data: withPlainNumbers(exact.data) } as QueuedEvent) : exact;
  } catch (fault) {
    return { fault };
  }
  const hook = hooks.find(({ name }) => name === event.hook);
  const isRequest = event.type === EventType.runRequested;
  const binding =
    hook?.bindings.find(({ name }) => name === event.binding) ??
    (hook && isRequest ? bindingForRunRequest(hook) : undefined);
  if (hook && binding && (isRequest || bindingType(binding).accepts(binding, event))) return { event, hook, binding };
  const change = binding ? 'no longer takes such events' : 'no longer exists';
  return { event, fault: new Error(`The binding "${event.binding}" of ${event.hook} ${change}`) };
}
