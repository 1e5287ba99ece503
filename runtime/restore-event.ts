import type { Bucket } from '../core/aws/bucket.ts';
import { bindingSelects } from '../core/contract/binding-match.ts';
import { EventType, type HooklineEvent, type QueuedEvent } from '../core/contract/event.ts';
import { PermanentFailure } from '../core/contract/outcomes.ts';
import type { Kube } from '../core/kube/kube.ts';
import { isSecretKind } from '../core/kube/objects.ts';
import { parseExactJson } from '../core/lib/exact-json.ts';
import { approximated, rounded } from '../core/lib/rounded-numbers.ts';
import type { Binding } from '../core/contract/manifest.ts';

export interface RestoreSources {
  readonly kube: Kube;
  readonly bucket: () => Promise<Bucket>;
  readonly signal: AbortSignal;
}

/**
 * Puts back what the watcher kept off the queue: a large object, or a Secret's values.
 * Undefined if the Secret has gone from the binding since; its `deleted` event is next in the lane.
 */
export async function restoreEvent(
  queued: QueuedEvent,
  binding: Binding,
  sources: RestoreSources,
): Promise<HooklineEvent | undefined> {
  const { dataref, ...inline } = queued;
  const event = (
    dataref === undefined ? inline : { ...inline, data: await readData(dataref, sources) }
  ) as HooklineEvent;
  if (event.type !== EventType.added && event.type !== EventType.modified) return event;
  const { ref } = event.data;
  if (!isSecretKind(ref) || binding.type !== 'watch') return event;
  if (!bindingSelects(binding, { identity: ref })) return undefined;

  const object = await sources.kube.get(ref);
  if (object?.metadata.uid !== ref.uid) return undefined;
  // The namespace's labels are not checked: if they changed and changed back, the watcher might send no later event.
  const isSelected = bindingSelects(binding, { labels: object.metadata.labels ?? {} });
  return isSelected ? { ...event, data: { ref, object } } : undefined;
}

async function readData(dataref: string, { bucket, signal }: RestoreSources): Promise<unknown> {
  const store = await bucket();
  const prefix = `s3://${store.name}/`;
  if (!dataref.startsWith(prefix))
    throw new PermanentFailure(`The event's data, ${dataref}, is not in this deployment's bucket`);
  // Only "no such key" is final. A refusal can pass, as a new policy takes effect.
  const json = await store.read(dataref.slice(prefix.length), signal).catch((cause: unknown) => {
    const isRefused = (cause as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode === 403;
    const advice = isRefused
      ? ' (the function needs s3:GetObject, and s3:ListBucket to tell that data has expired)'
      : '';
    throw new Error(`The event's data, ${dataref}, cannot be read${advice}`, { cause });
  });
  if (json === undefined)
    throw new PermanentFailure(
      `The event's data, ${dataref}, has expired or was deleted. A redrive runs the hook on the object's current state`,
    );
  return withPlainNumbers(parseExactJson(json) as object);
}

/** An event's data as a function gets it. The integers in its object or detail get their digits back when they are written. */
export function withPlainNumbers(data: object): object {
  return 'object' in data ? approximated({ ...data, object: rounded(data.object) }) : rounded(data, 'event');
}
