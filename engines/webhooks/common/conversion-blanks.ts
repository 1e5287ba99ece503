// During a server-side apply, the API server converts objects from which it has taken the applier's fields. A converter
// in Go sees zero values there. Ours gets the same, so that the types of its argument hold.
import type { ObjectSchema } from '../../../core/contract/binding-definitions.ts';

interface JsonSchema {
  readonly type?: string | readonly string[];
  readonly default?: unknown;
  readonly const?: unknown;
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly JsonSchema[];
  readonly required?: readonly string[];
  readonly properties?: Readonly<Record<string, JsonSchema>>;
  readonly additionalProperties?: JsonSchema;
  readonly items?: JsonSchema;
}

const ZEROS: Readonly<Record<string, unknown>> = {
  string: '',
  integer: 0,
  number: 0,
  boolean: false,
  array: [],
  object: {},
};
const jsonSchemas = new WeakMap<ObjectSchema, JsonSchema>();

/** Gives each field that the schema promises, and that the value lacks, its default or else an empty value. */
export function withBlanksFilled(value: unknown, schema: ObjectSchema): unknown {
  if (!jsonSchemas.has(schema)) {
    // The build has made sure that this is a zod schema.
    const { jsonSchema } = schema['~standard'] as unknown as { jsonSchema: { input(options: object): JsonSchema } };
    jsonSchemas.set(schema, jsonSchema.input({ target: 'draft-07', libraryOptions: { unrepresentable: 'any' } }));
  }
  return filled(value, jsonSchemas.get(schema)!);
}

function filled(given: unknown, outer: JsonSchema): unknown {
  const schema = { ...outer.anyOf?.find(({ type }) => type !== 'null'), ...outer };
  const value = given === undefined ? structuredClone(blankOf(schema)) : given;
  if (Array.isArray(value)) return value.map((item) => filled(item, schema.items ?? {}));
  if (typeof value !== 'object' || value === null || schema.type === undefined) return value;
  const { properties = {}, required = [], additionalProperties = {} } = schema;
  const defaulted = Object.keys(properties).filter((name) => 'default' in properties[name]!);
  const fields = new Map(Object.entries(value));
  for (const name of new Set([...fields.keys(), ...required, ...defaulted])) {
    fields.set(
      name,
      filled(fields.get(name), Object.hasOwn(properties, name) ? properties[name]! : additionalProperties),
    );
  }
  return Object.fromEntries(fields);
}

function blankOf(schema: JsonSchema): unknown {
  if ('default' in schema) return schema.default;
  return schema.const ?? schema.enum?.[0] ?? ZEROS[[schema.type].flat()[0] ?? ''];
}
