import { closeSync, existsSync, openSync, rmSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, realpath, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { findProgram, pathDirs } from '../../../core/process/programs.ts';
import type { Layout } from './catalog.ts';
import {
  isCompiledClient,
  ofEqualLength,
  preloadFiles,
  SERVICE_ACCOUNT,
  withAccountAlias,
} from './in-cluster-login.ts';
import { hasExtension, isScript, relocate, underRoot, usedAsFiles, type Locate } from './relocate.ts';

/** What `hooks.files` puts here is on PATH. */
export const USER_PROGRAMS = '/usr/local/bin';
/** Where the kubectl layer puts its programs on Lambda. */
const LAYER_DIRS = ['/opt/kubectl', '/opt/helm'];
const TOOL_PATH = /^(?:\/usr|\/usr\/local)?\/bin\/(jq|kubectl)$/;
const SHELL_SHEBANG = /^#![ \t]*(?:\/usr|\/usr\/local)?\/bin\/(sh|ash|bash)(?=\s)/;
const WORKSPACE_PREFIX = 'hookline-hooks-';
const VENDORED = /\/(node_modules|site-packages|venv)\//;

/** A writable copy of the hooks that stands in for the file system of shell-operator's image. */
export interface Workspace {
  /** Holds `root`, and has room for the files of runs. */
  readonly dir: string;
  readonly root: string;
  /** To go at the start of PATH. */
  readonly interpreterDir: string;
  /** To go at the end of PATH. */
  readonly toolDirs: readonly string[];
  /** What Python and Node load first. */
  readonly preloadDir: string;
  /** What compiled programs have in place of the ServiceAccount's folder, if any of them names it. */
  readonly accountAlias: AccountAlias | undefined;
  /** The value of a variable, with the image's paths in it rewritten. */
  readonly relocateVariable: (name: string, value: string) => string;
}

interface AccountAlias {
  readonly path: string;
  readonly descriptor?: number;
}

export interface WorkspaceSources {
  readonly read: (path: string) => Buffer | Promise<Buffer>;
  /** The path of the script that stands in for jq. Asked for only on a machine without jq. */
  readonly jqScript: (dir: string) => string | Promise<string>;
}

export async function createWorkspace(
  { files, mounts, namespace }: Layout,
  sources: WorkspaceSources,
): Promise<Workspace> {
  const dir = await createFolder();
  const root = join(dir, 'root');
  const toolDirs = [join(root, USER_PROGRAMS), ...LAYER_DIRS, join(dir, 'bin')];
  if (!findProgram('jq')) await write(join(dir, 'bin/jq'), nodeWrapper(await sources.jqScript(dir)), true);
  const interpreterDir = join(dir, 'interpreters');
  await mkdir(interpreterDir);
  if (process.env.LD_LIBRARY_PATH) await write(join(interpreterDir, 'node'), nodeWrapper(), true);
  // Alpine's sh knows `[[` and `source`, and Lambda's is Bash. Debian's would fail on both.
  const bash = findProgram('bash');
  if (bash) for (const name of ['sh', 'ash', 'bash']) await symlink(bash, join(interpreterDir, name));

  const preloadDir = join(dir, 'preload');
  for (const [name, text] of Object.entries(preloadFiles(root))) await write(join(preloadDir, name), text, false);
  await write(join(root, SERVICE_ACCOUNT, 'namespace'), namespace, false);

  const scripts: { path: string; executable: boolean; text: string }[] = [];
  let accountAlias: AccountAlias | undefined;
  for (const { path, executable } of files) {
    const content = await sources.read(path);
    // As Latin-1, every byte survives, whatever the script's encoding.
    if (isScript(path, content)) scripts.push({ path, executable, text: content.toString('latin1') });
    else if (!isCompiledClient(content)) await write(join(root, path), content, executable);
    else {
      accountAlias ??= await aliasOfAccount(dir, root);
      await write(join(root, path), withAccountAlias(content, accountAlias.path), executable);
    }
  }

  const used = usedAsFiles(scripts.filter(({ path }) => !VENDORED.test(path)).map(({ text }) => text));
  const accountFiles = ['namespace', 'token', 'ca.crt'].map((name) => `${SERVICE_ACCOUNT}/${name}`);
  // A mount such as /usr/local/bin must not hide what the machine itself has there.
  const isNew = (path: string): boolean => mounts.some((mount) => path.startsWith(`${mount}/`)) && !existsSync(path);
  const usedPaths = [...accountFiles, ...[...used].filter(isNew)].map((path) => path.slice(1));
  const ownFile = underRoot(root, [...mounts, SERVICE_ACCOUNT], [...files.map(({ path }) => path), ...usedPaths]);
  const locate: Locate = (path, isDataValue) => {
    // In a manifest, such as a ServiceMonitor, this is the token of the pod that it describes.
    if (isDataValue && path.startsWith(SERVICE_ACCOUNT)) return undefined;
    const tool = isDataValue ? undefined : TOOL_PATH.exec(path)?.[1];
    return ownFile(path, isDataValue) ?? (tool && findProgram(tool, [...pathDirs(), ...toolDirs]));
  };
  for (const { path, executable, text } of scripts) {
    const moved = relocate(text, locate).replace(SHELL_SHEBANG, bash ? `#!${interpreterDir}/$1` : '$&');
    await write(join(root, path), Buffer.from(moved, 'latin1'), executable);
  }
  const relocateVariable = (name: string, value: string): string => {
    const newFile = underRoot(
      root,
      mounts,
      isNew(value) && (used.has(name) || hasExtension(value)) ? [value.slice(1)] : [],
    );
    return relocate(value, (path, isDataValue) => locate(path, isDataValue) ?? newFile(path, isDataValue));
  };
  return { dir, root, interpreterDir, toolDirs, preloadDir, accountAlias, relocateVariable };
}

/** A path to the ServiceAccount's folder that fits into a compiled program. */
async function aliasOfAccount(dir: string, root: string): Promise<AccountAlias> {
  const [link, folder] = [join(dir, 'account'), join(root, SERVICE_ACCOUNT)];
  const path = ofEqualLength(link);
  if (path) return symlink(folder, link).then(() => ({ path }));
  // However long the temporary folder's path is, that of an open folder is short.
  const descriptor = openSync(folder, 'r');
  return { path: ofEqualLength(`/proc/${process.pid}/fd/${descriptor}`)!, descriptor };
}

export function removeWorkspace({ dir, accountAlias }: Workspace): Promise<void> {
  if (accountAlias?.descriptor !== undefined) closeSync(accountAlias.descriptor);
  return removeFolder(dir);
}

export function removeFolder(dir: string): Promise<void> {
  // Synchronous, since a trip to the thread pool per file costs more than removing it.
  return new Promise((resolve) => resolve(rmSync(dir, { recursive: true, force: true, maxRetries: 3 })));
}

/** Only for a process that has the temporary folder to itself. */
export async function removeEarlierWorkspaces(): Promise<void> {
  const workspaces = (await readdir(tmpdir())).filter((name) => name.startsWith(WORKSPACE_PREFIX));
  for (const name of workspaces) await removeFolder(join(tmpdir(), name));
}

async function createFolder(): Promise<string> {
  // The path goes into scripts unquoted.
  const preferred = await realpath(tmpdir());
  const parent = /^[\w./-]+$/.test(preferred) ? preferred : '/tmp';
  return mkdtemp(join(parent, WORKSPACE_PREFIX));
}

async function write(path: string, content: string | Buffer, executable: boolean): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content, { mode: executable ? 0o755 : 0o644 });
}

/** Runs this process's Node, with the libraries that a hook's environment hides from other programs. */
function nodeWrapper(...args: string[]): string {
  const { LD_LIBRARY_PATH: libraries } = process.env;
  const setting = libraries ? `export LD_LIBRARY_PATH=${quoted(libraries)}\n` : '';
  return `#!/bin/sh\n${setting}exec ${[process.execPath, ...args].map(quoted).join(' ')} "$@"\n`;
}

export const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
