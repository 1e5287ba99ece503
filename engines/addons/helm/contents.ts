import { listPages } from '../../../core/kube/list.ts';
import { groupOf, type StoredObject } from '../../../core/kube/objects.ts';
import type { ApiResource } from '../../../core/kube/paths.ts';
import { listableIn, servedVersions } from '../../../core/kube/served-resources.ts';
import { CRD_KIND, severalAtOnce } from './objects.ts';
import { resourceOf, type Crd } from './crd-update.ts';
import type { ChartObject, HelmContext } from './types.ts';

/** Whether deleting the object deletes others, which need not be of its release. */
export const isContainer = ({ apiVersion, kind }: ChartObject): boolean =>
  kind === CRD_KIND || (kind === 'Namespace' && apiVersion === 'v1');

/** The metadata of all that would be deleted with a Namespace or a CRD. Throws if any of it cannot be listed. */
export async function contentsOf(container: ChartObject, context: HelmContext): Promise<StoredObject[]> {
  if (container.kind === CRD_KIND) return listAll(resourceOf(container as Crd), undefined, context);
  const resources = await namespacedResources(context);
  return (await severalAtOnce(resources, (resource) => listAll(resource, container.metadata.name, context))).flat();
}

export async function listAll(
  resource: ApiResource,
  namespace: string | undefined,
  { transport, signal }: HelmContext,
): Promise<StoredObject[]> {
  const found: StoredObject[] = [];
  for await (const page of listPages(transport, resource, { namespace, metadataOnly: true, signal })) {
    found.push(...page.objects);
  }
  return found;
}

/** The first of `contents` that someone would miss, given that the objects with the uids in `going` are deleted. */
export function firstOccupant(contents: readonly StoredObject[], going: ReadonlySet<string>): StoredObject | undefined {
  const byUid = new Map(contents.map((object) => [object.metadata.uid, object]));
  function goes(uid: string, below: readonly string[] = []): boolean {
    if (going.has(uid)) return true;
    const object = byUid.get(uid);
    if (!object || below.includes(uid)) return false;
    const { deletionTimestamp, ownerReferences: owners = [] } = object.metadata;
    if (deletionTimestamp || isFurniture(object)) return true;
    return owners.length > 0 && owners.every((owner) => goes(owner.uid, [...below, uid]));
  }
  return contents.find(({ metadata }) => !goes(metadata.uid));
}

/** What Kubernetes puts in each namespace, and what any workload leaves there. */
function isFurniture({ apiVersion, kind, metadata: { name } }: StoredObject): boolean {
  if (!/^(|events\.k8s\.io|coordination\.k8s\.io)$/.test(groupOf(apiVersion))) return false;
  return /^((Event|Endpoints|Lease)\/.*|ServiceAccount\/default|ConfigMap\/kube-root-ca\.crt)$/.test(`${kind}/${name}`);
}

/** Those that the deletion of a namespace empties, each in one version. */
async function namespacedResources({ transport, signal }: HelmContext): Promise<ApiResource[]> {
  const versions = await servedVersions(transport, signal);
  const lists = await severalAtOnce(versions, (apiVersion) => listableIn(transport, apiVersion, signal));
  const all = lists
    .flat()
    .filter(({ namespaced, verbs }) => namespaced && verbs.includes('delete'))
    .reverse();
  return [...new Map(all.map((each) => [`${each.plural}.${groupOf(each.apiVersion)}`, each])).values()].reverse();
}
