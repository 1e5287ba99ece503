import { OWNER_LABEL } from '../../../core/cluster-objects/objects.ts';
import { MODULE_STATE_LABEL } from '../../../core/contract/bookkeeping.ts';
import { hasStatus } from '../../../core/kube/errors.ts';
import { readHistory } from './history.ts';
import { clusterWideIdentityOf, identityOf, releaseOf } from './manifest.ts';
import { CRD_KIND } from './objects.ts';
import { revisionsInForce } from './release-state.ts';
import { objectsOf, readStored } from './stored.ts';
import type { ChartObject, HelmContext, ReleaseId } from './types.ts';

/** On a CRD from a `crds/` folder: the module whose copy is in force. */
export const CRD_OWNER_ANNOTATION = 'hookline.dev/crd-owner';
/** Flux may keep a release's records in another namespace than the one that its objects name. */
const FLUX_LABEL = 'helm.toolkit.fluxcd.io/name';
/** That of a deploy. */
const DEPLOY_MANAGER = 'hookline';

export const nameOf = ({ namespace, name }: ReleaseId): string => `${namespace}/${name}`;

/** `NAMESPACE/NAME`, if the object is marked as another release's. */
export function otherReleaseOf(live: ChartObject, release: ReleaseId): string | undefined {
  const holder = releaseOf(live);
  return holder && holder !== nameOf(release) ? holder : undefined;
}

/** Whether the object is of the store, of Helm's records, or one that a deploy has applied. */
export function isHooklines({ kind, metadata }: ChartObject, { store }: Pick<HelmContext, 'store'>): boolean {
  const { name, namespace, labels = {}, managedFields } = metadata;
  if (OWNER_LABEL in labels || MODULE_STATE_LABEL in labels) return true;
  if (kind === CRD_KIND) return managedFields?.some(({ manager }) => manager === DEPLOY_MANAGER) ?? false;
  if (kind === 'Secret' && name.startsWith('sh.helm.release.v1.')) return true;
  if (!store || namespace !== store.namespace || !/^(ConfigMap|Secret)$/.test(kind)) return false;
  return (kind === 'ConfigMap' && name === store.configMap) || name.startsWith(`${store.configMap}.`);
}

/**
 * Whether the release that an object is marked with still has it. An object keeps its marks when an uninstall
 * or an upgrade leaves it behind. True if the release's records may not be read.
 */
export async function isStillHeld(live: ChartObject, context: HelmContext): Promise<boolean> {
  const [namespace, name] = releaseOf(live)?.split('/') ?? [];
  if (!namespace || !name) return false;
  if (live.metadata.labels?.[FLUX_LABEL]) return true;
  const holder = { namespace, name, owner: '' };
  try {
    const stored = await readStored(revisionsInForce(await readHistory(holder, context)), context);
    const key = live.metadata.namespace ? identityOf : clusterWideIdentityOf;
    return objectsOf(stored).some((object) => key(object, holder) === key(live, holder));
  } catch (error) {
    if (hasStatus(error, 400, 403)) return true;
    throw error;
  }
}
