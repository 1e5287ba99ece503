import { existsSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { writeFunctionFolder } from '../compiler/bundle-folder.ts';
import { RebuildCache } from '../compiler/rebuild-cache.ts';
import { compileProject, type CompiledProject, type CompileOptions } from './compile.ts';

export interface Build extends Omit<CompiledProject, 'functions'> {
  readonly manifestPath: string;
  /** By function name: a self-contained folder whose Lambda handler is `index.handler`. */
  readonly functionDirs: Readonly<Record<string, string>>;
  /** By function name: the project's folder with a Dockerfile, for a function that is deployed as an image. */
  readonly imageDirs: Readonly<Record<string, string | undefined>>;
}

/** Validates a project and writes nothing. Throws a `ProjectError` with every fault. */
export function checkProject(projectDir: string): Promise<CompiledProject> {
  return compileProject({ projectDir: resolve(projectDir) });
}

/** Validates a project, and only then writes its manifest and bundles. */
export async function buildProject({ outDir, ...options }: CompileOptions & { outDir: string }): Promise<Build> {
  const { cache = new RebuildCache() } = options;
  const { functions, ...project } = await compileProject({ ...options, projectDir: resolve(options.projectDir) });
  const functionDirs: Record<string, string> = {};
  for (const compiled of functions) {
    const write = (): Promise<string> => writeFunctionFolder(resolve(outDir, 'functions'), compiled);
    const dir = await cache.reuse(compiled, write, outDir);
    functionDirs[compiled.spec.name] = existsSync(dir) ? dir : await write();
  }
  const imageDirs = Object.fromEntries(functions.map(({ spec, imageDir }) => [spec.name, imageDir]));

  // Renamed into place, so that a watcher starting now never reads half of it.
  const manifestPath = resolve(outDir, 'manifest.json');
  const draft = join(outDir, `.manifest-${process.pid}.json`);
  await mkdir(outDir, { recursive: true });
  await writeFile(draft, JSON.stringify(project.manifest, null, 2));
  await rename(draft, manifestPath);
  return { ...project, manifestPath, functionDirs, imageDirs };
}
