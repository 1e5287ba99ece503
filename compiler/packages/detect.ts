// Finds the packages that would not work inside a bundle.
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Metafile } from 'esbuild';
import { readPackageJson } from './package-json.ts';

const PACKAGE_FOLDER = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+(?=\/)/;
const OWN_PATH =
  /\b__(?:dir|file)name\b|\bimport\.meta\.(?:dir|file)name\b|(?:fileURLToPath\(|URL\([^(),]+,\s*)import\.meta\.url/;
/** Code that asks first can do without. */
const CHECKS_FOR_PATH = /\btypeof __(?:dir|file)name\b/;
const PLATFORM_PACKAGE = /linux-(?:x64|arm64)/;

/** Undefined for a file of the user's own. */
export const packageFolderOf = (path: string): string | undefined => PACKAGE_FOLDER.exec(path)?.[0];

/**
 * The folders of the bundle's packages that look for files beside their code, or load native code.
 * Those in `keep` stay inside, unless they import a binary, which no bundle can hold.
 */
export async function packagesToUnbundle(
  projectDir: string,
  code: string,
  { inputs }: Metafile,
  keep: ReadonlySet<string> = new Set(),
): Promise<Set<string>> {
  const found = new Set<string>();
  const seen = new Set<string>();
  const mayUsePaths = OWN_PATH.test(code);
  for (const path of Object.keys(inputs).map((input) => resolve(projectDir, input))) {
    const folder = packageFolderOf(path);
    if (folder === undefined || found.has(folder) || (keep.has(folder) && !path.endsWith('.node'))) continue;
    const isNative = path.endsWith('.node') || (!seen.has(folder) && (await looksNative(folder)));
    seen.add(folder);
    if (isNative || (mayUsePaths && (await usesOwnPath(path)))) found.add(folder);
  }
  return found;
}

/** Such a package works out its binary's path at run time, where a bundler cannot follow. */
async function looksNative(folder: string): Promise<boolean> {
  const { optionalDependencies = {} } = await readPackageJson(folder);
  return (
    existsSync(join(folder, 'binding.gyp')) ||
    Object.keys(optionalDependencies).some((name) => PLATFORM_PACKAGE.test(name))
  );
}

async function usesOwnPath(path: string): Promise<boolean> {
  const text = /\.[cm]?js$/.test(path) ? await readFile(path, 'utf8').catch(() => '') : '';
  return OWN_PATH.test(text) && !CHECKS_FOR_PATH.test(text);
}
