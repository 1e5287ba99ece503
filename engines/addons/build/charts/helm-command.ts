import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { writeLayerHelm } from '../../../../core/aws/kubectl-layer.ts';
import { messageOf } from '../../../../core/lib/errors.ts';
import { shorten } from '../../../../core/lib/log.ts';
import { UserError } from '../../../../core/lib/user-error.ts';
import { HELM_NEEDED, isUsableHelm } from '../../../../core/process/helm-version.ts';
import { cachePath, findProgram } from '../../../../core/process/programs.ts';

const LIMITS = { timeout: 300_000, maxBuffer: 100 * 2 ** 20 };
const MAX_MESSAGE_LENGTH = 1000;

/** What went wrong with a chart or its repository. */
export class ChartError extends UserError {}

/** Runs Helm as the user would, with their own repositories and logins, and resolves to what it printed. */
export async function helm(args: readonly string[], input = ''): Promise<string> {
  const running = promisify(execFile)(await findHelm(), args, LIMITS);
  running.child.stdin!.on('error', () => {}).end(input);
  try {
    return (await running).stdout;
  } catch (error) {
    const { stdout = '', stderr = '', killed } = error as { stdout?: string; stderr?: string; killed?: boolean };
    // `helm repo update` gives its reason on stdout.
    const said = /Unable to get an update from .*\n(.*)/.exec(stdout)?.[1] ?? /^Error: (.*)/ms.exec(stderr)?.[1];
    const reason = said?.replace(/^Use --debug flag.*/m, '') ?? (killed ? 'Helm took too long' : messageOf(error));
    throw new ChartError(shorten(reason.replace(/\s+/g, ' ').trim(), MAX_MESSAGE_LENGTH));
  }
}

const usable = new Set<string>();

async function findHelm(): Promise<string> {
  const own = findProgram('helm');
  if (own && !usable.has(own)) {
    const { stdout } = await promisify(execFile)(own, ['version', '--short']).catch(() => ({ stdout: '' }));
    if (isUsableHelm(stdout)) usable.add(own);
  }
  if (own && usable.has(own)) return own;
  if (process.platform !== 'linux' || process.arch !== 'x64') {
    throw new ChartError(`${HELM_NEEDED} must be on PATH: see https://helm.sh/docs/intro/install/`);
  }
  const unpacked = chartCachePath('helm');
  if (!existsSync(unpacked)) await putInCache(unpacked, writeLayerHelm);
  return unpacked;
}

export const chartCachePath = (name: string): string => join(cachePath('charts', {}), name);

/** Builds may run side by side, so a file appears whole or not at all. */
export async function putInCache(path: string, write: (draft: string) => Promise<void>): Promise<void> {
  const draft = `${path}.${randomUUID()}`;
  await mkdir(dirname(path), { recursive: true });
  await write(draft);
  await rename(draft, path);
}
