import { apiPath, type ApiResource } from './paths.ts';
import type { KubeTransport } from './transport.ts';

export interface ServedResource extends ApiResource {
  readonly verbs: readonly string[];
}

interface GroupList {
  readonly groups: readonly { versions: { groupVersion: string }[]; preferredVersion: { groupVersion: string } }[];
}

interface ResourceList {
  readonly resources: readonly { name: string; kind: string; namespaced: boolean; verbs?: string[] }[];
}

/** Every `apiVersion` of the cluster, with each group's preferred one first. */
export async function servedVersions(transport: KubeTransport, signal?: AbortSignal): Promise<string[]> {
  const { groups } = await transport.json<GroupList>({ path: '/apis', signal });
  const ofGroups = groups.flatMap((group) => [group.preferredVersion, ...group.versions]);
  return [...new Set(['v1', ...ofGroups.map(({ groupVersion }) => groupVersion)])];
}

/** Those that can be listed, which leaves out subresources. */
export async function listableIn(
  transport: KubeTransport,
  apiVersion: string,
  signal?: AbortSignal,
): Promise<ServedResource[]> {
  const { resources } = await transport.json<ResourceList>({ path: apiPath(apiVersion), signal });
  return resources
    .filter(({ name, verbs = [] }) => !name.includes('/') && verbs.includes('list'))
    .map(({ name: plural, kind, namespaced, verbs = [] }) => ({ apiVersion, kind, plural, namespaced, verbs }));
}
