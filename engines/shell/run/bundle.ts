import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseExactJson } from '../../../core/lib/exact-json.ts';
import { CATALOG_FILE, JQ_SCRIPT, ROOT_FOLDER, type Layout } from '../common/catalog.ts';
import { createWorkspace, removeEarlierWorkspaces, type Workspace } from '../common/workspace.ts';

/** Reads the catalog that the build has put in the bundle. Call it once, when the process starts. */
export async function openBundle<Catalog extends Layout>(bundleDir: string): Promise<Catalog> {
  // Lambda keeps /tmp when it replaces a process that crashed.
  if (process.env.LAMBDA_TASK_ROOT) await removeEarlierWorkspaces();
  return parseExactJson(await readFile(join(bundleDir, CATALOG_FILE), 'utf8')) as Catalog;
}

export function unpackBundle(bundleDir: string, layout: Layout): Promise<Workspace> {
  return createWorkspace(layout, {
    read: (path) => readFile(join(bundleDir, ROOT_FOLDER, path)),
    jqScript: () => join(bundleDir, JQ_SCRIPT),
  });
}
