import type { Bucket } from '../../core/aws/bucket.ts';
import { PAUSES_KEY, pausesIn, type Pause } from '../../core/contract/pause.ts';
import { endsWithin, pause } from '../pause.ts';

const READ_MS = 2000;

/** Polls the list of paused hooks. A standby does so too, so that its first events as leader are flagged. */
export async function followPauses(
  bucket: Pick<Bucket, 'read'>,
  intervalMs: number,
  signal: AbortSignal,
): Promise<() => readonly Pause[]> {
  let pauses: readonly Pause[] = [];
  // After a failure the last list stands. The checkpoints' log already says when the bucket is out of reach.
  const read = (): Promise<unknown> =>
    endsWithin(
      READ_MS,
      bucket.read(PAUSES_KEY, AbortSignal.timeout(READ_MS)).then(
        (json) => (pauses = pausesIn(json)),
        () => undefined,
      ),
    );
  async function poll(): Promise<void> {
    while (!signal.aborted) await Promise.all([read(), pause(intervalMs, signal)]);
  }
  await read();
  void poll();
  return () => pauses;
}
