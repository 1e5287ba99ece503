import { isDeepStrictEqual } from 'node:util';
import type { LoadedFile } from '../compiler/code-loader.ts';
import { crdNameOf } from '../compiler/crds/name.ts';
import type { FaultList } from '../compiler/faults.ts';
import type { RebuildCache } from '../compiler/rebuild-cache.ts';
import { isRecord } from '../compiler/schemas/parts.ts';
import { FUNCTIONS_FOLDER } from '../core/contract/file-names.ts';
import type { Crd } from '../core/contract/manifest.ts';

/** The CRDs of every kind that the files name, each once. */
export async function crdsOf(files: readonly LoadedFile[], faults: FaultList, cache: RebuildCache): Promise<Crd[]> {
  const found = new Map<string, { file: string; crd: Crd }>();
  for (const { file, resources } of files.filter((each) => each.resources.length > 0)) {
    const { compileCrd } = await import('../compiler/crds/crd.ts');
    const compile = (definition: object): Promise<Crd> => cache.reuse(definition, () => compileCrd(file, definition));
    for (const crd of await faults.collectEach(resources, compile)) {
      const { name } = crd.metadata;
      const first = found.get(name) ?? found.set(name, { file, crd }).get(name)!;
      if (isDeepStrictEqual(first.crd, crd)) continue;
      const message = `defines ${name} otherwise than ${first.file} does: define it once in functions/lib/, and import it`;
      faults.add([{ file, field: 'defineResource', message }]);
    }
  }
  const converted = files.map(convertedCrd);
  for (const [name, { file, crd }] of found) {
    const { names, versions } = crd.spec as { names: { kind: string; plural: string }; versions: unknown[] };
    if (versions.length === 1 || converted.includes(name)) continue;
    const fix = `add ${FUNCTIONS_FOLDER}/convert-${names.plural}.ts with export default defineConversion({ crd: ${names.kind} })`;
    faults.add([{ file, field: `${names.kind}.versions`, message: `no function converts between them: ${fix}` }]);
  }
  return [...found.values()].map(({ crd }) => crd);
}

/** The name of the CRD that a file gives to `defineConversion`. */
function convertedCrd({ exported: { crd } }: LoadedFile): unknown {
  const isKind = isRecord(crd) && typeof crd.apiVersion === 'string' && typeof crd.kind === 'string';
  return isKind ? crdNameOf(crd as { apiVersion: string; kind: string }) : crd;
}
