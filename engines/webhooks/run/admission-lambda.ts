import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { USER_CODE_FILE } from '../../../core/contract/file-names.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { exactJson } from '../../../core/lib/exact-json.ts';
import { withReviews } from '../../../runtime/review.ts';
import type { AdmissionRun, Verdict } from '../../../runtime/reviewer.ts';
import type { Runner } from '../../../runtime/runner.ts';
import { serve, type LambdaHandler } from '../../../runtime/serve.ts';
import { cappedLog } from '../../../runtime/telemetry/capped-log.ts';
import { patchBetween } from '../common/admission-patch.ts';
import { decide } from '../common/admission-rules.ts';
import type { Admission } from '../common/admission.ts';

const skipEvents: Runner = () => Promise.resolve({ skipped: 'A policy runs only when the API server calls it' });

/** The entry point of a policy's bundle. */
export function createLambdaHandler(spec: FunctionSpec, bundleDir: string): Promise<LambdaHandler> {
  const url = pathToFileURL(join(bundleDir, USER_CODE_FILE)).href;
  return serve(spec, async (services) => {
    const admission = ((await import(url)) as { default: Admission }).default;
    return withReviews(spec, services, skipEvents, {
      admit: (run) => admit(admission, run),
      convert: () => Promise.reject(new Error('A policy has no conversion webhook')),
    });
  });
}

async function admit(admission: Admission, { webhook, request, context }: AdmissionRun): Promise<Verdict> {
  const given = { ...context, log: cappedLog(context.log) };
  const { object, denial, warnings } = await decide(admission, webhook.type, request, given);
  const patch = webhook.type === 'mutating' && denial === undefined ? patchBetween(request.object, object) : [];
  const isNotEnforced = admission.enforce === false;
  return { denial, isNotEnforced, warnings, patch: patch.length > 0 ? exactJson(patch) : undefined };
}
