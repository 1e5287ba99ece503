import { GLOBAL, MODULES_FOLDER, type ModuleDefinition } from '../common/definition.ts';
import { isKey, keyOf, keyOfFlag, nameOf } from '../common/names.ts';
import { isModuleCrd } from '../helm/chart-files.ts';
import { enabledScript, moduleHooks } from './find-hooks.ts';
import type { ModuleFiles } from './module-files.ts';
import { readSchemas } from './read-schemas.ts';

/** What a folder holds for its module or template, apart from values and declarations. */
export type ModuleFolder = Pick<
  ModuleDefinition,
  'name' | 'key' | 'dir' | 'order' | 'hooks' | 'schemas' | 'enabledScript' | 'hasChart' | 'hasChartYaml' | 'crds'
> &
  Pick<ModuleDefinition, 'plainChartDir' | 'namespace' | 'wait'>;

const MAX_RELEASE_NAME = 53;
const DEFAULT_ORDER = 1;
const KNOWN_NAMES = ['values.yaml', 'hookline.yaml', 'enabled', 'hooks', 'templates', 'openapi', 'crds'];

export function readModuleFolder(files: ModuleFiles, folder: string): ModuleFolder | undefined {
  const dir = `${MODULES_FOLDER}/${folder}`;
  const { order, name } = splitFolderName(folder);
  const problem = nameProblem(name);
  if (problem) return void files.refuse(dir, `${problem}: rename the folder${adviceFor(name)}`);

  files.checkSpelling(dir, KNOWN_NAMES);
  // addon-operator installs the templates without it.
  const hasTemplates = files.under(`${dir}/templates`).length > 0;
  files.checkSpelling(dir, ['Chart.yaml'], hasTemplates ? 'warn' : 'refuse');
  noteUnsupportedTemplates(files, dir);
  const script = enabledScript(files, dir);
  const hasChartYaml = files.get(`${dir}/Chart.yaml`) !== undefined;
  return {
    name,
    key: keyOf(name),
    dir,
    order,
    hooks: moduleHooks(files, dir),
    schemas: readSchemas(files, dir),
    ...(script && { enabledScript: script }),
    hasChart: hasChartYaml || hasTemplates,
    hasChartYaml,
    crds: crdsIn(files, dir),
  };
}

export function splitFolderName(folder: string): { order: number; name: string } {
  const [, digits, name = ''] = /^(?:(\d+)-)?(.*)$/s.exec(folder)!;
  return { order: digits === undefined ? DEFAULT_ORDER : Number(digits), name };
}

export function crdsIn(files: ModuleFiles, dir: string): string[] {
  return files
    .under(`${dir}/crds`)
    .map(({ path }) => path)
    .filter(isModuleCrd);
}

/** The checks of a name that apply both to modules and to instances. */
export function reservedNameProblem(name: string): string | undefined {
  if (name.length > MAX_RELEASE_NAME)
    return `"${name}" is longer than the ${MAX_RELEASE_NAME} characters of a release's name`;
  if (name === GLOBAL) return '"global" is taken by the global values';
  const key = keyOf(name);
  return keyOfFlag(key) || key.endsWith('Maintenance')
    ? `"${name}" has the key ${key}, which reads as a flag`
    : undefined;
}

export function nameProblem(name: string): string | undefined {
  const key = keyOf(name);
  if (!/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name)) return `a module's name has only lower-case letters, digits and "-"`;
  if (!isKey(key) || nameOf(key) !== name) return `"${name}" has the key ${key}, which reads back as "${nameOf(key)}"`;
  return reservedNameProblem(name);
}

function adviceFor(name: string): string {
  const meant = nameOf(keyOf(name));
  return meant !== name && !nameProblem(meant) ? ` to end in "${meant}"` : '';
}

function noteUnsupportedTemplates(files: ModuleFiles, dir: string): void {
  for (const { file, content } of files.under(`${dir}/templates`)) {
    const text = content.toString();
    if (/^kind: *["']?ConversionWebhook\b/m.test(text)) {
      files.refuse(
        file,
        'is a ConversionWebhook, which is not supported: give a hook the binding kubernetesCustomResourceConversion',
      );
    }
    if (/^[ \t"']*werf\.io\/[\w-]+["']?:/m.test(text)) {
      files.warn(file, 'has werf.io annotations, which only Nelm acts on: Hookline runs Helm');
    }
  }
}
