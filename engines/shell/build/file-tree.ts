import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { BundleFile } from '../../../compiler/programs.ts';
import { exactJson } from '../../../core/lib/exact-json.ts';
import { CATALOG_FILE, ROOT_FOLDER, type Layout } from '../common/catalog.ts';
import { readMounts, type RootFile } from './read-files.ts';

const DISPATCHER = 'frameworks/shell/hook.sh';
const CONTEXT_READER = 'frameworks/shell/context.sh';
/** What is appended to the framework's files in a bundle. The modules' revision hashes those, so they cannot change. */
const ADDITIONS = new Map([
  [DISPATCHER, 'framework/review.sh'],
  [CONTEXT_READER, 'framework/jq-paths.sh'],
]);

/** The files that executables would find in the operator's image: the user's, and the shell framework. */
export interface FileTree {
  readonly layout: Layout;
  readonly files: ReadonlyMap<string, RootFile>;
}

/** `mounts` are the absolute paths under which scripts name the user's files. */
export async function fileTreeOf(own: readonly RootFile[], mounts: string[], namespace: string): Promise<FileTree> {
  const framework = await readMounts(import.meta.dirname, {
    '/shell_lib.sh': 'framework/shell_lib.sh',
    [`/${CONTEXT_READER}`]: 'framework/context.sh',
    [`/${DISPATCHER}`]: 'framework/hook.sh',
  });
  const files = new Map([...framework, ...own].map((file) => [file.path, file]));
  const layout: Layout = {
    files: [...files.values()].map(({ path, executable }) => ({ path, executable })),
    mounts: ['/shell_lib.sh', '/frameworks/shell', ...mounts],
    namespace,
  };
  return { layout, files };
}

/** The tree's part of a bundle, with the catalog from which the runtime lays it out. */
export function bundleFilesOf({ files }: FileTree, catalog: Layout): BundleFile[] {
  return [
    { path: CATALOG_FILE, content: exactJson(catalog) },
    ...[...files.values()].map((file) => ({ path: `${ROOT_FOLDER}/${file.path}`, content: deployedContent(file) })),
  ];
}

export function deployedContent({ path, content }: RootFile): Buffer {
  // A file of the user's may have taken the place of the framework's.
  const addition = ADDITIONS.has(path) && content.includes('hookline::') && ADDITIONS.get(path);
  return addition ? Buffer.concat([content, readFileSync(join(import.meta.dirname, addition))]) : content;
}
