// Finds the packages that work only inside a bundle.
import { basename, join, resolve } from 'node:path';
import type { Metafile } from 'esbuild';
import { packageOf } from '../imports.ts';
import { packageFolderOf } from './detect.ts';
import { readPackageJson } from './package-json.ts';

type Import = Metafile['inputs'][string]['imports'][number];

/** How a bundle imports `hookline`. */
export const API_IMPORT = './hookline/api.mjs';
const NODE_FILE = /\.(?:[cm]?js|json|node)$/;

/** esbuild may add a file's import attributes to its name. */
export const pathOf = (projectDir: string, input: string): string =>
  resolve(projectDir, input.replace(/ with \{.*$/, ''));

/** The folders of the packages that import `hookline` or that Node cannot load, and of all that import those. */
export async function packagesThatNeedBundling(projectDir: string, { inputs }: Metafile): Promise<Set<string>> {
  const found = new Set<string>();
  const importers = new Map<string, Set<string>>();
  for (const [input, { imports, format }] of Object.entries(inputs)) {
    const folder = packageFolderOf(resolve(projectDir, input));
    if (folder === undefined) continue;
    if (!NODE_FILE.test(pathOf(projectDir, input))) found.add(folder);
    for (const imported of imports) {
      if (imported.path === API_IMPORT || (format === 'esm' && imported.kind === 'require-call')) found.add(folder);
      if (imported.external) continue;
      const path = pathOf(projectDir, imported.path);
      const target = packageFolderOf(path);
      if (target === undefined || !(await doesNodeFollow(imported, path, target))) found.add(folder);
      else importers.set(target, (importers.get(target) ?? new Set<string>()).add(folder));
    }
  }
  // The loop also reaches the entries that it adds.
  for (const folder of found) for (const importer of importers.get(folder) ?? []) found.add(importer);
  return found;
}

/** Unlike a bundler, Node ignores a package's `module`, and its `import` guesses no extension, index or type. */
async function doesNodeFollow(imported: Import, path: string, folder: string): Promise<boolean> {
  const { original = '', kind, with: attributes } = imported;
  const isRequired = kind === 'require-call' || kind === 'require-resolve';
  if (!isRequired && path.endsWith('.json') && !attributes?.type) return false;
  const name = packageOf(original);
  if (name !== undefined) {
    const { exports, main } = await readPackageJson(folder);
    if (exports) return true;
    if (name === original) return Boolean(main) || path === join(folder, 'index.js');
  }
  return isRequired || original.startsWith('#') || basename(original) === basename(path);
}
