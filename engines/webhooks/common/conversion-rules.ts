import type { HandlerContext } from '../../../core/contract/handler-context.ts';
import type { DefinitionWithVersions } from '../../../core/contract/resource.ts';
import type { ConvertibleObject } from '../../../core/contract/review-requests.ts';
import { isRecord } from '../../../core/lib/json.ts';
import { Denial } from './admission.ts';
import { withBlanksFilled } from './conversion-blanks.ts';
import type { Conversion } from './conversion.ts';

type Fields = Record<string, unknown>;

/** The user's code gives the content. What the API server does not let a conversion change comes from the original. */
export async function convertObject(
  conversion: Conversion,
  object: ConvertibleObject,
  toApiVersion: string,
  context: HandlerContext,
): Promise<ConvertibleObject | Denial> {
  if (object.apiVersion === toApiVersion) return object;
  const copy = { ...object, metadata: { ...object.metadata } };
  const result = conversion.convert
    ? fieldsOf('convert', await conversion.convert(copy as never, toApiVersion, context))
    : await throughStored(conversion.crd['~definition'], copy, toApiVersion);
  return result instanceof Denial ? result : withIdentityOf(object, result, toApiVersion);
}

async function throughStored(
  { apiVersion: stored, spec: storedSpec, versions = {} }: DefinitionWithVersions,
  object: ConvertibleObject,
  toApiVersion: string,
): Promise<ConvertibleObject> {
  async function step(from: ConvertibleObject, to: string): Promise<ConvertibleObject> {
    const [method, other] = to === stored ? (['toStored', from.apiVersion] as const) : (['fromStored', to] as const);
    const name = other.split('/')[1]!;
    if (!Object.hasOwn(versions, name)) throw new Error(`This code has no version ${name}`);
    const version = versions[name]!;
    const whole = withBlanksFilled(from.spec, to === stored ? version.spec : storedSpec);
    const result: unknown = version[method]({ ...from, spec: whole } as never);
    const { metadata, spec, status } = fieldsOf(`versions.${name}.${method}`, await result);
    if (!isRecord(spec)) throw new Error(`versions.${name}.${method} must return an object with a spec`);
    return withIdentityOf(from, { metadata, spec: from.spec && spec, status: statusOf(from.status, status) }, to);
  }
  const inStored = object.apiVersion === stored ? object : await step(object, stored);
  return toApiVersion === stored ? inStored : step(inStored, toApiVersion);
}

/** The two fields that Hookline adds are the same in every version. */
function statusOf(before: unknown, returned: unknown): unknown {
  if (!isRecord(before) || !isRecord(returned)) return before;
  return { observedGeneration: before.observedGeneration, conditions: before.conditions, ...returned };
}

function withIdentityOf({ kind, metadata }: ConvertibleObject, content: Fields, apiVersion: string): ConvertibleObject {
  const { labels, annotations } = isRecord(content.metadata) ? content.metadata : ({} as Fields);
  const changed = { ...(isRecord(labels) && { labels }), ...(isRecord(annotations) && { annotations }) };
  return { ...content, apiVersion, kind, metadata: { ...metadata, ...changed } };
}

function fieldsOf(method: string, result: unknown): Fields {
  if (result instanceof Error) throw result;
  if (!isRecord(result)) throw new Error(`${method} must return the converted object`);
  return result;
}
