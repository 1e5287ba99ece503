import type { Bucket } from '../../../core/aws/bucket.ts';
import { retriesPrefix } from '../../../core/contract/bucket-layout.ts';
import { deliverySettings } from '../../../core/contract/delivery-settings.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { retryNoteSchema, type RetryNote } from '../../../core/contract/retry-note.ts';
import { readStored } from '../../../core/lib/stored-json.ts';

/** In an outage every lane has a note, and they all say the same. */
const MAX_NOTES_READ = 20;
/** A note that no run has renewed for this long after its retry is one that could not be deleted. */
const OVERDUE_SECONDS = 120;
const LASTING_FAILURES = 3;
const LASTING_MS = 60_000;

export interface FailingReport extends Omit<RetryNote, 'version'> {
  readonly function: string;
  /** How many of the function's lanes wait for a retry. The other fields are of the one that has failed longest. */
  readonly lanes: number;
}

/** Undefined if no lane of the function is failing. */
export async function readFailing(bucket: Bucket, spec: FunctionSpec, now: number): Promise<FailingReport | undefined> {
  const keys = await bucket.list(retriesPrefix(spec.name));
  const texts = await Promise.all(keys.slice(0, MAX_NOTES_READ).map((key) => bucket.read(key)));
  const graceMs = (deliverySettings(spec).lambdaTimeoutSeconds + OVERDUE_SECONDS) * 1000;
  const notes = texts
    .flatMap((text) => readStored(retryNoteSchema, text) ?? [])
    .filter(({ retryAt }) => now < Date.parse(retryAt) + graceMs);
  const [longest] = notes.toSorted((a, b) => a.since.localeCompare(b.since));
  if (!longest) return undefined;
  const { version, ...note } = longest;
  return { function: spec.name, lanes: notes.length + keys.length - texts.length, ...note };
}

/** One conflict and its retry are no reason to call a deployment unhealthy. */
export function isLasting({ failures, since }: FailingReport, now: number): boolean {
  return failures >= LASTING_FAILURES || now - Date.parse(since) >= LASTING_MS;
}
