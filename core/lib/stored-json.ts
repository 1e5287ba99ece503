import type * as z from 'zod';

/** Undefined for text that is missing, damaged or in another format. */
export function readStored<Content>(
  schema: z.ZodType<Content>,
  json: string | undefined,
  parse: (text: string) => unknown = JSON.parse,
): Content | undefined {
  try {
    return schema.parse(parse(json ?? ''));
  } catch {
    return undefined;
  }
}
