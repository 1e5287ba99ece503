import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { hasStatus, unlessMissing } from '../../../core/kube/errors.ts';
import { groupOf } from '../../../core/kube/objects.ts';
import { apiPath, homePath, objectPath, type ApiResource } from '../../../core/kube/paths.ts';
import type { KubeRequest } from '../../../core/kube/transport.ts';
import { valueAt } from '../common/json.ts';
import type { HelmContext, ChartObject } from './types.ts';

export const CRD_KIND = 'CustomResourceDefinition';
/** Helm's own, so that Helm never finds a repaired field owned by another manager. */
export const FIELD_MANAGER = 'helm';
const REQUESTS_AT_ONCE = 8;
const DELETION_TIMEOUT_MS = 30_000;
const POLL_MS = 100;
const PATCH_TYPES = {
  apply: 'application/apply-patch+yaml',
  merge: 'application/merge-patch+json',
  json: 'application/json-patch+json',
};

export type Propagation = 'Background' | 'Orphan';

/** Requests about a chart's objects. Unlike a handler's client it has dry runs, and is as lenient as Helm. */
export class Objects {
  readonly #context: HelmContext;

  constructor(context: HelmContext) {
    this.#context = context;
  }

  /** In `namespace`, unless it names its own or its kind has none. */
  async placed(object: ChartObject, namespace: string): Promise<ChartObject> {
    const { discovery, signal } = this.#context;
    const resource = await unlessMissing(discovery.resolve(object, signal));
    const home = resource?.namespaced === false ? undefined : object.metadata.namespace || namespace;
    return { ...object, metadata: { ...object.metadata, namespace: home } };
  }

  get(object: ChartObject): Promise<ChartObject | undefined> {
    return unlessMissing(this.#send(object, {}));
  }

  /** What the cluster has of an object of a release's manifest. */
  async find(object: ChartObject, namespace: string): Promise<ChartObject | undefined> {
    return this.get(await this.placed(object, namespace));
  }

  /** In a version of its API that the cluster serves. Undefined if the kind is gone, or its aggregated API is down. */
  async served(object: ChartObject): Promise<ChartObject | undefined> {
    const { transport, discovery, signal } = this.#context;
    const serves = async (apiVersion: string): Promise<boolean> =>
      (await unlessMissing(discovery.resolve({ apiVersion, kind: object.kind }, signal))) !== undefined;
    try {
      if (await serves(object.apiVersion)) return object;
      if (!groupOf(object.apiVersion)) return undefined;
      const path = apiPath(object.apiVersion).replace(/\/[^/]+$/, '');
      const group = await unlessMissing(transport.json<{ versions: { groupVersion: string }[] }>({ path, signal }));
      for (const { groupVersion: apiVersion } of group?.versions ?? []) {
        if (await serves(apiVersion)) return { ...object, apiVersion };
      }
    } catch (error) {
      if (!hasStatus(error, 503)) throw error;
    }
    return undefined;
  }

  create(object: ChartObject, dryRun = false): Promise<ChartObject> {
    if (object.kind === CRD_KIND && !dryRun) return this.#createByName(object);
    const query = { fieldManager: FIELD_MANAGER, dryRun: dryRun ? 'All' : undefined };
    return this.#send(object, { method: 'POST', query, body: object });
  }

  patch(object: ChartObject, type: keyof typeof PATCH_TYPES, body: unknown, dryRun = false): Promise<ChartObject> {
    const force = type === 'apply' || undefined;
    const query = { fieldManager: FIELD_MANAGER, force, dryRun: dryRun ? 'All' : undefined };
    return this.#send(object, { method: 'PATCH', query, contentType: PATCH_TYPES[type], body });
  }

  async delete(live: ChartObject, propagationPolicy: Propagation = 'Background'): Promise<void> {
    const { uid, resourceVersion } = live.metadata;
    // A claim that was judged empty may have been bound since.
    const isPending = live.kind === 'PersistentVolumeClaim' && valueAt(live, ['status', 'phase']) === 'Pending';
    const body = { preconditions: { uid, ...(isPending && { resourceVersion }) }, propagationPolicy };
    await unlessMissing(this.#send(live, { method: 'DELETE', body }));
  }

  /** Resolves once its name is free. */
  async deleteAndWait(live: ChartObject, propagation?: Propagation): Promise<void> {
    await this.delete(live, propagation);
    const giveUp = Date.now() + DELETION_TIMEOUT_MS;
    while ((await this.get(live))?.metadata.uid === live.metadata.uid) {
      if (Date.now() > giveUp) throw new Error(`${live.kind}/${live.metadata.name} is still being deleted`);
      await sleep(POLL_MS, undefined, { signal: this.#context.signal });
    }
  }

  /** The function may create only the definitions of its modules, and RBAC sees no name in a POST. */
  async #createByName(definition: ChartObject): Promise<ChartObject> {
    try {
      return await this.patch(definition, 'apply', definition);
    } catch (error) {
      if (!hasStatus(error, 400, 500)) throw error;
      // An apply refuses the extensions, such as x-doc-examples, that a merge drops.
      await this.patch(definition, 'apply', withoutSchemas(definition));
      return this.patch(definition, 'merge', definition);
    }
  }

  async #send(object: ChartObject, request: Omit<KubeRequest, 'path'>): Promise<ChartObject> {
    const { transport, discovery, signal, mask } = this.#context;
    const { namespace, name } = object.metadata;
    const send = (resource: ApiResource): Promise<ChartObject> => {
      const path = request.method === 'POST' ? homePath(resource, namespace) : objectPath(resource, namespace, name);
      return transport.json<ChartObject>({ ...request, path, signal });
    };
    mask.learn(object, object);
    const answer = await discovery.using(await discovery.resolve(object, signal), send, signal);
    mask.learn(object, answer);
    return answer;
  }
}

function withoutSchemas(definition: ChartObject): ChartObject {
  const spec = definition.spec as { versions?: object[] } | undefined;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return { ...definition, spec: { ...spec, versions: spec?.versions?.map((version) => ({ ...version, schema })) } };
}

export function severalAtOnce<Item, Result>(
  objects: readonly Item[],
  act: (object: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(REQUESTS_AT_ONCE);
  return Promise.all(objects.map((object) => limit(act, object)));
}
