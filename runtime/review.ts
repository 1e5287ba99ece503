import { setMaxListeners } from 'node:events';
import { storePrefix } from '../core/contract/bucket-layout.ts';
import type { ClusterWrite } from '../core/contract/cluster-write.ts';
import { fieldManagerOf } from '../core/contract/field-manager.ts';
import type { HandlerContext, Store } from '../core/contract/handler-context.ts';
import type { FunctionSpec } from '../core/contract/manifest.ts';
import { embeddedMetricLines } from '../core/contract/metrics.ts';
import type { AdmissionRequest, ConversionRequest } from '../core/contract/review-requests.ts';
import {
  REVIEW_FINISHED,
  unpack,
  type ReviewAnswer,
  type ReviewEvent,
  type ReviewReport,
} from '../core/contract/review.ts';
import { hookDimensions, USER_METRIC_NAMESPACE } from '../core/contract/telemetry.ts';
import { isAdmission } from '../core/contract/webhook.ts';
import { createKube } from '../core/kube/client.ts';
import { parseExactJson } from '../core/lib/exact-json.ts';
import { createLogger, shorten, writeToStdout } from '../core/lib/log.ts';
import { now } from './clock.ts';
import { admissionResult, conversionResult, subjectOf, type ReviewResult } from './review-result.ts';
import type { Reviewer } from './reviewer.ts';
import { withinRun } from './run-scope.ts';
import type { Runner } from './runner.ts';
import type { Services } from './services/services.ts';
import { openStore } from './store.ts';
import { describeError } from './telemetry/failure-report.ts';
import { openRunMetrics } from './telemetry/run-metrics.ts';
import { logWithWrites, recordingWrites } from './telemetry/writes.ts';
import { untilAborted } from './time-limit.ts';

/** Leaves time to log the failure and to answer, before the listener gives up. */
const ANSWERING_MS = 100;
const MAX_REASON_LENGTH = 4000;
const LEVELS: Partial<Record<ReviewReport['outcome'], 'warn' | 'error'>> = {
  notEnforced: 'warn',
  refused: 'warn',
  failed: 'error',
};

/** Lets a runner answer the API server too. Only engines that have webhooks bundle this. */
export function withReviews(spec: FunctionSpec, services: Services, runner: Runner, reviewer: Reviewer): Runner {
  const review: Runner['review'] = async ({ review: asked }, lambda) => {
    if (!asked.webhook) return { outcome: 'loaded' };
    const timeLimitMs = Math.min(asked.timeLimitMs, lambda.getRemainingTimeInMillis()) - ANSWERING_MS;
    return runReview(spec, services, reviewer, { ...asked, timeLimitMs });
  };
  return Object.assign((run: Parameters<Runner>[0]) => runner(run), { review });
}

async function runReview(
  spec: FunctionSpec,
  services: Services,
  reviewer: Reviewer,
  { webhook: wanted, body, timeLimitMs: allowedMs }: ReviewEvent['review'],
): Promise<ReviewAnswer> {
  const declared = spec.hooks
    .flatMap((hook) => (hook.webhooks ?? []).map((webhook) => ({ hook, webhook })))
    .find(({ webhook }) => webhook.type === wanted!.type && webhook.name === wanted!.name);
  if (!declared) return { outcome: 'notDeclared' };
  const { hook, webhook } = declared;
  const timeLimitMs = Math.min(allowedMs, hook.timeoutSeconds * 1000);
  const { transport, discovery, mask, bucket, deployment } = services;
  const startedAt = Date.now();
  const request = readRequest(body!);
  const admission = 'operation' in request ? request : undefined;
  if (admission) {
    mask.trim();
    const kind = { apiVersion: admission.kind.group || 'v1', kind: admission.kind.kind };
    for (const object of [admission.object, admission.oldObject]) mask.learn(kind, object);
  }

  const names = { function: spec.name, hook: hook.name, webhook: webhook.name };
  const log = createLogger({ context: { ...names, reviewId: request.uid }, mask: mask.apply });
  const { metrics, series } = openRunMetrics();
  const ending = new AbortController();
  const { signal } = ending;
  setMaxListeners(0, signal);
  const fail = (error: unknown): void => ending.abort(error);
  const timer = setTimeout(() => fail(new Error(`The review timed out after ${timeLimitMs} ms`)), timeLimitMs);
  const dryRun = admission?.dryRun === true;
  const fieldManager = fieldManagerOf(hook.name);
  const kube = createKube(transport, { fieldManager, signal, discovery, inspect: mask.learn, dryRun });
  const stored = openStore({ bucket, prefix: storePrefix(spec.name), now, signal, runSeconds: timeLimitMs / 1000 });
  const context = { kube, log, metrics, signal, attempt: 1, now, ...(dryRun ? readOnly(stored.store) : stored) };
  const run = { hook, context, deadline: startedAt + timeLimitMs };

  async function work(): Promise<ReviewResult> {
    if (isAdmission(webhook)) {
      return admissionResult(await reviewer.admit({ ...run, webhook, request: admission! }), webhook, admission!);
    }
    const conversion = request as ConversionRequest;
    return conversionResult(await reviewer.convert({ ...run, webhook, request: conversion }), conversion);
  }
  const writes: ClusterWrite[] = [];
  const { answer, reason, stack, mutation } = await withinRun({ log, fail }, () =>
    untilAborted(signal, () => recordingWrites(writes, work)),
  ).then(
    (result) => result as ReviewResult,
    (error: unknown): ReviewResult => {
      const described = describeError(error, hook.file, mask.apply);
      return { answer: { outcome: 'failed' }, reason: described.message, stack: described.stack };
    },
  );
  clearTimeout(timer);

  const dimensions = hookDimensions(deployment, hook.name);
  embeddedMetricLines(USER_METRIC_NAMESPACE, dimensions, series(), Date.now()).forEach(writeToStdout);
  const report: ReviewReport = {
    ...names,
    type: webhook.type,
    outcome: answer.outcome,
    durationMs: Date.now() - startedAt,
    subject: subjectOf(request),
    user: admission?.userInfo.username,
    reason: reason && shorten(mask.apply(reason), MAX_REASON_LENGTH),
    stack,
  };
  if (mutation && !dryRun) writes.push(mutation);
  const fields = { ...report, reviewId: request.uid };
  logWithWrites(LEVELS[answer.outcome] ?? 'info', REVIEW_FINISHED, fields, writes, mask.apply);
  return answer;
}

/** A dry run must leave no trace. */
function readOnly({ get }: Store): Pick<HandlerContext, 'store' | 'once'> {
  const store: Store = { get, set: () => Promise.resolve(true), delete: () => Promise.resolve() };
  return { store, once: () => Promise.resolve(false) };
}

function readRequest(packed: string): AdmissionRequest | ConversionRequest {
  try {
    return (parseExactJson(unpack(packed).toString()) as { request: AdmissionRequest | ConversionRequest }).request;
  } catch {
    // The parser's own message quotes the text, which may be a Secret.
    throw new Error('The review is not JSON');
  }
}
