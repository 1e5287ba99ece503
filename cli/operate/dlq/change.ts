import { send } from '../../../core/aws/send-message.ts';
import { bindingsOfType } from '../../../core/contract/binding-types.ts';
import { EventType } from '../../../core/contract/event.ts';
import { finalizersInUse } from '../../../core/contract/finalizer.ts';
import type { Manifest } from '../../../core/contract/manifest.ts';
import { REPLAY_ATTRIBUTE } from '../../../core/contract/message-attributes.ts';
import { count } from '../../display/manifest.ts';
import { printable } from '../../terminal.ts';
import { confirm, printJson, reportError, say, warn } from '../output.ts';
import type { Target } from '../target.ts';
import { letterTable, shortId } from './display.ts';
import type { Letter } from './letter.ts';
import { noneText, withSelection, type DlqFlags, type Selection } from './selection.ts';

const MAX_ROWS_IN_QUESTION = 20;

export function redrive(flags: DlqFlags): Promise<void> {
  return withSelection('redrive', flags, (selection) =>
    remove(selection, 'redriven', flags, async (letter, body) => {
      const queueUrl = queueOf(letter, selection.target);
      const owner = letter.function ?? letter.hook;
      if (queueUrl === undefined) {
        throw new Error(owner ? `${owner} is not deployed. Deploy it again, or drop this` : 'It names no hook');
      }
      const attributes = { [REPLAY_ATTRIBUTE]: 'redrive' };
      await send(selection.target.sender, { queueUrl, body, group: letter.lane, attributes });
    }),
  );
}

export function drop(flags: DlqFlags): Promise<void> {
  return withSelection('drop', flags, async (selection) => {
    if (selection.chosen.length > 0 && !flags.yes) await ask(selection);
    const inUse = selection.manifest && finalizersInUse(selection.target.name, selection.manifest);
    await remove(selection, 'dropped', flags, async (letter, body) => {
      const { finalizer, object, lane: group } = letter;
      const queueUrl = queueOf(letter, selection.target);
      // If it were sent to a binding that is gone, it would only come back as a dead letter.
      if (finalizer !== undefined && (queueUrl === undefined || inUse?.has(finalizer) === false)) {
        return warn(`No binding is left to release ${object}. Run: hookline finalizers remove ${finalizer}`);
      }
      if (queueUrl === undefined || (finalizer === undefined && !isAwaitedStartup(letter, selection.manifest))) return;
      await send(selection.target.sender, { queueUrl, body, group, attributes: { [REPLAY_ATTRIBUTE]: 'drop' } });
    });
  });
}

/** Whether the function's other bindings still wait for this startup event, because it never reported its end. */
function isAwaitedStartup(letter: Letter, manifest: Manifest | undefined): boolean {
  if (letter.type !== EventType.startup || letter.cause !== 'unreported') return false;
  const hooks = manifest?.functions.find(({ name }) => name === letter.function)?.hooks;
  const bindings = hooks?.find(({ name }) => name === letter.hook)?.bindings ?? [];
  return !manifest || bindingsOfType('startup', bindings).some(({ name }) => name === letter.binding);
}

/** The queue that is read now, which after a redeploy need not be the one that the letter came from. */
function queueOf(letter: Letter, { queueUrls }: Target): string | undefined {
  return letter.function === undefined ? undefined : queueUrls.get(letter.function);
}

async function ask({ chosen, target, signal }: Selection): Promise<void> {
  console.error(printable(letterTable(chosen.slice(0, MAX_ROWS_IN_QUESTION))));
  if (chosen.length > MAX_ROWS_IN_QUESTION) console.error(`and ${chosen.length - MAX_ROWS_IN_QUESTION} more`);
  const held = chosen.filter(({ finalizer }) => finalizer !== undefined).length;
  if (held > 0) console.error(`This releases ${count(held, 'finalizer')} without the handler's clean-up.`);
  await confirm(`Drop ${count(chosen.length, 'dead letter')} of ${target.name} for good?`, signal);
}

async function remove(
  { deadLetters, chosen, listing }: Selection,
  done: 'redriven' | 'dropped',
  { json }: DlqFlags,
  handOver: (letter: Letter, body: string) => Promise<void>,
): Promise<void> {
  const faults = chosen.length > 0 ? await deadLetters.remove(chosen, handOver) : new Map<string, string>();
  const ids = chosen.map(({ id }) => id).filter((id) => !faults.has(id));
  const failed = [...faults].map(([id, reason]) => ({ id, reason }));
  for (const fault of failed) reportError(`${shortId(fault)} was not ${done}: ${fault.reason}`);
  if (json) printJson({ [done]: ids, failed });
  else say(chosen.length > 0 ? `${count(ids.length, 'dead letter')} ${done}.` : noneText(listing));
}
