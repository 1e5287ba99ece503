import type { CompiledFunction } from '../compiler/engine.ts';
import { RebuildCache } from '../compiler/rebuild-cache.ts';
import { buildProject, type Build } from '../project/index.ts';
import { checkInspection, inspectedSpec, isInspected, type Inspection } from './debug/inspect.ts';
import { withAbsoluteSources, withInlineMaps } from './debug/source-maps.ts';
import { withEnvironments, type LocalBuild } from './environments.ts';
import type { PipelineContext, PipelineOptions } from './pipeline-types.ts';
import { withoutWebhooks } from './webhooks/left-out.ts';

type BuilderContext = Pick<PipelineContext, 'env' | 'inspection'>;

/** Each call of the result builds what has changed since the last. Calls must not overlap. */
export function localBuilder(
  options: PipelineOptions,
  context: BuilderContext,
  outDir: string,
): () => Promise<LocalBuild> {
  const cache = new RebuildCache();
  return () => buildLocally(options, context, outDir, cache);
}

/** Builds the project as a deploy would, and then makes the changes that the pipeline's options ask for. */
async function buildLocally(
  options: PipelineOptions,
  { env, inspection }: BuilderContext,
  outDir: string,
  cache: RebuildCache,
): Promise<LocalBuild> {
  const { projectDir, kubeconfig, adaptBuild, interactive } = options;
  const built = await buildProject({
    projectDir,
    outDir,
    cache,
    grantAllRights: kubeconfig === undefined,
    adaptFunction: (compiled) => forDebugging(compiled, options, inspection),
  });
  const build = withoutUnsafeParts(adaptBuild?.(built) ?? built, options);
  if (inspection) checkInspection(build.manifest, inspection);
  return withEnvironments(build, { inherited: env, filesDir: interactive ? projectDir : undefined });
}

async function forDebugging(
  compiled: CompiledFunction,
  { projectDir, interactive }: PipelineOptions,
  inspection: Inspection | undefined,
): Promise<CompiledFunction> {
  const { spec, files } = compiled;
  if (isInspected(spec, inspection)) {
    return {
      ...compiled,
      spec: inspectedSpec(spec),
      files: await withInlineMaps(withAbsoluteSources(files, projectDir)),
    };
  }
  return interactive ? { ...compiled, files: withAbsoluteSources(files, projectDir) } : compiled;
}

function withoutUnsafeParts(build: Build, { dryRun, webhookHost }: PipelineOptions): Build {
  if (dryRun) return withoutWebhooks(handlersOnly(build), () => true, 'not registered: a dry run has no webhooks');
  if (webhookHost === undefined) return build;
  // Every reader of the kind would depend on this machine, and a conversion has no failure policy.
  const whyNot = 'not registered: dev converts only for an API server on this machine';
  return withoutWebhooks(build, ({ type }) => type === 'conversion', whyNot);
}

/** Executables and Helm can reach the world in ways that no proxy sees, so each becomes a warning instead. */
function handlersOnly(build: Build): Build {
  const { functions } = build.manifest;
  const handlers = functions.filter(({ runsPrograms }) => !runsPrograms);
  const files = functions.flatMap(({ runsPrograms, hooks }) => (runsPrograms ? hooks.map(({ file }) => file) : []));
  const notRun = [...new Set(files)].map((file) => ({ file, message: 'not run: a dry run is for handlers only' }));
  const notInstalled = (build.manifest.crds ?? []).map(({ metadata }) => ({
    file: 'functions',
    message: `a dry run does not install or change the CRD ${metadata.name}`,
  }));
  const warnings = [...build.warnings, ...notRun, ...notInstalled];
  return { ...build, manifest: { ...build.manifest, functions: handlers }, warnings };
}
