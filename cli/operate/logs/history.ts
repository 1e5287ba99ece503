import type { ClusterWrite } from '../../../core/contract/cluster-write.ts';
import { dateAndTime } from '../../display/log-line.ts';
import { oneLine } from '../../terminal.ts';
import type { TargetFlags } from '../flags.ts';
import { withTarget } from '../open-target.ts';
import { ageText, clip, printJson, say, table } from '../output.ts';
import { readManifest } from '../target.ts';
import { historyOf, isInHistory, type HistoryEntry } from './history-entry.ts';
import { readLines, termsFor } from './read.ts';

export interface HistoryFlags extends TargetFlags {
  /** In milliseconds. */
  readonly since?: number;
}

const DEFAULT_SINCE_MS = 24 * 60 * 60_000;
const MAX_REASON_LENGTH = 300;
const OUTCOMES: Partial<Record<string, string>> = {
  retry: 'failed, to be retried',
  deadLetter: 'dead-lettered',
  allowedFailure: 'failed, as allowed',
  notEnforced: 'warned',
  unreported: 'ended without a report',
};

export function history(object: string, flags: HistoryFlags): Promise<void> {
  const { since: sinceMs = DEFAULT_SINCE_MS } = flags;
  return withTarget(flags, async (target) => {
    const query = { functions: [...target.queueUrls.keys()], since: Date.now() - sinceMs, anyOf: termsFor(object) };
    const lines = await readLines(target, query, ({ record }) => isInHistory(record, object));
    const entries = historyOf(
      lines.map(({ record }) => record),
      object,
    );
    if (flags.json) return printJson(entries);
    const none = `No run was for ${object}, or wrote to it, in the last ${ageText(sinceMs / 1000)}. --since looks further.`;
    say(entries.length > 0 ? historyText(entries) : none);
    const manifest = await readManifest(target).catch(() => undefined);
    if (manifest?.functions.some(({ runsPrograms }) => runsPrograms))
      console.error('What an executable hook writes with kubectl or a client of its own is not shown.');
  });
}

function historyText(entries: readonly HistoryEntry[]): string {
  const rows = entries.map(({ time, hook, binding, type, object, attempt, outcome = '', user }) => [
    dateAndTime(new Date(time)),
    [hook, binding].filter(Boolean).join('.'),
    [type?.split('.').at(-1), object, user && `by ${user}`].filter(Boolean).join(' '),
    attempt,
    OUTCOMES[outcome] ?? outcome,
  ]);
  const [heading, ...lines] = table([['TIME', 'HOOK', 'EVENT', 'ATTEMPT', 'OUTCOME'], ...rows]).split('\n');
  const details = ({ writes, reason }: HistoryEntry): string[] =>
    [...writes.map(writeText), ...(reason ? [clip(reason, MAX_REASON_LENGTH)] : [])].map(
      (each) => `  ${oneLine(each)}`,
    );
  return [heading, ...entries.flatMap((entry, index) => [lines[index], ...details(entry)])].join('\n');
}

function writeText({ verb, object, subresource, fields = [] }: ClusterWrite): string {
  return `${verb} ${object}${subresource ? ` (${subresource})` : ''}${fields.length > 0 ? `: ${fields.join(', ')}` : ''}`;
}
