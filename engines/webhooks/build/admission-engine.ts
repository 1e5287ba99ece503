import { join } from 'node:path';
import type { FileEngine } from '../../../compiler/engine.ts';
import { API_ENTRY } from '../../../compiler/programs.ts';

const OWN_FIELDS = ['mutate', 'validate', 'operations', 'failurePolicy', 'enforce', 'matchConditions'];

/** TypeScript admission policies. */
export const admissionEngine: FileEngine<never, 'admission'> = {
  kind: 'admission',
  declaredWith: 'defineAdmission',
  claims: (exported) => !('reconcile' in exported || 'on' in exported) && OWN_FIELDS.some((field) => field in exported),
  runtime: { runtime: join(import.meta.dirname, '../run/admission-lambda.ts'), api: API_ENTRY },
  compile: async (file, name, context) =>
    (await import('./admission-compile.ts')).compileAdmission(file, name, context),
};
