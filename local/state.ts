import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { codeOf, messageOf } from '../core/lib/errors.ts';
import { UserError } from '../core/lib/user-error.ts';
import { isOwnKubeconfig } from './cluster/kubeconfig.ts';
import { toJsonText, writePrivateFile } from './files.ts';
import { tryLock } from '../core/process/lock.ts';

export const STATE_VERSION = 1;
const STATE_FILE = 'dev.json';
const LOCK_DIR = 'dev.lock';

/** What other commands need to find a `dev`. It stays after `dev` ends, so that the next one keeps the names. */
const stateSchema = z.object({
  version: z.literal(STATE_VERSION),
  /** Every queue, bucket, role and namespace of this `dev` has a name that starts with it. */
  deployment: z.string().regex(/^hookline-dev-[0-9a-f]{8}$/),
  pid: z.number(),
  /** Where the ServiceAccounts are. */
  namespace: z.string(),
  endpoint: z.string(),
  region: z.string(),
  bucket: z.string(),
  deadLetterQueueUrl: z.string(),
  /** By function name. */
  queueUrls: z.record(z.string(), z.string()),
  inboxUrls: z.record(z.string(), z.string()).optional(),
  /** Where the watcher serves /healthz, /readyz and /metrics. */
  watcherUrl: z.string().optional(),
  /** Every finalizer that it has used. They stay on objects when the emulator has forgotten its bucket. */
  finalizers: z.array(z.string()).optional(),
});

export type DevState = z.infer<typeof stateSchema>;

export const stateKubeconfigPath = (dir: string): string => join(dir, 'kubeconfig');

/** Locks the folder, so that only one `dev` uses it. */
export async function claimStateFolder(dir: string): Promise<{ deployment: string; release: () => Promise<void> }> {
  const created = await mkdir(dir, { recursive: true }).catch((cause: unknown) => {
    const reason = codeOf(cause) === 'EEXIST' ? 'it is a file' : messageOf(cause);
    throw new UserError(`Cannot keep dev's state in ${dir}: ${reason}. Name another folder with --state`, { cause });
  });
  // The folder will hold credentials.
  if (created) await writeFile(join(dir, '.gitignore'), '*\n');
  const lock = await tryLock(join(dir, LOCK_DIR));
  if ('heldBy' in lock) {
    throw new UserError(
      `Another hookline dev (process ${lock.heldBy}) is using ${dir}. Stop it, or name another folder with --state`,
    );
  }
  try {
    const deployment = (await readState(dir))?.deployment ?? `hookline-dev-${randomBytes(4).toString('hex')}`;
    return { deployment, release: lock.release };
  } catch (error) {
    await lock.release();
    throw error;
  }
}

/** False if the folder's `kubeconfig` is the one that `dev` was given. Throws if it is another file of the user's. */
export function mayWriteKubeconfig(stateDir: string, given: string | undefined): boolean {
  const path = stateKubeconfigPath(stateDir);
  if (!existsSync(path)) return true;
  if (given && existsSync(given) && realpathSync(given) === realpathSync(path)) return false;
  if (isOwnKubeconfig(readFileSync(path, 'utf8'))) return true;
  throw new UserError(`dev would overwrite ${path}, which it did not write. Name another folder with --state`);
}

/** Undefined if no `dev` has used the folder. */
export async function readState(dir: string): Promise<DevState | undefined> {
  const path = join(dir, STATE_FILE);
  let content: unknown;
  try {
    content = JSON.parse(await readFile(path, 'utf8'));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    if (!(error instanceof SyntaxError)) throw error;
  }
  const state = stateSchema.safeParse(content);
  if (state.success) return state.data;
  const isNewer = z.object({ version: z.number().gt(STATE_VERSION) }).safeParse(content).success;
  const problem = isNewer ? 'was written by a newer Hookline' : 'is damaged';
  throw new UserError(`${path} ${problem}. Delete it to start afresh, or name another folder with --state`);
}

/** The finalizers of the state before are kept. */
export async function writeState(dir: string, state: DevState): Promise<void> {
  const before = await readState(dir).catch(() => undefined);
  const finalizers = [...new Set([...(before?.finalizers ?? []), ...(state.finalizers ?? [])])];
  await writePrivateFile(join(dir, STATE_FILE), toJsonText({ ...state, ...(finalizers.length > 0 && { finalizers }) }));
}
