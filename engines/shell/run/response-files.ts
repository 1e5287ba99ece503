// What a hook answers to a review. No error here quotes the file, which may hold a Secret.
import * as z from 'zod';
import type { ConvertibleObject } from '../../../core/contract/review-requests.ts';
import { parseExactJson } from '../../../core/lib/exact-json.ts';
import { isRecord, parseJson } from '../../../core/lib/json.ts';
import type { Converted, Verdict } from '../../../runtime/reviewer.ts';
import { firstJsonValue } from '../common/json-stream.ts';

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

const text = z.string('must be text');
const pointer = text.regex(/^(\/|$)/, 'must start with "/"');
const patchSchema = z.array(
  z.discriminatedUnion(
    'op',
    [
      z.object({
        op: z.enum(['add', 'replace', 'test']),
        path: pointer,
        value: z.custom((value) => value !== undefined, 'is missing'),
      }),
      z.object({ op: z.enum(['move', 'copy']), path: pointer, from: pointer }),
      z.object({ op: z.literal('remove'), path: pointer }),
    ],
    'must be add, remove, replace, move, copy or test',
  ),
  'must be the base64 of a JSON array of operations',
);

const admissionShape = {
  allowed: z.boolean('must be true or false, without quotes').nullish(),
  message: text.nullish(),
  warnings: z.array(text, 'must be a list of texts').nullish(),
  patch: z
    .string('must be text: pass the JSON Patch through base64')
    .transform((encoded) => encoded.replace(/[\r\n]/g, ''))
    .refine((encoded) => BASE64.test(encoded), 'is not base64: pass the JSON Patch through base64')
    .nullish(),
};

const conversionShape = {
  failedMessage: text.nullish(),
  convertedObjects: z.array(z.custom<ConvertibleObject>(isRecord, 'must be an object'), 'must be a list').nullish(),
};

export function parseAdmissionResponse(content: string, variable: string): Verdict {
  const { allowed, message, warnings, patch: encoded } = parseResponse(content, variable, admissionShape);
  if (!allowed) return { denial: message ?? '', warnings: warnings ?? undefined };
  // The text goes on as it is, so that no number in it is rounded.
  const patch = Buffer.from(encoded ?? '', 'base64').toString();
  const steps = patch.trim() ? checked(patchSchema, parseJson(patch), variable, ['patch']) : [];
  return { warnings: warnings ?? undefined, patch: steps.length > 0 ? patch : undefined };
}

export function parseConversionResponse(content: string, variable: string): Converted {
  const { failedMessage, convertedObjects } = parseResponse(content, variable, conversionShape);
  if (failedMessage) return { refusal: failedMessage };
  if (!convertedObjects) throw new Error(`$${variable} has neither convertedObjects nor failedMessage`);
  return { objects: convertedObjects };
}

/** As in Go, only the first value counts, and the letter case of its keys does not. */
function parseResponse<Shape extends z.ZodRawShape>(
  content: string,
  variable: string,
  shape: Shape,
): z.output<z.ZodObject<Shape>> {
  if (!content.trim()) throw new Error(`$${variable} is empty: the hook must write its answer there`);
  const response = exactValue(content) ?? exactValue(firstJsonValue(content) ?? '');
  if (!isRecord(response)) {
    throw new Error(
      `$${variable} is no JSON object: look for an unescaped quote, a line break in a text, or a repeated key`,
    );
  }
  const byLowerCase = new Map(Object.entries(response).map(([key, value]) => [key.toLowerCase(), value]));
  const known = Object.keys(shape).map((key) => [key, byLowerCase.get(key.toLowerCase())]);
  return checked(z.object(shape), Object.fromEntries(known), variable);
}

function exactValue(json: string): unknown {
  try {
    return parseExactJson(json);
  } catch {
    return undefined;
  }
}

function checked<Output>(schema: z.ZodType<Output>, value: unknown, variable: string, place: string[] = []): Output {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const { path, message } = error.issues[0]!;
  throw new Error(`$${variable} is not valid: ${[...place, ...path].join('.')}: ${message}`);
}
