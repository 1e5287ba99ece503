import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseDocument, stringify } from 'yaml';
import type * as z from 'zod';
import { formatFault } from '../../compiler/faults.ts';
import { namespaceName } from '../../compiler/schemas/parts.ts';
import { clusterIdentity, identityOf } from '../../core/contract/fleet.ts';
import { choices } from '../../core/lib/choices.ts';
import { codeOf, messageOf } from '../../core/lib/errors.ts';
import { decodeText } from '../../core/lib/text.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { LOCK_FILE, lockText } from '../../engines/addons/build/charts/lock.ts';
import { RBAC_HEADER, rbacFileFor } from '../../engines/addons/build/charts/rbac-file.ts';
import { fetchChart } from '../../engines/addons/build/charts/repository.ts';
import { chartNameSchema, describeChart, repositorySchema } from '../../engines/addons/build/charts/source.ts';
import { DECLARATIONS_FILE } from '../../engines/addons/build/declarations.ts';
import { nameProblem, splitFolderName } from '../../engines/addons/build/module-folder.ts';
import { readDeclaredCharts, readModules, RESERVED_FOLDERS } from '../../engines/addons/build/read-modules.ts';
import { moduleSettingsOf } from '../../engines/addons/build/settings.ts';
import { MODULES_FOLDER } from '../../engines/addons/common/definition.ts';
import { isMap, valueAt } from '../../engines/addons/common/json.ts';
import { flagOf, keyOf } from '../../engines/addons/common/names.ts';
import { parseYaml } from '../../engines/addons/common/yaml.ts';
import { readConfig } from '../../project/read-config.ts';
import { say, warn } from '../operate/output.ts';
import { withProgress } from '../progress.ts';

export interface UpdateFlags {
  readonly project: string;
  readonly version?: string;
}

export interface AddFlags extends UpdateFlags {
  readonly repository: string;
  readonly chart?: string;
  readonly namespace?: string;
  readonly values?: string;
  readonly wait?: boolean;
}

const ROOT_VALUES = `${MODULES_FOLDER}/values.yaml`;

/** `folder` is the module's name, which may have its order in front. */
export async function addModule(folder: string, flags: AddFlags): Promise<void> {
  const { project, version, wait } = flags;
  const { name } = splitFolderName(folder);
  const problem = RESERVED_FOLDERS.includes(name) ? `${MODULES_FOLDER}/${name} has another use` : nameProblem(name);
  if (problem) throw new UserError(`Cannot call a module "${name}": ${problem}. Choose another, with --chart ${name}`);
  const repository = checked('--repository', repositorySchema, flags.repository);
  const wanted = { repository, name: checked('--chart', chartNameSchema, flags.chart ?? name) };
  const namespace = checked('--namespace', namespaceName, flags.namespace ?? name);
  const values = flags.values === undefined ? undefined : await sectionFrom(flags.values, keyOf(name));
  await readConfig(project);
  const twin = (await readDeclaredCharts(project)).find((module) => module.name === name);
  if (twin)
    throw new UserError(`${twin.dir} exists already. For another version, run: hookline modules update ${name}`);

  const fetched = await withProgress('Fetching the chart', () => fetchChart({ ...wanted, version }));
  const chart = { ...wanted, version: fetched.version };
  const dir = `${MODULES_FOLDER}/${folder}`;
  await mkdir(join(project, MODULES_FOLDER), { recursive: true });
  // It must be new, since a failure deletes it.
  await mkdir(join(project, dir)).catch((error: unknown) => {
    throw new UserError(`Cannot make the folder ${dir}: ${messageOf(error)}`);
  });
  try {
    await writeFile(join(project, dir, DECLARATIONS_FILE), stringify({ chart, namespace, wait }, { lineWidth: 0 }));
    await writeFile(join(project, dir, LOCK_FILE), lockText(chart, fetched.digest));
    if (values) await writeFile(join(project, dir, 'values.yaml'), values);
    await writeRights(project, dir);
  } catch (error) {
    await rm(join(project, dir), { recursive: true });
    throw error;
  }
  const isSwitchedOn = await switchOn(project, flagOf(keyOf(name)));
  say(`Added ${dir}: ${describeChart(chart)}, for the namespace ${namespace}.`);
  if (isSwitchedOn) say(`Switched it on in ${ROOT_VALUES}.`);
  say(`Its values go under ${keyOf(name)} in ${values ? `${dir}/values.yaml` : ROOT_VALUES}.`);
  say(`Read ${dir}/rbac.yaml before you deploy: the function that runs all modules gets those rights.`);
}

