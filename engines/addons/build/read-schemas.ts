import { approximated } from '../../../core/lib/rounded-numbers.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import type { Schema, Schemas } from '../common/definition.ts';
import { pathText, ValuesError, type Values } from '../common/json.ts';
import { stepsOf } from '../common/patch.ts';
import { createValidator, type Validator } from '../common/schema-dialect.ts';
import { schemaFaults } from '../common/schema.ts';
import { closed, expandReferences, extended } from './expand-schema.ts';
import type { ModuleFiles } from './module-files.ts';

let metaValidator: Validator | undefined;

/** Reads `openapi/` in a module's folder or in that of the global hooks. */
export function readSchemas(files: ModuleFiles, dir: string): Schemas {
  files.checkSpelling(`${dir}/openapi`, ['config-values.yaml', 'values.yaml']);
  const configFile = `${dir}/openapi/config-values.yaml`;
  const valuesFile = `${dir}/openapi/values.yaml`;
  const parsed = new Map<string, Values | undefined>();
  function read(file: string): Values | undefined {
    if (!parsed.has(file)) parsed.set(file, files.yaml(file));
    return parsed.get(file);
  }

  function load(file: string, parent?: Schema): Schema | undefined {
    if (Object.keys(read(file) ?? {}).length === 0) return undefined;
    try {
      const expanded = expandReferences(file, read, parent && configFile);
      if (!isWellFormed(files, file, expanded)) return undefined;
      const schema = closed(parent ? extended(expanded, parent) : expanded);
      checkItCompiles(schema);
      return schema;
    } catch (error) {
      if (!(error instanceof ValuesError)) throw error;
      files.refuse(file, error.message);
      return undefined;
    }
  }

  const config = load(configFile);
  const values = load(valuesFile, read(valuesFile)?.['x-extend'] === undefined ? undefined : config);
  return { ...(config && { config }), ...(values && { values }) };
}

function isWellFormed(files: ModuleFiles, file: string, schema: Schema): boolean {
  metaValidator ??= createValidator({ meta: true });
  if (metaValidator.validateSchema(approximated(schema)) === true) return true;
  // The meta-schema reports one mistake several times, also for the enclosing objects. Only the deepest is shown.
  const errors = metaValidator.errors!;
  const places = [...new Set(errors.map(({ instancePath }) => instancePath))];
  for (const place of places.filter((one) => !places.some((other) => other.startsWith(`${one}/`)))) {
    const { message = 'is not valid', params } = errors.find(({ instancePath }) => instancePath === place)!;
    const allowed = (params as { allowedValues?: string[] }).allowedValues;
    const field = pathText(stepsOf(place));
    files.refuse(file, allowed ? `must be one of ${allowed.join(', ')}` : message, field);
  }
  return false;
}

function checkItCompiles(schema: Schema): void {
  try {
    schemaFaults(schema, {});
  } catch (error) {
    throw new ValuesError(`is not a schema that can be used: ${messageOf(error)}`);
  }
}
