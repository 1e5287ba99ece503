import { mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeText } from '../../../core/lib/text.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import type { HookDetails } from '../common/catalog.ts';
import { hookEnvironment } from '../common/environment.ts';
import { SERVICE_ACCOUNT } from '../common/in-cluster-login.ts';
import { execute, type Execution } from '../../../core/process/execute.ts';
import { removeFolder, type Workspace } from '../common/workspace.ts';
import type { Logger } from '../../../core/lib/log.ts';
import type { Services } from '../../../runtime/services/services.ts';
import { openClusterAccess } from './cluster-access.ts';

/** Where programs run, and as whom. */
export interface ProgramContext extends Pick<HookDetails, 'env' | 'awsCredentials'> {
  readonly workspace: Workspace;
  readonly namespace: string;
  readonly services: Services;
  readonly log: Logger;
}

export interface Program<Variable extends string> extends Omit<Execution, 'env' | 'runDir'> {
  /** By the variable that holds its path: the name of a file, which is empty unless `inputs` has its content. */
  readonly files: Readonly<Record<Variable, string>>;
  readonly inputs?: Readonly<Partial<Record<Variable, string>>>;
}

export interface Ended<Variable extends string> {
  /** How the program failed, if it did. */
  readonly ending: string | undefined;
  readonly read: (variable: Variable) => string;
}

const MAX_FILE_MEGABYTES = 16;

/** Calls `use` with a fresh folder, and an environment in which the function's own identity reaches the cluster. */
export async function withRunFolder<Result>(
  site: ProgramContext,
  use: (runDir: string, env: NodeJS.ProcessEnv) => Promise<Result>,
): Promise<Result> {
  const { workspace, namespace, services, log } = site;
  // Synchronous throughout, since a trip to the thread pool costs more than each of these calls.
  const runDir = mkdtempSync(join(workspace.dir, 'run-'));
  try {
    const access = await openClusterAccess(services, { workspace, runDir, namespace });
    const env: NodeJS.ProcessEnv = { ...access.env, ...hookEnvironment(site, workspace, runDir) };
    // One `env` or `set -x` would print them.
    services.mask.learnTexts([env.AWS_SECRET_ACCESS_KEY, env.AWS_SESSION_TOKEN, env.AWS_CONTAINER_AUTHORIZATION_TOKEN]);
    return await use(runDir, env).finally(access.close);
  } finally {
    await removeFolder(runDir).catch((error: unknown) =>
      log.warn("the run's folder is left", { reason: messageOf(error) }),
    );
  }
}

/** Runs a program, and calls `finish` while the files that it wrote are still there. */
export function runProgram<Variable extends string, Result>(
  { files, inputs, ...execution }: Program<Variable>,
  site: ProgramContext,
  finish: (ended: Ended<Variable>) => Result | Promise<Result>,
): Promise<Result> {
  return withRunFolder(site, async (runDir, env) => {
    const paths = Object.entries<string>(files).map(([variable, name]) => [variable, join(runDir, name)] as const);
    for (const [variable, path] of paths) writeFileSync(path, inputs?.[variable as Variable] ?? '');
    const ending = await execute({ ...execution, env: { ...env, ...Object.fromEntries(paths) }, runDir }).catch(
      (error: unknown) => `could not start, perhaps for want of its interpreter (${messageOf(error)})`,
    );
    const read = (variable: Variable): string => {
      const text = readOutput(join(runDir, files[variable]), variable);
      // A compiled program that puts the path in a manifest or a value means that of a Pod.
      const { accountAlias } = site.workspace;
      return accountAlias ? text.replaceAll(accountAlias.path, SERVICE_ACCOUNT) : text;
    };
    return finish({ ending, read });
  });
}

/** `stderrTail` names the workspace's files as the user knows them. */
export function failureText(file: string, ending: string, stderrTail: string, { root }: Workspace): string {
  const said = stderrTail.replaceAll(root, '');
  return `${file} ${ending}${said && `: ${said}`}`;
}

function readOutput(path: string, variable: string): string {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (!size) return '';
  if (size > MAX_FILE_MEGABYTES * 2 ** 20) throw new Error(`$${variable} is larger than ${MAX_FILE_MEGABYTES} MB`);
  return decodeText(readFileSync(path));
}
