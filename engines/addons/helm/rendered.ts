import { setTimeout as sleep } from 'node:timers/promises';
import { hashOf } from '../../../core/lib/hash.ts';
import { EDITED } from './base-manifest.ts';
import { preview, serverVersion, type Job, type Rendering } from './commands.ts';
import { canonical } from './compare.ts';
import { readRecord } from './history.ts';
import { identityOf } from './manifest.ts';
import { isSameButForChance, isSameRendering } from './same-rendering.ts';
import { selfLookups } from './self-lookups.ts';
import type { Stored } from './stored.ts';
import type { HelmContext } from './types.ts';

const AGGREGATED = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';
const CALLS_NOW = /\{\{[^}]*\bnow\b/;
/** The clock's smallest step in most formats. */
const TICK_MS = 1000;

/**
 * A digest of all that a render depends on, `lookup` aside. If that may take in the cluster's capabilities, a dot
 * and the start of the digest without them follow.
 */
export async function inputsDigest(job: Job): Promise<string> {
  const capabilities = job.chart.readsCapabilities ? await readCapabilities(job.context) : [];
  return digestOf(job, capabilities) + suffixOf(job);
}

const digestOf = ({ release, chart }: Job, capabilities: readonly string[] = []): string =>
  hashOf(release.namespace, release.name, chart.digest, canonical(release.values), ...capabilities);

/** Earlier releases of Hookline took the word in any file for a read, even in a CRD. */
function suffixOf(job: Job): string {
  const { readsCapabilities, files } = job.chart;
  const mayRead = readsCapabilities || [...files.values()].some((content) => content.includes('Capabilities'));
  return mayRead ? `.${digestOf(job).slice(0, 16)}` : '';
}

/** Whether the revision has this chart and these values, although its digest is another. */
async function hasSameSources(last: Stored, job: Job): Promise<boolean> {
  const suffix = suffixOf(job);
  if (!suffix || last.inputs === EDITED) return false;
  if (last.inputs?.includes('.')) return last.inputs.endsWith(suffix);
  // An earlier release of Hookline wrote the digest, so only the values can be compared.
  return canonical((await readRecord(last, job.context)).config ?? {}) === canonical(job.release.values);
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
  const { release, chart, context } = job;
  if (last.inputs === inputs && !chart.readsObjects) return undefined;
  // Nothing says what a revision of addon-operator or of a person was rendered from.
  const hasNewInputs = last.inputs !== undefined && last.inputs !== inputs && !(await hasSameSources(last, job));
  // Under the revision's own number, which a chart may print. New values may matter only if `.Release.IsUpgrade`.
  const as = hasNewInputs && last.renderedAs === 'install' ? 1 : last.renderedAs;
  const reads: URL[] = [];
  const onRead = (url: URL): void => {
    reads.push(url);
    context.onRead?.(url);
  };
  const next = await preview(last.inputs === inputs ? { ...job, context: { ...context, onRead } } : job, as);
  if (isSameRendering(last, next, release)) return undefined;
  if (hasNewInputs) return next;

  const ignored = await selfLookups(job, last, next, reads);
  const rest = (rendering: Rendering): Rendering => ({
    ...rendering,
    objects: rendering.objects.filter((object) => !ignored.has(identityOf(object, release))),
  });
  if (isSameRendering(rest(last), rest(next), release)) return undefined;
  const readsClock = chart.mentions(CALLS_NOW);
  const isChance = async (): Promise<boolean> =>
    isSameButForChance(rest(last), [rest(next), rest(await preview(job, as))], release, readsClock);
  if (await isChance()) return undefined;
  if (!readsClock) return next;
  // A time that is encoded or hashed shows only in renders of two different seconds.
  await sleep(TICK_MS - (Date.now() % TICK_MS), undefined, { signal: context.signal });
  return (await isChance()) ? undefined : next;
}
