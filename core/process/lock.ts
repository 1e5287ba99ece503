import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../lib/errors.ts';
import { ownPath } from './leftovers.ts';

export type LockAttempt = { readonly release: () => Promise<void> } | { readonly heldBy: number };

/**
 * Each contender leaves a claim in `dir` and then looks for others, so two can both lose but never both win.
 * A claim holds for exactly as long as its process exists. Locks that expire by age, as proper-lockfile's do, would
 * let a second `dev` in while the first is suspended with Ctrl-Z.
 */
export async function tryLock(dir: string): Promise<LockAttempt> {
  const ownClaim = `${process.pid}-${randomUUID()}`;
  await mkdir(dir, { recursive: true });
  await writeFile(join(dir, ownClaim), '');
  const release = ownPath(join(dir, ownClaim));

  for (const claim of await readdir(dir)) {
    const pid = Number(/^(\d+)-/.exec(claim)?.[1]);
    if (claim === ownClaim || !pid) continue;
    if (isRunning(pid)) {
      await release();
      return { heldBy: pid };
    }
    await rm(join(dir, claim), { force: true });
  }
  return { release };
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0) && !isZombie(pid);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}

/** A killed process still takes signals until its parent has waited for it. */
function isZombie(pid: number): boolean {
  const { stdout } = spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' });
  return /^\s*Z/.test(stdout ?? '');
}
