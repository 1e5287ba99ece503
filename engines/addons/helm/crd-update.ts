import type { ApiResource } from '../../../core/kube/paths.ts';
import { valueAt, without } from '../common/json.ts';
import { withoutEmptyBundles } from './field-owners.ts';
import { CRD_OWNER_ANNOTATION } from './holders.ts';
import { FIELD_MANAGER } from './objects.ts';
import type { ChartObject, Json } from './types.ts';

interface Version {
  readonly name: string;
  readonly served?: boolean;
  readonly storage?: boolean;
  readonly schema?: { readonly openAPIV3Schema?: object };
}

export interface Crd extends ChartObject {
  readonly spec: {
    readonly group: string;
    readonly scope: string;
    readonly names: { readonly kind: string; readonly plural: string };
    readonly versions: readonly Version[];
    readonly conversion?: { readonly strategy?: string };
  };
  readonly status?: {
    readonly storedVersions?: readonly string[];
    readonly conditions?: readonly { type: string; status: string; message?: string }[] | null;
  };
}

/** They say which release a CRD came from, and that Helm must keep it. */
const HELM_MARKS = /^(meta\.helm\.sh\/|helm\.sh\/resource-policy$|app\.kubernetes\.io\/managed-by$)/;

/** The versions that the file has dropped, and in which the cluster may still store objects. */
export function strandedVersions(wanted: Crd, live: Crd): Version[] {
  const isWanted = (name: string): boolean => wanted.spec.versions.some((version) => version.name === name);
  return live.spec.versions.filter(({ name }) => !isWanted(name) && live.status?.storedVersions?.includes(name));
}

/**
 * The merge patch that makes `live` say what the file says. It takes away what an earlier file has set, and leaves
 * what others have. A server-side apply would do that too, but refuses the extensions that many files have.
 */
export function crdPatch(wanted: Crd, live: Crd): Json {
  const { metadata, spec } = withoutEmptyBundles({ ...wanted, spec: { ...wanted.spec, versions: [] } }) as Crd;
  const ours = (live.metadata.managedFields ?? []).filter(({ manager }) => manager === FIELD_MANAGER);
  const isOurs = (...path: string[]): boolean =>
    ours.some(
      ({ fieldsV1 }) =>
        valueAt(
          fieldsV1,
          path.map((key) => `f:${key}`),
        ) !== undefined,
    );
  const cleared = (keys: readonly string[], ...path: string[]): Json =>
    Object.fromEntries(keys.filter((key) => !HELM_MARKS.test(key) && isOurs(...path, key)).map((key) => [key, null]));
  const marks = (field: 'labels' | 'annotations'): Json | undefined => {
    const patch = { ...cleared(Object.keys(live.metadata[field] ?? {}), 'metadata', field), ...metadata[field] };
    return Object.keys(patch).length > 0 ? patch : undefined;
  };

  const stranded = strandedVersions(wanted, live).map((version) => ({ ...version, served: false, storage: false }));
  let conversion: object | null | undefined = spec.conversion;
  if (live.spec.conversion?.strategy === 'Webhook' && spec.conversion?.strategy !== 'Webhook') {
    // Objects in a stranded version cannot be read without it.
    conversion = isOurs('spec', 'conversion', 'strategy') && stranded.length === 0 ? null : undefined;
  }
  const names = { ...cleared(['shortNames', 'categories'], 'spec', 'names'), ...spec.names };
  return {
    metadata: {
      resourceVersion: live.metadata.resourceVersion,
      labels: marks('labels'),
      annotations: marks('annotations'),
    },
    spec: { ...spec, names, conversion, versions: [...wanted.spec.versions, ...stranded] },
  };
}

export function withOwner(crd: ChartObject, module: string | undefined): ChartObject {
  if (module === undefined) return crd;
  return {
    ...crd,
    metadata: { ...crd.metadata, annotations: { ...crd.metadata.annotations, [CRD_OWNER_ANNOTATION]: module } },
  };
}

/** A change of the owner alone is not worth reporting. */
export function withoutOwner(crd: ChartObject): ChartObject {
  const annotations = without(crd.metadata.annotations ?? {}, CRD_OWNER_ANNOTATION);
  return {
    ...crd,
    metadata: { ...crd.metadata, annotations: Object.keys(annotations).length > 0 ? annotations : undefined },
  };
}

/** In the stored version, if that is served, so that reading needs no conversion. */
export function resourceOf({ spec: { group, scope, names, versions } }: Crd): ApiResource {
  const served = versions.filter((version) => version.served);
  const { name } = served.find(({ storage }) => storage) ?? served[0] ?? versions[0]!;
  return { apiVersion: `${group}/${name}`, kind: names.kind, plural: names.plural, namespaced: scope === 'Namespaced' };
}
