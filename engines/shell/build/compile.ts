import { join, resolve } from 'node:path';
import type { BuildContext, EngineOutput } from '../../../compiler/engine.ts';
import { FaultList, type Fault } from '../../../compiler/faults.ts';
import { placementOf, sizeOf } from '../../../compiler/schemas/placement.ts';
import { CONFIG_FILE } from '../../../core/contract/file-names.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { hashOf } from '../../../core/lib/hash.ts';
import { closest } from '../../../core/lib/suggest.ts';
import { HOOKS, type Catalog } from '../common/catalog.ts';
import { ConfigReader } from './config-reader.ts';
import { imageFaults } from './executable-settings.ts';
import { bundleFilesOf, fileTreeOf } from './file-tree.ts';
import { classify, hookName, isOutsideRevision, isRbacFile } from './find-hooks.ts';
import { hookSpecOf, laneWarnings, rulesToRead, type LoadedHook } from './hook-spec.ts';
import { parseConfig } from './parse-config.ts';
import { missingSources, portabilityWarnings } from './portability.ts';
import { rulesInFiles } from './rbac-files.ts';
import { readMounts, type RootFile } from './read-files.ts';
import { settingsOf, type HooksSettings } from './settings.ts';
import { webhookClashes } from './webhook-clashes.ts';

/** Makes one function of the executables in `hooks/`, each of which it runs with `--config`. */
export async function compileHooks(context: BuildContext<HooksSettings>): Promise<EngineOutput> {
  const { projectDir, section = {}, defaults } = context;
  const mounts = { [`/${HOOKS}`]: HOOKS, ...section.files };
  const own = await readMounts(projectDir, mounts);
  const { hooks, skipped, ...classified } = classify(own);
  const inputs = Object.values(mounts).map((path) => resolve(projectDir, path));
  if (hooks.length === 0) return { functions: [], inputs, warnings: classified.warnings, skipped };

  const tree = await fileTreeOf(own, Object.keys(mounts), section.namespace ?? 'default');
  const faults = new FaultList([...overrideFaults(section, hooks), ...imageFaults(projectDir, HOOKS, section.image)]);
  const rbac = await faults.collect(() => rulesInFiles(own.filter(isRbacFile), tree.layout.namespace));
  const reader = new ConfigReader(tree, section.timeout ?? defaults.timeout);
  const loaded = await faults
    .collectEach(hooks, (hook) => loadHook(hook, reader, context))
    .finally(() => reader.close());
  faults.add(webhookClashes(loaded.map(({ source, config }) => ({ file: source.file, config }))));
  faults.throwIfAny();

  loaded.sort(byStartupOrder);
  const libraries = own.filter((file) => !hooks.includes(file) && !isOutsideRevision(file));
  const librariesHash = hashOf(...libraries.map(({ path, content }) => hashOf(path, content.toString('latin1'))));
  const bindings = loaded.flatMap(({ config }) => config.bindings);
  const hookSpecs = loaded.map((hook) => hookSpecOf(hook, librariesHash));
  const spec: FunctionSpec = {
    name: HOOKS,
    kind: HOOKS,
    runsPrograms: true,
    readsMarkers: true,
    ...placementOf(section, hookSpecs),
    ...sizeOf(section, defaults, hookSpecs),
    rules: [...(section.rules ?? []), ...rbac!.rules, ...bindings.flatMap(rulesToRead)],
    hooks: hookSpecs,
  };
  const details = loaded.map(({ source, config, settings: { env, awsCredentials, combinesContexts } }) => {
    return [hookName(source), { ...config, env, awsCredentials, combinesContexts }] as const;
  });
  const catalog: Catalog = { ...tree.layout, hooks: Object.fromEntries(details) };
  const target = { section: HOOKS, settings: section, has: (path: string) => tree.files.has(path) };
  const warnings = [
    ...classified.warnings,
    ...rbac!.warnings,
    ...loaded.flatMap((hook) => [...hook.warnings, ...laneWarnings(hook)]),
    ...own.flatMap((file) => portabilityWarnings(file, hooks.includes(file), target)),
    ...own.flatMap((file) => missingSources(file, target)),
  ];
  const files = bundleFilesOf(tree, catalog);
  return { functions: [{ spec, files, imageDir: section.image }], inputs, warnings, skipped };
}

async function loadHook(
  source: RootFile,
  reader: ConfigReader,
  { section = {}, defaults }: BuildContext<HooksSettings>,
): Promise<LoadedHook> {
  const settings = settingsOf(hookName(source), section, defaults);
  const timeoutSeconds = section.overrides?.[hookName(source)]?.timeout;
  const printed = await reader.read(source.file, ({ root }) => {
    return { file: join(root, source.path), cwd: join(root, HOOKS), env: settings.env, timeoutSeconds };
  });
  return { source, settings, ...(await parseConfig(source.file, printed)) };
}

/** The sort is stable, so equal values stay in the order of their names. */
function byStartupOrder(a: LoadedHook, b: LoadedHook): number {
  return (a.config.onStartup ?? Number.MAX_SAFE_INTEGER) - (b.config.onStartup ?? Number.MAX_SAFE_INTEGER);
}

function overrideFaults({ overrides = {} }: HooksSettings, hooks: readonly RootFile[]): Fault[] {
  const names = hooks.map(hookName);
  return Object.keys(overrides)
    .filter((name) => !names.includes(name))
    .map((name) => {
      const meant = closest(name, names) ?? names.find((known) => name.endsWith(known) || known.includes(name));
      const message = `is not a hook: ${meant ? `did you mean "${meant}"?` : 'write its path under hooks/'}`;
      return { file: CONFIG_FILE, field: `hooks.overrides[${JSON.stringify(name)}]`, message };
    });
}
