import { groupOf, isSecretKind, type ObjectRef } from '../../../core/kube/objects.ts';
import { yamlDocuments } from '../../../core/lib/yaml/read.ts';
import { isMap } from '../common/json.ts';
import { canonical } from './compare.ts';
import type { ChartObject, ReleaseId } from './types.ts';

/** addon-operator puts it on all that it installs, and hooks may select by it. */
export const HERITAGE = { heritage: 'addon-operator' };
export const RELEASE_NAME = 'meta.helm.sh/release-name';
const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';

/** In Helm's order of installation. */
export function parseManifest(text: string): ChartObject[] {
  // Helm splits the text first, and ignores whatever follows the first value in each part.
  const documents = text
    .split(/^---(?=\s|$)/m)
    .map((part): unknown => yamlDocuments(part, { yesAndNo: true }).next().value);
  return documents
    .flatMap((each): unknown[] =>
      isMap(each) && String(each.kind).endsWith('List') && Array.isArray(each.items) ? each.items : [each],
    )
    .filter((each): each is ChartObject => isMap(each) && isMap(each.metadata) && each.metadata.name !== undefined);
}

export function refOf({ apiVersion, kind, metadata: { name, namespace } }: ChartObject): ObjectRef {
  return { apiVersion, kind, name, ...(namespace && { namespace }) };
}

/** The same for an object in any version of its API, whether or not it spells out the release's namespace. */
export function identityOf({ apiVersion, kind, metadata }: ChartObject, { namespace }: ReleaseId): string {
  return [groupOf(apiVersion), kind, metadata.namespace || namespace, metadata.name].join('/');
}

export function identitiesOf(objects: readonly ChartObject[], release: ReleaseId): Set<string> {
  return new Set(objects.map((object) => identityOf(object, release)));
}

/** For a kind that is in no namespace, whichever one a chart has named for it. */
export function clusterWideIdentityOf(object: ChartObject, release: ReleaseId): string {
  return identityOf({ ...object, metadata: { name: object.metadata.name } }, release);
}

/** The identities of the objects that only one manifest has, or that the two have in different forms. */
export function changedObjects(a: readonly ChartObject[], b: readonly ChartObject[], release: ReleaseId): string[] {
  const index = (objects: readonly ChartObject[]): Map<string, string> =>
    new Map(objects.map((object) => [identityOf(object, release), canonical(object)]));
  const [before, after] = [index(a), index(b)];
  return [...new Set([...before.keys(), ...after.keys()])].filter((key) => before.get(key) !== after.get(key));
}

/** With the marks that it gets on its way into the cluster. */
export function asInstalled(object: ChartObject, { name, namespace }: ReleaseId): ChartObject {
  const labels = { ...HERITAGE, ...object.metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' };
  const annotations = { ...object.metadata.annotations, [RELEASE_NAME]: name, [RELEASE_NAMESPACE]: namespace };
  return {
    ...(isSecretKind(object) ? withEncodedData(object) : object),
    metadata: { ...object.metadata, labels, annotations },
  };
}

/** `NAMESPACE/NAME` of the release that an object belongs to. */
export function releaseOf({ metadata: { annotations } }: ChartObject): string | undefined {
  return annotations?.[RELEASE_NAME] && `${annotations[RELEASE_NAMESPACE]}/${annotations[RELEASE_NAME]}`;
}

export function outlivesRelease({ metadata }: ChartObject): boolean {
  return metadata.annotations?.['helm.sh/resource-policy'] === 'keep';
}

function withEncodedData({ stringData, ...secret }: ChartObject): ChartObject {
  if (!isMap(stringData)) return secret;
  const encode = (value: unknown): string => Buffer.from(typeof value === 'string' ? value : '').toString('base64');
  const encoded = Object.entries(stringData).map(([key, value]) => [key, encode(value)] as const);
  return { ...secret, data: { ...(secret.data as object), ...Object.fromEntries(encoded) } };
}
