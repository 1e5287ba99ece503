import { hashOf } from '../../../core/lib/hash.ts';
import { preview, serverVersion, type Job, type Rendering } from './commands.ts';
import { canonical } from './compare.ts';
import { isSameButForChance, isSameRendering } from './same-rendering.ts';
import type { Stored } from './stored.ts';
import type { HelmContext } from './types.ts';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';
const CALLS_NOW = /\{\{[^}]*\bnow\b/;

/** A digest of all that a render depends on, `lookup` aside. */
export async function inputsDigest({ release, chart, context }: Job): Promise<string> {
  const capabilities = chart.readsCapabilities ? await readCapabilities(context) : [];
  return hashOf(release.namespace, release.name, chart.digest, canonical(release.values), ...capabilities);
}

async function readCapabilities(context: HelmContext): Promise<string[]> {
  const groups = context.transport.json({ path: '/apis', accept: AGGREGATED, signal: context.signal });
  return Promise.all([serverVersion(context), groups.then((list) => JSON.stringify(list))]);
}

/**
 * What an upgrade would install, if that is something else than the revision has.
 * Starts Helm only if the inputs have changed, or the chart looks at the cluster's objects.
 */
export async function pendingChange(job: Job, last: Stored, inputs: string): Promise<Rendering | undefined> {
  const { release, chart } = job;
  if (last.inputs === inputs && !chart.readsObjects) return undefined;
  // Nothing says what a revision of addon-operator or of a person was rendered from.
  const hasNewInputs = last.inputs !== undefined && last.inputs !== inputs;
  // Under the revision's own number, which a chart may print. New values may matter only if `.Release.IsUpgrade`.
  const as = hasNewInputs && last.renderedAs === 'install' ? 1 : last.renderedAs;
  const next = await preview(job, as);
  if (isSameRendering(last, next, release)) return undefined;
  if (hasNewInputs) return next;
  const again = await preview(job, as);
  return isSameButForChance(last, [next, again], release, chart.mentions(CALLS_NOW)) ? undefined : next;
}
