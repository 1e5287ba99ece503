import { chmod } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { installCondaPackages } from '../../local/programs/conda.ts';
import { findProgram } from '../../core/process/programs.ts';
import { createProject } from '../support/project.ts';

export const CHECKOUT = join(import.meta.dirname, '../..');

/** A project in which every file under hooks/ with a `#!` has its execute bit, except those in `plain`. */
export async function hookProject(files: Record<string, string>, plain: string[] = []) {
  const project = await createProject(files);
  for (const [path, text] of Object.entries(files)) {
    if (/^\uFEFF?#!/.test(text) && !plain.includes(path)) await chmod(join(project.dir, path), 0o755);
  }
  return project;
}

/** A Bash hook that prints `config` for --config, and otherwise runs `body`. */
export const hook = (config: object | string, body = '') => `#!/usr/bin/env bash
if [[ $1 == --config ]]; then cat <<'CONFIG'
${typeof config === 'string' ? config : JSON.stringify(config)}
CONFIG
exit; fi
set -euo pipefail
${body}
`;

export const v1 = (config: object) => ({ configVersion: 'v1', ...config });
export const configFile = (hooks: object) => `export default ${JSON.stringify({ hooks })};`;

/** The path of a program, which is installed from conda-forge if this machine lacks it. */
export async function ensureProgram(name: string, inPackage = name) {
  if (!findProgram(name)) process.env.PATH += delimiter + (await installCondaPackages([inPackage]));
  return findProgram(name)!;
}
