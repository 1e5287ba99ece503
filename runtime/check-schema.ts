import { EventType, type HooklineEvent } from '../core/contract/event.ts';
import type { Bindings, ObjectSchema } from '../core/contract/binding-definitions.ts';
import { PermanentFailure } from '../core/contract/outcomes.ts';
import { describeRef } from '../core/kube/objects.ts';
import type { SecretMask } from '../core/lib/secret-mask.ts';

type Issues = NonNullable<Awaited<ReturnType<ObjectSchema['~standard']['validate']>>['issues']>;

/** Replaces the event's object with what the schema of its binding makes of it, if the binding has one. */
export async function applySchema(event: HooklineEvent, on: Bindings, mask?: SecretMask): Promise<HooklineEvent> {
  const binding = on[event.binding];
  const schema = binding && 'schema' in binding ? binding.schema : undefined;
  if (!schema || !('ref' in event.data) || !event.data.object) return event;
  const { object, ...rest } = event.data;
  const result = await schema['~standard'].validate(object);
  if (!result.issues) {
    // zod strips what a schema leaves out, and most leave out these three.
    const { apiVersion, kind, metadata } = object;
    const parsed = result.value as { metadata?: object };
    // What a schema takes out of a Secret's values, such as the password in a URL, is as secret as they are.
    mask?.learnDerived(object, parsed);
    const checked = { ...parsed, apiVersion, kind, metadata: { ...metadata, ...parsed.metadata } };
    return { ...event, data: { ...rest, object: checked } } as HooklineEvent;
  }

  // The handler must still get to clean up after an object that was invalid when it went.
  if (event.type === EventType.deleted) return { ...event, data: rest } as HooklineEvent;
  throw new PermanentFailure(
    `${describeRef(rest.ref)} does not fit the schema of on.${event.binding}: ${describeIssues(result.issues)}`,
  );
}

export function describeIssues(issues: Issues, pathText = (steps: string[]): string => steps.join('.')): string {
  const faults = issues.map(({ path = [], message }) => {
    const field = pathText(path.map((step) => String(typeof step === 'object' ? step.key : step)));
    return field ? `${field}: ${message}` : message;
  });
  return faults.join('; ');
}
