import { readFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';
import type { BundleFile } from '../../compiler/programs.ts';
import { decodeText } from '../../core/lib/text.ts';

interface SourceMap {
  readonly sources: readonly string[];
}

/** The build's own maps are at the top of a bundle. */
const OWN_MAP = /^[^/]+\.mjs\.map$/;

/** A bundle's maps name files by their paths in the project, which Node and debuggers would look for in the bundle. */
export function withAbsoluteSources(files: readonly BundleFile[], projectDir: string): BundleFile[] {
  const root = pathToFileURL(`${projectDir}/`);
  return files.map((file) => {
    const { path, content } = file;
    if (!OWN_MAP.test(path)) return file;
    const map = JSON.parse(content.toString()) as SourceMap;
    return { path, content: JSON.stringify({ ...map, sources: map.sources.map((source) => new URL(source, root)) }) };
  });
}

/** Puts each map, with the text of its absolute sources, in its code. A browser's debugger cannot open files. */
export function withInlineMaps(files: readonly BundleFile[]): Promise<BundleFile[]> {
  const maps = new Map(files.filter(({ path }) => OWN_MAP.test(path)).map(({ path, content }) => [path, content]));
  async function inline(file: BundleFile): Promise<BundleFile> {
    const { path, content } = file;
    const text = maps.get(`${path}.map`)?.toString();
    if (text === undefined) return file;
    const map = JSON.parse(text) as SourceMap;
    const sourcesContent = await Promise.all(
      map.sources.map((url) => readFile(new URL(url)).then(decodeText, () => null)),
    );
    const data = Buffer.from(JSON.stringify({ ...map, sourcesContent })).toString('base64');
    const link = `sourceMappingURL=data:application/json;base64,${data}`;
    return { path, content: content.toString().replace(/sourceMappingURL=\S+\s*$/, link) };
  }
  return Promise.all(files.map(inline));
}
