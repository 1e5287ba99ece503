import { mkdir, mkdtemp, readFile, writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import pLimit from 'p-limit';
import { ProjectError } from '../../../compiler/faults.ts';
import { bundleRuntime } from '../../../compiler/programs.ts';
import { CONFIG_FILE } from '../../../core/contract/file-names.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { writeFiles } from '../../../core/lib/files.ts';
import { execute } from '../../../core/process/execute.ts';
import { pathDirs } from '../../../core/process/programs.ts';
import { JQ_SCRIPT, type HookDetails } from '../common/catalog.ts';
import { hookEnvironment, kubeconfigPath } from '../common/environment.ts';
import { createWorkspace, removeWorkspace, type Workspace } from '../common/workspace.ts';
import { JQ_ENTRY } from './executable-settings.ts';
import { deployedContent, type FileTree } from './file-tree.ts';
import { startFault } from './interpreter.ts';

/** For a hook whose timeout is not set, or is shorter. */
const LIMIT_SECONDS = 10;
const MAX_CONFIG_LENGTH = 256 * 1024;
const STDERR_TAIL_LENGTH = 1000;
/** A kubeconfig whose context does not exist, so that kubectl fails at once and cannot reach the user's cluster. */
const NO_CLUSTER = JSON.stringify({ apiVersion: 'v1', kind: 'Config', 'current-context': 'no-cluster-during-config' });

/** How a program is started. */
export interface Launch extends Pick<HookDetails, 'env'> {
  readonly file: string;
  readonly args?: readonly string[];
  readonly cwd?: string;
  /** What asks it for its configuration. Default: `--config`. */
  readonly configArgs?: readonly string[];
  /** The timeout that the project sets for the program. */
  readonly timeoutSeconds?: number | undefined;
}

/** Runs the executables of a file tree with `--config`. It writes the tree to disk when the first one needs it. */
export class ConfigReader {
  readonly #tree: FileTree;
  readonly #timeoutSeconds: number | undefined;
  readonly #limit = pLimit(availableParallelism() * 2);
  #workspace: Promise<Workspace> | undefined;

  /** `timeoutSeconds` is the timeout that the project sets for all of them. */
  constructor(tree: FileTree, timeoutSeconds?: number) {
    this.#tree = tree;
    this.#timeoutSeconds = timeoutSeconds;
  }

  /** What the program prints. `file` is its path in the project, for faults. */
  async read(file: string, launchIn: (workspace: Workspace) => Launch): Promise<string> {
    await this.checkStart(file, launchIn);
    const workspace = await this.workspace();
    const launch = launchIn(workspace);
    const seconds = Math.max(LIMIT_SECONDS, launch.timeoutSeconds ?? this.#timeoutSeconds ?? 0);
    return this.#limit(runWithConfigFlag, file, launch, workspace, seconds);
  }

  /** Throws if the program cannot be started on this machine. */
  async checkStart(file: string, launchIn: (workspace: Workspace) => Launch): Promise<void> {
    const workspace = await this.workspace();
    const launch = launchIn(workspace);
    const env = hookEnvironment({ env: launch.env, awsCredentials: false }, workspace, workspace.dir);
    const message = startFault(await this.#limit(() => readFile(launch.file)), pathDirs(env));
    if (message) throw new ProjectError([{ file, message }]);
  }

  workspace(): Promise<Workspace> {
    return (this.#workspace ??= createWorkspace(this.#tree.layout, {
      read: (path) => deployedContent(this.#tree.files.get(path)!),
      async jqScript(dir) {
        await writeFiles(dir, await bundleRuntime({ jq: JQ_ENTRY }));
        return join(dir, JQ_SCRIPT);
      },
    }));
  }

  async close(): Promise<void> {
    if (this.#workspace) await removeWorkspace(await this.#workspace);
  }
}

async function runWithConfigFlag(
  hookFile: string,
  launch: Launch,
  workspace: Workspace,
  seconds: number,
): Promise<string> {
  const { file, args = [], configArgs = ['--config'], cwd = workspace.root } = launch;
  const runDir = await mkdtemp(join(workspace.dir, 'config-'));
  const env = hookEnvironment({ env: launch.env, awsCredentials: false }, workspace, runDir);
  await mkdir(dirname(kubeconfigPath(runDir)));
  await writeFile(kubeconfigPath(runDir), NO_CLUSTER);

  const stop = new AbortController();
  const hung = `is still running after ${seconds} s (it should print the configuration and exit; if it is only slow, set a longer timeout in ${CONFIG_FILE})`;
  const timer = setTimeout(() => stop.abort(hung), seconds * 1000);
  let stdout = '';
  let stderr = '';
  const ending = await execute({
    file,
    args: [...args, ...configArgs],
    cwd,
    env,
    runDir,
    signal: stop.signal,
    onOutput(stream, text) {
      if (stream === 'stderr') stderr = (stderr + text).slice(-STDERR_TAIL_LENGTH);
      else if (stdout.length + text.length <= MAX_CONFIG_LENGTH) stdout += text;
      else stop.abort(`prints more than ${MAX_CONFIG_LENGTH / 1024} KiB (it should print only the configuration)`);
    },
  }).catch((error: unknown) => `could not start (${messageOf(error)})`);
  clearTimeout(timer);

  const silence = stdout.trim() ? undefined : 'prints nothing (if the file is no hook, move it to lib/)';
  const failure = (stop.signal.reason as string | undefined) ?? ending ?? silence;
  if (!failure) return stdout;
  const said = stderr
    .replaceAll(workspace.root, '')
    .trim()
    .replace(/\s*\n\s*/g, ' | ');
  throw new ProjectError([
    { file: hookFile, field: configArgs.join(' '), message: said ? `${failure}: ${said}` : failure },
  ]);
}
