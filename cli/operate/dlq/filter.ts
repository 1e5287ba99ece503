import { UserError } from '../../../core/lib/user-error.ts';
import { isNamedBy } from '../object-name.ts';
import type { Letter } from './letter.ts';

/** A dead letter, or an event that waits for a retry. */
type Listed = Pick<Letter, 'id' | 'eventId' | 'time' | 'function' | 'hook' | 'object'> & {
  readonly error: { readonly name?: string; readonly message: string };
};

/** A letter must meet every condition. */
export interface Filter {
  /** Each is the start of a letter's id, or an event's whole id. */
  readonly ids: readonly string[];
  readonly hook?: string;
  readonly object?: string;
  readonly error?: string;
  /** In milliseconds. */
  readonly olderThan?: number;
  readonly newerThan?: number;
}

export const SHORT_ID_LENGTH = 8;

export function isEmpty({ ids, hook, object, error, olderThan, newerThan }: Filter): boolean {
  return ids.length === 0 && [hook, object, error, olderThan, newerThan].every((value) => value === undefined);
}

export function matches(letter: Listed, filter: Filter, now: number): boolean {
  const { ids, hook, object, error, olderThan = -Infinity, newerThan = Infinity } = filter;
  const age = now - Date.parse(letter.time);
  return (
    (ids.length === 0 || ids.some((id) => hasId(letter, id))) &&
    (hook === undefined || hook === letter.hook || hook === letter.function) &&
    (object === undefined || isNamedBy(letter.object, object)) &&
    (error === undefined ||
      `${letter.error.name ?? ''}: ${letter.error.message}`.toLowerCase().includes(error.toLowerCase())) &&
    age >= olderThan &&
    age <= newerThan
  );
}

/** A command that acts on events must be told which. */
export function checkChoice(flags: Filter & { readonly all?: boolean }, verb: string, noun: string): void {
  if (flags.all && !isEmpty(flags)) throw new UserError(`--all means every ${noun}: give it no id or filter`);
  if (verb !== 'list' && !flags.all && isEmpty(flags)) {
    throw new UserError(`Say what to ${verb}: ids, --hook, --object, --error, --older-than, --newer-than or --all`);
  }
}

/** Refuses an id that names nothing, or the start of several. */
export function checkIds(
  letters: readonly Listed[],
  ids: readonly string[],
  noun = 'dead letter',
  list = 'dlq list',
): void {
  for (const id of ids) {
    const found = letters.filter((letter) => hasId(letter, id));
    if (found.length === 0) throw new UserError(`No ${noun} has the id ${id}. hookline ${list} shows them`);
    if (found.some((letter) => letter.eventId !== id.toLowerCase()) && found.length > 1) {
      throw new UserError(`${id} is the start of ${found.length} ids: give more of it, from hookline ${list} --json`);
    }
  }
}

function hasId(letter: Listed, id: string): boolean {
  return letter.id.startsWith(id.toLowerCase()) || letter.eventId === id.toLowerCase();
}
