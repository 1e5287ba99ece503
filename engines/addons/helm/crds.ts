import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { retryOnConflict } from '../../../core/kube/conflicts.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { readChart } from './chart.ts';
import { differences, removals, withMergePatch } from './compare.ts';
import { firstOfEachName, objectsInCrdFile } from './crd-files.ts';
import { crdPatch, strandedVersions, withoutOwner, withOwner, type Crd } from './crd-update.ts';
import { contentOf, ignoresEdits, problemOf, throwIfAny } from './drift.ts';
import { CRD_OWNER_ANNOTATION, isHooklines, isStillHeld, otherReleaseOf } from './holders.ts';
import { asInstalled, refOf, releaseOf } from './manifest.ts';
import { CRD_KIND, Objects, severalAtOnce } from './objects.ts';
import { HelmError } from './program.ts';
import { firstLoss, migrateStorage } from './stored-versions.ts';
import { subchartCrds } from './subchart-crds.ts';
import type { Drift, HelmContext, ChartObject, Release, ReleaseId } from './types.ts';

const ESTABLISH_TIMEOUT_MS = 30_000;
const POLL_MS = 50;
const MAX_TRIES = 5;
const UNKNOWN_HOLDER = `whoever made it (to hand it over, set its annotation ${CRD_OWNER_ANNOTATION} to the module)`;

/** Where definitions come from. */
export interface Origin {
  readonly module?: string | undefined;
  readonly isSubchart?: boolean;
}

export const inSubcharts = ({ name }: ReleaseId): Origin => ({ module: name, isSubchart: true });

export interface Inspection {
  readonly live: Crd | undefined;
  /** What an update would make of it. */
  readonly result: ChartObject;
  readonly drift?: Drift;
  /** Whose copy is in force, if that is another's and differs. */
  readonly holder?: string;
}

/**
 * Creates or updates the definitions in these files of a module, and resolves when their kinds are served.
 * None is ever deleted.
 */
export async function applyCrds(files: readonly string[], context: HelmContext, module?: string): Promise<Drift[]> {
  return applyDefinitions(await readCrds(files), context, { module });
}

/** Whether `applyCrds` would find nothing to do. */
export async function areCrdsKept(files: readonly string[], context: HelmContext, module?: string): Promise<boolean> {
  return areDefinitionsKept(await readCrds(files), context, { module });
}

/** Of the CRDs in a module's own files, and in the subcharts of its release. */
export async function crdNamesOf(files: readonly string[], release: Release | undefined): Promise<string[]> {
  const inSubcharts = release ? subchartCrds((await readChart(release)).files, release.values) : [];
  return [...(await readCrds(files)), ...inSubcharts].map(({ metadata }) => metadata.name);
}

export async function readCrds(files: readonly string[]): Promise<ChartObject[]> {
  const definitions: ChartObject[] = [];
  for (const file of files) {
    const path = `crds/${basename(file)}`;
    for (const object of objectsInCrdFile(path, await readFile(file))) {
      if (object.kind !== CRD_KIND) throw new HelmError(`${path}: it holds a ${object.kind}: move that to templates/`);
      definitions.push(object);
    }
  }
  return firstOfEachName(definitions);
}

export async function areDefinitionsKept(
  crds: readonly ChartObject[],
  context: HelmContext,
  origin: Origin,
): Promise<boolean> {
  return (await inspectDefinitions(crds, context, origin)).every(({ drift }) => !drift);
}

/** Changes nothing. */
export function inspectDefinitions(
  crds: readonly ChartObject[],
  context: HelmContext,
  origin: Origin,
): Promise<Inspection[]> {
  return forEach(crds, context, (crd) => inspect(withOwner(crd, origin.module) as Crd, origin, context));
}

export async function applyDefinitions(
  crds: readonly ChartObject[],
  context: HelmContext,
  origin: Origin,
): Promise<Drift[]> {
  const { module } = origin;
  const objects = new Objects(context);
  const drift = await forEach(crds, context, async (crd) => {
    const wanted = withOwner(crd, module) as Crd;
    const { live, drift, holder } = await inspect(wanted, origin, context);
    // No failure, since its objects' finalizers may be waiting for the controller that the chart installs.
    if (live?.metadata.deletionTimestamp) {
      context.log.warn(`${CRD_KIND}/${crd.metadata.name} is being deleted, and will be restored once it is gone`);
      return [];
    }
    if (holder)
      context.log.warn(`${CRD_KIND}/${crd.metadata.name} differs from this module's, and is left to ${holder}`);
    if (drift || (live && !holder && !ignoresEdits(live) && strandedVersions(wanted, live).length > 0)) {
      await write(wanted, context).catch((error: unknown) => {
        if (!(error instanceof MigrationError)) throw error;
        context.log.warn(`${CRD_KIND}/${crd.metadata.name}: ${error.message}`);
      });
    } else if (module && live && holder !== UNKNOWN_HOLDER && !live.metadata.annotations?.[CRD_OWNER_ANNOTATION]) {
      await objects.patch(live, 'merge', { metadata: { annotations: { [CRD_OWNER_ANNOTATION]: module } } });
    }
    return drift ?? [];
  });
  return drift.flat();
}