export async function updateModule(name: string, { project, version }: UpdateFlags): Promise<void> {
  const known = (await readDeclaredCharts(project)).filter(({ chart }) => chart);
  const module = known.find((each) => each.name === name || each.dir === `${MODULES_FOLDER}/${name}`);
  if (!module) {
    const names = known.map((each) => each.name);
    throw new UserError(`No module "${name}" names a chart in its ${DECLARATIONS_FILE}. ${choices(name, names)}`);
  }
  const { dir, chart: current } = module;
  if (version !== undefined) {
    if ('path' in current!) throw new UserError(`The chart of ${name} is in ${dir}/${current.path}: drop --version`);
    const fetched = await withProgress('Fetching the chart', () => fetchChart({ ...current!, version }));
    const chart = { ...current!, version: fetched.version };
    // The lock of an unchanged version stays, so that a replaced archive is still refused.
    if (chart.version.replace(/^v/, '') !== current!.version.replace(/^v/, '')) {
      await editYaml(join(project, dir, DECLARATIONS_FILE), ['chart', 'version'], chart.version);
      await writeFile(join(project, dir, LOCK_FILE), lockText(chart, fetched.digest));
    }
    say(`${dir} has ${describeChart(chart)}.`);
  }
  const rights = await readIfAny(join(project, dir, 'rbac.yaml'));
  if (rights !== undefined && !rights.includes(RBAC_HEADER)) {
    return say(`${dir}/rbac.yaml is your own, so it is left alone. "hookline check" says what it lacks.`);
  }
  await writeRights(project, dir);
  say(`Wrote ${dir}/rbac.yaml. Read what has changed in it before you deploy.`);
}

async function writeRights(project: string, dir: string): Promise<void> {
  const { modules: section, clusters = [] } = await readConfig(project);
  const fleet = clusters.map(identityOf);
  const { set, files, warnings } = await readModules(project, section, fleet);
  const modules = set.modules.filter((module) => module.dir === dir);
  if (modules.length === 0) throw new UserError(`${dir} is a template without instances: declare one first`);
  const { namespace } = moduleSettingsOf(section);
  const rendering = { set, files, namespace, clusters: fleet.length > 0 ? fleet : [clusterIdentity()] };
  const { text, escalates, problem } = await withProgress('Rendering the chart', () => rbacFileFor(modules, rendering));
  await writeFile(join(project, dir, 'rbac.yaml'), text);
  for (const fault of warnings.filter(({ file }) => file.startsWith(`${dir}/`))) warn(formatFault(fault));
  if (escalates) warn(`${dir}/rbac.yaml has the verb "escalate", with which the function can give itself any right`);
  if (problem !== undefined) {
    warn(`the chart does not render with the values in the project's files: ${problem}`);
    warn(
      `${dir}/rbac.yaml therefore lacks the rights in the chart's roles: set the values, and run hookline modules update`,
    );
  }
}

function checked(flag: string, schema: z.ZodType<string>, text: string): string {
  const { data, error } = schema.safeParse(text);
  if (error) throw new UserError(`${flag} ${error.issues[0]!.message}`);
  return data;
}

/** The file's own lines, indented under the key, so that its comments and its spelling of values stay. */
async function sectionFrom(file: string, key: string): Promise<string> {
  try {
    const text = decodeText(await readFile(file)).replace(/\r\n?/g, '\n');
    if (!isMap(parseYaml(text, { yesAndNo: true }) ?? {})) throw new Error('it must have lines such as "key: value"');
    const body = text.replace(/^(---|\.\.\.)( .*)?$\n?/gm, '').replace(/^(?=.)/gm, '  ');
    return `${key}:\n${body}`;
  } catch (error) {
    throw new UserError(`Cannot use --values ${file}: ${messageOf(error)}`);
  }
}

/** A flag that is there already stays as it is. */
async function switchOn(project: string, flag: string): Promise<boolean> {
  const path = join(project, ROOT_VALUES);
  const flagIn = (text: string): unknown => valueAt(parseYaml(text, { yesAndNo: true }), [flag]);
  const text = (await readIfAny(path)) ?? '';
  if (flagIn(text) !== undefined) return false;
  const lineEnd = text.includes('\r\n') ? '\r\n' : '\n';
  const appended = `${text}${/(^|\n)$/.test(text) ? '' : lineEnd}${flag}: true${lineEnd}`;
  try {
    if (flagIn(appended) === true) return await writeFile(path, appended).then(() => true);
  } catch {
    // It is indented, or in braces.
  }
  await editYaml(path, [flag], true);
  return true;
}

async function editYaml(path: string, field: readonly string[], value: unknown): Promise<void> {
  const document = parseDocument((await readIfAny(path))!, { uniqueKeys: false, intAsBigInt: true });
  document.setIn(field, value);
  await writeFile(path, document.toString({ lineWidth: 0 }));
}

function readIfAny(path: string): Promise<string | undefined> {
  return readFile(path).then(decodeText, (error: unknown) => {
    if (codeOf(error) !== 'ENOENT') throw error;
    return undefined;
  });
}
