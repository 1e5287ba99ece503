import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { NODE_BUNDLE, PACKAGE_ROOT } from '../../../compiler/bundler.ts';
import { MANIFEST_VERSION, type FunctionSpec } from '../../../core/contract/manifest.ts';
import { PAUSE_POLL_MS } from '../../../core/contract/pause.ts';
import { watcherConfigMaps } from '../../../infra/kubernetes/config-maps.ts';
import { watcherWorkload, type WatcherPlacement } from '../../../infra/kubernetes/watcher.ts';
import { packPodPrograms } from '../../../infra/pod-programs.ts';
import type { Rig } from './rig.ts';

interface Container {
  command: string[];
  env: { name: string; value?: string }[];
  volumeMounts: { name: string; mountPath: string }[];
}

let packed: ReturnType<typeof packPodPrograms> | undefined;

/** Lays out what a deployment's pod has, and returns the Deployment's own command and variables for it. */
export async function deployedWatcher(rig: Rig, functions: FunctionSpec[], queueUrlOf: (name: string) => string) {
  const [name, dir] = [rig.uniqueName('bench'), await rig.folder()];
  const placement = {
    name,
    prefix: name,
    namespace: 'default',
    region: 'us-east-1',
    bucket: await rig.aws.createBucket(name),
    deadLetterQueueUrl: queueUrlOf('dlq'),
    watcher: {},
    watcherCredentials: { type: 'accessKey', secretArn: 'unused' },
    functions: functions.map((spec) => ({ name: spec.name, queueUrl: queueUrlOf(spec.name) })),
  } as WatcherPlacement;
  const manifest = { version: MANIFEST_VERSION, revision: 'bench', functions } as const;
  const configMaps = watcherConfigMaps(manifest, (await (packed ??= packPodPrograms(manifest))).watcher, placement);
  for (const { data = {}, binaryData = {} } of configMaps as Partial<Record<string, object>>[]) {
    for (const [file, text] of Object.entries(data)) await writeFile(join(dir, file), text);
    for (const [file, text] of Object.entries(binaryData)) await writeFile(join(dir, file), text, 'base64');
  }

  const deployment = watcherWorkload(placement, configMaps).find(({ kind }) => kind === 'Deployment');
  const { spec } = deployment as unknown as { spec: { template: { spec: { containers: [Container] } } } };
  const [{ command, env, volumeMounts }] = spec.template.spec.containers;
  const local = (text: string) => {
    const mount = volumeMounts.find(({ mountPath }) => text.startsWith(`${mountPath}/`));
    return mount ? dir + text.slice(mount.mountPath.length) : text;
  };
  const own = env.filter(({ name, value }) => /^(HOOKLINE|MALLOC)_/.test(name) && value !== undefined);
  const variables = Object.fromEntries(own.map(({ name, value }) => [name, local(value!)]));
  // A Pod has no kubeconfig. The one that it is given here would make it poll as often as under `dev`.
  variables.HOOKLINE_PAUSE_POLL_SECONDS = String(PAUSE_POLL_MS.aws / 1000);
  const queues = Object.fromEntries(placement.functions.map(({ name, queueUrl }) => [name, queueUrl]));
  await writeFile(variables.HOOKLINE_QUEUES!, JSON.stringify(queues));
  return {
    args: command.slice(1).map(local),
    env: { ...variables, HOOKLINE_HTTP_HOST: '127.0.0.1', HOOKLINE_HTTP_PORT: '0' } as NodeJS.ProcessEnv,
  };
}

/** For profiles: the same bundle with its names left in, and a comment before each source file. */
export async function readableWatcher(rig: Rig) {
  const outfile = join(await rig.folder(), 'watcher.mjs');
  const options = { ...NODE_BUNDLE, mainFields: [...NODE_BUNDLE.mainFields], absWorkingDir: PACKAGE_ROOT };
  await build({ ...options, entryPoints: ['watcher/main.ts'], outfile });
  return outfile;
}
