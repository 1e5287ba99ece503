import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Fault } from '../../../../compiler/faults.ts';
import { isRbacFileIn } from '../../../shell/build/find-hooks.ts';
import { readDeclaredCharts } from '../read-modules.ts';
import { rbacFileFor } from './rbac-file.ts';
import type { Rendering } from './render.ts';

/**
 * Writes `rbac.yaml` in each of the folders that names a published chart and has no RBAC file, so that a
 * `hookline.yaml` is enough to install one. Resolves to a warning for each file.
 */
export async function writeFirstRights(
  projectDir: string,
  lackingDirs: readonly string[],
  rendering: Rendering,
): Promise<Fault[]> {
  const { set, files } = rendering;
  const bare = lackingDirs.filter((dir) => !files.some((file) => isRbacFileIn(dir, file)));
  if (!set.modules.some(({ dir, plainChartDir }) => plainChartDir && bare.includes(dir))) return [];
  const warnings: Fault[] = [];
  for (const { dir, chart } of await readDeclaredCharts(projectDir)) {
    if (!bare.includes(dir) || !chart || 'path' in chart) continue;
    const modules = set.modules.filter((module) => module.dir === dir);
    const { text, escalates } = await rbacFileFor(modules, rendering);
    const file = `${dir}/rbac.yaml`;
    try {
      await writeFile(join(projectDir, file), text, { flag: 'wx' });
    } catch {
      // The warning about the missing rights stands.
      continue;
    }
    const rights = escalates ? 'rights, and with "escalate" it can give itself any other' : 'rights';
    const message = `has been written for the chart. Read it and commit it: the function that runs all modules gets those ${rights}`;
    warnings.push({ file, message });
  }
  return warnings;
}
