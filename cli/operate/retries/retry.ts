import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import type { RetryNote } from '../../../core/contract/retry-note.ts';
import { hashOf } from '../../../core/lib/hash.ts';
import { shortId } from '../dlq/display.ts';
import { ageText, clip, secondsSince, table } from '../output.ts';

/** An event that waits for another attempt. This is what `retries list --json` prints. */
export interface Retry extends Pick<RetryNote, 'state' | 'hook' | 'binding' | 'type' | 'eventId' | 'retryAt'> {
  readonly id: string;
  /** When it first failed. */
  readonly time: string;
  readonly function: string;
  readonly object?: string | undefined;
  readonly failures: number;
  /** How many it has used, and how many its hook has. */
  readonly attempts: number;
  readonly maxAttempts?: number | undefined;
  readonly error: { readonly message: string };
}

const MAX_ERROR_LENGTH = 160;

/** Undefined for an event that has never run, and only waits for the end of a pause. */
export function retryOf(spec: FunctionSpec, note: RetryNote & { readonly key: string }): Retry | undefined {
  const { state, hook, binding, type, eventId, subject, since, retryAt, failures, attempts = failures } = note;
  if (state === 'paused' && failures + attempts === 0) return undefined;
  return {
    id: note.id ?? hashOf(note.key),
    time: since,
    ...{ function: spec.name, hook, binding, type, object: subject, eventId, state, failures, attempts },
    maxAttempts: spec.hooks.find(({ name }) => name === hook)?.retry.attempts,
    retryAt,
    error: { message: note.reason },
  };
}

export function retryTable(retries: readonly Retry[]): string {
  const rows = retries.map((retry) => {
    const { time, hook, type, object, attempts, maxAttempts = '?', error } = retry;
    const what = [shortId(retry), ageText(secondsSince(time)), hook, type?.split('.').at(-1), object];
    return [...what, `${attempts}/${maxAttempts}`, nextText(retry), clip(error.message, MAX_ERROR_LENGTH)];
  });
  return table([['ID', 'AGE', 'HOOK', 'EVENT', 'OBJECT', 'ATTEMPTS', 'NEXT', 'ERROR'], ...rows]);
}

function nextText({ state, retryAt }: Retry): string {
  if (state === 'paused') return 'paused';
  const seconds = -secondsSince(retryAt);
  return seconds > 0 ? `in ${ageText(seconds)}` : 'now';
}
