import { join, posix } from 'node:path';
import * as z from 'zod';
import { copyOf } from '../../../compiler/copied-files.ts';
import { ProjectError } from '../../../compiler/faults.ts';
import type { BundleFile } from '../../../compiler/programs.ts';
import { USER_CODE_FILE } from '../../../core/contract/file-names.ts';
import { codeOf, messageOf } from '../../../core/lib/errors.ts';

/** What a bundle has at its top already. */
const TAKEN = ['index.mjs', USER_CODE_FILE, `${USER_CODE_FILE}.map`, 'hookline', 'node_modules'];

export const filesSchema = z.array(
  z
    .string()
    .transform((path) => posix.normalize(path).replace(/(?<=.)\/$/, ''))
    .refine((path) => !/^(\/|\.\.?(\/|$))/.test(path), 'must be a file or folder inside the project, such as templates')
    .refine((path) => !TAKEN.includes(path.split('/')[0]!), 'has a name that the bundle uses itself: rename it'),
);

/** The files that a handler reads at run time. They have the same paths in its bundle as in the project. */
export async function shippedFiles(projectDir: string, file: string, paths: readonly string[]): Promise<BundleFile[]> {
  try {
    return await copyOf(new Map(paths.map((path) => [path, join(projectDir, path)])));
  } catch (error) {
    const advice =
      codeOf(error) === 'ENOENT' ? 'Write paths from the project folder, in their letter case' : 'Name other files';
    throw new ProjectError([{ file, field: 'files', message: `cannot be shipped: ${messageOf(error)}. ${advice}` }]);
  }
}
