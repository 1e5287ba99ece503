import jsonPatch from 'fast-json-patch';
import { messageOf } from '../../../core/lib/errors.ts';
import { hasStatus } from '../../../core/kube/errors.ts';
import { describeRef } from '../../../core/kube/objects.ts';
import { isMap, overlay } from '../common/json.ts';
import { contains, differences, isPartOf } from './compare.ts';
import { isMadeByHelm, withoutCededFields, withoutHandAdditions } from './field-owners.ts';
import { refOf, releaseOf } from './manifest.ts';
import { Objects, severalAtOnce, type Propagation } from './objects.ts';
import { HelmError } from './program.ts';
import { isImmutableError, planRecreation, recreate } from './recreate.ts';
import type { Drift, HelmContext, Json, ChartObject } from './types.ts';

const IGNORE_ANNOTATION = 'hookline.dev/ignore-edits';
/** The paths of the chart's fields that the module's own hooks remove. */
export const REMOVED_ANNOTATION = 'hookline.dev/removed-by-hook';
const MAX_FIELDS_NAMED = 5;

interface Finding extends Drift {
  readonly wanted: ChartObject;
  /** Undefined if the object is missing. */
  readonly live: ChartObject | undefined;
  /** What a repair would make of it. */
  readonly repaired: ChartObject;
  /** Set if it cannot be repaired in place. */
  readonly recreation?: Propagation;
}

/** The objects as the cluster should hold them. */
export type Wanted = readonly ChartObject[];
type Inspection = { findings: Finding[]; problems: string[] };

export function describeDrift({ ref, kind, fields }: Drift): string {
  if (kind === 'missing') return `${describeRef(ref)} was missing`;
  const more = fields.length > MAX_FIELDS_NAMED ? ` and ${fields.length - MAX_FIELDS_NAMED} more` : '';
  return `${describeRef(ref)} was edited (${fields.slice(0, MAX_FIELDS_NAMED).join(', ')}${more})`;
}

/** Changes nothing. An object that cannot be judged is a problem, and does not hide the others. */
export async function findDrift(wanted: Wanted, namespace: string, context: HelmContext): Promise<Inspection> {
  const objects = new Objects(context);
  const problems: string[] = [];
  const findings = await severalAtOnce(wanted, async (object) => {
    try {
      return await inspect(await objects.placed(object, namespace), wanted, objects);
    } catch (error) {
      context.signal.throwIfAborted();
      problems.push(problemOf(object, error, context));
      return undefined;
    }
  });
  return { findings: findings.filter((each) => each !== undefined), problems };
}

export async function isFreeOfDrift(wanted: Wanted, namespace: string, context: HelmContext): Promise<boolean> {
  const { findings, problems } = await findDrift(wanted, namespace, context);
  return findings.length === 0 && problems.length === 0;
}

/** Repairs all that it can, and then fails if there is anything else. */
export async function repairDrift(wanted: Wanted, namespace: string, context: HelmContext): Promise<Drift[]> {
  const objects = new Objects(context);
  const { findings, problems } = await findDrift(wanted, namespace, context);
  for (const { wanted: object, live, recreation } of findings) {
    try {
      if (!live) await objects.create(object);
      else if (recreation) await recreate(object, live, recreation, context);
      else await restore(object, live, objects, false);
    } catch (error) {
      context.signal.throwIfAborted();
      problems.push(problemOf(object, error, context));
    }
  }
  throwIfAny(problems);
  return findings.map(({ ref, kind, fields }) => ({ ref, kind, fields }));
}

export function throwIfAny([first, ...others]: readonly string[]): void {
  if (first) throw new HelmError(others.length > 0 ? `${first} (and ${others.length} more objects)` : first);
}

export const ignoresEdits = ({ metadata }: ChartObject): boolean =>
  metadata.annotations?.[IGNORE_ANNOTATION] === 'true';

/** Without what the API server keeps for itself. */
export function contentOf(object: ChartObject): Json {
  const { name, namespace, labels, annotations } = object.metadata;
  return { ...object, metadata: { name, namespace, labels, annotations }, status: undefined };
}

async function inspect(object: ChartObject, siblings: Wanted, objects: Objects): Promise<Finding | undefined> {
  const ref = refOf(object);
  const live = await objects.get(object);
  if (!live) {
    if (removesItself(object)) return undefined;
    return { ref, kind: 'missing', fields: [], wanted: object, live, repaired: object };
  }
  const [ours, theirs] = [releaseOf(object), releaseOf(live)];
  if (ours && theirs && ours !== theirs) throw new Error(`it belongs to the release ${theirs}`);
  if (live.metadata.deletionTimestamp) {
    if (removesItself(object)) return undefined;
    throw new Error('it is being deleted, and will be restored once it is gone');
  }
  if (ignoresEdits(live)) return undefined;

  const wanted = withoutCededFields(object, live, siblings);
  if (contains(live, wanted) && !withoutHandAdditions(live)) return undefined;
  // Only the API server knows its defaults, its spellings and what its webhooks do.
  const repair = await restore(wanted, live, objects, true).then(
    (repaired) => ({ repaired }),
    async (error: unknown) => {
      // If Helm made the object, a webhook has set the field, and would do so in each new one.
      const recreation =
        !isMadeByHelm(live) && isImmutableError(error) && (await planRecreation(object, live, objects));
      if (!recreation) throw error;
      return { repaired: overlay(live, wanted) as ChartObject, wanted: object, recreation };
    },
  );
  const fields = differences(contentOf(live), contentOf(repair.repaired));
  if (fields.length === 0) return undefined;
  const removed = live.metadata.annotations?.[REMOVED_ANNOTATION]?.split(' ') ?? [];
  if (fields.every((field) => removed.includes(field)) && isOnlyRemoval(live, repair.repaired)) return undefined;
  return { ref, kind: 'edited', fields, wanted, live, ...repair };
}

/** Whether a repair would only add to the object. */
export const isOnlyRemoval = (live: ChartObject, repaired: ChartObject): boolean =>
  isPartOf(contentOf(live), contentOf(repaired));

async function restore(
  wanted: ChartObject,
  live: ChartObject,
  objects: Objects,
  dryRun: boolean,
): Promise<ChartObject> {
  // An apply merges lists, which fails where an item's key was edited. It also refuses fields that Helm lets pass.
  const applied = await objects.patch(wanted, 'apply', wanted, dryRun).catch((error: unknown) => {
    if (!hasStatus(error, 400, 422, 500)) throw error;
    return objects.patch(wanted, 'merge', wanted, dryRun);
  });
  const trimmed = withoutHandAdditions(applied);
  if (!trimmed) return applied;
  const base = dryRun ? live : applied;
  // The version makes the patch fail if a list has changed, and its indexes with it.
  const { resourceVersion } = base.metadata;
  const operations = [
    { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
    ...jsonPatch.compare(contentOf(base), contentOf(trimmed)),
  ];
  return objects.patch(wanted, 'json', operations, dryRun).catch((error: unknown) => {
    // Some fields cannot be taken back, such as a claim's volume.
    if (hasStatus(error, 422)) return applied;
    throw error;
  });
}

/** Restoring such a Job would run it again and again. */
function removesItself({ kind, spec }: ChartObject): boolean {
  return kind === 'Job' && isMap(spec) && typeof spec.ttlSecondsAfterFinished === 'number';
}

export function problemOf(object: ChartObject, error: unknown, { mask }: HelmContext): string {
  return `${describeRef(refOf(object))}: ${mask.apply(messageOf(error))}`;
}
