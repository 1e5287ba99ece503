import type { KubernetesBinding } from '../common/catalog.ts';
import { hasStatus, UnknownKindError } from '../../../core/kube/errors.ts';
import { listPages } from '../../../core/kube/list.ts';
import { describeObject, type StoredObject } from '../../../core/kube/objects.ts';
import type { Logger } from '../../../core/lib/log.ts';
import type { Services } from '../../../runtime/services/services.ts';
import { filterEach, type Entry } from './entries.ts';
import { explain } from './explain.ts';

export type SnapshotReader = (binding: KubernetesBinding) => Promise<Entry[]>;
type Cluster = Pick<Services, 'transport' | 'discovery' | 'mask' | 'functionName'>;

const NAMESPACES = { apiVersion: 'v1', kind: 'Namespace', plural: 'namespaces', namespaced: false };

/** An object's entry, with what it is sorted by. */
export interface Listed {
  readonly namespace: string;
  readonly name: string;
  readonly entry: Entry;
}

/** Reads what a binding selects now, once per run. */
export function snapshotReader(cluster: Cluster, signal: AbortSignal, log?: Logger): SnapshotReader {
  return sortedOnce((binding) => listSnapshot(binding, cluster, signal, log));
}

/** Calls `list` once for each binding, and sorts the entries by namespace and name. */
export function sortedOnce(list: (binding: KubernetesBinding) => Promise<readonly Listed[]>): SnapshotReader {
  const snapshots = new Map<string, Promise<Entry[]>>();
  const read = async (binding: KubernetesBinding): Promise<Entry[]> =>
    (await list(binding)).toSorted(byPlace).map(({ entry }) => entry);
  return (binding) => snapshots.get(binding.key) ?? snapshots.set(binding.key, read(binding)).get(binding.key)!;
}

const byPlace = (a: Listed, b: Listed): number =>
  (a.namespace === b.namespace ? a.name < b.name : a.namespace < b.namespace) ? -1 : 1;

/** What a binding selects now, less the objects that its filter fails on. */
export async function listSnapshot(
  binding: KubernetesBinding,
  cluster: Cluster,
  signal: AbortSignal,
  log?: Logger,
  isRepeat = false,
): Promise<Listed[]> {
  const found: Listed[] = [];
  const failed: string[] = [];
  try {
    // Page by page, so that objects which the binding does not keep are never all in memory.
    for await (const objects of selectedPages(binding.watch, cluster, signal)) {
      for (const object of objects) cluster.mask.learn(object, object);
      for (const [index, entry] of (await filterEach(objects, binding)).entries()) {
        const { namespace = '', name } = objects[index]!.metadata;
        if (entry) found.push({ namespace, name, entry });
        else failed.push(describeObject(objects[index]!));
      }
    }
  } catch (error) {
    if (!(error instanceof UnknownKindError || hasStatus(error, 404))) {
      // eslint-disable-next-line preserve-caught-error -- A cause would get the advice meant for handlers.
      throw new Error(`The snapshot "${binding.name}" cannot be read: ${explain(error, cluster.functionName)}`);
    }
    // The kind may have moved to another version since it was discovered. One that is not installed has no objects.
    cluster.discovery.forget(binding.watch.resource);
    return hasStatus(error, 404) && !isRepeat ? listSnapshot(binding, cluster, signal, log, true) : [];
  }
  if (failed.length > 0) {
    const fields = { count: failed.length, objects: failed.slice(0, 10) };
    log?.warn(
      `the snapshot "${binding.name}" leaves out the objects on which its jqFilter fails, or that are nested too deeply`,
      fields,
    );
  }
  return found;
}

async function* selectedPages(
  watch: KubernetesBinding['watch'],
  cluster: Cluster,
  signal: AbortSignal,
): AsyncGenerator<readonly StoredObject[]> {
  const resource = await cluster.discovery.resolve(watch.resource, signal);
  const labelled =
    resource.namespaced && watch.namespaceLabels
      ? await namespacesWith(watch.namespaceLabels, cluster, signal)
      : undefined;
  if (labelled?.size === 0) return;
  for (const namespace of (resource.namespaced && watch.namespaces) || [undefined]) {
    for (const name of watch.names ?? [undefined]) {
      const named = name && `metadata.name=${name.replace(/[\\,=]/g, '\\$&')}`;
      const fieldSelector = [watch.fields, named].filter(Boolean).join(',') || undefined;
      const query = { namespace, labelSelector: watch.labels, fieldSelector, signal };
      for await (const { objects } of listPages(cluster.transport, resource, query)) {
        yield objects.filter(({ metadata }) => labelled?.has(metadata.namespace!) ?? true);
      }
    }
  }
}

async function namespacesWith(labelSelector: string, cluster: Cluster, signal: AbortSignal): Promise<Set<string>> {
  const names = new Set<string>();
  const query = { labelSelector, metadataOnly: true, signal };
  for await (const { objects } of listPages(cluster.transport, NAMESPACES, query)) {
    for (const { metadata } of objects) names.add(metadata.name);
  }
  return names;
}
