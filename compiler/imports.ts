// Finds the packages that a user's file imports and the project lacks, where the bundle builds all the same.
import { existsSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import type { Metafile, Plugin, ResolveResult } from 'esbuild';
import { bundle, PACKAGE_ROOT } from './bundler.ts';
import type { Fault } from './faults.ts';
import { readPackageJson } from './packages/package-json.ts';

type Import = Metafile['inputs'][string]['imports'][number];

interface Lookup {
  readonly absWorkingDir: string;
  /** The folders with Hookline's own dependencies. */
  readonly nodePaths: string[];
}

/** Hookline's API takes zod's schemas, so a project may use Hookline's copy. */
const PROVIDED = ['hookline', 'zod'];
const PACKAGE_NAME = /^(?:@[\w.-]+\/)?\w[\w.-]*(?=\/|$)/;

/** Undefined for a path, or for anything else that npm cannot install. */
export function packageOf(specifier: string): string | undefined {
  return isBuiltin(specifier) ? undefined : PACKAGE_NAME.exec(specifier)?.[0];
}

export async function importWarnings({ inputs }: Metafile, lookup: Lookup): Promise<Fault[]> {
  const warnings: Fault[] = [];
  for (const [file, { imports }] of Object.entries(inputs)) {
    if (file.includes('node_modules/') || isFromModuleLibrary(file)) continue;
    for (const imported of imports) {
      const message = await doubtAbout(imported, dirname(resolve(lookup.absWorkingDir, file)), lookup);
      if (message) warnings.push({ file, message });
    }
  }
  return warnings;
}

/** Users copy the modules that come with Hookline, and those are meant to use its packages. */
const isFromModuleLibrary = (file: string): boolean =>
  file.startsWith('modules/') && existsSync(join(PACKAGE_ROOT, file));

async function doubtAbout(imported: Import, folder: string, lookup: Lookup): Promise<string | undefined> {
  const specifier = imported.original ?? imported.path;
  const name = packageOf(specifier);
  if (name === undefined || PROVIDED.includes(name)) return undefined;
  const fix = `run npm install ${name}`;
  // esbuild passes over an import that is unused or names only types, and one whose failure is caught.
  if (imported.external) {
    const forms = [specifier, `${name}/package.json`, `@types/${name.replace(/^@(.*)\//, '$1__')}/package.json`];
    return (await isAnyFound(forms, folder, lookup)) ? undefined : `imports ${name}, which is not installed: ${fix}`;
  }
  const path = resolve(lookup.absWorkingDir, imported.path);
  const isBorrowed = lookup.nodePaths.some((own) => path.startsWith(join(own, name, '/')));
  if (!isBorrowed || (await isDeclared(name, folder))) return undefined;
  return `imports ${name}, which is not in package.json. The copy that it gets may change or go with any update: ${fix}`;
}

/** Asks esbuild, which also knows the `paths` of tsconfig.json. */
async function isAnyFound(specifiers: readonly string[], resolveDir: string, lookup: Lookup): Promise<boolean> {
  let results: ResolveResult[] = [];
  const setup: Plugin['setup'] = (bundler) =>
    bundler.onStart(async () => {
      results = await Promise.all(
        specifiers.map((each) => bundler.resolve(each, { resolveDir, kind: 'import-statement' })),
      );
    });
  await bundle({ ...lookup, stdin: { contents: '' }, plugins: [{ name: 'lookup', setup }] });
  return results.some(({ errors }) => errors.length === 0);
}

/** In the package.json of this folder or of any above it, as in a workspace. */
async function isDeclared(name: string, folder: string): Promise<boolean> {
  const { dependencies, devDependencies, optionalDependencies, peerDependencies } = await readPackageJson(folder);
  if (name in { ...dependencies, ...devDependencies, ...optionalDependencies, ...peerDependencies }) return true;
  return dirname(folder) !== folder && isDeclared(name, dirname(folder));
}
