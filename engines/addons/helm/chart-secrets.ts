import type { KubeObject } from '../../../core/kube/built-in-types.ts';
import { unlessMissing } from '../../../core/kube/errors.ts';
import { SecretMask } from '../../../core/lib/secret-mask.ts';
import { readChart } from './chart.ts';
import { render } from './commands.ts';
import { generatedValues, type Renders } from './generated-values.ts';
import type { Change } from './plan.ts';
import { HelmError } from './program.ts';
import type { HelmContext, Release } from './types.ts';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const SECRETS_PATH = /\/api\/v1\/(namespaces\/[^/]+\/)?secrets(\/[^/]+)?$/;

/** Teaches the mask the secrets in `changes` that are in no values, since the chart generates them or looks them up. */
export async function learnChartSecrets(
  release: Release,
  changes: readonly Change[],
  context: HelmContext,
): Promise<void> {
  const { mask } = context;
  const reads: URL[] = [];
  const onRead = (url: URL): void => void reads.push(url);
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

  await learnLookedUp(reads, context);
  for (const object of renders.flat(2)) mask.learn(object as KubeObject, object);
  // A CRD's descriptions speak of secrets, and hold none.
  const shown = changes.flatMap(({ ref, before, after }) =>
    ref.kind === 'CustomResourceDefinition' ? [] : [before, after],
  );
  mask.learnTexts(generatedValues(renders, shown));
}

/** Helm's errors can quote a Secret that the chart has looked up. Only another render tells which those are. */
export async function hidingLookups<Result>(
  release: Release,
  context: HelmContext,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof HelmError) || !error.complaint) throw error;
    // A mask of its own, since the remedies of later runs look for names in what Helm says.
    const mask = new SecretMask();
    await learnByRendering(release, { ...context, mask }).catch(() => undefined);
    const { message, stack = '', complaint } = error;
    throw Object.assign(error, {
      message: mask.apply(message),
      stack: mask.apply(stack),
      complaint: mask.apply(complaint),
    });
  }
}

async function learnByRendering(release: Release, context: HelmContext): Promise<void> {
  const chart = await readChart(release);
  if (!chart.readsObjects) return;
  const reads: URL[] = [];
  const onRead = (url: URL): void => void reads.push(url);
  // Its own mask knows none of the values, so it must log no warning.
  const log = { ...context.log, warn: (): void => {} };
  await render({ release, chart, context: { ...context, log, onRead } }).catch(() => undefined);
  await learnLookedUp(reads, context);
}

async function learnLookedUp(reads: readonly URL[], { mask, transport, signal }: HelmContext): Promise<void> {
  const paths = reads
    .filter(({ searchParams }) => !searchParams.get('labelSelector')?.includes('owner=helm'))
    .flatMap(({ pathname }) => SECRETS_PATH.exec(pathname)?.[0] ?? []);
  for (const path of new Set(paths)) {
    const found = await unlessMissing(transport.json<KubeObject & { items?: unknown[] }>({ path, signal }));
    for (const secret of found?.items ?? [found]) mask.learn(SECRET, secret);
  }
}
