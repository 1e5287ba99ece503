import { MORE_WRITES, type RunReport } from '../../core/contract/log-messages.ts';
import type { ReviewReport } from '../../core/contract/review.ts';
import { shorten, type LogLevel, type LogRecord } from '../../core/lib/log.ts';
import { reviewReportOf, runReportOf, type LogLine } from '../../core/process/log-lines.ts';
import { OWN_BINDINGS } from '../../engines/addons/common/catalog.ts';
import { MODULES_FOLDER } from '../../engines/addons/common/definition.ts';
import { DRY_RUN_WRITE, type DryRunWrite } from '../../local/dry-run/report.ts';
import { oneLine, type Paint, type Style } from '../terminal.ts';
import { formatDryRunWrite } from './dry-run.ts';

const MAX_TEXT_LENGTH = 2000;
const LABEL_WIDTH = 7;

const OUTCOMES: Record<RunReport['outcome'], { label: string; style: Style }> = {
  done: { label: 'done', style: 'green' },
  skipped: { label: 'skipped', style: 'dim' },
  allowedFailure: { label: 'failed', style: 'yellow' },
  retry: { label: 'retry', style: 'yellow' },
  deadLetter: { label: 'dead', style: 'red' },
};
const REVIEW_OUTCOMES: Record<ReviewReport['outcome'], { label: string; style: Style }> = {
  allowed: { label: 'allowed', style: 'green' },
  denied: { label: 'denied', style: 'yellow' },
  notEnforced: { label: 'warned', style: 'yellow' },
  converted: { label: 'done', style: 'green' },
  refused: { label: 'refused', style: 'red' },
  failed: { label: 'failed', style: 'red' },
};
const REVIEW_VERBS = { validating: 'validate', mutating: 'mutate', conversion: 'convert' };
const LEVEL_STYLES: Record<LogLevel, Style> = { debug: 'dim', info: 'dim', warn: 'yellow', error: 'red' };

/** One line for a person, or nothing for a metric or a routine message. */
export function formatLogLine(line: LogLine, paint: Paint, stamp = clock): string | undefined {
  const { origin, record } = line;
  if (
    !record ||
    record.msg === MORE_WRITES ||
    (origin === 'watcher' && (record.level === 'info' || record.level === 'debug'))
  )
    return undefined;
  if (origin === 'dev' && record.msg === DRY_RUN_WRITE) {
    const write = formatDryRunWrite(String(record.function), record as LogRecord & DryRunWrite, paint);
    return `${stamp(new Date(record.time), paint)} ${write}`;
  }
  const review = reviewReportOf(line);
  if (review) return `${stamp(new Date(record.time), paint)} ${formatReview(review, paint)}`;
  const report = runReportOf(line);
  if (report && isRoutineWakeUp(report)) return undefined;
  const text = report ? formatRun(report, paint) : formatRecord(sourceOf(line), record, paint);
  return `${stamp(new Date(record.time), paint)} ${text}`;
}

export function formatRun(report: RunReport, paint: Paint): string {
  const { outcome, binding, type, subject, durationMs, attempt, retryInSeconds, reason, stack } = report;
  const { label, style } = OUTCOMES[outcome];
  const name = [report.hook ?? report.function, binding].filter(Boolean).join('.');
  const event = [type?.split('.').at(-1), subject].filter(Boolean).join(' ');
  const facts = [
    `${durationMs} ms`,
    (attempt > 1 || outcome === 'retry') && `attempt ${attempt}`,
    retryInSeconds !== undefined && `again in ${retryInSeconds} s`,
  ];
  return formatOutcome({ label, style, name, event, facts, reason, stack }, paint);
}

function formatReview(
  { outcome, hook, type, subject, user, durationMs, reason, stack }: ReviewReport,
  paint: Paint,
): string {
  const name = `${hook}.${REVIEW_VERBS[type]}`;
  const facts = [`${durationMs} ms`, user !== undefined && `by ${safe(user)}`];
  return formatOutcome({ ...REVIEW_OUTCOMES[outcome], name, event: subject, facts, reason, stack }, paint);
}

interface OutcomeLine extends Pick<RunReport, 'reason' | 'stack'> {
  readonly label: string;
  readonly style: Style;
  readonly name: string;
  readonly event: string;
  readonly facts: readonly (string | false)[];
}

function formatOutcome({ label, style, name, event, facts, reason, stack }: OutcomeLine, paint: Paint): string {
  const place = placeIn(stack);
  return [
    paint(style, label.padEnd(LABEL_WIDTH)),
    paint('bold', safe(name)),
    safe(event),
    paint('dim', `(${facts.filter(Boolean).join(', ')})`),
    reason && paint(style, safe(reason)),
    place && paint('dim', `at ${safe(place)}`),
  ]
    .filter(Boolean)
    .join(' ');
}

export function clock(time: Date, paint: Paint): string {
  return paint('dim', (Number.isNaN(time.getTime()) ? new Date() : time).toTimeString().slice(0, 8));
}

/** In local time, as `2026-03-01 14:05:09`. */
export const dateAndTime = (time: Date): string => time.toLocaleString('sv-SE');

/** The modules take each step in a run of its own, and log what it changed. */
function isRoutineWakeUp({ function: name, binding, outcome }: RunReport): boolean {
  return name === MODULES_FOLDER && binding === OWN_BINDINGS.outbox && (outcome === 'done' || outcome === 'skipped');
}

function sourceOf({ origin, function: functionName, record }: LogLine): string {
  return origin === 'function' && typeof record?.hook === 'string' ? safe(record.hook) : (functionName ?? origin);
}

function formatRecord(source: string, record: LogRecord, paint: Paint): string {
  const { time, level, msg, reason, ...all } = record;
  const {
    function: functionName,
    hook,
    binding,
    eventId,
    eventSubject,
    traceparent,
    attempt,
    webhook,
    reviewId,
    ...rest
  } = all;
  const own = rest.output === 'stdout' ? { ...rest, output: undefined } : rest;
  // A function's lines all carry the same few fields, which its run's line shows.
  const fields = source === 'watcher' || source === 'dev' ? { function: functionName, hook, binding, ...own } : own;
  const pairs = Object.entries(fields).flatMap(([key, value]) => (value === undefined ? [] : `${key}=${text(value)}`));
  const message = reason === undefined ? msg : `${msg}: ${text(reason)}`;
  const parts = [paint(LEVEL_STYLES[level], level.padEnd(LABEL_WIDTH)), `${source}:`, safe(message)];
  return [...parts, ...(pairs.length > 0 ? [paint('dim', safe(pairs.join(' ')))] : [])].join(' ');
}

/** The first frame in the user's own code. Frames without a source map are URLs. */
function placeIn(stack: string | undefined): string | undefined {
  const frames = stack?.matchAll(/^ *at (?:[^(\n]* \(|async )?(.+\.[cm]?[jt]s:\d+):\d+\)?$/gm) ?? [];
  return [...frames].map(([, place]) => place!).find((place) => !/node_modules\/|^file:/.test(place));
}

const text = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
const safe = (value: string): string => oneLine(shorten(value, MAX_TEXT_LENGTH));
