import type { HandlerContext } from '../../../core/contract/handler-context.ts';
import type { AdmissionRequest } from '../../../core/contract/review-requests.ts';
import type { AdmissionWebhook } from '../../../core/contract/webhook.ts';
import { asExactJson } from '../../../core/lib/exact-json.ts';
import { isRecord } from '../../../core/lib/json.ts';
import { Denial, type Admission, type AdmissionContext, type ReviewedObject } from './admission.ts';

export interface Decision {
  /** The object as the code left it, through JSON. */
  readonly object: ReviewedObject;
  readonly denial: string | undefined;
  readonly warnings: readonly string[];
}

/** Calls `mutate` or `validate` on a copy of the request's object. */
export async function decide(
  admission: Admission,
  type: AdmissionWebhook['type'],
  request: AdmissionRequest,
  shared: HandlerContext,
): Promise<Decision> {
  const object = structuredClone(request.object ?? request.oldObject) as ReviewedObject;
  const warnings: string[] = [];
  const context = { ...shared, request, warn: (text) => void warnings.push(String(text)) } as AdmissionContext;
  let result: unknown;
  try {
    result = await (type === 'mutating' ? admission.mutate?.(object, context) : admission.validate?.(object, context));
  } catch (error) {
    if (!(error instanceof Denial)) throw error;
    result = error;
  }
  if (result instanceof Denial) return { object, denial: result.message, warnings };
  if (result instanceof Error) throw result;
  if (type === 'validating') {
    // `false` or a message must not allow what its author meant to refuse.
    if (result !== undefined && result !== null) throw new TypeError('validate must return nothing, or deny(message)');
    return { object, denial: undefined, warnings };
  }
  if (isRecord(result) && 'kind' in result && result !== object) {
    throw new TypeError('mutate returned a copy, which has no effect: edit the object in place');
  }
  return { object: asExactJson(object) as ReviewedObject, denial: undefined, warnings };
}
