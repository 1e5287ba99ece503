import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, chmod, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import type { FunctionSpec } from '../core/contract/manifest.ts';
import type { CompiledFunction, Engine } from './engine.ts';
import { bundleRuntime, type BundleFile } from './programs.ts';

const OPEN_FILES = 32;

export async function writeFiles(folder: string, files: readonly BundleFile[]): Promise<void> {
  for (const parent of new Set(files.map(({ path }) => dirname(path))))
    await mkdir(join(folder, parent), { recursive: true });
  const limit = pLimit(OPEN_FILES);
  await Promise.all(
    files.map(({ path, content, isExecutable }) =>
      limit(() => writeFile(join(folder, path), content, { mode: isExecutable ? 0o777 : 0o666 })),
    ),
  );
}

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
  const hash = createHash('sha256');
  for (const { path, content, isExecutable } of files)
    hash.update(`${path}\0${content.length}${isExecutable ? 'x' : ''}\0`).update(content);
  const folder = join(parent, `${spec.name}-${hash.digest('hex').slice(0, 12)}`);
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
