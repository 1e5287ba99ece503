import { parseExactJson } from '../lib/exact-json.ts';
import type { KindRef, StoredObject } from './objects.ts';
import { collectionPath, type ApiResource } from './paths.ts';
import type { KubeTransport } from './transport.ts';

export interface ListQuery {
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  /** Lists the objects as they were at this version. The default is now. */
  readonly atVersion?: string;
  readonly metadataOnly?: boolean;
  /** Spends more requests, so that the pages take less memory. */
  readonly smallPages?: boolean;
  /** In place of parsing each page whole. */
  readonly read?: (body: Buffer, identity: KindRef) => ListBody;
  readonly signal?: AbortSignal | undefined;
}

export interface Page {
  readonly objects: readonly StoredObject[];
  /** The version of the snapshot that all pages come from. */
  readonly version: string;
}

export interface ListBody {
  readonly items: readonly StoredObject[];
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
}

export const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

// Objects run from 1 KB to 1.5 MB, so a page's length follows the size of those seen so far.
const FIRST_PAGE_LENGTH = 25;
const MAX_PAGE_LENGTH = 500;
const PAGE_BYTES = 1_000_000;
/** Such a page is garbage before V8 moves it to the old generation, where it would wait for a full collection. */
const SMALL_PAGE_BYTES = 250_000;
/** After this many, small pages grow with the list, which must end before the API server forgets its snapshot. */
const SMALL_PAGES = 400;

/** The next page is fetched only when the caller asks for it. */
export async function* listPages(
  transport: KubeTransport,
  resource: ApiResource,
  query: ListQuery,
): AsyncGenerator<Page> {
  const { namespace, labelSelector, fieldSelector, atVersion, metadataOnly, read = parsePage, signal } = query;
  const identity = { apiVersion: resource.apiVersion, kind: resource.kind };
  let position: Record<string, string> = atVersion ? { resourceVersion: atVersion, resourceVersionMatch: 'Exact' } : {};
  let limit = FIRST_PAGE_LENGTH;
  let listedBytes = 0;
  for (;;) {
    const response = await transport.open({
      path: collectionPath(resource, namespace),
      query: { labelSelector, fieldSelector, limit, ...position },
      accept: metadataOnly ? METADATA_LIST : undefined,
      signal,
    });
    const body = Buffer.concat((await response.toArray()) as Buffer[]);
    const { items: objects, metadata } = read(body, identity);
    yield { objects, version: metadata.resourceVersion };
    if (!metadata.continue) return;
    position = { continue: metadata.continue };
    listedBytes += body.length;
    const bytes = query.smallPages ? smallPageBytes(listedBytes) : PAGE_BYTES;
    limit = Math.min(Math.ceil((bytes * Math.max(objects.length, 1)) / body.length), limit * 4, MAX_PAGE_LENGTH);
  }
}

function smallPageBytes(listedBytes: number): number {
  return Math.min(Math.max(SMALL_PAGE_BYTES, listedBytes / SMALL_PAGES), PAGE_BYTES);
}

function parsePage(body: Buffer, identity: KindRef): ListBody {
  const { items, metadata } = parseExactJson(body.toString()) as Pick<ListBody, 'metadata'> & {
    items: object[] | null;
  };
  // The items of a built-in kind's list do not say what they are.
  return { metadata, items: (items ?? []).map((item) => ({ ...identity, ...item, ...identity }) as StoredObject) };
}
