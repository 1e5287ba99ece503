import pLimit from 'p-limit';
import { FINALIZER_PREFIX } from '../../../core/contract/finalizer.ts';
import { retryOnConflict } from '../../../core/kube/conflicts.ts';
import { hasStatus, unlessMissing } from '../../../core/kube/errors.ts';
import type { Kube } from '../../../core/kube/kube.ts';
import { listPages } from '../../../core/kube/list.ts';
import type { ObjectRef } from '../../../core/kube/objects.ts';
import type { ApiResource } from '../../../core/kube/paths.ts';
import { listableIn, servedVersions } from '../../../core/kube/served-resources.ts';
import type { KubeTransport } from '../../../core/kube/transport.ts';
import { messageOf } from '../../../core/lib/errors.ts';

/** One of Hookline's finalizers on one object. */
export interface FinalizerUse {
  readonly finalizer: string;
  readonly ref: ObjectRef & { readonly uid: string };
  /** The object has been deleted, and waits for its finalizers. */
  readonly deleting: boolean;
}

const PARALLEL_REQUESTS = 8;
const MAX_TRIES = 6;

/** A handler may set finalizers of its own under the same prefix. */
export function hasHooklineForm(name: string): boolean {
  return name.startsWith(FINALIZER_PREFIX) && /^[a-z0-9-]+\.[0-9a-f]{12}$/.test(name.slice(FINALIZER_PREFIX.length));
}

/** Lists the metadata of every kind. `unread` says which could not be listed, and why. */
export async function findFinalizers(transport: KubeTransport): Promise<{ uses: FinalizerUse[]; unread: string[] }> {
  const limit = pLimit(PARALLEL_REQUESTS);
  const unread: string[] = [];
  const attempt = <Item>(what: string, work: () => Promise<Item[]>): Promise<Item[]> =>
    limit(work).catch((error: unknown) => {
      if (!hasStatus(error, 404)) unread.push(`${what}: ${messageOf(error)}`);
      return [];
    });

  const versions = await servedVersions(transport);
  const served = await Promise.all(versions.map((name) => attempt(name, () => listableIn(transport, name))));
  const patchable = served.flat().filter(({ verbs }) => verbs.includes('patch'));
  const resources = firstOfEach(patchable, ({ apiVersion, plural }) => `${apiVersion.split('/')[0]}/${plural}`);
  const uses = await Promise.all(
    resources.map((resource) => attempt(resource.plural, () => finalizersOn(transport, resource))),
  );
  // Two groups can serve one object, as with Events.
  return { uses: firstOfEach(uses.flat(), ({ finalizer, ref }) => `${finalizer} ${ref.uid}`), unread };
}

/** Takes off that finalizer alone, whatever else happens to the object meanwhile. */
export function release(kube: Kube, { finalizer, ref }: FinalizerUse): Promise<void> {
  return retryOnConflict(MAX_TRIES, async () => {
    const { uid, resourceVersion, finalizers = [] } = (await kube.get(ref))?.metadata ?? {};
    if (uid !== ref.uid || !finalizers.includes(finalizer)) return;
    const others = finalizers.filter((name) => name !== finalizer);
    await unlessMissing(kube.patch(ref, { metadata: { resourceVersion, finalizers: others } }));
  });
}

async function finalizersOn(transport: KubeTransport, resource: ApiResource): Promise<FinalizerUse[]> {
  const uses: FinalizerUse[] = [];
  for await (const { objects } of listPages(transport, resource, { metadataOnly: true })) {
    for (const { apiVersion, kind, metadata } of objects) {
      const { namespace, name, uid, finalizers = [], deletionTimestamp } = metadata;
      const ref = { apiVersion, kind, namespace, name, uid };
      for (const finalizer of finalizers.filter(hasHooklineForm)) {
        uses.push({ finalizer, ref, deleting: Boolean(deletionTimestamp) });
      }
    }
  }
  return uses;
}

function firstOfEach<Item>(items: readonly Item[], keyOf: (item: Item) => string): Item[] {
  const byKey = new Map<string, Item>();
  for (const item of items) if (!byKey.has(keyOf(item))) byKey.set(keyOf(item), item);
  return [...byKey.values()];
}
