import { hasStatus } from '../../core/kube/errors.ts';
import { listPages, type ListBody, type ListQuery } from '../../core/kube/list.ts';
import type { KindRef, StoredObject } from '../../core/kube/objects.ts';
import type { ApiResource } from '../../core/kube/paths.ts';
import type { KubeTransport } from '../../core/kube/transport.ts';
import { parseExactJson } from '../../core/lib/exact-json.ts';

/**
 * Pages of the objects whose uids are not yet in `seen`, with their 64-bit integers intact.
 * The API server forgets a list after some minutes, which slow reviews can take. The list then starts again.
 */
export async function* unseenObjects(
  transport: KubeTransport,
  resource: ApiResource,
  query: Pick<ListQuery, 'namespace' | 'labelSelector'>,
  seen: Set<string>,
): AsyncGenerator<StoredObject[]> {
  for (;;) {
    const seenBefore = seen.size;
    try {
      for await (const { objects } of listPages(transport, resource, { ...query, read: readExactly })) {
        const unseen = objects.filter(({ metadata }) => !seen.has(metadata.uid));
        for (const { metadata } of unseen) if (metadata.uid) seen.add(metadata.uid);
        yield unseen;
      }
      return;
    } catch (error) {
      if (!hasStatus(error, 410) || seen.size === seenBefore) throw error;
    }
  }
}

function readExactly(body: Buffer, identity: KindRef): ListBody {
  let page: Pick<ListBody, 'metadata'> & { items: object[] | null };
  try {
    page = parseExactJson(body.toString()) as typeof page;
  } catch {
    // The parser's own message quotes the text, which may be a Secret.
    throw new Error('The answer is not JSON');
  }
  return {
    metadata: page.metadata,
    items: (page.items ?? []).map((item) => ({ ...item, ...identity }) as StoredObject),
  };
}
