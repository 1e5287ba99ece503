import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../core/lib/errors.ts';
import type { BundleFile } from './programs.ts';

/** Lambda takes 250 MB, with its layers and Hookline's own code. */
const MAX_MEGABYTES = 200;
/** The last are `dev`'s secrets. */
const LEFT_OUT = /^(node_modules|\.git|\.hookline|\.env(\..*)?)$/;

/**
 * Reads files and folders for a bundle. `sources` has the absolute path of each, by its path in the bundle.
 * Below the top of a package, a `node_modules` holds code that the package imports by its path.
 */
export async function copyOf(
  sources: ReadonlyMap<string, string>,
  { arePackages = false } = {},
): Promise<BundleFile[]> {
  const found: { path: string; source: string; isExecutable: boolean }[] = [];
  let bytes = 0;
  async function visit(path: string, link: string, above: readonly string[]): Promise<void> {
    const source = await realpath(link).catch((error: unknown) => {
      if (above.length === 0 || codeOf(error) !== 'ENOENT') throw error;
    });
    // A link may lead nowhere, or back to a folder above it.
    if (source === undefined || above.includes(source)) return;
    const stats = await stat(source);
    if (stats.isFile()) {
      found.push({ path, source, isExecutable: (stats.mode & 0o100) !== 0 });
      if ((bytes += stats.size) > MAX_MEGABYTES * 1e6)
        throw new Error(`with ${path}, that is over ${MAX_MEGABYTES} MB`);
    }
    const isKept = (name: string): boolean =>
      !LEFT_OUT.test(name) || (name === 'node_modules' && arePackages && above.length > 0);
    const names = stats.isDirectory() ? (await readdir(source)).filter(isKept) : [];
    for (const name of names.sort()) await visit(join(path, name), join(source, name), [...above, source]);
  }
  for (const [path, source] of sources) await visit(path, source, []);

  const files: BundleFile[] = [];
  for (const { source, ...file } of found) files.push({ ...file, content: await readFile(source) });
  return files;
}
