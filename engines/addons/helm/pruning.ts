import { isList, isMap, own, sameJson, type Values } from '../common/json.ts';

/** No schema governs these. */
const RESOURCE_FIELDS = ['apiVersion', 'kind', 'metadata'];

/** The path of the first field of a custom resource that the schema `after` lacks, unless `before` only defaulted it. */
export function prunedField(object: object, before: unknown, after: unknown): string | undefined {
  // Its controller can write the status again.
  const fields = Object.entries(object).filter(([key]) => key !== 'status' && !RESOURCE_FIELDS.includes(key));
  return prunedIn(Object.fromEntries(fields), asSchema(before), asSchema(after), '')[0];
}

function prunedIn(value: unknown, before: Values, after: Values, path: string): string[] {
  if (isList(value)) {
    if (!after.items) return [];
    return value.flatMap((item, index) =>
      prunedIn(item, asSchema(before.items), asSchema(after.items), `${path}[${index}]`),
    );
  }
  if (!isMap(value)) return [];
  return Object.entries(value).flatMap(([key, field]) => {
    const [old, next, at] = [asSchema(schemaOf(before, key)), schemaOf(after, key), path ? `${path}.${key}` : key];
    if (after['x-kubernetes-embedded-resource'] && RESOURCE_FIELDS.includes(key)) return [];
    if (isMap(next)) return prunedIn(field, old, next, at);
    if (next || after['x-kubernetes-preserve-unknown-fields'] || sameJson(field, old.default)) return [];
    // A map that holds only defaults is no loss either.
    return isMap(field) && old.default !== undefined ? prunedIn(field, old, {}, at) : [at];
  });
}

const asSchema = (schema: unknown): Values => (isMap(schema) ? schema : {});

const schemaOf = ({ properties, additionalProperties }: Values, key: string): unknown =>
  own(asSchema(properties), key) ?? additionalProperties;
