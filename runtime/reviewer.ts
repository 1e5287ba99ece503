import type { HandlerContext } from '../core/contract/handler-context.ts';
import type { HookSpec } from '../core/contract/manifest.ts';
import type { AdmissionRequest, ConversionRequest, ConvertibleObject } from '../core/contract/review-requests.ts';
import type { AdmissionWebhook, ConversionWebhook } from '../core/contract/webhook.ts';

export interface Review<Webhook, Request> {
  /** The first hook that declares the webhook. */
  readonly hook: HookSpec;
  readonly webhook: Webhook;
  /** An integer beyond 2^53 is a bigint here, so write it with `exactJson`. */
  readonly request: Request;
  /** On a dry run, the writes of its `kube` are dry runs too. */
  readonly context: HandlerContext;
  /** When `context.signal` fires, in milliseconds since 1970. */
  readonly deadline: number;
}

export type AdmissionRun = Review<AdmissionWebhook, AdmissionRequest>;
export type ConversionRun = Review<ConversionWebhook, ConversionRequest>;

export interface Verdict {
  /** Why the request is denied. Undefined allows it. */
  readonly denial?: string | undefined;
  /** The denial becomes a warning. */
  readonly isNotEnforced?: boolean;
  readonly warnings?: readonly string[] | undefined;
  /** A JSON Patch, as text. It counts only for a mutating webhook that allows an object to be written. */
  readonly patch?: string | undefined;
}

/** The objects in the order of the request, or why they cannot be converted. */
export type Converted = { readonly objects: readonly ConvertibleObject[] } | { readonly refusal: string };

/** What an engine with webhooks supplies. Both throw if the hook failed, so that `failurePolicy` decides. */
export interface Reviewer {
  readonly admit: (run: AdmissionRun) => Promise<Verdict>;
  readonly convert: (run: ConversionRun) => Promise<Converted>;
}
