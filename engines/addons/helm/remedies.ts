import { hasStatus } from '../../../core/kube/errors.ts';
import { describeRef, groupOf } from '../../../core/kube/objects.ts';
import { isList, isMap, overlay, valueAt } from '../common/json.ts';
import type { Job } from './commands.ts';
import { removals } from './compare.ts';
import { applyTemplatedCrds } from './crds.ts';
import { findDrift } from './drift.ts';
import { withCededValues } from './field-owners.ts';
import { isHooklines, isStillHeld, nameOf, otherReleaseOf } from './holders.ts';
import { asInstalled, changedObjects, identitiesOf, identityOf, refOf, releaseOf } from './manifest.ts';
import { CRD_KIND, Objects } from './objects.ts';
import { HelmError } from './program.ts';
import {
  isImmutableError,
  planRecreation,
  RECREATE_ANNOTATION,
  recreate,
  recreationChoice,
  safePropagation,
} from './recreate.ts';
import { locate, removeStrays } from './removal.ts';
import type { ChartObject } from './types.ts';

/** A run of Helm that failed. */
export interface Failure {
  readonly job: Job;
  readonly error: HelmError;
  /** The manifests that it went from and to. */
  readonly from: readonly ChartObject[];
  readonly to: readonly ChartObject[];
  /** The objects of all the revisions that may have left some in the cluster. */
  readonly earlier: readonly ChartObject[];
  /** Another render of `to`, which differs from it where the chart is random. */
  readonly renderAgain: () => Promise<readonly ChartObject[]>;
}

/** Something in the cluster on which Helm would fail for good. `clear` resolves to whether it has changed anything. */
interface Remedy {
  readonly sign: RegExp;
  readonly clear: (failure: Failure) => Promise<boolean>;
}

const RULE_KINDS = /^((Validating|Mutating)(WebhookConfiguration|AdmissionPolicy(Binding)?)|ResourceQuota)$/;

export const TAKE_OVER: Remedy = { sign: /cannot be imported into the current release/, clear: announceTakeOver };

export const REMEDIES: readonly Remedy[] = [
  TAKE_OVER,
  { sign: /no matches for kind|ensure CRDs are installed first/, clear: defineKinds },
  { sign: /status\.storedVersions/, clear: retireVersions },
  { sign: /failed calling webhook|denied (the )?request|exceeded quota/, clear: updateOwnRules },
  { sign: /cannot patch .* is invalid/, clear: forceChanges },
  { sign: /pre-upgrade hooks failed/, clear: restoreMissing },
];

/** As under addon-operator, a chart takes over objects that are there already. It never takes another release's. */
async function announceTakeOver({ job: { release, context }, to }: Failure): Promise<boolean> {
  const taken: string[] = [];
  for (const { live } of await locate(to, release, context)) {
    if (!live || releaseOf(live) === nameOf(release)) continue;
    const [name, holder] = [describeRef(refOf(live)), otherReleaseOf(live, release)];
    if (isHooklines(live, context)) throw new HelmError(`${name} is Hookline's own: take it out of the chart`);
    if (holder && (await isStillHeld(live, context))) {
      const handOver = 'If that release is gone, remove the annotation meta.helm.sh/release-name from the object';
      throw new HelmError(
        `${name} belongs to the Helm release ${holder}: take it out of one of the charts. ${handOver}`,
      );
    }
    taken.push(name);
  }
  context.log.warn(`the release ${release.name} takes over objects that were there before it`, { objects: taken });
  return true;
}

/** Helm looks up every kind before it applies anything, so it cannot install a CRD along with objects of its kind. */
async function defineKinds({ job: { release, context }, to }: Failure): Promise<boolean> {
  const isUsed = (crd: ChartObject): boolean =>
    to.some(
      ({ apiVersion, kind }) =>
        groupOf(apiVersion) === valueAt(crd, ['spec', 'group']) && kind === valueAt(crd, ['spec', 'names', 'kind']),
    );
  return applyTemplatedCrds(
    to.filter((object) => object.kind === CRD_KIND && isUsed(object)),
    release,
    context,
  );
}

function retireVersions({ job: { release, context }, to, error }: Failure): Promise<boolean> {
  return applyTemplatedCrds(
    refusedIn(to, error).filter(({ kind }) => kind === CRD_KIND),
    release,
    context,
  );
}

