import type { KubeObject } from '../kube/built-in-types.ts';
import type { Metadata } from '../kube/objects.ts';

export const CRD_KIND = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' } as const;
export type LiveCrd = KubeObject<typeof CRD_KIND.apiVersion, typeof CRD_KIND.kind>;

/** On a CRD whose conversion Hookline has registered: the owner of the plan that did. */
export const CONVERTER_LABEL = 'hookline.dev/converter';
/** The conversion of another program that Hookline has replaced, as JSON. It is put back when Hookline's goes. */
export const REPLACED_CONVERSION_ANNOTATION = 'hookline.dev/replaced-conversion';
/** On a CRD from `defineResource`: the versions, with commas between them, that are not the stored one. */
export const CONVERTED_VERSIONS_ANNOTATION = 'hookline.dev/converted-versions';

/**
 * Without a conversion, the API server would prune what is written in another version to fit the stored one.
 * So the other versions of a `defineResource` kind are served only while their conversion is registered.
 */
export function servingOnly(crd: LiveCrd, served: readonly string[]): Partial<LiveCrd['spec']> {
  const converted = convertedVersions(crd);
  if (!converted) return {};
  const versions = crd.spec.versions.map((version) =>
    converted.includes(version.name) ? { ...version, served: served.includes(version.name) } : version,
  );
  return { versions };
}

/** Undefined for a CRD with one version, or one that is not from `defineResource`. */
export function convertedVersions({ metadata }: { readonly metadata: Metadata }): string[] | undefined {
  return metadata.annotations?.[CONVERTED_VERSIONS_ANNOTATION]?.split(',');
}
