// A lane moves one message at a time, so a busy lane's events share messages. The body of such a message is an array
// of events, which CloudEvents calls a batch.
import { endOfValue, readItems } from '../kube/json-spans.ts';
import { getsBatches, SPARE_LOADS, SPARE_RUNS } from './delivery-settings.ts';
import { EventType, type HooklineEvent } from './event.ts';
import type { FunctionSpec } from './manifest.ts';

const CHANGES: readonly string[] = [EventType.added, EventType.modified, EventType.deleted];

/**
 * The most receives that an event can use by its own fault, or undefined if it needs a message to itself.
 * The events of a batch share the receives that SQS allows a message.
 */
export function receivesInBatch(event: HooklineEvent, spec: FunctionSpec): number | undefined {
  // A dead letter stands for its finalizer, so it must be of one event.
  if (!CHANGES.includes(event.type) || event.finalizer) return undefined;
  const hook = spec.hooks.find(({ name }) => name === event.hook)!;
  const binding = hook.bindings.find(({ name }) => name === event.binding);
  return binding && getsBatches(spec, hook, binding) ? hook.retry.attempts + SPARE_RUNS + SPARE_LOADS : undefined;
}

export const batchBody = (events: readonly string[]): string => `[${events.join(',')}]`;

/** The JSON of each event, or undefined if the message is no batch. */
export function eventsInBatch(body: string): string[] | undefined {
  if (!body.startsWith('[')) return undefined;
  const bytes = Buffer.from(body);
  const events: string[] = [];
  try {
    // Not parsed and printed again, since an object can be nested more deeply than Node can print.
    readItems(bytes, 0, (start) => {
      const end = endOfValue(bytes, start);
      events.push(bytes.toString('utf8', start, end));
      return end;
    });
  } catch {
    return undefined;
  }
  return events.length > 0 ? events : undefined;
}
