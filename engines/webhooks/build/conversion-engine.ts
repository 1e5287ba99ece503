import { join } from 'node:path';
import type { FileEngine } from '../../../compiler/engine.ts';
import { API_ENTRY } from '../../../compiler/programs.ts';

/** TypeScript conversion webhooks. */
export const conversionEngine: FileEngine<never, 'conversion'> = {
  kind: 'conversion',
  declaredWith: 'defineConversion',
  claims: (exported) => 'crd' in exported || 'convert' in exported,
  runtime: { runtime: join(import.meta.dirname, '../run/conversion-lambda.ts'), api: API_ENTRY },
  compile: async (file, name, context) =>
    (await import('./conversion-compile.ts')).compileConversion(file, name, context),
};
