import { ownerOf, rounded, unrounded } from '../lib/rounded-numbers.ts';
import type { KubeInput, KubeObject } from './built-in-types.ts';
import { Discovery } from './discovery.ts';
import { hasStatus } from './errors.ts';
import type { ApplyOptions, DeleteOptions, Kube, ListOptions, Patch, PatchOptions, Target } from './kube.ts';
import { listPages } from './list.ts';
import type { KindRef } from './objects.ts';
import { homePath, objectPath, type ApiResource } from './paths.ts';
import { fieldSelectorText, labelSelectorText } from './selectors.ts';
import type { KubeRequest, KubeTransport } from './transport.ts';

export interface KubeClientOptions {
  readonly fieldManager: string;
  /** Once aborted, running calls fail and no new one starts. */
  readonly signal?: AbortSignal;
  /** Pass one to keep what it has learned across clients. */
  readonly discovery?: Discovery;
  /** Sees every object or patch sent, and every object received. */
  readonly inspect?: (kind: KindRef, content: unknown) => void;
  /** The API server checks each write, and stores nothing. */
  readonly dryRun?: boolean;
}

/** The methods use no `this`, so a handler may destructure them. They give plain numbers, and also take a bigint. */
export function createKube(transport: KubeTransport, options: KubeClientOptions): Kube {
  const { fieldManager, signal, inspect, discovery = new Discovery(transport) } = options;
  const dryRun = options.dryRun ? 'All' : undefined;
  // Strict validation turns a misspelt field into an error; by default the API server drops it.
  const writeQuery = { fieldManager, fieldValidation: 'Strict', dryRun };

  async function atPathOf<Answer>(
    target: Target,
    send: (path: string) => Promise<Answer>,
    subresource?: string,
  ): Promise<Answer> {
    const { name, namespace } = 'metadata' in target ? target.metadata : target;
    const suffix = subresource ? `/${encodeURIComponent(subresource)}` : '';
    const resource = await discovery.resolveIn(target, namespace, signal);
    return discovery.using(resource, (current) => send(objectPath(current, namespace, name) + suffix), signal);
  }

  async function exchange<Body>(kind: KindRef, request: KubeRequest): Promise<Body> {
    inspect?.(kind, request.body);
    const body = await transport.json<Body>({ ...request, body: unrounded(request.body, ownerOf(kind)), signal });
    inspect?.(kind, body);
    return rounded(body);
  }

  async function applyTo<Body>(
    object: KubeInput,
    { force = true }: ApplyOptions = {},
    subresource?: string,
  ): Promise<Body> {
    const request = {
      method: 'PATCH',
      query: { ...writeQuery, force },
      contentType: 'application/apply-patch+yaml',
      // An object that was read carries managedFields, which apply refuses.
      body: { ...object, metadata: { ...object.metadata, managedFields: undefined } },
    } as const;
    return atPathOf(object, (path) => exchange<Body>(object, { ...request, path }), subresource);
  }

  async function patch<Body>(
    target: Target,
    body: Patch,
    { strategic, subresource }: PatchOptions = {},
  ): Promise<Body> {
    const format = Array.isArray(body) ? 'json' : strategic ? 'strategic-merge' : 'merge';
    const request = {
      method: 'PATCH',
      query: writeQuery,
      contentType: `application/${format}-patch+json`,
      body,
    } as const;
    return atPathOf(target, (path) => exchange<Body>(target, { ...request, path }), subresource);
  }

  return {
    patch,
    apply: (object, applyOptions) => applyTo(object as KubeInput, applyOptions),
    applyStatus: (object, applyOptions) => applyTo(object as KubeInput, applyOptions, 'status'),
    patchStatus: (target, status) => patch(target, { status }, { subresource: 'status' }),

    get: (target) => unlessNotFound(atPathOf(target, (path) => exchange(target, { path }))),

    async create(object) {
      const namespace = object.metadata?.namespace;
      const request = { method: 'POST', query: writeQuery, body: object } as const;
      const resource = await discovery.resolveIn(object, namespace, signal);
      return discovery.using(
        resource,
        (current) => exchange(object, { ...request, path: homePath(current, namespace) }),
        signal,
      );
    },

    async list<A extends string, K extends string>({ namespace, labels, fields, ...kind }: ListOptions<A, K>) {
      const query = {
        namespace,
        labelSelector: labelSelectorText(labels),
        fieldSelector: fieldSelectorText(fields),
        signal,
      };
      async function listAll(resource: ApiResource): Promise<KubeObject<A, K>[]> {
        const found: KubeObject<A, K>[] = [];
        for await (const { objects } of listPages(transport, resource, query)) {
          for (const object of objects) {
            inspect?.(kind, object);
            found.push(rounded(object) as KubeObject<A, K>);
          }
        }
        return found;
      }
      return discovery.using(await discovery.resolve(kind, signal), listAll, signal);
    },

    async delete(target, { preconditions, propagation = 'Background' }: DeleteOptions = {}) {
      const body = { preconditions, propagationPolicy: propagation, dryRun: dryRun && [dryRun] };
      const deleting = atPathOf(target, (path) => transport.json({ method: 'DELETE', path, body, signal }));
      return (await unlessNotFound(deleting)) !== undefined;
    },
  };
}

/** Unlike `unlessMissing`, it lets a misspelt kind fail. */
async function unlessNotFound<Answer>(answer: Promise<Answer>): Promise<Answer | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}
