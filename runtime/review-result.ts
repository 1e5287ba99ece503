import type { ClusterWrite } from '../core/contract/cluster-write.ts';
import type { AdmissionRequest, ConversionRequest } from '../core/contract/review-requests.ts';
import { pack, type ReviewAnswer, type ReviewOutcome } from '../core/contract/review.ts';
import type { AdmissionWebhook } from '../core/contract/webhook.ts';
import { exactJson } from '../core/lib/exact-json.ts';
import { parseJson } from '../core/lib/json.ts';
import type { Converted, Verdict } from './reviewer.ts';
import { writtenFields } from './telemetry/written-fields.ts';

/** The answer to the listener, and what the log says besides. */
export interface ReviewResult {
  readonly answer: Extract<ReviewAnswer, { outcome: ReviewOutcome }>;
  readonly reason?: string | undefined;
  readonly stack?: string | undefined;
  readonly mutation?: ClusterWrite | undefined;
}

export function admissionResult(verdict: Verdict, webhook: AdmissionWebhook, request: AdmissionRequest): ReviewResult {
  const { denial, isNotEnforced, patch } = verdict;
  const allowed = denial === undefined || isNotEnforced === true;
  // The API server drops a warning that has a line break.
  const warnings = [...(verdict.warnings ?? []), ...(allowed && denial !== undefined ? [denial] : [])].map((text) =>
    text.replace(/\p{Cc}+/gu, ' '),
  );
  // Any other patch would fail the request, whatever its failure policy.
  const isPatched = allowed && patch !== undefined && webhook.type === 'mutating' && request.object !== null;
  const response = {
    allowed,
    ...(!allowed && { status: { code: 403, message: denial } }),
    ...(warnings.length > 0 && { warnings }),
    ...(isPatched && { patchType: 'JSONPatch', patch: Buffer.from(patch).toString('base64') }),
  };
  const ofDenial = allowed ? 'notEnforced' : 'denied';
  const outcome = denial === undefined ? 'allowed' : ofDenial;
  const mutation = isPatched
    ? { verb: 'mutate', object: objectOf(request), fields: writtenFields(parseJson(patch)) }
    : undefined;
  return { answer: { outcome, body: pack(JSON.stringify(response)) }, reason: denial, mutation };
}

export function conversionResult(converted: Converted, request: ConversionRequest): ReviewResult {
  if ('refusal' in converted) {
    return { answer: { outcome: 'refused', message: converted.refusal }, reason: converted.refusal };
  }
  const { objects } = converted;
  if (objects.length !== request.objects.length) {
    throw new Error(`The conversion returned ${objects.length} objects for ${request.objects.length}`);
  }
  return { answer: { outcome: 'converted', body: pack(exactJson(objects)) } };
}

export function subjectOf(request: AdmissionRequest | ConversionRequest): string {
  if (!('operation' in request)) {
    const { length } = request.objects;
    return `${length} ${length === 1 ? 'object' : 'objects'} to ${request.desiredAPIVersion}`;
  }
  return `${request.operation} ${objectOf(request)}`;
}

function objectOf({ kind, namespace, name }: AdmissionRequest): string {
  // The API server gives a Namespace as its own namespace.
  return [kind.kind, kind.kind !== 'Namespace' && namespace, name].filter(Boolean).join('/');
}
