import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { retryOnConflict } from '../kube/conflicts.ts';
import { Discovery } from '../kube/discovery.ts';
import { KubeError, unlessMissing } from '../kube/errors.ts';
import type { Kube } from '../kube/kube.ts';
import { describeObject } from '../kube/objects.ts';
import type { KubeTransport } from '../kube/transport.ts';
import { convertedVersions, CONVERTER_LABEL, servingOnly, type LiveCrd } from './conversion.ts';
import { watcherOwner } from './names.ts';
import type { PlainObject } from './objects.ts';

/** That of a deploy's real writes, which no webhook reviews. */
const FIELD_MANAGER = 'hookline';
const MAX_NAMED = 3;
const MAX_TRIES = 5;
const ESTABLISH_MS = 30_000;

/** Throws if the API server would refuse the CRD, or if it would strand objects that the cluster has stored. */
export async function checkCrd(
  transport: KubeTransport,
  kube: Kube,
  crd: PlainObject,
  { owner, signal }: { readonly owner: string; readonly signal?: AbortSignal | undefined },
): Promise<void> {
  const wanted = crd as unknown as LiveCrd;
  const live = await kube.get(wanted);
  const fault = live
    ? (identityFault(live, wanted) ??
      converterFault(live, wanted, owner) ??
      (await storedObjectsFault(kube, live, wanted)))
    : await pluralFault(transport, wanted, signal);
  // As the API server's own refusal, so that nobody tries again.
  if (fault) throw new KubeError({ code: 422, reason: 'Invalid', message: fault });
  await transport.json({
    method: 'PATCH',
    path: `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${encodeURIComponent(crd.metadata.name)}`,
    query: { dryRun: 'All', fieldManager: FIELD_MANAGER, force: true },
    contentType: 'application/apply-patch+yaml',
    body: crd,
    signal,
  });
}

/** Resolves once its kind is served. */
export async function installCrd(kube: Kube, crd: PlainObject): Promise<void> {
  const wanted = crd as unknown as LiveCrd;
  const deadline = Date.now() + ESTABLISH_MS;
  for (let now: LiveCrd | undefined = await applyCrd(kube, wanted); ; now = await kube.get(wanted)) {
    const conditions = now?.status?.conditions ?? [];
    const clash = conditions.find(({ type, status }) => type === 'NamesAccepted' && status === 'False');
    if (clash) throw new KubeError({ code: 422, reason: 'Invalid', message: `${clash.message}: choose another name` });
    if (conditions.some(({ type, status }) => type === 'Established' && status === 'True')) return;
    if (Date.now() > deadline) throw new Error('The API server has not begun to serve it');
    await sleep(50);
  }
}

/** Only the registrar begins to serve another version, so each stays as the cluster has it. */
function applyCrd(kube: Kube, wanted: LiveCrd): Promise<LiveCrd> {
  if (!convertedVersions(wanted)) return kube.apply(wanted);
  return retryOnConflict(MAX_TRIES, async () => {
    const live = await kube.get(wanted);
    const served = live?.spec.versions.flatMap((version) => (version.served ? version.name : [])) ?? [];
    return kube.apply({
      ...wanted,
      // The write fails if the conversion has come or gone since.
      metadata: { ...wanted.metadata, resourceVersion: live?.metadata.resourceVersion },
      spec: { ...wanted.spec, ...servingOnly(wanted, served) },
    });
  });
}

const storedVersion = ({ spec }: LiveCrd): LiveCrd['spec']['versions'][number] =>
  spec.versions.find(({ storage }) => storage)!;

async function pluralFault(
  transport: KubeTransport,
  { spec: { group, names, versions } }: LiveCrd,
  signal: AbortSignal | undefined,
): Promise<string | undefined> {
  const kind = { apiVersion: `${group}/${versions[0]!.name}`, kind: names.kind };
  const served = await unlessMissing(new Discovery(transport).resolve(kind, signal));
  if (!served || served.plural === names.plural) return undefined;
  return `The cluster has ${names.kind} with the plural ${served.plural}, which cannot change: set plural to that`;
}

function identityFault(live: LiveCrd, wanted: LiveCrd): string | undefined {
  const identity = (crd: LiveCrd): Record<string, string> => ({
    scope: crd.spec.scope,
    kind: crd.spec.names.kind,
    version: storedVersion(crd).name,
  });
  const [before, after] = [identity(live), identity(wanted)];
  const field = Object.keys(before).find((name) => before[name] !== after[name]);
  if (field === undefined) return undefined;
  const keep = field === 'version' ? 'Keep it and put the new one under versions' : 'Keep it';
  const fix = `${keep}, or save the objects and delete the CRD, which deletes them too`;
  return `Its ${field} is ${before[field]} in the cluster, and would become ${after[field]}. ${fix}`;
}

/** Another deployment's clients rely on the versions that it converts, and its code knows no others. */
function converterFault(live: LiveCrd, wanted: LiveCrd, owner: string): string | undefined {
  const converter = live.metadata.labels?.[CONVERTER_LABEL];
  if (converter === undefined || converter === watcherOwner(owner)) return undefined;
  if (isDeepStrictEqual(convertedVersions(live)?.sort(), convertedVersions(wanted)?.sort())) return undefined;
  return `${converter} converts it, so only that deployment may change its versions. If it is gone, run hookline webhooks remove for it`;
}

async function storedObjectsFault(kube: Kube, live: LiveCrd, wanted: LiveCrd): Promise<string | undefined> {
  const specSchema = (crd: LiveCrd): object | undefined => storedVersion(crd).schema?.openAPIV3Schema?.properties?.spec;
  if (isDeepStrictEqual(specSchema(live), specSchema(wanted))) return undefined;
  const { group, names } = live.spec;
  const misfitOf = (await import('./schema-fit.ts')).misfitFinder(specSchema(live), specSchema(wanted)!);
  const misfits = (await kube.list({ apiVersion: `${group}/${storedVersion(live).name}`, kind: names.kind })).flatMap(
    (object) => {
      const misfit = misfitOf(object.spec);
      return misfit ? `${describeObject(object)}: ${misfit}` : [];
    },
  );
  if (misfits.length === 0) return undefined;
  const more = misfits.length > MAX_NAMED ? `; and ${misfits.length - MAX_NAMED} more` : '';
  const fix =
    'Change those objects first, or keep the fields as they were. A new field needs a default, or must be optional';
  return `The new schema does not fit stored objects (${misfits.slice(0, MAX_NAMED).join('; ')}${more}). ${fix}`;
}
