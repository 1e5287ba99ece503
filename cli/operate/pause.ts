import { setTimeout as sleep } from 'node:timers/promises';
import {
  coversHook,
  PAUSE_TRUST_MS,
  pausedName,
  pauseOf,
  PAUSES_KEY,
  PAUSES_VERSION,
  pausesIn,
  type HookScope,
  type Pause,
} from '../../core/contract/pause.ts';
import { hasWebhooks } from '../../core/contract/webhook.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { count } from '../display/manifest.ts';
import { withProgress } from '../progress.ts';
import { findScope } from './find-hook.ts';
import type { TargetFlags } from './flags.ts';
import { withTarget } from './open-target.ts';
import { printJson, say, warn } from './output.ts';
import { makeVisible, readNotes, withConnection } from './retries/notes.ts';
import { readManifest, readPauses, type Target } from './target.ts';

/** A function that has just found its hook paused leaves its note within this time. */
const NOTE_MS = 1000;

export function pause(name: string, flags: TargetFlags): Promise<void> {
  return withTarget(flags, async (target) => {
    const scope = await findScope(name, target);
    const spec = (await readManifest(target))?.functions.find((each) => each.name === scope.function);
    const hooks = spec?.hooks.filter((hook) => coversHook(scope, spec.name, hook.name)) ?? [];
    if (spec && hasWebhooks({ ...spec, hooks })) {
      const advice = 'To stop a webhook, see docs/runbook.md#webhook-failing';
      if (hooks.every(({ bindings }) => bindings.length === 0))
        throw new UserError(`${name} has only webhooks, and the API server cannot wait for them. ${advice}`);
      warn(`The webhooks of ${name} go on answering. ${advice}`);
    }
    const isSame = (other: Pause): boolean => other.function === scope.function && other.hook === scope.hook;
    const pauses = await changePauses(target, (all) =>
      all.some(isSame) ? all : [...all, { ...scope, since: new Date().toISOString() }],
    );
    const own = pauses.find(isSame)!;
    const waitMs = target.timing.pausePollMs + PAUSE_TRUST_MS - Math.max(Date.now() - Date.parse(own.since), 0);
    await withProgress('Waiting until no new run can start', () => sleep(Math.max(waitMs, 0)));
    if (flags.json) return printJson({ paused: own });
    say(`${pausedName(own)} is paused. A run that has begun goes on, and its other events wait in the queue.`);
    say(`To go on, run hookline resume ${pausedName(own)}`);
  });
}

export function resume(name: string, flags: TargetFlags): Promise<void> {
  return withTarget(flags, async (target) => {
    // A hook that a deploy has removed is no longer in the manifest.
    const listed = (await readPauses(target)).find((each) => pausedName(each) === name);
    const scope = listed ?? (await findScope(name, target));
    let resumed: Pause[] = [];
    const left = await changePauses(target, (all) => {
      resumed = all.filter((each) => coversHook(scope, each.function, each.hook ?? ''));
      return all.filter((each) => !resumed.includes(each));
    });
    const wider = pauseOf(left, scope.function, scope.hook ?? '');
    if (wider) throw new UserError(`${name} is paused as a part of ${pausedName(wider)}: resume that`);

    const released = new Set(await release(scope, target));
    await sleep(NOTE_MS);
    for (const key of await release(scope, target, released)) released.add(key);
    if (flags.json) return printJson({ resumed, released: released.size });
    const waiting = released.size > 0 ? `, with the events that waited in ${count(released.size, 'lane')}` : '';
    say(resumed.length > 0 ? `${name} runs again${waiting}.` : `${name} was not paused.`);
  });
}

/** Ends the wait of the events that the pause has held. Resolves to their receipt handles. */
async function release(scope: HookScope, target: Target, known = new Set<string>()): Promise<string[]> {
  const spec = (await readManifest(target))?.functions.find(({ name }) => name === scope.function);
  const queueUrl = target.queueUrls.get(scope.function);
  if (!spec || !queueUrl) return [];
  const handles = (await readNotes(target.bucket, spec, Date.now())).notes
    .filter(({ state, hook }) => state === 'paused' && coversHook(scope, spec.name, hook))
    .flatMap(({ receiptHandle }) => (receiptHandle === undefined || known.has(receiptHandle) ? [] : receiptHandle));
  await Promise.all(handles.map((handle) => withConnection(makeVisible, target, queueUrl, handle)));
  return handles;
}

/** Two people may change the list at once, so it is written only over the version that was read. */
async function changePauses({ bucket }: Target, change: (pauses: Pause[]) => Pause[]): Promise<Pause[]> {
  for (;;) {
    const stored = await bucket.readTagged(PAUSES_KEY);
    const pauses = change(pausesIn(stored?.json));
    const json = JSON.stringify({ version: PAUSES_VERSION, pauses });
    if (await bucket.writeIf(PAUSES_KEY, json, { etag: stored?.etag ?? null })) return pauses;
  }
}
