import { realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { readPackageJson } from './package-json.ts';

export interface Layout {
  /** By its place in the bundle, each package's real folder. */
  readonly folders: ReadonlyMap<string, string>;
  /** By real folder, the first place of each package. */
  readonly places: ReadonlyMap<string, string>;
}

/** Versions that need each other in a circle could be nested for ever. */
const MAX_PACKAGES = 5000;

/**
 * Lays out packages and all that they depend on, so that Node finds for each the version that it finds in the project.
 * The project's own layout will not do, since it may be made of links. `imported` has, by real folder, the names
 * that a package imports and the folders that the bundler found for them, since its package.json may not list them all.
 */
export async function layOut(
  roots: Iterable<string>,
  imported: ReadonlyMap<string, ReadonlyMap<string, string | undefined>>,
): Promise<Layout> {
  const folders = new Map<string, string>();
  const places = new Map<string, string>();
  function place(name: string, folder: string, dependent: string): void {
    const visible = lookupPaths(dependent, name).find((path) => folders.has(path));
    if (visible !== undefined && folders.get(visible) === folder) return;
    const path = join(visible === undefined ? '.' : dependent, 'node_modules', name);
    folders.set(path, folder);
    if (!places.has(folder)) places.set(folder, path);
  }
  const nameOf = (folder: string): string => folder.split('/node_modules/').at(-1)!;
  for (const [index, root] of [...roots].entries()) place(nameOf(root), root, `node_modules/.${index}`);
  // The loop also reaches the entries that it adds.
  for (const [path, folder] of folders) {
    if (folders.size > MAX_PACKAGES) throw new Error(`its packages depend on over ${MAX_PACKAGES} others`);
    const { dependencies, optionalDependencies, peerDependencies } = await readPackageJson(folder);
    const listed = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies });
    for (const name of new Set([...listed, ...(imported.get(folder)?.keys() ?? [])])) {
      // The function has its own copy.
      if (name === 'hookline') continue;
      const installed = (await findInstalled(name, folder)) ?? imported.get(folder)?.get(name);
      if (installed !== undefined) place(name, installed, path);
    }
  }
  return { folders, places };
}

/** Where Node looks for a package, nearest first. */
function lookupPaths(from: string, name: string): string[] {
  const above = dirname(from) === from ? [] : lookupPaths(dirname(from), name);
  return [join(from, 'node_modules', name), ...above];
}

async function findInstalled(name: string, from: string): Promise<string | undefined> {
  if (name.split('/').includes('..')) return undefined;
  for (const path of lookupPaths(from, name)) {
    const real = await realpath(path).catch(() => undefined);
    if (real !== undefined) return real;
  }
  return undefined;
}
