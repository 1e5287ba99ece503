import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import type { RetryNote } from '../../../core/contract/retry-note.ts';
import type { Notes } from '../retries/notes.ts';

const LASTING_FAILURES = 3;
const LASTING_MS = 60_000;

export interface FailingReport extends Pick<
  RetryNote,
  'state' | 'hook' | 'subject' | 'failures' | 'since' | 'retryAt' | 'reason'
> {
  readonly function: string;
  /** How many of the function's lanes are failing. The other fields are of the one that has failed longest. */
  readonly lanes: number;
}

/** Undefined if no lane of the function is failing. */
export function failingReport(spec: FunctionSpec, { notes, unread }: Notes, now: number): FailingReport | undefined {
  // Modules report their failures by module, unless they crash.
  const failing = notes.filter(({ state }) => state === 'unreported' || (state === 'failed' && !spec.converges));
  const lasting = failing.filter((note) => isLasting(note, now));
  const [longest] = (lasting.length > 0 ? lasting : failing).toSorted((a, b) => a.since.localeCompare(b.since));
  if (!longest) return undefined;
  const { state, hook, subject, failures, since, retryAt, reason } = longest;
  return {
    function: spec.name,
    lanes: failing.length + unread,
    state,
    hook,
    subject,
    failures,
    since,
    retryAt,
    reason,
  };
}

/** One conflict and its retry are no reason to call a deployment unhealthy. A crash is. */
export function isLasting(
  { state, failures, since }: Pick<RetryNote, 'state' | 'failures' | 'since'>,
  now: number,
): boolean {
  return state === 'unreported' || failures >= LASTING_FAILURES || now - Date.parse(since) >= LASTING_MS;
}
