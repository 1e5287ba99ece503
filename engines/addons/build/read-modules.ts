import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { FaultList, type Fault } from '../../../compiler/faults.ts';
import type { ClusterIdentity } from '../../../core/contract/fleet.ts';
import { readMounts, type RootFile } from '../../shell/build/read-files.ts';
import {
  FACTS_FOLDER,
  GLOBAL,
  GLOBAL_HOOKS_FOLDER,
  HIERARCHY_FOLDER,
  MODULES_FOLDER,
  type FileValues,
  type ModuleSet,
} from '../common/definition.ts';
import { own } from '../common/json.ts';
import { flagOf, keyOf } from '../common/names.ts';
import { valueFaults, ineffectiveSettings } from './check-values.ts';
import { ignoredValues } from './charts/ignored-values.ts';
import { withPlainChart } from './charts/plain-chart.ts';
import type { ChartSource } from './charts/source.ts';
import {
  DECLARATIONS_FILE,
  type ModuleDeclarations,
  readModuleDeclarations,
  readProjectDeclarations,
} from './declarations.ts';
import { factPrograms, globalHooks } from './find-hooks.ts';
import { ModuleFiles } from './module-files.ts';
import { readModuleFolder, splitFolderName, type ModuleFolder } from './module-folder.ts';
import { readSchemas } from './read-schemas.ts';
import { resolveModules, type Source } from './resolve-modules.ts';
import { inRunOrder } from './run-order.ts';
import type { ModulesSettings } from './settings.ts';
import { readHierarchy, splitValues, type ValuesFile } from './values-files.ts';

export interface ReadModules {
  readonly set: ModuleSet;
  /** All of `modules/`, and what `modules.files` adds. */
  readonly files: readonly RootFile[];
  readonly warnings: readonly Fault[];
  /** Files that could have been modules or hooks, and why they are not. */
  readonly skipped: readonly Fault[];
}

export const RESERVED_FOLDERS = [GLOBAL_HOOKS_FOLDER, FACTS_FOLDER, HIERARCHY_FOLDER].map((dir) => basename(dir));

/**
 * Reads and checks `modules/`, and runs none of it. It fetches the published charts that this machine lacks.
 * Throws a `ProjectError`. The hierarchy is checked for each of `clusters`.
 */
export async function readModules(
  projectDir: string,
  settings: ModulesSettings = {},
  clusters: readonly ClusterIdentity[] = [],
): Promise<ReadModules> {
  const files = await ModuleFiles.read(projectDir);
  files.checkSpelling(MODULES_FOLDER, ['values.yaml', DECLARATIONS_FILE, ...RESERVED_FOLDERS]);
  if (existsSync(join(projectDir, 'global-hooks'))) {
    files.warn('global-hooks', `is not read here: move it to ${GLOBAL_HOOKS_FOLDER}`);
  }
  const set = await readSet(files);
  new FaultList([...files.faults, ...valueFaults(set, clusters)]).throwIfAny();
  return {
    set,
    files: [...files.all, ...(await readMounts(projectDir, settings.files ?? {}))],
    warnings: [...files.warnings, ...ineffectiveSettings(set, clusters), ...ignoredValues(set, files.all)],
    skipped: files.skipped,
  };
}

/** Each module's folder, with the chart that its `hookline.yaml` names. It fetches nothing. */
export async function readDeclaredCharts(
  projectDir: string,
): Promise<{ name: string; dir: string; chart: ChartSource | undefined }[]> {
  const files = await ModuleFiles.read(projectDir);
  const declared = moduleFolders(files).map(async (folder) => {
    const place = { name: splitFolderName(folder).name, dir: `${MODULES_FOLDER}/${folder}` };
    return { ...place, chart: (await readModuleDeclarations(files, place)).chart };
  });
  const found = await Promise.all(declared);
  new FaultList(files.faults).throwIfAny();
  return found;
}

const moduleFolders = ({ folders }: ModuleFiles): string[] =>
  folders.filter((folder) => !RESERVED_FOLDERS.includes(folder.toLowerCase()));

