import * as z from 'zod';
import { stringify } from 'yaml';
import { readStored } from '../../../core/lib/stored-json.ts';
import { ageText, secondsSince, table } from '../output.ts';
import { SHORT_ID_LENGTH } from './filter.ts';
import type { Letter } from './letter.ts';

/** This is what `dlq show --json` prints. `event` is an array for a batch. Any other message that is no JSON object has a `body` instead. */
export type ShownLetter = Letter & ({ readonly event: object } | { readonly body: string });

const MAX_ERROR_LENGTH = 160;
const CAUSES: Record<Letter['cause'], string> = {
  attemptsExhausted: 'every attempt failed',
  expiring: 'it was still failing when its queue was about to expire it',
  permanent: 'the failure is permanent',
  crashed: 'the function kept crashing',
  undeliverable: 'no binding can take it',
  cancelled: 'someone cancelled its retry',
  unreported: 'the queue moved it',
};
const logLineSchema = z.looseObject({ time: z.string(), level: z.string(), msg: z.string() });
/** On every line of a run, and in the letter's own fields. */
const RUN_FIELDS = ['function', 'hook', 'binding', 'eventId', 'eventSubject', 'attempt', 'traceparent'];

export const shortId = ({ id }: Pick<Letter, 'id'>): string => id.slice(0, SHORT_ID_LENGTH);

export function letterTable(letters: readonly Letter[]): string {
  const rows = letters.map((letter) => {
    const { time, hook, type, object, attempts, error } = letter;
    const reason =
      error.message.length > MAX_ERROR_LENGTH ? `${error.message.slice(0, MAX_ERROR_LENGTH)}…` : error.message;
    const age = ageText(secondsSince(time));
    const about = object ?? (letter.events && `${letter.events} events`);
    return [shortId(letter), age, hook ?? letter.function, type?.split('.').at(-1), about, attempts, reason];
  });
  return table([['ID', 'AGE', 'HOOK', 'EVENT', 'OBJECT', 'ATTEMPTS', 'ERROR'], ...rows]);
}

export function letterText(letter: ShownLetter, functionLog: string | undefined): string {
  const { id, time, hook, binding, type, object, eventId, attempts, cause, finalizer, error, logTail } = letter;
  const facts = Object.entries({
    id,
    time: `${time} (${ageText(secondsSince(time))} ago)`,
    hook: hook ?? letter.function,
    binding,
    type,
    object,
    'event id': eventId,
    events: letter.events && `${letter.events} in one message`,
    attempts,
    cause: `${cause} (${CAUSES[cause]})`,
    finalizer: finalizer && `${finalizer} holds the object until this is redriven or dropped`,
    'full log': functionLog,
  }).filter(([, value]) => value !== undefined);
  return [
    table(facts),
    section('error', [`${error.name}: ${error.message}`, error.stack].filter(Boolean).join('\n')),
    section('log tail', logTail.map(logLineText).join('\n') || '(empty)'),
    'event' in letter ? section('event', stringify(letter.event).trimEnd()) : section('body', letter.body),
  ].join('\n');
}

const section = (title: string, text: string): string => `${title}:\n${text.replace(/^/gm, '  ')}`;

function logLineText(line: string): string {
  const record = readStored(logLineSchema, line);
  if (!record) return line;
  const { time, level, msg, ...fields } = record;
  const pairs = Object.entries(fields)
    .filter(([name]) => !RUN_FIELDS.includes(name))
    .map(([name, value]) => `${name}=${typeof value === 'string' ? value : JSON.stringify(value)}`);
  return [time, level, msg, ...pairs].join(' ');
}
