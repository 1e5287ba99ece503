import type { LoadedFile } from '../../../compiler/code-loader.ts';
import type { BuildContext, EngineOutput } from '../../../compiler/engine.ts';
import { functionOf } from '../../../compiler/file-function.ts';
import { validate } from '../../../compiler/schemas/validate.ts';
import { bindingType } from '../../../core/contract/binding-types.ts';
import { handlerSchema } from './schema.ts';
import { warningsFor } from './warnings.ts';

export async function compileHandler(
  loaded: LoadedFile,
  name: string,
  { defaults }: BuildContext<unknown>,
): Promise<EngineOutput> {
  const { on: bindings, ...declaration } = await validate(loaded.file, handlerSchema, loaded.exported);
  const rights = bindings.flatMap((binding) => bindingType(binding).rights(binding, 'runtime'));
  const compiled = functionOf(loaded, { ...declaration, kind: 'handler', name, bindings, rights }, defaults);
  const { hooks, rules } = compiled.spec;
  return { functions: [compiled], inputs: loaded.inputs, warnings: warningsFor(hooks[0]!, rules, loaded.code) };
}
