import type { KubeObject } from '../../../core/kube/built-in-types.ts';
import { hasStatus } from '../../../core/kube/errors.ts';
import { readChart } from './chart.ts';
import { render } from './commands.ts';
import { generatedValues, type Renders } from './generated-values.ts';
import type { Change } from './plan.ts';
import type { HelmContext, Release } from './types.ts';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const SECRETS_PATH = /\/api\/v1\/(namespaces\/[^/]+\/)?secrets(\/[^/]+)?$/;

/** Teaches the mask the secrets in `changes` that are in no values, since the chart generates them or looks them up. */
export async function learnChartSecrets(
  release: Release,
  changes: readonly Change[],
  context: HelmContext,
): Promise<void> {
  const { mask, transport, signal } = context;
  const lookedUp = new Set<string>();
  function onRead({ pathname, searchParams }: URL): void {
    const path = SECRETS_PATH.exec(pathname)?.[0];
    if (path && !searchParams.get('labelSelector')?.includes('owner=helm')) lookedUp.add(path);
  }
  const job = { release, chart: await readChart(release), context: { ...context, onRead } };
  // A chart may fail without a cluster, or ahead of its CRDs.
  const renderTwice = (live: boolean): Promise<Renders[]> =>
    Promise.all([render(job, { live }), render(job, { live })]).then(
      (pair) => [pair],
      () => [],
    );
  const renders = await renderTwice(false);
  if (renders.length === 0 || job.chart.readsObjects || job.chart.readsCapabilities) {
    renders.push(...(await renderTwice(true)));
  }

  for (const path of lookedUp) {
    const found = await transport
      .json<KubeObject & { items?: unknown[] }>({ path, signal })
      .catch((error: unknown) => (hasStatus(error, 404) ? undefined : Promise.reject(error as Error)));
    for (const secret of found?.items ?? [found]) mask.learn(SECRET, secret);
  }
  for (const object of renders.flat(2)) mask.learn(object as KubeObject, object);
  // A CRD's descriptions speak of secrets, and hold none.
  const shown = changes.flatMap(({ ref, before, after }) =>
    ref.kind === 'CustomResourceDefinition' ? [] : [before, after],
  );
  mask.learnTexts(generatedValues(renders, shown));
}
