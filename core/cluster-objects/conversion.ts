import type { KubeObject } from '../kube/built-in-types.ts';

export const CRD_KIND = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' } as const;
export type LiveCrd = KubeObject<typeof CRD_KIND.apiVersion, typeof CRD_KIND.kind>;

/** On a CRD whose conversion Hookline has registered: the owner of the plan that did. */
export const CONVERTER_LABEL = 'hookline.dev/converter';
/** On a CRD from `defineResource`: the versions, with commas between them, that are not the stored one. */
export const CONVERTED_VERSIONS_ANNOTATION = 'hookline.dev/converted-versions';

/**
 * Without a conversion, the API server would prune what is written in another version to fit the stored one.
 * So the other versions of a `defineResource` kind are served only while their conversion is registered.
 */
export function servingOwnVersions({ metadata, spec }: LiveCrd, served: boolean): Partial<LiveCrd['spec']> {
  const converted = metadata.annotations?.[CONVERTED_VERSIONS_ANNOTATION]?.split(',');
  if (!converted) return {};
  return { versions: spec.versions.map((each) => (converted.includes(each.name) ? { ...each, served } : each)) };
}
