import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { BuildFailure, BuildOptions, Message, Metafile, Plugin } from 'esbuild';
import { USER_CODE_FILE } from '../core/contract/file-names.ts';
import { messageOf } from '../core/lib/errors.ts';
import { decodeText } from '../core/lib/text.ts';
import { sourcesOf } from './bundle-sources.ts';
import { bundle, PACKAGE_ROOT } from './bundler.ts';
import { ProjectError, type Fault } from './faults.ts';
import { importWarnings, packageOf } from './imports.ts';
import { packagesToUnbundle } from './packages/detect.ts';
import { API_IMPORT, packagesThatNeedBundling } from './packages/loadable.ts';
import { unbundle } from './packages/unbundle.ts';
import type { BundleFile } from './programs.ts';

export interface UserCode {
  /** With every package inside. Revisions are made of it. */
  readonly code: string;
  /** What runs. The packages that would not work inside a bundle are files beside it. */
  readonly shipped: { readonly code: string; readonly sourceMap: string; readonly packages: readonly BundleFile[] };
  /** What can run instead, with every package inside, if Node cannot load those beside it. */
  readonly fallback?: UserCode['shipped'];
  /** Absolute paths of the user's own files in it. */
  readonly inputs: readonly string[];
  /** The paths at which a change could change it. Undefined if they are not all known. */
  readonly sources: readonly string[] | undefined;
  readonly warnings: readonly Fault[];
}

// The handler and the runtime must share one copy of the API, or `instanceof` would fail between them.
const sharedApi: Plugin = {
  name: 'hookline',
  setup: (bundler) => bundler.onResolve({ filter: /^hookline$/ }, () => ({ path: API_IMPORT, external: true })),
};

/** Leaves out libraries' JavaScript, since each match costs a round trip from esbuild. */
const USER_SOURCE = /\.m?ts$|\/(functions|modules)\/.*\.(m?js|json)$/;

// esbuild itself reads only UTF-8.
const decodedSources: Plugin = {
  name: 'decoded-sources',
  setup: (bundler) =>
    bundler.onLoad({ filter: USER_SOURCE }, async ({ path }) =>
      path.includes('/node_modules/') ? undefined : { contents: decodeText(await readFile(path)), loader: 'default' },
    ),
};

// esbuild has no loader for it. Its package is then taken out of the bundle.
const nativeCode: Plugin = {
  name: 'native-code',
  setup: (bundler) => bundler.onLoad({ filter: /\/node_modules\/.*\.node$/ }, () => ({ contents: '' })),
};

/** Bundles one of the user's files with all that it imports, apart from `hookline` itself. */
export async function bundleUserCode(projectDir: string, file: string): Promise<UserCode> {
  const { metafile, ...whole } = await bundleWith({}, projectDir, file);
  const inputs = Object.keys(metafile.inputs).filter((input) => !input.includes('node_modules/'));
  const mayUnbundle = (await packagesToUnbundle(projectDir, whole.code, metafile)).size > 0;
  const split = mayUnbundle ? await bundleWithoutPackages(projectDir, file) : undefined;
  const canFallBack = split?.packages.every(({ path }) => !path.endsWith('.node'));
  const bundled = { ...whole, packages: [] };
  return {
    code: whole.code,
    shipped: split ?? bundled,
    ...(canFallBack && { fallback: bundled }),
    inputs: inputs.map((input) => resolve(projectDir, input)),
    // Packages are shipped whole, with files that no import names.
    sources: split ? undefined : sourcesOf(projectDir, file, metafile),
    warnings: await importWarnings(metafile, { absWorkingDir: projectDir, nodePaths: ownModuleFolders() }),
  };
}

/** Undefined if every package has to stay inside. */
async function bundleWithoutPackages(projectDir: string, file: string): Promise<UserCode['shipped'] | undefined> {
  // Without esbuild's own `module` condition, it picks from a package's `exports` the files that Node will pick.
  const conditions: string[] = [];
  const { metafile, code: whole } = await bundleWith({ conditions }, projectDir, file);
  const keep = await packagesThatNeedBundling(projectDir, metafile);
  const packages = await packagesToUnbundle(projectDir, whole, metafile, keep);
  if (packages.size === 0) return undefined;
  // The hooks of all modules make one function.
  const options = { hasNeighbours: file.startsWith('modules/') };
  const { files, plugin } = await unbundle(packages, keep, projectDir, metafile, options).catch((error: unknown) => {
    const message = `cannot be shipped with its packages: ${messageOf(error)}. Use a smaller package`;
    throw new ProjectError([{ file, message }]);
  });
  const { code, sourceMap } = await bundleWith({ conditions, plugins: [plugin] }, projectDir, file);
  return { code, sourceMap, packages: files };
}

async function bundleWith(
  { plugins = [], ...options }: Pick<BuildOptions, 'conditions' | 'plugins'>,
  projectDir: string,
  file: string,
): Promise<{ code: string; sourceMap: string; metafile: Metafile }> {
  try {
    const { outputFiles, metafile } = await bundle({
      ...options,
      // Node's own order: some packages' `module` builds are meant for browsers.
      mainFields: ['main', 'module'],
      absWorkingDir: projectDir,
      entryPoints: [`./${file}`],
      outfile: USER_CODE_FILE,
      // A project without node_modules of its own can still import zod.
      nodePaths: ownModuleFolders(),
      plugins: [sharedApi, decodedSources, nativeCode, ...plugins],
      // Comments and paths stay out of the code, and so out of its revision.
      minifyWhitespace: true,
      legalComments: 'none',
      sourcemap: 'linked',
      sourcesContent: false,
    });
    const output = (name: string): string => outputFiles.find(({ path }) => path.endsWith(name))!.text;
    return { code: output(USER_CODE_FILE), sourceMap: output(`${USER_CODE_FILE}.map`), metafile };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    throw new ProjectError(errors.map((message) => faultFrom(message, file)));
  }
}

/** The code, its source map and its packages. `path` must be at the top of the bundle, from where it imports the API. */
export function codeFiles({ shipped: { code, sourceMap, packages } }: UserCode, path: string): BundleFile[] {
  return [
    { path, content: code.replace(/sourceMappingURL=\S+\s*$/, `sourceMappingURL=${path}.map`) },
    { path: `${path}.map`, content: sourceMap },
    ...packages,
  ];
}

function ownModuleFolders(): string[] {
  const folders = [join(PACKAGE_ROOT, 'node_modules'), dirname(PACKAGE_ROOT)];
  return folders.filter((folder) => folder.endsWith('node_modules') && existsSync(folder));
}

function faultFrom({ text, location, notes }: Message, entry: string): Fault {
  const missing = /^Could not resolve "([^"]+)"/.exec(text)?.[1];
  const message = missing ? `${text}: ${adviceOn(missing, notes)}` : text;
  return location ? { file: location.file, field: `line ${location.line}`, message } : { file: entry, message };
}

function adviceOn(specifier: string, notes: Message['notes']): string {
  const name = packageOf(specifier);
  if (name === undefined) return 'check the path and its letter case';
  const isInstalled = notes.some(({ location }) => location?.file.endsWith(`${name}/package.json`));
  return isInstalled ? `${name} exports no such path` : `install it with npm install ${name}`;
}
