import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { USER_CODE_FILE } from '../../../core/contract/file-names.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import type { ConvertibleObject } from '../../../core/contract/review-requests.ts';
import { describeRef } from '../../../core/kube/objects.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { withReviews } from '../../../runtime/review.ts';
import type { ConversionRun, Converted } from '../../../runtime/reviewer.ts';
import type { Runner } from '../../../runtime/runner.ts';
import { serve, type LambdaHandler } from '../../../runtime/serve.ts';
import { cappedLog } from '../../../runtime/telemetry/capped-log.ts';
import { Denial } from '../common/admission.ts';
import { convertObject } from '../common/conversion-rules.ts';
import type { Conversion } from '../common/conversion.ts';

const skipEvents: Runner = () => Promise.resolve({ skipped: 'A conversion runs only when the API server calls it' });

/** The entry point of a conversion's bundle. */
export function createLambdaHandler(spec: FunctionSpec, bundleDir: string): Promise<LambdaHandler> {
  const url = pathToFileURL(join(bundleDir, USER_CODE_FILE)).href;
  return serve(spec, async (services) => {
    const conversion = ((await import(url)) as { default: Conversion }).default;
    return withReviews(spec, services, skipEvents, {
      admit: () => Promise.reject(new Error('A conversion has no admission webhook')),
      convert: (run) => convertAll(conversion, run),
    });
  });
}

async function convertAll(conversion: Conversion, { request, context }: ConversionRun): Promise<Converted> {
  const given = { ...context, log: cappedLog(context.log) };
  const objects: ConvertibleObject[] = [];
  for (const object of request.objects) {
    context.signal.throwIfAborted();
    const result = await convertObject(conversion, object, request.desiredAPIVersion, given).catch((cause: unknown) => {
      const error = new Error(cannotConvert(object, messageOf(cause)), { cause });
      throw Object.assign(error, cause instanceof Error && { stack: cause.stack });
    });
    if (result instanceof Denial) return { refusal: cannotConvert(object, result.message) };
    objects.push(result);
  }
  return { objects };
}

/** One object fails a whole list, so the message has to say which. */
function cannotConvert(
  { apiVersion, kind, metadata: { name = '', namespace } }: ConvertibleObject,
  why: string,
): string {
  return `Cannot convert ${describeRef({ apiVersion, kind, namespace, name })} from ${apiVersion}: ${why}`;
}
