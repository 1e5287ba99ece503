import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Chart } from './chart.ts';
import { INPUTS_LABEL, OWNER_LABEL, ownerLabel, type HelmHook, type HelmRecord } from './history.ts';
import { parseManifest } from './manifest.ts';
import { postRenderer, type PostRender } from './post-renderer.ts';
import { helmMajorVersion, runHelm, timeoutFlag, type HelmOptions } from './program.ts';
import type { HelmContext, ChartObject, Release, ReleaseId } from './types.ts';

export interface Job {
  readonly release: Release;
  readonly chart: Chart;
  readonly context: HelmContext;
}

/** What a chart makes of its values. */
export interface Rendering {
  readonly manifest: string;
  readonly objects: readonly ChartObject[];
  readonly hooks: readonly HelmHook[];
}

/** `.Release.Revision` of an upgrade. An install always sees 1. */
export type RenderedAs = number | 'install';

interface UpgradeOptions {
  readonly label: string;
  readonly takeOver: boolean;
  /** Runs an install, although the release has revisions. Left to itself, Helm would upgrade a failed install. */
  readonly reinstall: boolean;
  readonly postRender?: PostRender | undefined;
}

/** Helm would spend two thirds of its time on the OpenAPI documents, only to find that the server validates fields. */
const SKIP_OPENAPI = '--disable-openapi-validation';

/** What an upgrade would install now. Without `live`, the chart sees no objects, and its kinds need not be served. */
export async function render(job: Job, { live = true } = {}): Promise<ChartObject[]> {
  const { context } = job;
  const againstCluster = ['--dry-run=server', ...((await helmMajorVersion(context)) < 4 ? ['--validate'] : [])];
  const flags = live ? againstCluster : [`--kube-version=${await serverVersion(context)}`];
  return parseManifest(await onChart(job, 'template', ['--is-upgrade', ...flags]));
}

/**
 * What the chart renders as that revision, with the cluster's capabilities and objects. Its kinds need not be served.
 * `helm template` knows only revision 1, so this is a dry run on a made-up history in Helm's memory driver.
 */
export async function preview(job: Job, as: RenderedAs): Promise<Rendering> {
  const { release, context } = job;
  const { name, namespace } = release;
  const earlier = as === 'install' ? [] : [{ name, namespace, version: as - 1, info: { status: 'deployed' } }];
  // Relative to Helm's working folder, since the variable is a list that a colon in a path would split.
  const file = `history-${name}-${as}.json`;
  await writeFile(join(context.workDir, file), JSON.stringify(earlier));
  const env = { HELM_DRIVER: 'memory', HELM_MEMORY_DRIVER_DATA: file };
  const flags = ['--install', '--skip-crds', '--reset-values', '--dry-run=server', '--output=json'];
  const { manifest = '', hooks = [] } = JSON.parse(await onChart(job, 'upgrade', flags, { env })) as HelmRecord;
  return { manifest, objects: parseManifest(manifest), hooks };
}

export async function upgrade(job: Job, { label, takeOver, reinstall, postRender }: UpgradeOptions): Promise<void> {
  const { release, context } = job;
  const { flags: postRenderFlags = [], ...options } = postRender ? await postRenderer(postRender, context) : {};
  const flags = [
    ...(reinstall ? ['--replace'] : ['--install', '--reset-values']),
    '--skip-crds',
    `--labels=${OWNER_LABEL}=${ownerLabel(release.owner)},${INPUTS_LABEL}=${label}`,
    timeoutFlag(context),
    ...(takeOver ? ['--take-ownership'] : []),
    // Helm 4's server-side apply refuses charts that work under addon-operator, and fails on fields edited by hand.
    ...((await helmMajorVersion(context)) < 4 ? [] : ['--server-side=false']),
    ...postRenderFlags,
  ];
  await onChart(job, reinstall ? 'install' : 'upgrade', flags, options);
}

export async function uninstall({ name, namespace }: ReleaseId, context: HelmContext): Promise<void> {
  await runHelm(['uninstall', name, `--namespace=${namespace}`, '--ignore-not-found', timeoutFlag(context)], context);
}

export async function serverVersion({ transport, signal }: HelmContext): Promise<string> {
  return (await transport.json<{ gitVersion: string }>({ path: '/version', signal })).gitVersion;
}

function onChart(
  { release, chart, context }: Job,
  command: string,
  flags: readonly string[],
  options?: HelmOptions,
): Promise<string> {
  const { name, namespace, values } = release;
  return chart.withFolder(context.workDir, (dir) =>
    runHelm([command, name, dir, `--namespace=${namespace}`, SKIP_OPENAPI, ...flags], context, { ...options, values }),
  );
}
