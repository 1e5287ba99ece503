import { yamlDocuments } from '../../../core/lib/yaml/read.ts';
import { isMap } from '../common/json.ts';
import { parseManifest } from './manifest.ts';
import { asYaml } from './program.ts';
import type { ChartObject } from './types.ts';

/** The text of each document. Joined, they are the manifest again. */
export const splitManifest = (manifest: string): string[] => manifest.split(/^(?=---(?:\s|$))/m);

/** The template that a document came from. */
export const sourceOf = (document: string): string | undefined => /^# Source: (.*)$/m.exec(document)?.[1];

/** Unlike `parseManifest`, it keeps lists whole, and objects that have only a `generateName`. */
export function documentsOf(text: string): Partial<ChartObject>[] {
  return [...yamlDocuments(text, { yesAndNo: true })].filter(isMap);
}

/**
 * Replaces each object that has one of `names` with what `edit` returns, or leaves it out. The text of the other
 * documents stays as it is, and most of them are not even parsed.
 */
export function editManifest(
  manifest: string,
  names: readonly string[],
  edit: (object: ChartObject) => ChartObject | undefined,
): string {
  const documents = splitManifest(manifest).map((text) => {
    if (!names.some((name) => text.includes(name))) return text;
    const objects = parseManifest(text);
    const edited = objects.map(edit);
    if (edited.every((object, index) => object === objects[index])) return text;
    const source = sourceOf(text);
    const head = source === undefined ? '---\n' : `---\n# Source: ${source}\n`;
    return edited.map((object) => (object ? `${head}${asYaml(object)}\n` : '')).join('');
  });
  return documents.join('');
}
