import { isSecretKind } from '../../../core/kube/objects.ts';
import { parseExactJson } from '../../../core/lib/exact-json.ts';
import { isMap, mapValues, valueAt } from '../common/json.ts';
import { RELEASE_NAME } from './manifest.ts';
import type { FieldOwner, Json, ChartObject } from './types.ts';

/** Undoing `kubectl rollout restart` would restart the Pods once more. */
const isPerson = ({ manager = '' }: FieldOwner): boolean =>
  /^(kubectl|k9s)/.test(manager) && manager !== 'kubectl-rollout';

/** A hook or a handler of the project. What it sets would be set again after each repair. `dev` stands for a user. */
const isOwnCode = ({ manager = '' }: FieldOwner): boolean =>
  /^hookline[-.]/.test(manager) && manager !== 'hookline-dev';

/** Charts leave `caBundle` empty, or hold its place with a line break, for an injector to fill. */
const isPlaceholder = (key: string, value: unknown): boolean => key === 'caBundle' && (!value || value === 'Cg==');

const replicasOf = (object: unknown): unknown => valueAt(object, ['spec', 'replicas']);

/** What the chart says of an object, less the fields that it leaves to others. `siblings` are the chart's objects. */
export function withoutCededFields(
  wanted: ChartObject,
  live: ChartObject,
  siblings: readonly ChartObject[],
): ChartObject {
  const copy = withoutEmptyBundles({ ...wanted, status: undefined }) as ChartObject;
  if (copy.aggregationRule) delete copy.rules;
  if (isAutoscaled(live, siblings) && isMap(copy.spec)) delete (copy.spec as Json).replicas;
  const owners = live.metadata.managedFields ?? [];
  const others = owners.filter((owner) => !isOwnCode(owner)).map(({ fieldsV1 = {} }) => fieldsV1 as Json);
  for (const { fieldsV1 = {} } of owners.filter(isOwnCode)) remove(copy, fieldsV1 as Json, others);
  return copy;
}

/** By any program with Helm in it, each of which has its own name, as addon-operator has. */
export const isMadeByHelm = ({ metadata }: ChartObject): boolean =>
  (metadata.managedFields ?? []).some(
    (owner) =>
      !isPerson(owner) &&
      !isOwnCode(owner) &&
      valueAt(owner.fieldsV1, ['f:metadata', 'f:annotations', `f:${RELEASE_NAME}`]) !== undefined,
  );

/** An upgrade's two manifests, and the object as the first has it. */
export interface Upgrade {
  readonly before: ChartObject | undefined;
  readonly from: readonly ChartObject[];
  readonly to: readonly ChartObject[];
}

/** What an upgrade should apply, so that the fields which the chart leaves to controllers keep their values. */
export function withCededValues(wanted: ChartObject, live: ChartObject, upgrade: Upgrade): ChartObject {
  const copy = withLiveBundles(wanted, live) as ChartObject;
  if (copy.aggregationRule && 'rules' in copy && live.aggregationRule) copy.rules = live.rules ?? [];
  if (isMap(copy.spec) && keepsReplicas(wanted, live, upgrade)) (copy.spec as Json).replicas = replicasOf(live);
  return copy;
}

function keepsReplicas(wanted: ChartObject, live: ChartObject, { before, from, to }: Upgrade): boolean {
  const [old, coming, now] = [before, wanted, live].map((object) => replicasOf(object) ?? undefined);
  if (now === undefined || (old === undefined && coming === undefined)) return false;
  // A chart that gains an autoscaler often stops setting `replicas`, which Helm would then reset to 1.
  if (hasAutoscaler(live, to)) return coming === undefined || (now !== old && isAutoscaled(live, from));
  // Otherwise the chart has the last word if it drops its autoscaler, or names another number.
  return isAutoscaled(live, []) && !hasAutoscaler(live, from) && (coming === undefined || coming === old);
}

function isAutoscaled(live: ChartObject, siblings: readonly ChartObject[]): boolean {
  const owners = live.metadata.managedFields ?? [];
  if (owners.some((owner) => owner.subresource === 'scale' && !isPerson(owner))) return true;
  const setsReplicas = ({ fieldsV1 }: FieldOwner): boolean => valueAt(fieldsV1, ['f:spec', 'f:replicas']) !== undefined;
  return hasAutoscaler(live, siblings) && !owners.some((owner) => isPerson(owner) && setsReplicas(owner));
}

