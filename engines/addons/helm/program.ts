import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { HELM_NEEDED, isUsableHelm } from '../../../core/process/helm-version.ts';
import { exactJson } from '../../../core/lib/exact-json.ts';
import { shorten } from '../../../core/lib/log.ts';
import { guardGroup } from '../../../core/process/process-group.ts';
import { findProgram, pathDirs } from '../../../core/process/programs.ts';
import type { HelmContext } from './types.ts';

/** After SIGTERM, Helm marks the release as failed, which takes it one request. */
const STOP_BEFORE_DEADLINE_MS = 5000;
const KILL_AFTER_MS = 3000;
const LONGEST_WAIT_SECONDS = 1200;
const MAX_MESSAGE_LENGTH = 2000;
const MAX_WARNINGS = 10;

const majorVersions = new Map<string, number>();

export class HelmError extends Error {
  override readonly name = 'HelmError';
  /** All that Helm said, masked. The message may have only its start. */
  complaint = '';
}

export interface HelmOptions {
  /** They reach Helm through a pipe, so they are in no file and no command line. */
  readonly values?: object;
  readonly env?: Readonly<Record<string, string>>;
  /** Answers on file descriptor 4 what a child of Helm has written to 3. */
  readonly answer?: (question: string) => string;
}

/** Resolves to what Helm printed. */
export async function runHelm(
  args: readonly string[],
  context: HelmContext,
  options: HelmOptions = {},
): Promise<string> {
  const { values, env, answer } = options;
  const { signal, deadline, mask } = context;
  signal.throwIfAborted();
  const flags = [...(values ? ['--values=-'] : []), ...(context.onRead ? ['--v=6'] : [])];
  const child = spawn(helmPath(context), [...args, ...flags], {
    env: { ...helmEnvironment(context), ...env },
    stdio: Array<'pipe'>(answer ? 5 : 3).fill('pipe'),
    cwd: context.workDir,
    detached: true,
  });
  // Helm must not outlive this process, or it would write without the lease.
  const killGroup = guardGroup(child.pid);
  const timers: NodeJS.Timeout[] = [];
  let stopped = false;
  const stop = (): void => {
    if (stopped) return;
    stopped = true;
    child.kill('SIGTERM');
    timers.push(setTimeout(() => child.kill('SIGKILL'), KILL_AFTER_MS));
  };
  signal.addEventListener('abort', stop);
  if (deadline !== undefined) timers.push(setTimeout(stop, deadline - STOP_BEFORE_DEADLINE_MS - Date.now()));
  child.stdin.on('error', () => {}).end(values && asYaml(values));
  if (answer) void reply(child.stdio[3] as Readable, child.stdio[4] as Writable, answer);
  try {
    const exit = once(child, 'exit') as Promise<[number | null, string | null]>;
    const [[code, endedBy], stdout, stderr] = await Promise.all([exit, text(child.stdout), text(child.stderr)]);
    // At that verbosity, Helm's Kubernetes client logs each request.
    for (const [, url] of stderr.matchAll(/\bGET"? (?:url=")?(https?:[^\s"]+)/g)) context.onRead?.(new URL(url!));
    if (code === 0) {
      for (const warning of warningsIn(mask.apply(stderr))) context.log.warn(`helm ${args[0]}: ${warning}`);
      return stdout;
    }
    const complaint = complaintIn(mask.apply(stderr));
    const said = shorten(complaint, MAX_MESSAGE_LENGTH);
    const how = stopped ? 'was stopped, as its time ran out' : endedBy ? `was ended by ${endedBy}` : 'failed';
    throw Object.assign(new HelmError(`helm ${args[0]} ${how}${said && `: ${said}`}`), { complaint });
  } finally {
    signal.removeEventListener('abort', stop);
    timers.forEach(clearTimeout);
    killGroup();
  }
}

/** If there is no answer, Helm fails on the empty reply. */
async function reply(from: Readable, to: Writable, answer: (question: string) => string): Promise<void> {
  const answered = text(from).then(answer);
  to.on('error', () => {}).end(await answered.catch(() => ''));
}

/** 3 or 4. Each program is asked once. */
export async function helmMajorVersion(context: HelmContext): Promise<number> {
  const path = helmPath(context);
  if (!majorVersions.has(path)) {
    const version = (await runHelm(['version', '--short'], context)).trim();
    if (!isUsableHelm(version)) throw new HelmError(`${path} is ${version}, and modules need ${HELM_NEEDED}`);
    majorVersions.set(path, parseInt(version.slice(1)));
  }
  return majorVersions.get(path)!;
}

/** Helm applies it to each wait for one of the chart's own hooks. */
export function timeoutFlag({ deadline = Infinity }: HelmContext): string {
  const seconds = Math.ceil((deadline - Date.now()) / 1000);
  return `--timeout=${Math.max(1, Math.min(seconds, LONGEST_WAIT_SECONDS))}s`;
}

function helmPath({ env }: HelmContext): string {
  const path = findProgram('helm', pathDirs(env));
  if (!path) throw new HelmError(`helm is not on PATH, and modules need ${HELM_NEEDED}`);
  return path;
}

function helmEnvironment({ env, workDir }: HelmContext): NodeJS.ProcessEnv {
  if (!env.KUBECONFIG) throw new HelmError("KUBECONFIG is not set, so Helm would use the user's current context");
  // A user's own settings could name another cluster or store, or have Helm print the values.
  const inherited = Object.entries(env).filter(([name]) => !/^(HELM_|KUBERNETES_SERVICE_)/.test(name));
  const home = join(workDir, 'helm-home');
  return {
    KUBECACHEDIR: join(home, 'kube'),
    ...Object.fromEntries(inherited),
    HELM_CACHE_HOME: home,
    HELM_CONFIG_HOME: home,
    HELM_DATA_HOME: home,
    HELM_MAX_HISTORY: env.HELM_HISTORY_MAX ?? '10',
    // The default is five requests a second.
    HELM_QPS: '100',
  };
}

/** JSON is YAML, but for the characters that YAML forbids or takes for line breaks. */
export function asYaml(values: object): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return exactJson(values).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
}

/** The API server's warnings, such as of a misspelt field. Helm 3 prints them bare, and Helm 4 in quotes. */
function warningsIn(stderr: string): string[] {
  const lines = [...stderr.matchAll(/ warnings\.go:\d+\] (?:"Warning: (.*)"|(.*))$/gm)];
  const warnings = new Set(lines.map(([, quoted, bare]) => quoted?.replace(/\\(["\\])/g, '$1') ?? bare!));
  return [...warnings].slice(0, MAX_WARNINGS).map((warning) => shorten(warning, MAX_MESSAGE_LENGTH));
}

function complaintIn(stderr: string): string {
  const start = stderr.search(/^Error: /m);
  return (start < 0 ? stderr : stderr.slice(start + 'Error: '.length))
    .replace(/^Use --debug flag.*/m, '')
    .replace(/^(UPGRADE|INSTALLATION) FAILED: /, '')
    .replace(/\s+/g, ' ')
    .trim();
}
