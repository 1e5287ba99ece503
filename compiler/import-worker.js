// Imports one bundle in a thread of its own and describes its default export as plain data.
// Plain JavaScript, since a worker thread does not inherit the TypeScript loader.
import { parentPort, workerData } from 'node:worker_threads';

const MAX_DEPTH = 12;

/** The definitions of the kinds from `defineResource` that the export names. */
const resources = new Set();

/** With zod's names for each type and its wrappers, since JSON Schema has nothing for some of them. */
function jsonSchemaOf(schema) {
  const override = ({ zodSchema, jsonSchema }) => {
    jsonSchema['x-zod-types'] = [...(jsonSchema['x-zod-types'] ?? []), zodSchema._zod.def.type];
    const checks = zodSchema._zod.def.checks ?? [];
    if (checks.some(({ _zod }) => /[ims]/.test(_zod.def.pattern?.flags ?? ''))) jsonSchema['x-zod-has-flags'] = true;
  };
  const options = { target: 'draft-07', libraryOptions: { unrepresentable: 'any', override } };
  return schema && { jsonSchema: schema['~standard']?.jsonSchema?.input(options) };
}

const isRecord = (value) => Object.prototype.toString.call(value) === '[object Object]';
const mapValues = (record, map) => Object.fromEntries(Object.entries(record).map(([key, item]) => [key, map(item)]));

/** Also describes each of a definition's `versions`. */
function describeResource(definition) {
  if (!isRecord(definition)) return describe(definition);
  const { spec, status, versions, ...rest } = definition;
  const others = isRecord(versions) ? mapValues(versions, describeResource) : describe(versions);
  return {
    ...describe(rest),
    spec: jsonSchemaOf(spec),
    status: jsonSchemaOf(status),
    ...(others !== undefined && { versions: others }),
  };
}

function describe(value, depth = 0) {
  if (typeof value === 'function' && !('~standard' in value)) return { $opaque: 'function' };
  if (typeof value === 'symbol' || depth > MAX_DEPTH) return { $opaque: 'other' };
  if (value === null || (typeof value !== 'object' && typeof value !== 'function')) return value;
  if ('~standard' in value) return { $opaque: 'schema' };
  if ('~definition' in value) {
    resources.add(value['~stored'] ?? value['~definition']);
    return describe({ ...value, plural: value['~definition'].plural }, depth);
  }
  if (Array.isArray(value)) return value.map((item) => describe(item, depth + 1));
  return isRecord(value) ? mapValues(value, (item) => describe(item, depth + 1)) : { $opaque: 'other' };
}

process.setSourceMapsEnabled(true);
try {
  const module = await import(workerData);
  const exported = describe(module.default);
  parentPort.postMessage({ exported, resources: [...resources].map(describeResource) });
} catch (error) {
  parentPort.postMessage({ error: String(error?.message ?? error), stack: String(error?.stack ?? '') });
}
