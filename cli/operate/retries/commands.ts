import { setTimeout as sleep } from 'node:timers/promises';
import { reconciledBinding } from '../../../core/contract/inbox.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { coversHook, pausedName, pauseOf, type Pause } from '../../../core/contract/pause.ts';
import { retryNoteSchema, type RetryNote } from '../../../core/contract/retry-note.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { readStored } from '../../../core/lib/stored-json.ts';
import { objectRequestedEvent } from '../../../watcher/events.ts';
import { count } from '../../display/manifest.ts';
import { shortId } from '../dlq/display.ts';
import { checkChoice, checkIds, matches, type Filter } from '../dlq/filter.ts';
import { findScope } from '../find-hook.ts';
import type { TargetFlags } from '../flags.ts';
import { withTarget } from '../open-target.ts';
import { printJson, reportError, say, warn } from '../output.ts';
import { enqueue } from '../request-run.ts';
import { readPauses, requireManifest, type Target } from '../target.ts';
import { makeVisible, readNotes, withConnection, type StoredNote } from './notes.ts';
import { retryOf, retryTable, type Retry } from './retry.ts';

export interface RetriesFlags extends TargetFlags, Filter {
  readonly all?: boolean;
}

interface Waiting {
  readonly retry: Retry;
  readonly note: StoredNote;
  readonly spec: FunctionSpec;
  readonly pause: Pause | undefined;
}

interface Selection {
  readonly target: Target;
  /** Oldest first. */
  readonly chosen: readonly Waiting[];
  readonly noneText: string;
}

const CANCEL_WAIT_MS = 30_000;
const CANCEL_POLL_MS = 500;

export function list(flags: RetriesFlags): Promise<void> {
  return withSelection('list', flags, ({ chosen, noneText }) => {
    const retries = chosen.map(({ retry }) => retry);
    if (flags.json) printJson(retries);
    else say(retries.length > 0 ? retryTable(retries) : noneText);
  });
}

export function now(flags: RetriesFlags): Promise<void> {
  return withSelection('retry', flags, async (selection) => {
    const { target } = selection;
    await forEachChosen(selection, 'retried', flags, async ({ note, spec, pause }) => {
      if (pause) throw new Error(`It is paused. Run hookline resume ${pausedName(pause)}`);
      if (!note.isTimer && note.receiptHandle === undefined)
        throw new Error(`It may be running. If it crashes again, it returns by itself at ${note.retryAt}`);
      await withConnection(() => bringForward(note, spec, target));
    });
  });
}

/** Only the function has the event, and may have a startup to end. So it is told to dead-letter the event itself. */
export function cancel(flags: RetriesFlags): Promise<void> {
  return withSelection('cancel', flags, (selection) =>
    forEachChosen(selection, 'cancelled', flags, async (waiting) => {
      const { id, attempts, maxAttempts = Infinity } = waiting.retry;
      if (waiting.note.isTimer && attempts >= maxAttempts)
        warn(`${shortId({ id })} has had its dead letter already and gets no other, but its retries end`);
      let deadline: number | undefined;
      while (await withConnection(() => markCancelled(waiting, selection.target))) {
        if (Date.now() > (deadline ??= Date.now() + CANCEL_WAIT_MS))
          throw new Error('It is marked, and becomes a dead letter when its function next receives it');
        await sleep(CANCEL_POLL_MS);
      }
    }),
  );
}

/** Resolves to whether the event still waits. A run that was under way replaces the note, which is then marked again. */
async function markCancelled({ note: { key, id }, spec }: Waiting, target: Target): Promise<boolean> {
  const stored = await target.bucket.readTagged(key);
  const note = readStored(retryNoteSchema, stored?.json);
  if (!stored || !note || note.id !== id) return false;
  if (note.isCancelled) return true;
  const isMarked = await target.bucket.writeIf(key, JSON.stringify({ ...note, isCancelled: true }), stored);
  if (isMarked) await bringForward(note, spec, target);
  return true;
}

async function bringForward(note: RetryNote, spec: FunctionSpec, target: Target): Promise<void> {
  const queueUrl = target.queueUrls.get(spec.name)!;
  if (note.receiptHandle !== undefined) return makeVisible(target, queueUrl, note.receiptHandle);
  const hook = spec.hooks.find(({ name }) => name === note.hook);
  const binding = hook && reconciledBinding(hook);
  if (!note.isTimer || !binding) return;
  const [name = '', namespace] = note.subject!.split('/').slice(1).reverse();
  const { apiVersion, kind } = binding.resource;
  const address = { deployment: target.name, hook, binding };
  const event = objectRequestedEvent(address, { apiVersion, kind, namespace, name }, new Date());
  await enqueue(event, { spec, hook, queueUrl }, target, false);
}

async function withSelection(
  verb: string,
  flags: RetriesFlags,
  work: (selection: Selection) => void | Promise<void>,
): Promise<void> {
  checkChoice(flags, verb, 'retry');
  await withTarget(flags, async (target) => {
    const manifest = await requireManifest(target);
    const scope = flags.hook === undefined ? undefined : await findScope(flags.hook, target);
    const pauses = await readPauses(target);
    const specs = manifest.functions.filter(({ name }) => target.queueUrls.has(name));
    const byFunction = await Promise.all(specs.map((spec) => waitingIn(spec, target, pauses)));
    const all = byFunction.flat().sort((a, b) => a.retry.time.localeCompare(b.retry.time));
    const retries = all.map(({ retry }) => retry);
    checkIds(retries, flags.ids, 'retry', 'retries list');
    const time = Date.now();
    const noneText = all.length > 0 ? `No retry matches, of ${all.length} that wait.` : 'No event waits for a retry.';
    const isChosen = ({ retry }: Waiting): boolean =>
      (!scope || coversHook(scope, retry.function, retry.hook)) && matches(retry, { ...flags, hook: undefined }, time);
    await work({ target, chosen: all.filter(isChosen), noneText });
  });
}

async function waitingIn(spec: FunctionSpec, { bucket }: Target, pauses: readonly Pause[]): Promise<Waiting[]> {
  return (await readNotes(bucket, spec, Date.now())).notes.flatMap((note) => {
    const retry = retryOf(spec, note);
    const pause = pauseOf(pauses, spec.name, note.hook);
    return retry ? [{ retry: pause ? { ...retry, state: 'paused' } : retry, note, spec, pause }] : [];
  });
}

async function forEachChosen(
  { chosen, noneText }: Selection,
  done: 'retried' | 'cancelled',
  { json }: RetriesFlags,
  act: (waiting: Waiting) => Promise<void>,
): Promise<void> {
  const results = await Promise.all(
    chosen.map(async (waiting) => ({ id: waiting.retry.id, reason: await act(waiting).then(() => '', messageOf) })),
  );
  const ids = results.flatMap(({ id, reason }) => (reason ? [] : id));
  const failed = results.filter(({ reason }) => reason);
  for (const fault of failed) reportError(`${shortId(fault)} was not ${done}: ${fault.reason}`);
  const outcome = done === 'retried' ? 'to be run now' : 'cancelled. hookline dlq list shows the dead letters';
  if (json) printJson({ [done]: ids, failed });
  else say(chosen.length > 0 ? `${count(ids.length, 'event')} ${outcome}.` : noneText);
}
