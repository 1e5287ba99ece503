import type { KindRef } from './objects.ts';

export interface ApiResource extends KindRef {
  readonly plural: string;
  readonly namespaced: boolean;
  /** What the API server can do with it. */
  readonly verbs?: readonly string[] | undefined;
}

export function apiPath(apiVersion: string): string {
  const parts = String(apiVersion).split('/');
  if (typeof apiVersion !== 'string' || parts.length > 2) {
    throw new Error(`${JSON.stringify(apiVersion)} is not a valid apiVersion: write "v1" or "group/version"`);
  }
  return `/${parts.length === 1 ? 'api' : 'apis'}/${parts.map((part) => segment('apiVersion', part)).join('/')}`;
}

/** Without a namespace, the path covers all of them. */
export function collectionPath(resource: ApiResource, namespace?: string): string {
  const scope = resource.namespaced && namespace !== undefined ? `/namespaces/${segment('namespace', namespace)}` : '';
  return `${apiPath(resource.apiVersion)}${scope}/${resource.plural}`;
}

/** The collection that holds one object. There is no default namespace to fall back on. */
export function homePath(resource: ApiResource, namespace: string | undefined): string {
  if (resource.namespaced && !namespace) throw new Error(`A ${resource.kind} lives in a namespace: name one`);
  return collectionPath(resource, namespace);
}

export function objectPath(resource: ApiResource, namespace: string | undefined, name: string | undefined): string {
  return `${homePath(resource, namespace)}/${segment('name', name)}`;
}

// An empty or dotted segment would address the collection, or another object altogether.
function segment(field: string, value: string | undefined): string {
  if (typeof value !== 'string' || ['', '.', '..'].includes(value) || /[/%]/.test(value)) {
    throw new Error(`${JSON.stringify(value)} is not a valid ${field}`);
  }
  return encodeURIComponent(value);
}
