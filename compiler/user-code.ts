import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import type { BuildFailure, Message, Plugin } from 'esbuild';
import { USER_CODE_FILE } from '../core/contract/file-names.ts';
import { decodeText } from '../core/lib/text.ts';
import { bundle, PACKAGE_ROOT } from './bundler.ts';
import { ProjectError, type Fault } from './faults.ts';
import { importWarnings, packageOf } from './imports.ts';
import type { BundleFile } from './programs.ts';

export interface UserCode {
  readonly code: string;
  readonly sourceMap: string;
  /** Absolute paths of the user's own files in it. */
  readonly inputs: readonly string[];
  readonly warnings: readonly Fault[];
}

// The handler and the runtime must share one copy of the API, or `instanceof` would fail between them.
const sharedApi: Plugin = {
  name: 'hookline',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^hookline$/ }, () => ({ path: './hookline/api.mjs', external: true })),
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

/** Bundles one of the user's files with all that it imports, apart from `hookline` itself. */
export async function bundleUserCode(projectDir: string, file: string): Promise<UserCode> {
  const nodePaths = ownModuleFolders();
  try {
    const { outputFiles, metafile } = await bundle({
      // Node's own order: some packages' `module` builds are meant for browsers.
      mainFields: ['main', 'module'],
      absWorkingDir: projectDir,
      entryPoints: [`./${file}`],
      outfile: USER_CODE_FILE,
      // A project without node_modules of its own can still import zod.
      nodePaths,
      plugins: [sharedApi, decodedSources],
      // Comments and paths stay out of the code, and so out of its revision.
      minifyWhitespace: true,
      legalComments: 'none',
      sourcemap: 'linked',
      sourcesContent: false,
    });
    const output = (name: string): string => outputFiles.find(({ path }) => path.endsWith(name))!.text;
    const inputs = Object.keys(metafile.inputs).filter((input) => !input.includes('node_modules/'));
    return {
      code: output(USER_CODE_FILE),
      sourceMap: output(`${USER_CODE_FILE}.map`),
      inputs: inputs.map((input) => resolve(projectDir, input)),
      warnings: await importWarnings(metafile, { absWorkingDir: projectDir, nodePaths }),
    };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    throw new ProjectError(errors.map((message) => faultFrom(message, file)));
  }
}

/** The code and its source map. `path` must be at the top of the bundle, from where the code imports the API. */
export function codeFiles({ code, sourceMap }: UserCode, path: string): BundleFile[] {
  return [
    { path, content: code.replace(/sourceMappingURL=\S+\s*$/, `sourceMappingURL=${path}.map`) },
    { path: `${path}.map`, content: sourceMap },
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