/** Such a hook may need the namespace or the service account that someone has deleted. */
async function restoreMissing({ job: { release, context }, from, to }: Failure): Promise<boolean> {
  const stays = identitiesOf(to, release);
  const wanted = from.filter((object) => stays.has(identityOf(object, release)));
  const { findings } = await findDrift(
    wanted.map((object) => asInstalled(object, release)),
    release.namespace,
    context,
  );
  const objects = new Objects(context);
  let hasRestored = false;
  for (const { wanted: object, live } of findings) {
    if (!live && (await objects.create(object).catch(() => undefined))) hasRestored = true;
  }
  return hasRestored;
}

/** Helm updates webhooks last and deletes only after a success, so a broken one would refuse its own correction. */
async function updateOwnRules(failure: Failure): Promise<boolean> {
  const { job, error, earlier, to } = failure;
  const { release, context } = job;
  const namesOf = ({ metadata, webhooks }: ChartObject): unknown[] =>
    isList(webhooks) ? webhooks.map((webhook) => valueAt(webhook, ['name'])) : [metadata.name];
  const isBlamed = (rule: ChartObject): boolean =>
    RULE_KINDS.test(rule.kind) && namesOf(rule).some((name) => error.complaint.includes(String(name)));
  let hasChanged = false;
  for (const rule of earlier.filter(isBlamed)) {
    const wanted = to.find((object) => identityOf(object, release) === identityOf(rule, release));
    if (wanted && changedObjects([rule], [wanted], release).length === 0) continue;
    if (wanted) await forceChange(wanted, { ...failure, from: [rule] });
    else await removeStrays([rule], to, release, context);
    hasChanged = true;
  }
  return hasChanged;
}

async function forceChanges(failure: Failure): Promise<boolean> {
  const changed: boolean[] = [];
  for (const object of refusedIn(failure.to, failure.error)) changed.push(await forceChange(object, failure));
  return changed.includes(true);
}

/**
 * Helm's patch can be invalid although the object is not: it merges a list in which someone has edited a key,
 * leaves a default that no longer fits, or changes an immutable field. Each way here is rougher than the last.
 */
async function forceChange(object: ChartObject, { job, error, from, to, renderAgain }: Failure): Promise<boolean> {
  const { release, context } = job;
  const objects = new Objects(context);
  const live = await objects.find(object, release.namespace);
  if (!live || object.kind === CRD_KIND || otherReleaseOf(live, release)) return false;
  const identity = identityOf(object, release);
  const before = from.find((each) => identityOf(each, release) === identity);
  const marked = asInstalled(withCededValues(object, live, { before, from, to }), release);
  const wanted = await objects.placed(marked, release.namespace);
  const refusalOf = (request: Promise<unknown>): Promise<unknown> =>
    request.then(
      () => undefined,
      (refusal: unknown) => (hasStatus(refusal, 422) ? refusal : Promise.reject(refusal as Error)),
    );

  const dropped = before && removals(asInstalled(before, release), marked);
  const refusal = await refusalOf(objects.patch(wanted, 'merge', overlay(isMap(dropped) ? dropped : {}, wanted)));
  if (!refusal) return true;
  const value = isMap(wanted.spec) && { replicas: valueAt(live, ['spec', 'replicas']), ...wanted.spec };
  if (value && !(await refusalOf(objects.patch(wanted, 'json', [{ op: 'replace', path: '/spec', value }]))))
    return true;
  if (!isImmutableError(refusal)) return false;

  // Such an object may hold the only copy of a password that the chart once made.
  const isRandom = live.immutable === true && changedObjects([object], await renderAgain(), release).includes(identity);
  if (!safePropagation(wanted, live) || (isRandom && recreationChoice(wanted, live) !== 'true')) {
    const advice = `If nothing in it is needed, delete it, or give it the annotation ${RECREATE_ANNOTATION}=true`;
    error.message = `${describeRef(refOf(live))} cannot be changed in place. ${advice}. ${error.message}`;
    return false;
  }
  const propagation = await planRecreation(wanted, live, objects);
  // Helm creates a Job, so that it runs once and after the chart's hooks, and whatever it would render otherwise.
  const isLeftToHelm = isRandom || /^(Job|Pod)$/.test(live.kind);
  if (propagation) await recreate(isLeftToHelm ? undefined : wanted, live, propagation, context);
  return propagation !== undefined;
}

function refusedIn(manifest: readonly ChartObject[], { complaint }: HelmError): ChartObject[] {
  return manifest.filter(({ kind, metadata }) =>
    complaint.includes(`cannot patch "${metadata.name}" with kind ${kind}:`),
  );
}
