import * as z from 'zod';
import { clusterWriteSchema, type ClusterWrite } from '../../../core/contract/cluster-write.ts';
import { COMBINED_RUN_FAILED, MORE_WRITES, RUN_FINISHED, RUN_UNREPORTED } from '../../../core/contract/log-messages.ts';
import { REVIEW_FINISHED } from '../../../core/contract/review.ts';
import type { LogRecord } from '../../../core/lib/log.ts';
import { mayMean } from '../object-name.ts';
import { objectOf } from './read.ts';

const text = z.string().optional();
const lineSchema = z.object({
  msg: z.enum([RUN_FINISHED, REVIEW_FINISHED, MORE_WRITES, RUN_UNREPORTED, COMBINED_RUN_FAILED]),
  time: z.iso.datetime(),
  function: z.string(),
  hook: text,
  binding: text,
  type: text,
  eventId: text,
  reviewId: text,
  requestId: text,
  attempt: z.number().optional(),
  outcome: text,
  reason: text,
  durationMs: z.number().optional(),
  user: text,
  writes: z.array(clusterWriteSchema).default([]),
});

/** One run or review. This is what `history --json` prints. */
export interface HistoryEntry extends Omit<z.infer<typeof lineSchema>, 'msg' | 'requestId' | 'writes'> {
  /** What its event was about. */
  readonly object: string | undefined;
  readonly writes: ClusterWrite[];
}

/** Whether the line ends a run that was for the object, or that wrote to it. */
export function isInHistory(record: LogRecord, object: string): boolean {
  const line = lineSchema.safeParse(record).data;
  return Boolean(
    line && [objectOf(record), ...line.writes.map((write) => write.object)].some((each) => mayMean(each, object)),
  );
}

/** A run for the object keeps all of its writes, and any other run only those to the object. */
export function historyOf(records: readonly LogRecord[], object: string): HistoryEntry[] {
  const entries: HistoryEntry[] = [];
  const lastAttempts = new Map<string | undefined, number | undefined>();
  const byRun = new Map<string, HistoryEntry>();
  for (const record of records.filter((each) => isInHistory(each, object))) {
    const { msg, requestId, writes: all, ...facts } = lineSchema.parse(record);
    const about = objectOf(record);
    const writes = mayMean(about, object) ? all : all.filter((write) => mayMean(write.object, object));
    const run = JSON.stringify([facts.eventId ?? facts.reviewId, facts.hook, facts.attempt, requestId]);
    const known = msg === MORE_WRITES ? byRun.get(run) : undefined;
    if (known) {
      known.writes.push(...writes);
      continue;
    }
    // The attempt after a crash tells of it. It can be wrong, if the earlier attempt could not write its note.
    const crash = msg === RUN_UNREPORTED && { outcome: 'unreported', attempt: (facts.attempt ?? 2) - 1 };
    if (crash && lastAttempts.get(facts.eventId) === crash.attempt) continue;
    if (msg === RUN_FINISHED) lastAttempts.set(facts.eventId, facts.attempt);
    const entry = { ...facts, ...crash, object: about, writes };
    entries.push(entry);
    byRun.set(run, entry);
  }
  return entries;
}
