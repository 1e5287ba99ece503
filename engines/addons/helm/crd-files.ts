import QuickLRU from 'quick-lru';
import { messageOf } from '../../../core/lib/errors.ts';
import { hashOf } from '../../../core/lib/hash.ts';
import { decodeText } from '../../../core/lib/text.ts';
import { HERITAGE, parseManifest } from './manifest.ts';
import { HelmError } from './program.ts';
import type { ChartObject } from './types.ts';

/** Parsing megabytes of YAML takes seconds, and each periodic converge needs the same files. */
const parsed = new QuickLRU<string, readonly ChartObject[]>({ maxSize: 500 });

/** The objects of a file in a `crds/` folder, with addon-operator's label. */
export function objectsInCrdFile(path: string, content: Buffer): readonly ChartObject[] {
  const text = decodeText(content);
  const key = hashOf(text);
  try {
    const objects =
      parsed.get(key) ??
      parseManifest(text).map((object) => {
        return { ...object, metadata: { ...object.metadata, labels: { ...HERITAGE, ...object.metadata.labels } } };
      });
    parsed.set(key, objects);
    return objects;
  } catch (error) {
    throw new HelmError(`${path}: ${messageOf(error)}`, { cause: error });
  }
}

/** Of two with one name, the first counts, as it does for Helm. */
export function firstOfEachName(crds: readonly ChartObject[]): ChartObject[] {
  return crds.filter((crd, index) => crds.findIndex(({ metadata }) => metadata.name === crd.metadata.name) === index);
}
