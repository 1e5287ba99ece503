import { readFile, writeFile } from 'node:fs/promises';
import { exactJson, parseExactJson } from '../../../../core/lib/exact-json.ts';
import type { ClusterIdentity } from '../../../../core/contract/fleet.ts';
import { messageOf } from '../../../../core/lib/errors.ts';
import { digestOfFiles, writeFiles } from '../../../../core/lib/files.ts';
import { hashOf } from '../../../../core/lib/hash.ts';
import { SecretMask } from '../../../../core/lib/secret-mask.ts';
import { createTempDir } from '../../../../core/process/leftovers.ts';
import type { RootFile } from '../../../shell/build/read-files.ts';
import type { ModuleDefinition, ModuleSet } from '../../common/definition.ts';
import { canonicalJson, ValuesError } from '../../common/json.ts';
import { secretsIn } from '../../common/secrets.ts';
import { inputsOf } from '../../common/values.ts';
import { helmValues } from '../../common/views.ts';
import { listFiles, type ChartFiles } from '../../helm/chart-files.ts';
import { parseManifest } from '../../helm/manifest.ts';
import type { ChartObject } from '../../helm/types.ts';
import { chartFilesOf, definitionsIn } from './chart-contents.ts';
import { chartCachePath, ChartError, helm, putInCache } from './helm-command.ts';

/** That of the kubectl which the function has. Helm's default depends on how it was built. */
const KUBE_VERSION = '1.34.0';

/** What a project gives its charts, short of a cluster. */
export interface Rendering {
  readonly set: ModuleSet;
  readonly files: readonly RootFile[];
  /** The modules' namespace. */
  readonly namespace: string;
  readonly clusters: readonly ClusterIdentity[];
}

/**
 * The objects and hooks that a module's chart makes of the values in the project's files, for any of the clusters.
 * Only the fields that bear on rights are kept, so the result holds no secret. Throws a `ChartError`.
 */
export async function renderOutlines(module: ModuleDefinition, rendering: Rendering): Promise<ChartObject[]> {
  const chart = chartFilesOf(module, rendering.files);
  const flags = [module.name, `--namespace=${module.namespace ?? rendering.namespace}`];
  const mask = new SecretMask();
  try {
    const values = rendering.clusters.map((cluster) => {
      const inputs = inputsOf(rendering.set, cluster);
      mask.learnTexts(secretsIn(inputs, module));
      return canonicalJson(helmValues(inputs, module));
    });
    const outlines: ChartObject[] = [];
    for (const each of new Set(values)) outlines.push(...(await renderOnce(chart, flags, each)));
    return outlines;
  } catch (error) {
    if (!(error instanceof ChartError || error instanceof ValuesError)) throw error;
    throw new ChartError(mask.apply(error.message));
  }
}

/** `dev` builds at every edit, and a large chart takes seconds. */
async function renderOnce(chart: ChartFiles, flags: readonly string[], values: string): Promise<ChartObject[]> {
  const args = ['template', ...flags, `--kube-version=${KUBE_VERSION}`, '--skip-tests', '--values=-'];
  const cached = chartCachePath(`outlines-${hashOf(...args, values, digestOfFiles(listFiles(chart)))}.json`);
  try {
    return parseExactJson(await readFile(cached, 'utf8')) as ChartObject[];
  } catch {
    const outlines = outlinesIn(await inFolder(chart, (dir) => helm([...args, dir], values)));
    await putInCache(cached, (draft) => writeFile(draft, exactJson(outlines))).catch(() => {});
    return outlines;
  }
}

async function inFolder(chart: ChartFiles, use: (dir: string) => Promise<string>): Promise<string> {
  const { path: dir, remove } = await createTempDir('chart');
  try {
    await writeFiles(dir, listFiles(chart));
    return await use(dir);
  } finally {
    await remove();
  }
}

function outlinesIn(manifest: string): ChartObject[] {
  try {
    return manifest
      .split(/^---$/m)
      .flatMap((text) =>
        /^kind: CustomResourceDefinition$/m.test(text) ? (definitionsIn(text) as ChartObject[]) : parseManifest(text),
      )
      .map(outlineOf);
  } catch (error) {
    throw new ChartError(messageOf(error));
  }
}

function outlineOf({ apiVersion, kind, metadata, rules, aggregationRule, roleRef, spec }: ChartObject): ChartObject {
  if (typeof apiVersion !== 'string' || typeof kind !== 'string') {
    throw new Error(`the object ${metadata.name} lacks an apiVersion or a kind`);
  }
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith('helm.sh/'));
  const { group, names, scope } = (spec ?? {}) as Record<string, unknown>;
  return {
    apiVersion,
    kind,
    metadata: { name: metadata.name, namespace: metadata.namespace, annotations: Object.fromEntries(annotations) },
    ...(apiVersion.startsWith('rbac.') && { rules, aggregationRule, roleRef }),
    ...(kind === 'CustomResourceDefinition' && { spec: { group, names, scope } }),
  };
}
