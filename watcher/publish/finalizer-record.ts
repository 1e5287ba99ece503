import { FINALIZER_RECORD, finalizerRecordKey } from '../../core/contract/finalizer.ts';
import { backoff } from '../../core/lib/backoff.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { pause } from '../pause.ts';
import type { PublishContext } from './context.ts';

const FIRST_RETRY_MS = 1000;
const MAX_RETRY_MS = 60_000;

/** Says in the bucket that the finalizer is this deployment's. No event waits for that. */
export async function recordFinalizer(finalizer: string, { bucket, log, signal }: PublishContext): Promise<void> {
  for (let tries = 1; !signal.aborted; tries++) {
    try {
      return await bucket.write(finalizerRecordKey(finalizer), FINALIZER_RECORD, signal);
    } catch (error) {
      if (tries === 1 && !signal.aborted) log.warn('cannot record a finalizer; retrying', { reason: messageOf(error) });
    }
    await pause(backoff(tries, FIRST_RETRY_MS, MAX_RETRY_MS, Math.random()), signal);
  }
}
