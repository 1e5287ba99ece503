import * as z from 'zod';
import { parseDurationMs } from '../../core/lib/duration.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { isRecord } from '../../core/lib/json.ts';
import { closest } from '../../core/lib/suggest.ts';

export { isRecord };

export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** An object whose unknown fields are faults, each with the field that was probably meant. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const known = Object.keys(shape);
  return z.looseObject(shape).superRefine(
    (value, context) => {
      for (const key of Object.keys(value).filter((candidate) => !known.includes(candidate))) {
        const meant = closest(key, known);
        const advice = meant ? `did you mean ${meant}?` : `use ${known.join(', ')}`;
        refuse(context, [key], `is not a field: ${advice}`);
      }
    },
    // Also when another field is wrong, so that all faults are reported at once.
    { when: ({ value }) => isRecord(value) },
  );
}

/** Reports a fault from a refinement or a transform. `path` leads from the value being checked to the field. */
export function refuse(context: z.RefinementCtx, path: PropertyKey[], message: string): void {
  context.addIssue({ code: 'custom', path, message });
}

/** Reports what `parse` throws as a fault of the field at `path`. */
export function parsedAt<Output>(context: z.RefinementCtx, path: PropertyKey[], parse: () => Output): Output {
  try {
    return parse();
  } catch (error) {
    refuse(context, path, messageOf(error));
    return z.NEVER;
  }
}

/** Turns a parser that throws into a zod transform. */
export function parsedBy<Input, Output>(
  parse: (input: Input) => Output,
): (input: Input, context: z.RefinementCtx) => Output {
  return (input, context) => parsedAt(context, [], () => parse(input));
}

/** A list without repeats. An empty one would be ambiguous: nothing, or everything? */
export function listOf<Item extends string>(item: z.ZodType<Item>, whenEmpty: string): z.ZodType<Item[]> {
  return z
    .array(item)
    .min(1, `is empty: ${whenEmpty}`)
    .transform((items) => [...new Set(items)]);
}

export const namespaceName = z
  .string()
  .regex(DNS_LABEL, 'is not a namespace name: use lower-case letters, digits and "-", with no wildcard');
export const objectName = z
  .string()
  .regex(/^[^/%*]+$/, 'is not an object name: write it whole, with no "/" or wildcard');

export const namespaceList = listOf(namespaceName, 'name a namespace, or leave the field out for all of them');

export function wholeNumber(min: number, max: number): z.ZodType<number> {
  const message = `must be a whole number from ${min} to ${max}`;
  return z.number(message).refine((value) => Number.isInteger(value) && value >= min && value <= max, message);
}

export function seconds(min: number, max: number): z.ZodType<number> {
  return z
    .union([z.number(), z.string()], 'must be a number of seconds, or text such as "90s"')
    .transform(parsedBy((value) => (typeof value === 'number' ? value : parseDurationMs(value) / 1000)))
    .refine(
      (value) => Number.isInteger(value) && value >= min && value <= max,
      `must be whole seconds from ${min} to ${max} (a plain number means seconds)`,
    );
}

/** A value that is no plain data, as `CodeLoader` reports it. */
export function opaque(kind: 'function' | 'schema', message: string): z.ZodType<unknown> {
  return z.custom((value) => isRecord(value) && value.$opaque === kind, { error: message, abort: false });
}
