import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { hasWebhooks } from '../core/contract/webhook.ts';
import { createTempDir } from '../core/process/leftovers.ts';
import { buildProject, bundleProgram, type Build } from '../project/index.ts';
import { prepareHookTools, type FunctionTools, type ToolOptions } from './hook-tools.ts';
import type { PodPrograms } from './kubernetes/workloads.ts';
import { packPodPrograms } from './pod-programs.ts';

/** Everything that a deployment is made from. Its contents are not public API. */
export interface Project {
  readonly build: Build;
  readonly podPrograms: PodPrograms;
  /** By the name of each function that runs executables. */
  readonly hookTools: ReadonlyMap<string, FunctionTools>;
  /** The installer's Lambda code. */
  readonly installerDir: string;
  /** The code of the Lambda that names queues. */
  readonly queueNamesDir: string;
  /** The code of the Lambda that retires webhooks. It is there only if the project has any. */
  readonly retirementDir: string;
  /** A temporary folder. It is deleted when this process ends, after CDK has copied its assets. */
  readonly scratchDir: string;
}

const INSTALLER_ENTRY = join(import.meta.dirname, 'installer/main.ts');
const QUEUE_NAMES_ENTRY = join(import.meta.dirname, 'queue-names/main.ts');
const RETIREMENT_ENTRY = join(import.meta.dirname, 'retirement/main.ts');

/** Validates and bundles a project folder, since a construct cannot await that. Throws all of its faults at once. */
export async function loadProject(projectDir = '.', tools: ToolOptions = {}): Promise<Project> {
  if (!statSync(projectDir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`The project ${resolve(projectDir)} is not a folder`);
  }
  const { path: scratchDir } = await createTempDir('deploy');

  const build = await buildProject({ projectDir: resolve(projectDir), outDir: join(scratchDir, 'build') });
  const installerDir = join(scratchDir, 'installer');
  const queueNamesDir = join(scratchDir, 'queue-names');
  const retirementDir = join(scratchDir, 'retirement');
  const [podPrograms, hookTools] = await Promise.all([
    packPodPrograms(build.manifest),
    prepareHookTools(build, { projectDir, scratchDir, kubectl: tools.kubectl, jq: tools.jq }),
    bundleProgram({ entry: INSTALLER_ENTRY, outFile: join(installerDir, 'index.mjs') }),
    bundleProgram({ entry: QUEUE_NAMES_ENTRY, outFile: join(queueNamesDir, 'index.mjs') }),
    build.manifest.functions.some(hasWebhooks) &&
      bundleProgram({ entry: RETIREMENT_ENTRY, outFile: join(retirementDir, 'index.mjs') }),
  ]);
  return { build, podPrograms, hookTools, installerDir, queueNamesDir, retirementDir, scratchDir };
}
