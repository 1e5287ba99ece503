import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, chmod, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { FunctionSpec } from '../core/contract/manifest.ts';
import { digestOfFiles, writeFiles } from '../core/lib/files.ts';
import type { CompiledFunction, Engine } from './engine.ts';
import { bundleRuntime, type BundleFile } from './programs.ts';

/** Writes what Lambda gets. The folder is named after its content, so a rebuild never touches one in use. */
export async function writeFunctionFolder(
  parent: string,
  { spec, files: own, runtime }: CompiledFunction & Pick<Engine, 'runtime'>,
): Promise<string> {
  const files = [
    entryModule(spec),
    ...new Map(own.map((file) => [file.path, file])).values(),
    ...(await bundleRuntime(runtime)),
  ];
  const folder = join(parent, `${spec.name}-${digestOfFiles(files).slice(0, 12)}`);
  if (existsSync(folder)) return folder;

  await mkdir(parent, { recursive: true });
  const draft = await mkdtemp(join(parent, '.draft-'));
  try {
    await writeFiles(draft, files);
    // Lambda runs the code as another user.
    await chmod(draft, 0o755);
    await rename(draft, folder);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    if (!existsSync(folder)) throw error;
  }
  return folder;
}

function entryModule(spec: FunctionSpec): BundleFile {
  const content = `import { createLambdaHandler } from './hookline/runtime.mjs';
const spec = ${JSON.stringify(spec, null, 2)};
export const handler = await createLambdaHandler(spec, import.meta.dirname);
`;
  return { path: 'index.mjs', content };
}
