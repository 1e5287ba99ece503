import { withCodeLoader, type CodeLoader, type LoadedFile } from '../compiler/code-loader.ts';
import {
  isFolderEngine,
  type BuildContext,
  type CompiledFunction,
  type Engine,
  type EngineOutput,
  type FileEngine,
} from '../compiler/engine.ts';
import { FaultList, type Fault } from '../compiler/faults.ts';
import { withNeeds } from '../compiler/function-needs.ts';
import { RebuildCache } from '../compiler/rebuild-cache.ts';
import { manifestOf, type Crd, type Manifest } from '../core/contract/manifest.ts';
import { crdsOf } from './crds.ts';
import { discoverProject } from './discover.ts';
import { ENGINES } from './engines.ts';
import { environmentFaults } from './environment.ts';
import { functionNameOf, nameFaults } from './function-names.ts';
import { loadConfig, type ProjectConfig } from './read-config.ts';
import { webhookFaults, webhookWarnings } from './webhooks.ts';

export interface CompileOptions {
  readonly projectDir: string;
  /** For a throw-away cluster: grants also the rights that the project has not opted in to. */
  readonly grantAllRights?: boolean;
  /** Changes each function before the manifest is made of it, as `dev` does for a debugger. */
  readonly adaptFunction?: (compiled: CompiledFunction) => Promise<CompiledFunction>;
  /** Default: Hookline's own. */
  readonly engines?: readonly Engine[];
  /** Give every build of a project the same one, and each does only what the changes since the last call for. */
  readonly cache?: RebuildCache;
}

export interface CompiledProject {
  readonly manifest: Manifest;
  readonly config: ProjectConfig;
  readonly functions: readonly (CompiledFunction & Pick<Engine, 'runtime'>)[];
  /** Absolute paths of the user's files that went into it. */
  readonly inputs: readonly string[];
  readonly warnings: readonly Fault[];
  /** Files that seem meant to be loaded, and why they are not. */
  readonly skipped: readonly Fault[];
  /** What engines add to `hookline check --json`, by their `kind`. */
  readonly summaries: Readonly<Record<string, unknown>>;
}

type Compiled = EngineOutput & { readonly engine: Engine };

/** Reads and validates a whole project in memory. Throws a `ProjectError` with every fault. */
export async function compileProject(options: CompileOptions): Promise<CompiledProject> {
  const { projectDir, adaptFunction = (compiled) => compiled, cache = new RebuildCache() } = options;
  const { config, inputs, outputs, crds, ofImports } = await withCodeLoader(
    projectDir,
    async (loader) => ({ ...(await runEngines(loader, cache, options)), ofImports: loader.warnings() }),
    cache,
  );
  const withRuntimes = outputs.flatMap(({ engine: { runtime }, functions: own }) =>
    own.map((compiled) =>
      cache.reuse(compiled, async () => ({ ...(await withNeeds(compiled).then(adaptFunction)), runtime })),
    ),
  );
  const functions = (await Promise.all(withRuntimes)).sort((a, b) => (a.spec.name < b.spec.name ? -1 : 1));
  const summaries = outputs.flatMap(({ engine, summary }) => (summary ? [[engine.kind, summary] as const] : []));
  const specs = functions.map(({ spec }) => spec);
  const { exemptNamespaces } = config.webhooks ?? {};
  return {
    manifest: manifestOf(specs, crds, exemptNamespaces),
    config,
    functions,
    inputs: [...new Set([...inputs, ...outputs.flatMap((output) => output.inputs)])],
    warnings: [
      ...ofImports,
      ...outputs.flatMap(({ warnings }) => warnings),
      ...webhookWarnings(specs, exemptNamespaces),
    ],
    skipped: outputs.flatMap(({ skipped = [] }) => skipped),
    summaries: Object.fromEntries(summaries),
  };
}

async function runEngines(
  loader: CodeLoader,
  cache: RebuildCache,
  { projectDir, grantAllRights = false, engines = ENGINES }: CompileOptions,
): Promise<{ config: ProjectConfig; inputs: readonly string[]; outputs: Compiled[]; crds: Crd[] }> {
  const found = await discoverProject(projectDir, engines);
  const faults = new FaultList(found.faults);
  const fileEngines = engines.filter((engine): engine is FileEngine => !isFolderEngine(engine));
  const calls = fileEngines.map(({ declaredWith }) => `${declaredWith}({ … })`).join(' or ');
  const expected = `${calls}; shared code belongs in a subfolder, such as functions/lib/`;

  const [configured, files] = await Promise.all([
    found.hasConfig ? faults.collect(() => loadConfig(loader, engines)) : { config: {}, inputs: [] },
    faults.collectEach(found.functionFiles, (file) => loader.load(file, expected)),
  ]);
  const config: ProjectConfig & Record<string, unknown> = configured?.config ?? {};
  const { defaults = {}, clusters } = config;
  const contextFor = ({ kind }: Engine): BuildContext<unknown> => {
    return { projectDir, section: config[kind], defaults, clusters, loader, grantAllRights };
  };

  async function compileFile(file: LoadedFile): Promise<Compiled> {
    const engine = fileEngines.find((candidate) => candidate.claims(file.exported))!;
    const output = await cache.reuse(
      file,
      () => engine.compile(file, functionNameOf(file), contextFor(engine)),
      config,
    );
    // The cache knows only of changes to the code, and not to other files that the engine has read.
    if (output.inputs.some((input) => !file.inputs.includes(input))) cache.forget(file);
    return { engine, ...output };
  }

  const outputs = await Promise.all([
    faults.collectEach(files, compileFile),
    // A folder's programs need their settings. With a faulty configuration they would fail for reasons not their own.
    faults.collectEach(configured ? found.folderEngines : [], async (engine) => {
      return { engine, ...(await engine.compile(contextFor(engine))) };
    }),
  ]);
  const reserved = engines.filter(isFolderEngine).map(({ kind }) => kind);
  faults.add(nameFaults(files, reserved));
  const specs = outputs.flat().flatMap(({ functions }) => functions.map(({ spec }) => spec));
  faults.add(webhookFaults(specs));
  const crds = await crdsOf(files, faults, cache);
  faults.throwIfAny();
  // Only now, since a function that has a fault of its own is missing from the list.
  faults.add(
    environmentFaults(
      config.environment ?? {},
      specs.map(({ name }) => name),
    ),
  );
  faults.throwIfAny();
  return { config, inputs: configured!.inputs, outputs: outputs.flat(), crds };
}
