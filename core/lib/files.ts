import { createHash } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';

export interface FileInMemory {
  /** Its path inside the folder that it is for. */
  readonly path: string;
  readonly content: string | Buffer;
  readonly isExecutable?: boolean;
}

const OPEN_FILES = 32;

export async function writeFiles(folder: string, files: readonly FileInMemory[]): Promise<void> {
  for (const parent of new Set(files.map(({ path }) => dirname(path))))
    await mkdir(join(folder, parent), { recursive: true });
  const limit = pLimit(OPEN_FILES);
  await Promise.all(
    files.map(({ path, content, isExecutable }) =>
      limit(() => writeFile(join(folder, path), content, { mode: isExecutable ? 0o777 : 0o666 })),
    ),
  );
}

/** SHA-256 in hex. It is part of the digest in a Helm release's labels, so it must not change. */
export function digestOfFiles(files: readonly FileInMemory[]): string {
  const hash = createHash('sha256');
  for (const { path, content, isExecutable } of files)
    hash.update(`${path}\0${content.length}${isExecutable ? 'x' : ''}\0`).update(content);
  return hash.digest('hex');
}