/** Does for CRDs in a chart's templates what Helm cannot. Resolves to whether there was any. */
export async function applyTemplatedCrds(
  crds: readonly ChartObject[],
  release: ReleaseId,
  context: HelmContext,
): Promise<boolean> {
  const objects = new Objects(context);
  const written = await forEach(crds, context, async (crd) => {
    const live = await objects.get(crd);
    if (live && (isHooklines(live, context) || (otherReleaseOf(live, release) && (await isStillHeld(live, context)))))
      return false;
    await write(asInstalled(crd, release) as Crd, context);
    return true;
  });
  return written.includes(true);
}

/** One that fails does not keep the others from their turn. */
async function forEach<Result>(
  crds: readonly ChartObject[],
  context: HelmContext,
  act: (crd: ChartObject) => Promise<Result>,
): Promise<Result[]> {
  const problems: string[] = [];
  const results = await severalAtOnce(crds, async (crd) => {
    try {
      if (!Array.isArray((crd as Partial<Crd>).spec?.versions)) throw new Error('it has no spec.versions');
      return [await act(await new Objects(context).placed(crd, ''))];
    } catch (error) {
      context.signal.throwIfAborted();
      problems.push(problemOf(crd, error, context));
      return [];
    }
  });
  throwIfAny(problems);
  return results.flat();
}

async function inspect(wanted: Crd, origin: Origin, context: HelmContext): Promise<Inspection> {
  const objects = new Objects(context);
  const ref = refOf(wanted);
  return retryOnConflict(MAX_TRIES, async (): Promise<Inspection> => {
    const live = (await objects.get(wanted)) as Crd | undefined;
    if (!live) return { live, result: wanted, drift: { ref, kind: 'missing', fields: [] } };
    if (live.metadata.deletionTimestamp) return { live, result: live };
    const patch = crdPatch(wanted, live);
    const changes = (to: unknown): string[] =>
      differences(contentOf(withoutOwner(live)), contentOf(withoutOwner(to as Crd)));
    if (ignoresEdits(live) || changes(withMergePatch(live, patch)).length === 0) return { live, result: live };

    const holder = await holderOf(wanted, live, origin, context);
    if (holder) return { live, result: live, holder };
    // Only the API server knows its defaults, and the fields that it drops.
    const result = await objects.patch(wanted, 'merge', patch, true);
    const fields = changes(result);
    return { live, result, ...(fields.length > 0 && { drift: { ref, kind: 'edited', fields } }) };
  });
}

/** If each wrote its own copy in turn, the one with the older schema would prune the other's objects. */
async function holderOf(
  wanted: Crd,
  live: Crd,
  { module, isSubchart }: Origin,
  context: HelmContext,
): Promise<string | undefined> {
  if (isHooklines(live, context)) return "the project's defineResource";
  if (await isStillHeld(live, context)) return `the Helm release ${releaseOf(live)}`;
  const owner = live.metadata.annotations?.[CRD_OWNER_ANNOTATION];
  // Helm leaves a CRD that is there, so people install a newer one than a subchart has.
  if (isSubchart && !owner && removals(live.spec.versions, wanted.spec.versions)) return UNKNOWN_HOLDER;
  if (!module || !owner || owner === module) return undefined;
  return ((await context.shipsCrd?.(owner, live.metadata.name)) ?? true) ? `the module ${owner}` : undefined;
}

class MigrationError extends Error {}

async function write(wanted: Crd, context: HelmContext): Promise<void> {
  const objects = new Objects(context);
  const update = (): Promise<ChartObject> =>
    retryOnConflict(MAX_TRIES, async () => {
      const live = (await objects.get(wanted)) as Crd | undefined;
      return live
        ? objects.patch(wanted, 'merge', crdPatch(wanted, live))
        : objects.create({ ...wanted, status: undefined });
    });
  const loss = await firstLoss(wanted, (await objects.get(wanted)) as Crd | undefined, context);
  if (loss) throw new Error(`${loss}. Keep that version, convert it with a webhook, or change the objects first`);
  await update();
  const live = await untilEstablished(wanted, context);
  const stranded = strandedVersions(wanted, live).map(({ name }) => name);
  if (stranded.length === 0) return;
  try {
    await retryOnConflict(MAX_TRIES, async () => migrateStorage((await objects.get(wanted)) as Crd, context));
  } catch (error) {
    context.signal.throwIfAborted();
    const reason = context.mask.apply(messageOf(error));
    throw new MigrationError(
      `${stranded.join(', ')} stays in it, unserved, until its objects have been stored again: ${reason}`,
    );
  }
  await update();
}

async function untilEstablished(definition: ChartObject, context: HelmContext): Promise<Crd> {
  const giveUp = Date.now() + ESTABLISH_TIMEOUT_MS;
  for (const objects = new Objects(context); ; await sleep(POLL_MS, undefined, { signal: context.signal })) {
    const live = (await objects.get(definition)) as Crd | undefined;
    const conditions = live?.status?.conditions ?? [];
    if (conditions.some(({ type, status }) => type === 'Established' && status === 'True')) return live!;
    const clash = conditions.find(({ type, status }) => type === 'NamesAccepted' && status === 'False');
    if (clash || Date.now() > giveUp) throw new Error(`it is not served: ${clash?.message ?? 'not yet established'}`);
  }
}
