import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { parseJson } from '../../core/lib/json.ts';
import { decodeText } from '../../core/lib/text.ts';

const list = z.record(z.string(), z.unknown()).optional().catch(undefined);
const packageSchema = z.object({
  main: z.unknown().optional(),
  exports: z.unknown().optional(),
  dependencies: list,
  devDependencies: list,
  optionalDependencies: list,
  peerDependencies: list,
});

/** The entry points and lists of dependencies in a folder's package.json. One that is missing or damaged has none. */
export async function readPackageJson(folder: string): Promise<z.infer<typeof packageSchema>> {
  const text = await readFile(join(folder, 'package.json')).then(decodeText, () => '');
  return packageSchema.safeParse(parseJson(text)).data ?? {};
}
