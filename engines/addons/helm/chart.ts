import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { exactJson } from '../../../core/lib/exact-json.ts';
import { digestOfFiles, writeFiles } from '../../../core/lib/files.ts';
import { listFiles, withSubcharts, type ChartFiles } from './chart-files.ts';
import type { Release } from './types.ts';

const CHART_FILE = 'Chart.yaml';
const NOT_OF_THE_CHART = new Set(['docs', 'hooks', 'images', 'lib']);

export interface Chart {
  readonly digest: string;
  /** It may call `lookup`, so only a render can tell what it would install. */
  readonly readsObjects: boolean;
  /** It may read `.Capabilities`. */
  readonly readsCapabilities: boolean;
  /** With those of its packed subcharts, and of every `crds/`. */
  readonly files: ChartFiles;
  /** Whether a file or a value has this in it. */
  readonly mentions: (pattern: RegExp) => boolean;
  /** Calls `use` with a folder that Helm can load. */
  readonly withFolder: <Result>(workDir: string, use: (dir: string) => Promise<Result>) => Promise<Result>;
}

export async function readChart({ name, chartDir, values }: Release): Promise<Chart> {
  const isComplete = existsSync(join(chartDir, CHART_FILE));
  const found = await filesIn(chartDir, '', isComplete ? new Set() : NOT_OF_THE_CHART);
  const files = new Map(found.filter(([path]) => isComplete || !/(^|\/)crds\//.test(path)));
  const expanded = withSubcharts(new Map(found));
  if (!isComplete) files.set(CHART_FILE, Buffer.from(JSON.stringify({ apiVersion: 'v2', name, version: '0.2.0' })));

  // With `tpl`, any file and any value can be a template.
  const texts = [...[...expanded].filter(([path]) => !isInCrds(path)).map(textOf), exactJson(values)];
  const templates = texts.filter((text) => text.includes('{{'));
  return {
    digest: digestOfFiles(listFiles(files)),
    readsObjects: templates.some((text) => /(\b|\\[nt])lookup\b/.test(text)),
    readsCapabilities: templates.some((text) => text.includes('Capabilities')),
    files: expanded,
    mentions: (pattern) => texts.some((text) => pattern.test(text)),
    withFolder: (workDir, use) => (isComplete ? use(chartDir) : withCopy(files, workDir, use)),
  };
}

/** Helm never renders these, and a schema's descriptions may hold any word. */
const isInCrds = (path: string): boolean => /^(charts\/[^/]+\/)*crds\//.test(path);

async function filesIn(root: string, folder: string, skipped: ReadonlySet<string>): Promise<[string, Buffer][]> {
  const names = (await readdir(join(root, folder))).sort();
  const found: [string, Buffer][] = [];
  for (const name of names) {
    const path = join(folder, name);
    const entry = await stat(join(root, path));
    if (entry.isFile()) found.push([path, await readFile(join(root, path))]);
    else if (entry.isDirectory() && !skipped.has(name)) found.push(...(await filesIn(root, path, skipped)));
  }
  return found;
}

/** A subchart that is still packed could not be read, and may do anything. */
function textOf([path, content]: [string, Buffer]): string {
  return /(^|\/)charts\/[^/]+\.tgz$/.test(path) ? '{{ lookup }}' : content.toString('latin1');
}

async function withCopy<Result>(
  files: ChartFiles,
  workDir: string,
  use: (dir: string) => Promise<Result>,
): Promise<Result> {
  const dir = await mkdtemp(join(workDir, 'chart-'));
  try {
    await writeFiles(dir, listFiles(files));
    return await use(dir);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
