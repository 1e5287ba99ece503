import { resolve } from 'node:path';
import { approximated } from '../../../../core/lib/rounded-numbers.ts';
import type { BuildContext, EngineOutput } from '../../../../compiler/engine.ts';
import { FaultList, ProjectError, type Fault } from '../../../../compiler/faults.ts';
import { codeFiles } from '../../../../compiler/user-code.ts';
import { clusterIdentity, identityOf } from '../../../../core/contract/fleet.ts';
import { hashOf } from '../../../../core/lib/hash.ts';
import { ConfigReader } from '../../../shell/build/config-reader.ts';
import { imageFaults } from '../../../shell/build/executable-settings.ts';
import { bundleFilesOf, fileTreeOf } from '../../../shell/build/file-tree.ts';
import { rulesToRead } from '../../../shell/build/hook-spec.ts';
import { portabilityWarnings } from '../../../shell/build/portability.ts';
import type { RootFile } from '../../../shell/build/read-files.ts';
import { webhookClashes } from '../../../shell/build/webhook-clashes.ts';
import { grantedScopes, launchOf, type ModuleCatalog } from '../../common/catalog.ts';
import { GLOBAL_HOOKS_FOLDER, MODULES_FOLDER, type ModuleSet } from '../../common/definition.ts';
import { customKindsOf } from '../charts/chart-contents.ts';
import { writeFirstRights } from '../charts/first-rights.ts';
import { missingRights } from '../charts/missing-rights.ts';
import { enabledModulesWarnings, independentModules } from '../global-readers.ts';
import { readModules } from '../read-modules.ts';
import { moduleSettingsOf, type ModulesSettings } from '../settings.ts';
import { readGrants } from './grants.ts';
import { loadExecutable, loadHandler, type LoadedModuleHook, type Loaders } from './load-hook.ts';
import { ownRules } from './rights.ts';
import { withSdkHooks } from './sdk-hooks.ts';
import { modulesSpec } from './spec.ts';
import { listingOf, summariesOf } from './summary.ts';

/** Where addon-operator's image has the global hooks. */
const GLOBAL_HOOKS_MOUNT = 'global-hooks';

/** Makes one function of all in `modules/`. */
export async function compileModules(context: BuildContext<ModulesSettings>): Promise<EngineOutput> {
  const { projectDir, section = {}, defaults, clusters, loader, grantAllRights } = context;
  const settings = moduleSettingsOf(section);
  const {
    set: read,
    files: own,
    skipped,
    ...found
  } = await readModules(projectDir, section, clusters?.map(identityOf));
  const folders = [MODULES_FOLDER, ...Object.values(section.files ?? {})].map((path) => resolve(projectDir, path));
  if (read.modules.length + read.global.hooks.length + read.facts.length + settings.uninstall.length === 0) {
    return { functions: [], inputs: folders, warnings: found.warnings, skipped };
  }

  const mounts = [`/${MODULES_FOLDER}`, `/${GLOBAL_HOOKS_MOUNT}`, ...Object.keys(section.files ?? {})];
  const tree = await fileTreeOf([...own, ...own.flatMap(atImagePath)], mounts, settings.namespace);
  const faults = new FaultList(imageFaults(projectDir, MODULES_FOLDER, section.image));
  const grants = await faults.collect(() => readGrants(read, own, settings.namespace, grantAllRights));
  const reader = new ConfigReader(tree, section.timeout);
  const loaders = { loader, reader, settings };
  const { set, hooks, ...sdk } = await withSdkHooks(read, tree, loaders, faults)
    .then(async (expanded) => ({ ...expanded, hooks: await loadHooks(expanded.set, loaders, faults) }))
    .finally(() => reader.close());
  faults.throwIfAny();

  const { dormant } = grants!;
  const configs = Object.fromEntries(hooks.map(({ file, config }) => [file, config]));
  const revision = hashOf(
    JSON.stringify(approximated([tree.layout, set, settings, configs, dormant, section.rules])),
    ...[...tree.files.values()].map(({ content }) => content.toString('latin1')),
    ...hooks.map(({ userCode }) => userCode?.code ?? ''),
  ).slice(0, 16);
  const bundled = new Map(hooks.flatMap(({ file, userCode }) => (userCode ? [[file, userCode.code] as const] : [])));
  const independent = independentModules(set, own, bundled);
  const catalog: ModuleCatalog = { ...tree.layout, revision, set, settings, dormant, independent, hooks: configs };
  const clashes = webhookFaults(catalog);
  if (clashes.length > 0) throw new ProjectError(clashes);

  const granted = { ...set, modules: set.modules.filter(({ name }) => !dormant.includes(name)) };
  const inUse = new Set([set.global, ...granted.modules].flatMap((scope) => scope.hooks.map(({ file }) => file)));
  const declared = [
    ...(section.rules ?? []),
    ...grants!.rules,
    ...hooks
      .filter(({ file }) => inUse.has(file))
      .flatMap(({ rules, config }) => [...rules, ...config.bindings.flatMap(rulesToRead)]),
  ];
  const customKinds = granted.modules.flatMap((module) => customKindsOf(module, own));
  const builtIn = ownRules(granted, settings, customKinds);
  const forCharts = [...declared, ...builtIn.filter(({ resourceNames }) => !resourceNames)];
  const fleet = clusters?.length ? clusters.map(identityOf) : [clusterIdentity()];
  const rendering = { set, files: own, namespace: settings.namespace, clusters: fleet };
  const missing = await missingRights(granted.modules, forCharts, customKinds, rendering);
  const written = await writeFirstRights(projectDir, missing.lackingDirs, rendering);
  if (written.length > 0) {
    // So that this build has the same rights and revision as the next.
    const again = await compileModules(context);
    return { ...again, warnings: [...written, ...(again.warnings ?? [])] };
  }
  const spec = modulesSpec(catalog, [...declared, ...builtIn], section, defaults);
  const summary = summariesOf(catalog, clusterIdentity());
  const code = hooks.flatMap(({ userCode, config }) => (userCode ? codeFiles(userCode, config.code!) : []));
  const files = [...bundleFilesOf(tree, catalog), ...code];

  const programs = new Set([...hooks.filter(({ userCode }) => !userCode).map(({ file }) => file), ...scriptsOf(set)]);
  const target = { section: MODULES_FOLDER, settings: section, has: (path: string) => tree.files.has(path) };
  return {
    functions: [{ spec, files, imageDir: section.image, listing: listingOf(summary, spec) }],
    inputs: [...folders, ...hooks.flatMap(({ userCode }) => userCode?.inputs ?? [])],
    warnings: [
      ...found.warnings,
      ...grants!.warnings,
      ...enabledModulesWarnings(set, own),
      ...sdk.warnings,
      ...hooks.flatMap(({ warnings }) => warnings),
      ...missing.warnings,
      ...own
        .filter(({ path }) => !isPartOfChart(path, set) && !/\.m?ts$/.test(path))
        .flatMap((file) => portabilityWarnings(file, programs.has(file.path), target)),
    ],
    skipped,
    summary,
  };
}

