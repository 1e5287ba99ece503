import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasStatus, unlessMissing } from '../../../core/kube/errors.ts';
import { listPages } from '../../../core/kube/list.ts';
import { describeObject } from '../../../core/kube/objects.ts';
import { apiPath, objectPath } from '../../../core/kube/paths.ts';
import { listAll } from './contents.ts';
import { resourceOf, strandedVersions, type Crd } from './crd-update.ts';
import { FIELD_MANAGER, severalAtOnce } from './objects.ts';
import { prunedField } from './pruning.ts';
import type { HelmContext } from './types.ts';

const CRDS = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: '',
  plural: 'customresourcedefinitions',
  namespaced: false,
};
const SWITCH_TIMEOUT_MS = 30_000;
const POLL_MS = 50;
/** For the other API servers of the cluster, which learn of the change through a watch. */
const GRACE_MS = 2000;

/**
 * Says which object would lose a field if it were stored again without the versions that `wanted` drops. With no
 * webhook to convert it, an object keeps only the fields that the new version has under the same names.
 */
export async function firstLoss(wanted: Crd, live: Crd | undefined, context: HelmContext): Promise<string | undefined> {
  const { transport, signal } = context;
  const storage = wanted.spec.versions.find((version) => version.storage);
  if (!live || !storage || [wanted, live].some(({ spec }) => spec.conversion?.strategy === 'Webhook')) return undefined;
  try {
    for (const { name, schema } of strandedVersions(wanted, live).filter(({ served }) => served)) {
      const resource = { ...resourceOf(live), apiVersion: `${live.spec.group}/${name}` };
      for await (const { objects } of listPages(transport, resource, { signal })) {
        for (const object of objects) {
          const field = prunedField(object, schema?.openAPIV3Schema, storage.schema?.openAPIV3Schema);
          if (field) return `without ${name}, ${describeObject(object)} would lose ${field}`;
        }
      }
    }
  } catch (error) {
    // Without that right, no object is stored again.
    if (!hasStatus(error, 403)) throw error;
  }
  return undefined;
}

/**
 * Stores every object of the kind again, which puts it in the current storage version, and then says in the CRD's
 * status that no other version is stored. Until then the API server refuses to drop one. Resolves to the new CRD.
 */
export async function migrateStorage(crd: Crd, context: HelmContext): Promise<Crd> {
  const { transport, signal } = context;
  const resource = resourceOf(crd);
  const storage = crd.spec.versions.find((version) => version.storage)!.name;
  const patch = <Result>(path: string, body: object): Promise<Result> => {
    const query = { fieldManager: FIELD_MANAGER };
    return transport.json({ method: 'PATCH', path, query, contentType: 'application/merge-patch+json', body, signal });
  };

  await untilStoredAs(storage, crd, context);
  if ((await listAll(resource, undefined, context)).length > 0) {
    await sleep(GRACE_MS, undefined, { signal });
    await severalAtOnce(await listAll(resource, undefined, context), ({ metadata }) =>
      unlessMissing(patch(objectPath(resource, metadata.namespace, metadata.name), {})),
    );
  }
  // This fails if the CRD has changed, as its storage version may have.
  const { name, resourceVersion } = crd.metadata;
  const body = { metadata: { resourceVersion }, status: { storedVersions: [storage] } };
  return patch(`${objectPath(CRDS, undefined, name)}/status`, body);
}

/** A write just after the CRD's update can still be stored in the old version. Discovery has a hash of the one in use. */
async function untilStoredAs(version: string, crd: Crd, { transport, signal }: HelmContext): Promise<void> {
  const { apiVersion, kind, plural } = resourceOf(crd);
  const expected = hash('sha256', `${crd.spec.group}/${version}/${kind}`, 'buffer').subarray(0, 8).toString('base64');
  type Resources = { resources: { name: string; storageVersionHash?: string }[] };
  for (
    const giveUp = Date.now() + SWITCH_TIMEOUT_MS;
    Date.now() < giveUp;
    await sleep(POLL_MS, undefined, { signal })
  ) {
    const list = await unlessMissing(transport.json<Resources>({ path: apiPath(apiVersion), signal }));
    const served = list?.resources.find(({ name }) => name === plural);
    if (served && (served.storageVersionHash ?? expected) === expected) return;
  }
  throw new Error(`the API server has not begun to store ${version}`);
}
