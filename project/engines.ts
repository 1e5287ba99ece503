import { isFolderEngine, type Engine } from '../compiler/engine.ts';
import { CONFIG_FILE, FUNCTIONS_FOLDER } from '../core/contract/file-names.ts';
import { addonsEngine } from '../engines/addons/build/engine.ts';
import { controllersEngine } from '../engines/controllers/build/engine.ts';
import { handlersEngine } from '../engines/handlers/build/engine.ts';
import { shellEngine } from '../engines/shell/build/engine.ts';
import { admissionEngine } from '../engines/webhooks/build/admission-engine.ts';
import { conversionEngine } from '../engines/webhooks/build/conversion-engine.ts';

/** Every kind of function. Each loads its compiler only for a project that uses it. */
export const ENGINES = [
  shellEngine,
  addonsEngine,
  admissionEngine,
  conversionEngine,
  controllersEngine,
  // Last, since it claims every file in functions/ that the others leave.
  handlersEngine,
] as const satisfies readonly Engine[];

/** The files and folders at the top of a project that the build reads. */
export function projectPaths(engines: readonly Engine[] = ENGINES): string[] {
  return [FUNCTIONS_FOLDER, ...engines.filter(isFolderEngine).map(({ kind }) => kind), CONFIG_FILE];
}
