import { join, relative, resolve } from 'node:path';
import type { Metafile, OnResolveResult, Plugin } from 'esbuild';
import { digestOfFiles } from '../../core/lib/files.ts';
import { copyOf } from '../copied-files.ts';
import { packageOf } from '../imports.ts';
import type { BundleFile } from '../programs.ts';
import { packageFolderOf } from './detect.ts';
import { layOut } from './layout.ts';
import { pathOf } from './loadable.ts';

export interface Unbundled {
  /** The packages, and all that they depend on. */
  readonly files: readonly BundleFile[];
  /** Makes a bundle load them from there. */
  readonly plugin: Plugin;
}

const SHIM = 'unbundled';

/**
 * `metafile` is that of a bundle with these packages in it. The bundle shares their dependencies with them, so that
 * each exists once, apart from those in `keep`. With `hasNeighbours`, other bundles lie in the same folder.
 */
export async function unbundle(
  packages: ReadonlySet<string>,
  keep: ReadonlySet<string>,
  projectDir: string,
  { inputs }: Metafile,
  { hasNeighbours }: { hasNeighbours: boolean },
): Promise<Unbundled> {
  const { folders, places } = await layOut(packages, importsByPackage(projectDir, inputs));
  const files = await copyOf(folders, { arePackages: true });
  const home = hasNeighbours ? homeOf(files) : '.';
  const redirects = new Map<string, OnResolveResult>();
  for (const [importer, { imports }] of Object.entries(inputs)) {
    for (const { path: input, original } of imports) {
      const folder = packageFolderOf(resolve(projectDir, input));
      const place = folder && places.get(folder);
      if (!place || (keep.has(folder) && !packages.has(folder))) continue;
      const path = `./${join(home, place, relative(folder, pathOf(projectDir, input)))}`;
      // Through a shim, since Node finds only some of a CommonJS module's named exports.
      const isModule = inputs[input]?.format === 'esm' && !path.endsWith('.json');
      const redirect = isModule ? { path, external: true } : { path, namespace: SHIM };
      redirects.set(`${resolve(projectDir, importer)}\0${original}`, redirect);
    }
  }
  const plugin: Plugin = {
    name: SHIM,
    setup(bundler) {
      bundler.onResolve({ filter: /./, namespace: 'file' }, ({ importer, path }) =>
        redirects.get(`${importer}\0${path}`),
      );
      bundler.onResolve({ filter: /./, namespace: SHIM }, ({ path }) => ({ path, external: true }));
      bundler.onLoad({ filter: /./, namespace: SHIM }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
    },
  };
  return { files: files.map((file) => ({ ...file, path: join(home, file.path) })), plugin };
}

/** Named after its content, so that bundles share it only if their packages are the same. */
function homeOf(files: readonly BundleFile[]): string {
  return `packages-${digestOfFiles(files).slice(0, 12)}`;
}

function importsByPackage(
  projectDir: string,
  inputs: Metafile['inputs'],
): Map<string, Map<string, string | undefined>> {
  const found = new Map<string, Map<string, string | undefined>>();
  for (const [importer, { imports }] of Object.entries(inputs)) {
    const folder = packageFolderOf(resolve(projectDir, importer));
    if (folder === undefined) continue;
    for (const { path, original, external } of imports) {
      const name = original && !external && packageOf(original);
      if (!name) continue;
      const target = packageFolderOf(resolve(projectDir, path));
      found.set(folder, (found.get(folder) ?? new Map<string, string | undefined>()).set(name, target));
    }
  }
  return found;
}
