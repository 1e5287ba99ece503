import { hasStatus, UnknownKindError, unlessMissing } from './errors.ts';
import { groupOf, type KindRef } from './objects.ts';
import { apiPath, type ApiResource } from './paths.ts';
import { servedVersions } from './served-resources.ts';
import type { KubeTransport } from './transport.ts';

/** With `loose`, `kind` may be a plural or a short name, in any letter case, and an empty `apiVersion` means any group. */
export interface KindQuery extends KindRef {
  readonly loose?: boolean | undefined;
}

interface ServedResource extends ApiResource {
  /** Every spelling of it, in lower case. */
  readonly spellings: readonly string[];
}

interface ResourceList {
  readonly resources: readonly {
    name: string;
    kind: string;
    namespaced: boolean;
    shortNames?: string[];
    verbs?: string[];
  }[];
}

/** Finds the resource that serves a kind. Only hits are remembered, so a CRD installed later is found. */
export class Discovery {
  readonly #transport: KubeTransport;
  readonly #known = new Map<string, readonly ServedResource[]>();

  constructor(transport: KubeTransport) {
    this.#transport = transport;
  }

  async resolve({ apiVersion, kind, loose }: KindQuery, signal?: AbortSignal): Promise<ApiResource> {
    const isSpelling = (resource: ServedResource): boolean => resource.spellings.includes(String(kind).toLowerCase());
    const matches = loose ? isSpelling : (resource: ServedResource): boolean => resource.kind === kind;
    const remembered = this.#known.get(apiVersion)?.find(matches);
    if (remembered && (loose || apiVersion !== '')) return remembered;

    const [served, failure] =
      loose && apiVersion === '' ? await this.#fetchAll(signal) : [await this.#fetch(apiVersion, signal)];
    this.#known.set(apiVersion, served);
    const found = served.find(matches);
    if (found) return found;
    if (failure)
      throw new Error(`The kind "${kind}" may be in a group that does not answer`, { cause: failure.reason });

    const meant = served.find(isSpelling);
    const advice = meant ? `write "${meant.kind}"` : 'check the spelling, or install its CustomResourceDefinition';
    throw new UnknownKindError(`The cluster has no kind "${kind}"${apiVersion && ` in ${apiVersion}`}: ${advice}`);
  }

  /** For a request on one object. A CRD can come back without namespaces, so it asks again before refusing one. */
  async resolveIn(kind: KindQuery, namespace: string | undefined, signal?: AbortSignal): Promise<ApiResource> {
    const resource = await this.resolve(kind, signal);
    const hasChanged = resource.namespaced && !namespace && (await this.#refresh(resource, signal));
    return hasChanged ? this.resolve(kind, signal) : resource;
  }

  /** Sends a request, and sends it once more if it failed because its CRD has come back with another plural or scope. */
  async using<Answer>(
    resource: ApiResource,
    send: (resource: ApiResource) => Promise<Answer>,
    signal?: AbortSignal,
  ): Promise<Answer> {
    try {
      return await send(resource);
    } catch (error) {
      if (!(await this.wasOutdated(resource, error, signal))) throw error;
      return send(await this.resolve(resource, signal));
    }
  }

  /** Whether a request failed for that reason. If so, `resolve` now gives the new resource. */
  async wasOutdated(resource: ApiResource, error: unknown, signal?: AbortSignal): Promise<boolean> {
    // The API server checks rights first, and a role may name only the new plural.
    const isSuspect = hasStatus(error, 403) || (hasStatus(error, 404) && error.objectName === undefined);
    return isSuspect && this.#refresh(resource, signal).catch(() => false);
  }

  forget({ apiVersion }: KindRef): void {
    this.#known.delete(apiVersion);
  }

  /** Resolves to whether the kind is now served in another way. */
  async #refresh({ apiVersion, kind, plural, namespaced }: ApiResource, signal?: AbortSignal): Promise<boolean> {
    const mayBeCustom = groupOf(apiVersion).includes('.');
    const served = mayBeCustom ? await this.#fetch(apiVersion, signal) : [];
    const current = served.find((resource) => resource.kind === kind);
    if (!current || (current.plural === plural && current.namespaced === namespaced)) return false;
    // The second holds the kinds of every group.
    this.#known.set(apiVersion, served).delete('');
    return true;
  }

  async #fetch(apiVersion: string, signal: AbortSignal | undefined): Promise<readonly ServedResource[]> {
    const list = await unlessMissing(this.#transport.json<ResourceList>({ path: apiPath(apiVersion), signal }));
    if (list === undefined) return [];
    return list.resources
      .filter(({ name }) => !name.includes('/'))
      .map(({ name: plural, kind, namespaced, verbs, shortNames = [] }) => {
        return { apiVersion, kind, plural, namespaced, verbs, spellings: [kind.toLowerCase(), plural, ...shortNames] };
      });
  }

  /** In the server's order, each group's preferred version first. One broken add-on's group must not hide the rest. */
  async #fetchAll(
    signal: AbortSignal | undefined,
  ): Promise<[served: readonly ServedResource[], failure?: PromiseRejectedResult]> {
    const versions = await servedVersions(this.#transport, signal);
    const lists = await Promise.allSettled(versions.map((apiVersion) => this.#fetch(apiVersion, signal)));
    // A 503 is an aggregated API that is down. It can stay so for months, and holds no CRD's kind.
    const failure = lists.filter((list) => list.status === 'rejected').find(({ reason }) => !hasStatus(reason, 503));
    return [lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : [])), failure];
  }
}
