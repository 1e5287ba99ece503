// Bundles of Hookline's own code: the watcher, the worker, and each engine's runtime.
import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import type { BuildOptions } from 'esbuild';
import type { FileInMemory } from '../core/lib/files.ts';
import { cachedBuild } from './build-cache.js';
import { bundle, NODE_BUNDLE, PACKAGE_ROOT } from './bundler.ts';

export type BundleFile = FileInMemory;

/** Absolute paths of source files. Each becomes `hookline/KEY.mjs` in a function's bundle. */
export interface RuntimeEntryPoints {
  /** Exports `createLambdaHandler(spec, bundleDir)`. */
  readonly runtime: string;
  /** `API_ENTRY`, if users' code in the bundle may import `hookline`. */
  readonly api?: string;
  readonly [key: string]: string | undefined;
}

export const API_ENTRY: string = join(PACKAGE_ROOT, 'api/index.ts');
export const WATCHER_ENTRY: string = join(PACKAGE_ROOT, 'watcher/main.ts');

/** One self-contained ES module. */
export async function programText(entry: string): Promise<string> {
  const [program] = await bundleOwnCode({ entryPoints: [entry], outfile: 'program.mjs' });
  return program!.content.toString();
}

/** The module `NAME.mjs`, with a chunk for whatever it imports only on demand. V8 keeps all source text that it loads. */
export function programChunks(entry: string, name: string): Promise<BundleFile[]> {
  return bundleOwnCode({ entryPoints: { [name]: entry }, outdir: 'program', chunkNames: '[hash]', splitting: true });
}

export async function bundleProgram({ entry, outFile }: { entry: string; outFile: string }): Promise<void> {
  await mkdir(dirname(outFile), { recursive: true });
  await writeFile(outFile, await programText(entry));
}

export function bundleWatcher(outFile: string): Promise<void> {
  return bundleProgram({ entry: WATCHER_ENTRY, outFile });
}

const runtimes = new Map<string, Promise<BundleFile[]>>();

/** The files of a bundle's `hookline/` folder, built once per process. */
export function bundleRuntime(entryPoints: Partial<RuntimeEntryPoints>): Promise<BundleFile[]> {
  const key = JSON.stringify(entryPoints);
  if (!runtimes.has(key)) runtimes.set(key, bundleChunks(entryPoints as Record<string, string>));
  return runtimes.get(key)!;
}

/** In chunks, so that a cold start parses the SQS, S3 and Secrets Manager clients only when it needs them. */
async function bundleChunks(entryPoints: Record<string, string>): Promise<BundleFile[]> {
  const options = { entryPoints, outdir: 'hookline', chunkNames: '[hash]', splitting: true };
  const files = await bundleOwnCode(options);
  return files.map(({ path, content }) => ({ path: `hookline/${path}`, content }));
}

async function bundleOwnCode(own: BuildOptions): Promise<BundleFile[]> {
  // An installed package has no tsconfig.json, and a user's must not apply.
  const tsconfigRaw = { compilerOptions: { verbatimModuleSyntax: true } };
  const options = { ...NODE_BUNDLE, ...own, absWorkingDir: PACKAGE_ROOT, minify: true, tsconfigRaw };
  const folder = await cachedBuild(PACKAGE_ROOT, options, async (outDir) => {
    const { outputFiles, metafile } = await bundle(options);
    for (const { path, contents } of outputFiles) await writeFile(join(outDir, basename(path)), contents);
    // package.json pins esbuild's version.
    return ['package.json', ...Object.keys(metafile.inputs)].map((input) => resolve(PACKAGE_ROOT, input));
  });
  const names = (await readdir(folder)).sort();
  return Promise.all(names.map(async (path) => ({ path, content: await readFile(join(folder, path)) })));
}
