import type { HooklineEvent } from '../../../core/contract/event.ts';
import type { HandlerEvent } from '../../../core/contract/handler-events.ts';
import { NO_BINDING } from '../../../core/contract/run-request.ts';
import type { SecretMask } from '../../../core/lib/secret-mask.ts';
import { applySchema } from '../../../runtime/check-schema.ts';
import type { Runner } from '../../../runtime/runner.ts';
import { cappedLog } from '../../../runtime/telemetry/capped-log.ts';
import type { Handler } from '../common/define.ts';

export type HandlerLoader = () => Promise<{ readonly default: Handler }>;

/** A handler that cannot be imported fails each run with the reason, which a crash at start-up would lose. */
export async function handlerRunner(load: HandlerLoader, mask?: SecretMask): Promise<Runner> {
  let handler: Handler;
  try {
    handler = (await load()).default;
  } catch (error) {
    return () => Promise.reject(new Error('The handler threw when it was imported', { cause: error }));
  }

  return async ({ event, context }) => {
    const checked = await applySchema(event, handler.on, mask);
    let hasMissedObject = false;
    const given =
      event.binding === NO_BINDING.name ? noticingObjectReads(checked, () => (hasMissedObject = true)) : checked;
    try {
      const result: unknown = await handler.run(given as HandlerEvent, { ...context, log: cappedLog(context.log) });
      if (result instanceof Error) throw result;
    } catch (error) {
      // The types of a handler that only watches promise it an object, and a request to run has none.
      if (!hasMissedObject || !(error instanceof TypeError)) throw error;
      return { skipped: 'The handler expects an object: give it a schedule or startup binding to run on request' };
    }
  };
}

/** The event, with an `object` and a `ref` that are still undefined, and tell when they are read. */
function noticingObjectReads(event: HooklineEvent, onRead: () => void): HooklineEvent {
  const missing = { get: (): undefined => void onRead() };
  const data = Object.defineProperties({ ...event.data }, { object: missing, ref: missing });
  return { ...event, data } as HooklineEvent;
}
