import type { Bucket } from '../../core/aws/bucket.ts';
import { PAUSES_KEY, pausesIn, type Pause } from '../../core/contract/pause.ts';
import type { Logger } from '../../core/lib/log.ts';
import { describeAwsError } from '../aws-error.ts';
import { FailureTracker } from '../failure-tracker.ts';
import { endsWithin, pause } from '../pause.ts';

const READ_MS = 2000;

/** Polls the list of paused hooks. A standby does so too, so that its first events as leader are flagged. */
export async function followPauses(
  bucket: Pick<Bucket, 'read'>,
  intervalMs: number,
  log: Logger,
  signal: AbortSignal,
): Promise<() => readonly Pause[]> {
  let pauses: readonly Pause[] = [];
  // After a failure the last list stands.
  const failures = new FailureTracker((reason) => log.warn('cannot read which hooks are paused; retrying', { reason }));
  const read = (): Promise<unknown> =>
    endsWithin(
      READ_MS,
      bucket.read(PAUSES_KEY, AbortSignal.timeout(READ_MS)).then(
        (json) => {
          pauses = pausesIn(json);
          failures.clear();
        },
        (error: unknown) => failures.note(describeAwsError(error)),
      ),
    );
  async function poll(): Promise<void> {
    while (!signal.aborted) await Promise.all([read(), pause(intervalMs, signal)]);
  }
  await read();
  void poll();
  return () => pauses;
}
