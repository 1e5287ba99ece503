import { join } from 'node:path';
import type { LoadedFile } from '../../../compiler/code-loader.ts';
import type { BuildContext, EngineOutput } from '../../../compiler/engine.ts';
import { functionOf } from '../../../compiler/file-function.ts';
import { validate } from '../../../compiler/schemas/validate.ts';
import { bindingType } from '../../../core/contract/binding-types.ts';
import { shippedFiles } from './files.ts';
import { handlerSchema } from './schema.ts';
import { warningsFor } from './warnings.ts';

export async function compileHandler(
  loaded: LoadedFile,
  name: string,
  { projectDir, defaults }: BuildContext<unknown>,
): Promise<EngineOutput> {
  const {
    on: bindings,
    files: paths = [],
    ...declaration
  } = await validate(loaded.file, handlerSchema, loaded.exported);
  const rights = bindings.flatMap((binding) => bindingType(binding).rights(binding, 'runtime'));
  const compiled = functionOf(loaded, { ...declaration, kind: 'handler', name, bindings, rights }, defaults);
  const { hooks, rules } = compiled.spec;
  const files = [...compiled.files, ...(await shippedFiles(projectDir, loaded.file, paths))];
  const inputs = [...loaded.inputs, ...paths.map((path) => join(projectDir, path))];
  return { functions: [{ ...compiled, files }], inputs, warnings: warningsFor(hooks[0]!, rules, loaded.code) };
}
