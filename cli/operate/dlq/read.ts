import { eventsInBatch } from '../../../core/contract/event-batch.ts';
import * as z from 'zod';
import { parseExactJson } from '../../../core/lib/exact-json.ts';
import { readStored } from '../../../core/lib/stored-json.ts';
import { UserError } from '../../../core/lib/user-error.ts';
import { printJson, say, warn } from '../output.ts';
import type { Target } from '../target.ts';
import { letterTable, letterText, type ShownLetter } from './display.ts';
import type { Letter } from './letter.ts';
import { noneText, withSelection, type DlqFlags } from './selection.ts';

const objectSchema = z.record(z.string(), z.unknown());

export function list(flags: DlqFlags): Promise<void> {
  return withSelection('list', flags, ({ chosen, listing }) => {
    if (flags.json) printJson(chosen);
    else say(chosen.length > 0 ? letterTable(chosen) : noneText(listing));
  });
}

export function show(flags: DlqFlags): Promise<void> {
  return withSelection('show', flags, async ({ target, chosen, listing }) => {
    if (chosen.length === 0) throw new UserError(noneText(listing));
    const shown: ShownLetter[] = [];
    for (const letter of chosen) shown.push(await withContent(letter, listing.bodies.get(letter.id)!, target));
    if (flags.json) return printJson(shown);
    const logOf = ({ function: name = '' }: Letter): string | undefined =>
      target.queueUrls.has(name) ? target.logOf(name) : undefined;
    say(shown.map((letter) => letterText(letter, logOf(letter))).join('\n\n'));
  });
}

/** With every digit, since `hookline run` can send it again. */
function exactObject(json: string | undefined): Record<string, unknown> | undefined {
  return readStored(objectSchema, json, parseExactJson);
}

/** Data that went by the bucket is put back in the event, so that a saved one can be replayed anywhere. */
async function withContent(letter: Letter, body: string, { bucket }: Target): Promise<ShownLetter> {
  const batch = eventsInBatch(body);
  if (batch) return { ...letter, event: batch.map(exactObject) };
  const event = exactObject(body);
  if (!event) return { ...letter, body };
  const { dataref, ...inline } = event;
  if (typeof dataref !== 'string') return { ...letter, event };
  const prefix = `s3://${bucket.name}/`;
  const data = dataref.startsWith(prefix) && exactObject(await bucket.read(dataref.slice(prefix.length)));
  if (data) return { ...letter, event: { ...inline, data } };
  warn(`The data of ${letter.id}, ${dataref}, is not in the bucket any more`);
  return { ...letter, event };
}