/** A HorizontalPodAutoscaler or KEDA's ScaledObject, whose target is a Deployment unless it says otherwise. */
function hasAutoscaler({ kind, metadata }: ChartObject, siblings: readonly ChartObject[]): boolean {
  return siblings.some((sibling) => {
    const target = valueAt(sibling, ['spec', 'scaleTargetRef']);
    const isBeside = (sibling.metadata.namespace || metadata.namespace) === metadata.namespace;
    return isBeside && isMap(target) && target.name === metadata.name && (target.kind ?? 'Deployment') === kind;
  });
}

export function withoutEmptyBundles(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutEmptyBundles);
  if (!isMap(value)) return value;
  const kept = Object.entries(value).filter(([key, each]) => each !== null && !isPlaceholder(key, each));
  return Object.fromEntries(kept.map(([key, each]) => [key, withoutEmptyBundles(each)]));
}

function withLiveBundles(value: unknown, live: unknown): unknown {
  if (Array.isArray(value)) {
    const items: readonly unknown[] = Array.isArray(live) ? live : [];
    const nameOf = (item: unknown): unknown => valueAt(item, ['name']);
    const twinOf = (item: unknown): unknown => items.find((each) => nameOf(each) === nameOf(item));
    return value.map((item: unknown) => withLiveBundles(item, twinOf(item)));
  }
  if (!isMap(value)) return value;
  return mapValues(value, (each, key) => {
    const now = valueAt(live, [key]);
    return isPlaceholder(key, each) && now ? now : withLiveBundles(each, now);
  });
}

/**
 * The object without the fields that only people have set, or undefined if it has none.
 * Its labels and annotations stay, and so does what was put in a Secret, which may exist nowhere else.
 */
export function withoutHandAdditions(object: ChartObject): ChartObject | undefined {
  if (isSecretKind(object)) return undefined;
  const owners = (object.metadata.managedFields ?? []).filter(({ subresource }) => !subresource);
  const people = owners.filter(isPerson);
  if (people.length === 0) return undefined;
  const others = owners.filter((owner) => !isPerson(owner)).map(({ fieldsV1 = {} }) => fieldsV1 as Json);
  const copy = structuredClone(object);
  const removed = people.map(({ fieldsV1 }) => remove(copy, { ...fieldsV1, 'f:metadata': undefined }, others));
  return removed.includes(true) ? copy : undefined;
}

/** `fields` and `shared` are in the notation of `managedFields`. Returns whether anything was removed. */
function remove(parent: unknown, fields: Json, shared: readonly Json[]): boolean {
  let removed = false;
  for (const [step, below] of Object.entries(fields)) {
    const key = isMap(below) ? keyIn(parent, step) : undefined;
    if (key === undefined) continue;
    const sharedBelow = shared.map((each) => each[step]).filter(isMap);
    const isWhole = Object.keys(below as Json).length === 0 || '.' in (below as Json);
    if (isWhole && sharedBelow.length === 0) {
      if (Array.isArray(parent)) parent.splice(Number(key), 1);
      else delete (parent as Json)[key];
      removed = true;
    } else if (remove((parent as Json)[key], below as Json, sharedBelow)) {
      removed = true;
    }
  }
  return removed;
}

/** A step is `f:NAME` in a map. In a list it is `k:{KEYS}` or `v:VALUE`. */
function keyIn(parent: unknown, step: string): string | undefined {
  const rest = step.slice(2);
  if (step.startsWith('f:')) return isMap(parent) && Object.hasOwn(parent, rest) ? rest : undefined;
  if (!Array.isArray(parent) || !/^[kv]:/.test(step)) return undefined;
  const sought: unknown = parseExactJson(rest);
  const index = parent.findIndex((item: unknown) =>
    isMap(sought) && isMap(item) ? Object.entries(sought).every(([k, v]) => item[k] === v) : item === sought,
  );
  return index < 0 ? undefined : String(index);
}
