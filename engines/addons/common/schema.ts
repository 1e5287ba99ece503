import type { ErrorObject, ValidateFunction } from 'ajv';
import { approximated } from '../../../core/lib/rounded-numbers.ts';
import { exactJson } from '../../../core/lib/exact-json.ts';
import type { Schema } from './definition.ts';
import { isList, isMap, kindOf, mapValues, own, pathText, type Values } from './json.ts';
import { stepsOf } from './patch.ts';
import { createValidator, type Validator } from './schema-dialect.ts';

export interface SchemaFault {
  readonly path: readonly (string | number)[];
  readonly message: string;
  /** A required value is absent, as opposed to a given one being wrong. */
  readonly missing: boolean;
}

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: 'text',
  object: 'a map',
  array: 'a list',
  boolean: 'true or false',
  integer: 'a whole number',
  number: 'a number',
};

let validator: Validator | undefined;
const compiled = new WeakMap<Schema, ValidateFunction>();
const forHelm = new WeakMap<Schema, Schema>();

/** Throws if the schema cannot be compiled. */
export function schemaFaults(schema: Schema | undefined, values: Values): SchemaFault[] {
  if (!schema) return [];
  validator ??= createValidator({ meta: false });
  const validate = compiled.get(schema) ?? validator.compile(approximated(schema));
  compiled.set(schema, validate);
  if (validate(approximated(values))) return [];
  // Each branch that does not match reports its own errors, which tell the user little.
  const errors = validate.errors!.filter(({ schemaPath }) => !/\/(oneOf|anyOf)\/\d+\//.test(schemaPath));
  return (errors.length > 0 ? errors : validate.errors!).map((error) => faultOf(error, values));
}

export function faultText(key: string, { path, message }: SchemaFault): string {
  return `${pathText([key, ...path])}: ${message}`;
}

/** The schema with `x-required-for-helm` joined to `required`. */
export function helmSchemaOf(schema: Schema): Schema {
  const known = forHelm.get(schema);
  if (known) return known;
  const required = [...new Set([schema.required ?? [], schema['x-required-for-helm'] ?? []].flat())];
  const properties =
    isMap(schema.properties) && mapValues(schema.properties, (inner) => (isMap(inner) ? helmSchemaOf(inner) : inner));
  const joined = { ...schema, ...(required.length > 0 && { required }), ...(properties && { properties }) };
  forHelm.set(schema, joined);
  return joined;
}

function faultOf(error: ErrorObject, values: Values): SchemaFault {
  const path = pathIn(values, error.instancePath);
  const params = error.params as Record<string, unknown>;
  const fault = (message: string, ...more: string[]): SchemaFault => ({
    path: [...path, ...more],
    message,
    missing: error.keyword === 'required',
  });
  switch (error.keyword) {
    case 'required':
      return fault('is required', String(params.missingProperty));
    case 'additionalProperties': {
      const known = Object.keys((error.parentSchema?.properties as Values | undefined) ?? {});
      const advice = known.length > 0 ? `use ${known.slice(0, 20).join(', ')}` : 'it allows no keys here';
      return fault(`is not in the schema: ${advice}`, String(params.additionalProperty));
    }
    case 'type': {
      const wanted = String(params.type).split(',');
      const names = wanted.map((type) => TYPE_NAMES[type] ?? type).join(' or ');
      return fault(`must be ${names}, and is ${kindOf(error.data)}${quotingAdvice(wanted, error.data)}`);
    }
    case 'enum':
      return fault(`must be one of ${(params.allowedValues as unknown[]).map((value) => exactJson(value)).join(', ')}`);
    default:
      return fault(error.message ?? 'is not valid');
  }
}

function quotingAdvice(wanted: readonly string[], given: unknown): string {
  if (wanted.includes('string') && ['number', 'boolean'].includes(typeof given)) return ': put it in quotes';
  const unquoted = { integer: /^-?\d+$/, number: /^-?\d+(\.\d+)?$/, boolean: /^(true|false)$/ };
  const wouldFit = typeof given === 'string' && wanted.some((type) => own(unquoted, type)?.test(given));
  if (wouldFit) return ': remove the quotes';
  return wanted.includes('boolean') && /^(yes|no|on|off)$/i.test(String(given)) ? ': write true or false' : '';
}

function pathIn(values: Values, pointer: string): (string | number)[] {
  let value: unknown = values;
  return stepsOf(pointer).map((step) => {
    const key = isList(value) ? Number(step) : step;
    value = (value as Values)[key];
    return key;
  });
}