/** Loads each hook once, however many instances share it, and checks that the other executables can start. */
async function loadHooks(set: ModuleSet, loaders: Loaders, faults: FaultList): Promise<LoadedModuleHook[]> {
  const { reader, settings } = loaders;
  await faults.collectEach(scriptsOf(set), (file) =>
    reader.checkStart(file, (workspace) => launchOf({ file }, settings, workspace)),
  );
  const byFile = new Map([set.global, ...set.modules].flatMap(({ hooks }) => hooks.map((hook) => [hook.file, hook])));
  return faults.collectEach([...byFile.values()], (hook) => {
    const load = hook.kind === 'handler' ? loadHandler : loadExecutable;
    return load(hook, set.global.hooks.includes(hook), loaders);
  });
}

/** The instances of a template share its hooks, and one review could not say whose values it wants. */
function webhookFaults(catalog: ModuleCatalog): Fault[] {
  const scopes = grantedScopes(catalog);
  const files = new Set(scopes.flatMap(({ hooks }) => hooks.map(({ file }) => file)));
  const hooks = [...files].map((file) => ({ file, config: catalog.hooks[file]! }));
  const shared = hooks.flatMap(({ file, config }) => {
    const users = scopes.filter((scope) => scope.hooks.some((hook) => hook.file === file)).map(({ name }) => name);
    const message = `would be declared by each of ${users.join(', ')}: move it to a global hook, or to a module that is no template`;
    return users.length > 1 ? (config.webhooks ?? []).map(({ field }) => ({ file, field, message })) : [];
  });
  return [...shared, ...webhookClashes(hooks)];
}

/** The executables that have no `--config`. */
function scriptsOf({ modules, facts }: ModuleSet): string[] {
  return [...new Set([...modules.flatMap(({ enabledScript }) => enabledScript ?? []), ...facts])];
}

function atImagePath(file: RootFile): RootFile[] {
  const isGlobal = file.path.startsWith(`${GLOBAL_HOOKS_FOLDER}/`) && !/\.m?ts$/.test(file.path);
  return isGlobal ? [{ ...file, path: GLOBAL_HOOKS_MOUNT + file.path.slice(GLOBAL_HOOKS_FOLDER.length) }] : [];
}

function isPartOfChart(path: string, { modules }: ModuleSet): boolean {
  const [, folder, top] = path.split('/');
  const inChart = modules.some(
    ({ dir, hasChart }) => hasChart && dir === `${MODULES_FOLDER}/${folder}` && path.startsWith(dir),
  );
  return inChart && !['hooks', 'lib', 'enabled'].includes(top ?? '');
}
