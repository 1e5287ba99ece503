// Finds the paths that decide what a bundle holds. esbuild reports only the files that went into it.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Metafile } from 'esbuild';
import { pathOf } from './packages/loadable.ts';

/** What esbuild tries after a path that an import names. */
const ENDINGS = ['.tsx', '.ts', '.jsx', '.js', '.css', '.json', '.mts', '.mjs', '.cts', '.cjs'];
const TSCONFIGS = ['tsconfig.json', 'jsconfig.json'];
const PACKAGE_FILES = ['package.json', 'node_modules', 'node_modules/.package-lock.json'];

/**
 * The bundle's files, those that an import would prefer if they existed, and the settings in the folders above them.
 * Undefined if there is no such list, because an import names its files by a pattern, or one has gone since.
 */
export function sourcesOf(projectDir: string, entry: string, { inputs }: Metafile): string[] | undefined {
  const files = [resolve(projectDir, entry)];
  const rivals: string[] = [];
  for (const [input, { imports }] of Object.entries(inputs)) {
    const file = pathOf(projectDir, input);
    files.push(file);
    if (file.includes('/node_modules/')) continue;
    if (!existsSync(file) || imports.some(({ path }) => path.includes('*'))) return undefined;
    for (const { path, original = path } of imports) {
      // As written, since it may lead through a link.
      if (original.startsWith('.')) rivals.push(...withEndings(resolve(dirname(file), original)));
    }
    rivals.push(...withEndings(file), ...ENDINGS.map((ending) => dirname(file) + ending));
  }
  const settings = [...foldersAbove(files)].flatMap((folder) => [
    ...PACKAGE_FILES.map((name) => join(folder, name)),
    ...(folder.includes('/node_modules') ? [] : TSCONFIGS.flatMap((name) => [...withBases(join(folder, name))])),
  ]);
  return [...files, ...rivals, ...settings];
}

function withEndings(path: string): string[] {
  const stem = path.replace(/\.[cm]?[jt]sx?$|\.json$/, '');
  return [path, ...ENDINGS.map((ending) => stem + ending)];
}

function foldersAbove(files: readonly string[]): Set<string> {
  const folders = new Set(files.map((file) => dirname(file)));
  // The loop also reaches the entries that it adds.
  for (const folder of folders) folders.add(dirname(folder));
  return folders;
}

/** A tsconfig.json and the files that it extends by path. It may hold comments, so it is not parsed. */
function withBases(tsconfig: string): Set<string> {
  const files = new Set([tsconfig]);
  for (const file of files) {
    for (const [list] of textOf(file).matchAll(/"extends"\s*:\s*(?:\[[^\]]*|"[^"]*")/g)) {
      for (const [, base] of list.matchAll(/"([./][^"]*?)(?:\.json)?"/g))
        files.add(resolve(dirname(file), `${base}.json`));
    }
  }
  return files;
}

function textOf(file: string): string {
  try {
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  } catch {
    return '';
  }
}