async function readSet(files: ModuleFiles): Promise<ModuleSet> {
  const sources = await readSources(files);
  const declared = await readProjectDeclarations(files);
  // A folder or a declaration that could not be read would show up again as a missing module.
  const hadNoFaults = files.faults.length === 0;
  const { modules, faults } = resolveModules(sources, declared);
  if (hadNoFaults) files.faults.push(...faults);

  const templateKeys = sources.filter(({ isTemplate }) => isTemplate).map(({ folder }) => folder.key);
  const keys = [GLOBAL, ...templateKeys, ...modules.map(({ key }) => key)];
  const rootFile = `${MODULES_FOLDER}/values.yaml`;
  const root = splitValues(files, rootFile, files.yaml(rootFile) ?? {}, keys);
  const ownValues = new Map(sources.map((source) => [source.folder.dir, readOwnValues(files, source)]));
  const hierarchy = await readHierarchy(files, keys);
  const facts = factPrograms(files);
  const global = {
    name: GLOBAL,
    key: GLOBAL,
    valuesKey: GLOBAL,
    dir: GLOBAL_HOOKS_FOLDER,
    hooks: globalHooks(files),
    staticValues: sectionIn(root, GLOBAL),
    schemas: readSchemas(files, GLOBAL_HOOKS_FOLDER),
  };
  new FaultList(files.faults).throwIfAny();

  return {
    modules: inRunOrder(modules).map((module) => ({
      ...module,
      staticValues: [
        ...sectionIn(root, module.valuesKey),
        ...sectionIn(ownValues.get(module.dir)!, module.valuesKey),
        ...(module.instance ? sectionIn(root, module.key) : []),
      ],
    })),
    global,
    templateKeys,
    staticFlags: [root, ...ownValues.values()].map(({ file, flags }) => ({ file, flags })),
    facts,
    hierarchy,
    usesExtensions:
      facts.length + hierarchy.length > 0 || files.all.some(({ path }) => path.endsWith(`/${DECLARATIONS_FILE}`)),
  };
}

async function readSources(files: ModuleFiles): Promise<Source[]> {
  const sources: Source[] = [];
  for (const name of moduleFolders(files)) {
    const folder = readModuleFolder(files, name);
    if (!folder) continue;
    const twin = sources.find((source) => source.folder.name === folder.name)?.folder;
    const declared = await readModuleDeclarations(files, folder);
    if (twin) files.refuse(folder.dir, `has the same name as ${twin.dir}: rename or remove one`);
    else if (declared.isTemplate && folder.key === 'title') {
      files.refuse(folder.dir, "is a template, whose values hold each instance's title: rename it");
    } else sources.push({ folder: await withRelease(files, folder, declared), ...declared });
  }
  return sources;
}

/** With what its `hookline.yaml` says of its release. */
async function withRelease(
  files: ModuleFiles,
  found: ModuleFolder,
  { chart, namespace, wait }: ModuleDeclarations,
): Promise<ModuleFolder> {
  const folder = chart ? await withPlainChart(files, found, chart) : found;
  if (wait && !folder.hasChart) files.warn(`${folder.dir}/${DECLARATIONS_FILE}`, 'has no chart to wait for', 'wait');
  return { ...folder, ...(namespace && { namespace }), ...(wait && { wait }) };
}

/** Helm reads the whole file of a module's own chart, so an entry that is not ours may be meant for a subchart. */
function readOwnValues(files: ModuleFiles, { folder: { dir, key, plainChartDir } }: Source): ValuesFile {
  const file = `${dir}/values.yaml`;
  return splitValues(files, file, files.yaml(file) ?? {}, [key], (entry) => {
    const meant = [key, flagOf(key)].find((known) => known.toLowerCase() === keyOf(entry.trim()).toLowerCase());
    if (meant) return `is not read under this name: write ${meant}`;
    return plainChartDir && `is ignored: put the chart's values under ${key}`;
  });
}

function sectionIn({ file, sections }: ValuesFile, key: string): FileValues[] {
  const values = own(sections, key);
  return values ? [{ file, values }] : [];
}
