import { join } from 'node:path';
import { messageOf } from '../core/lib/errors.ts';
import { createLogger } from '../core/lib/log.ts';
import type { LocalAws } from './aws/resources.ts';
import { connectCluster } from './cluster/connection.ts';
import { serviceAccountIdentities } from './cluster/identities.ts';
import { kubeconfigText } from './cluster/kubeconfig.ts';
import { openInspection } from './debug/inspect.ts';
import type { LocalBuild } from './environments.ts';
import { writePrivateFile } from './files.ts';
import { Lifetime } from './lifetime.ts';
import { LogStore } from './log-store.ts';
import { parseLine, runReportOf, type LogLine } from '../core/process/log-lines.ts';
import type { Pipeline, PipelineContext, PipelineOptions } from './pipeline-types.ts';
import { createTempDir } from '../core/process/leftovers.ts';
import { ensureHelm } from './programs/helm.ts';
import { claimStateFolder, mayWriteKubeconfig, stateKubeconfigPath, writeState, type DevState } from './state.ts';

export type { Pipeline, PipelineOptions } from './pipeline-types.ts';

/** The name under which `check`, `values` and `diff` see a cluster outside any fleet. */
const LOCAL_CLUSTER = { name: 'local', classes: [] };

/** Runs a project on this machine. Resolves once every binding has listed or is waiting for its CRD. */
export async function startPipeline(options: PipelineOptions): Promise<Pipeline> {
  options.signal?.throwIfAborted();
  const lifetime = new Lifetime();
  const giveUp = (): void => lifetime.abort(options.signal?.reason);
  options.signal?.addEventListener('abort', giveUp);
  try {
    return await start(options, lifetime);
  } catch (error) {
    lifetime.abort(error);
    await lifetime.end();
    throw lifetime.signal.reason;
  } finally {
    options.signal?.removeEventListener('abort', giveUp);
  }
}

async function start(options: PipelineOptions, lifetime: Lifetime): Promise<Pipeline> {
  const { projectDir, kubeconfig, awsEndpoint, controllers, startCluster, onProgress, onReload, dryRun, webhookHost } =
    options;
  const env = { ...(options.env ?? process.env), HOOKLINE_CLUSTER: JSON.stringify(options.identity ?? LOCAL_CLUSTER) };
  const { interactive } = options;
  const { signal } = lifetime;
  let logStore: LogStore | undefined = undefined;
  const onLog = (line: LogLine): void => {
    logStore?.append(line);
    options.onLog?.(line);
    const report = runReportOf(line);
    if (report) options.onRun?.(report);
  };
  const log = createLogger({ write: (text) => onLog(parseLine({ origin: 'dev' }, text)) });
  const onFailure = (error: Error): void => {
    lifetime.abort(error);
    options.onFailure?.(error);
  };

  const { path: workDir, remove } = await createTempDir('dev');
  lifetime.defer(remove);
  const stateDir = options.stateDir ?? join(workDir, 'state');
  const kubeconfigPath = stateKubeconfigPath(stateDir);
  const writesKubeconfig = mayWriteKubeconfig(stateDir, kubeconfig);
  const { deployment, release } = await claimStateFolder(stateDir);
  lifetime.defer(release);
  const onError = (error: unknown): void => log.warn("cannot keep the functions' logs", { reason: messageOf(error) });
  logStore = new LogStore(stateDir, { onError });
  lifetime.defer(() => Promise.resolve(logStore.close()));

  const inspection = options.inspect && (await openInspection(options.inspect));

  // An endpoint or kubeconfig that the user gave is tried first, so that a mistake in it is reported at once.
  const startAws = async (): Promise<LocalAws> =>
    lifetime.own((await import('./aws/resources.ts')).startLocalAws(deployment, awsEndpoint));
  const namedAws = awsEndpoint === undefined ? undefined : startAws();
  await namedAws;
  const connecting = lifetime.own(
    connectCluster(kubeconfig, { controllers, startCluster, signal, onProgress, onFailure }),
  );
  if (kubeconfig !== undefined) await connecting;

  // While the API server starts, the slow modules load, the project is built and Helm is installed.
  const builtAt = Date.now();
  const watcherBundle = join(workDir, 'watcher.mjs');
  const builder = import('./build.ts').then(({ localBuilder }) =>
    localBuilder(options, { env, inspection }, join(workDir, 'build')),
  );
  const buildProject = async (): Promise<LocalBuild> => (await builder)();
  const buildAndInstall = async (): Promise<LocalBuild> => {
    const build = await buildProject();
    if (build.manifest.functions.some(({ usesHelm }) => usesHelm)) await ensureHelm({ env, signal, onProgress });
    return build;
  };
  const [cluster, firstBuild, aws, { LocalStack }, { Reloader }] = await lifetime.all([
    connecting,
    buildAndInstall(),
    namedAws ?? startAws(),
    import('./stack.ts'),
    import('./reload/reloader.ts'),
    import('../project/index.ts').then(({ bundleWatcher }) => bundleWatcher(watcherBundle)),
  ]);

  const context: PipelineContext = {
    deployment,
    workDir,
    env,
    signal,
    log,
    onLog,
    onProgress,
    inspection,
    interactive,
  };
  const identities = dryRun
    ? await (await import('./dry-run/identities.ts')).dryRunIdentities(cluster, context)
    : await serviceAccountIdentities(cluster, context);
  lifetime.defer(() => identities.remove());
  const saveState = async (state: DevState): Promise<void> => {
    await writeState(stateDir, state);
    if (writesKubeconfig) await writePrivateFile(kubeconfigPath, kubeconfigText(cluster.access));
  };
  const stack = new LocalStack({ ...context, aws, identities, cluster, watcherBundle, saveState, dryRun, webhookHost });
  lifetime.defer(() => stack.stop());

  let current = { build: firstBuild, state: await stack.deploy(firstBuild) };
  const deploy = async (build: LocalBuild): Promise<void> =>
    void (current = { build, state: await stack.deploy(build) });
  const reloader = new Reloader(firstBuild, { build: buildProject, deploy, onReload, signal });
  lifetime.defer(() => reloader.stop());
  // This comes before the wait, because a save may fix a binding that the cluster refuses.
  if (options.reloadOnSave) reloader.reloadOnSave(projectDir, builtAt, log);
  await stack.started();

  return {
    get build() {
      return current.build;
    },
    get state() {
      return current.state;
    },
    kubeconfigPath,
    cluster,
    aws,
    inspection,
    async reload() {
      const reload = await reloader.reload();
      if (reload.outcome === 'reloaded') await stack.started();
      return reload;
    },
    stop: () => lifetime.end(),
  };
}
