import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import * as z from 'zod';
import { messageOf } from '../../../../core/lib/errors.ts';
import type { ChartFiles } from '../../helm/chart-files.ts';
import type { ModuleFiles } from '../module-files.ts';
import { ChartError } from './helm-command.ts';
import { cachedChart, fetchChart } from './repository.ts';
import { describeChart, type PublishedChart } from './source.ts';

export const LOCK_FILE = 'hookline.lock';
const LOCK_VERSION = 1;

const lockSchema = z.object({
  lockVersion: z.literal(LOCK_VERSION),
  repository: z.string(),
  name: z.string(),
  version: z.string(),
  digest: z.string().regex(/^sha256:[0-9a-f]{64}$/),
});

export function lockText({ repository, name, version }: PublishedChart, digest: string): string {
  const lock = { lockVersion: LOCK_VERSION, repository, name, version, digest };
  return `# Written by Hookline. Commit it, so that every build gets the same chart.\n${stringify(lock, { lineWidth: 0 })}`;
}

/** The chart that the module's lock pins. If the lock is missing, or is for another chart, this writes it. */
export async function lockedChart(files: ModuleFiles, dir: string, chart: PublishedChart): Promise<ChartFiles> {
  const file = `${dir}/${LOCK_FILE}`;
  const lock = files.get(file) && lockSchema.safeParse(files.yaml(file));
  if (lock?.error) throw new ChartError(`${file} is damaged, or from a later release: restore it, or delete it`);
  const pinned = lock && describeChart(lock.data) === describeChart(chart) ? lock.data.digest : undefined;

  const found = (pinned && (await cachedChart(pinned))) || (await fetchChart(chart));
  if (pinned === undefined) {
    await writeFile(join(files.projectDir, file), lockText(chart, found.digest)).catch((error: unknown) => {
      throw new ChartError(`cannot write ${file}: ${messageOf(error)}`);
    });
  } else if (found.digest !== pinned) {
    throw new ChartError(
      `${describeChart(chart)} now has the digest ${found.digest}, and not the one in ${file}. Its publisher has replaced it, or someone has tampered with it: if you trust it, delete that file`,
    );
  }
  return found.files;
}
