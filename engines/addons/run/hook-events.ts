import { EventType, type HooklineEvent } from '../../../core/contract/event.ts';
import { RetryAfter } from '../../../core/contract/outcomes.ts';
import type { HookBinding } from '../../shell/common/catalog.ts';
import { JqFailure } from '../../../core/jq/engine.ts';
import { isModule, type ModuleHook, type Scope } from '../common/definition.ts';
import { without } from '../common/json.ts';
import { RequeueError } from '../../../runtime/revision-check.ts';
import type { Pacer } from '../../shell/run/pacing.ts';
import type { RunResult } from '../../../runtime/runner.ts';
import { isLooping, stopFor, withChange, type ValuesChange } from './value-loops.ts';
import { whyNotNow } from './early-events.ts';
import { recordHookResult } from './hook-failures.ts';
import { applySavedResult, Step, runStep } from './hook-steps.ts';
import { globalInputs, moduleDigest } from './inputs.ts';
import { syncStepOf } from './lifecycle.ts';
import { requestConverge, wakeGlobal, writeMessages } from './lane-messages.ts';
import { StoredRecord } from './records.ts';
import { ScopeState } from './scope-state.ts';
import { errorText, isLastAttempt, requeueIfOutdated, type Session } from './session.ts';

const RELEASE_ANNOTATION = 'meta.helm.sh/release-name';

/** Runs a hook for an event of one of its own bindings, and has the status show a failure that lasts. */
export async function serveHook(session: Session, scope: Scope, hook: ModuleHook, paced: Pacer): Promise<RunResult> {
  const { run, catalog } = session;
  const { bindings } = catalog.hooks[hook.file]!;
  // `hookline run` on a hook that only watches shows it its first binding anew.
  const binding = bindings.find(({ key }) => key === run.binding.name) ?? bindings[0]!;
  const place = { scope: scope.name, binding: binding.key };
  let result: RunResult;
  try {
    result = await runForEvent(session, scope, hook, binding, paced);
  } catch (error) {
    if (error instanceof RequeueError) throw error;
    const isLast = isLastAttempt(session, error);
    // A first failure may pass, and a hook that asks for a retry is only waiting.
    if (!binding.allowFailure && (isLast || (run.context.attempt > 1 && !(error instanceof RetryAfter)))) {
      // A Synchronization that takes the event's place reports for itself.
      const isMadeUpFor = isLast && isModule(scope) && syncStepOf(hook, binding) !== undefined;
      await recordHookResult(session, place, isMadeUpFor ? undefined : { error }).catch((other: unknown) =>
        session.log.warn('the status will not show this failure', { reason: errorText(session, other) }),
      );
    }
    throw error;
  }
  if (!binding.allowFailure && (result === undefined || run.context.attempt > 1)) {
    const isRequested = run.event.type === EventType.runRequested;
    await recordHookResult(session, isRequested ? { ...place, binding: undefined } : place, undefined);
  }
  return result;
}

/** Asks for a converge if the hook changes the values. */
async function runForEvent(
  session: Session,
  scope: Scope,
  hook: ModuleHook,
  binding: HookBinding,
  paced: Pacer,
): Promise<RunResult> {
  const { run, catalog } = session;
  const config = catalog.hooks[hook.file]!;
  const state = await openState(session, scope);
  if (typeof state === 'string') return { skipped: state };
  const followUp = (): Promise<void> =>
    writeMessages(session, isModule(scope) ? requestConverge(scope.name) : wakeGlobal());
  const syncStep = syncStepOf(hook, binding);
  const whySkipped = (): Promise<string | undefined> => whyNotNow(session, state.record.value, binding, syncStep);
  if (state.record.value.epoch !== catalog.revision) return { skipped: (await whySkipped())! };
  // The saved result may be that of an earlier event, which was dead-lettered while it was being applied.
  if (await applySavedResult(state)) await followUp();

  const step = Step.event(run.event);
  const hasChangedValues = (): boolean => Object.values(state.record.value.handled).includes(step);
  if (hasChangedValues()) return followUp().then(() => ({ skipped: 'The hook has run for this event already' }));
  const skipped = await whySkipped();
  if (skipped) return { skipped };

  let event = run.event;
  if (event.type === EventType.runRequested && binding.type === 'watch') {
    event = { ...event, type: EventType.synchronized, data: { revision: catalog.revision } };
  }
  return paced(run, config, binding, async () => {
    const from = state.digest;
    state.classes = run.event.type === EventType.runRequested ? (run.event.data.classes ?? []) : [];
    try {
      await run.asHook(() => runStep(state, step, { hook, config, cause: { event, binding } }));
    } catch (error) {
      const isDeadLetter = !(error instanceof JqFailure) && !binding.allowFailure && isLastAttempt(session, error);
      if (isDeadLetter && isModule(scope) && syncStep) await synchronizeAgain(state, syncStep);
      throw error;
    }
    state.classes = [];
    if (!hasChangedValues()) return;
    await countChange(state, hook, { from, to: state.digest, object: chartObjectIn(event) });
    await followUp();
  });
}

/** Resolves to the scope's state, or to why its hooks do not run. */
async function openState(session: Session, scope: Scope): Promise<ScopeState | string> {
  const global = await StoredRecord.global(session);
  if (global.owner !== undefined && global.owner !== session.owner) return `The modules belong to ${global.owner}`;
  await requeueIfOutdated(session, global.value);
  if (isModule(scope) && !global.value.enabled.includes(scope.name)) return 'The module is off';
  const record = isModule(scope) ? await StoredRecord.module(session, scope.name) : global;
  const stopped = record.value.epoch === session.catalog.revision ? record.value.stopped : undefined;
  return stopped?.error ?? new ScopeState(session, scope, global, record);
}

/** The event is dead-lettered, so the values miss its change. A new Synchronization adds it, or fails the module. */
async function synchronizeAgain({ session, scope, record }: ScopeState, step: string): Promise<void> {
  await record.update(({ steps }) => ({ steps: without(steps, step), started: false }));
  await writeMessages(session, requestConverge(scope.name));
}

function chartObjectIn({ data, subject }: HooklineEvent): ValuesChange['object'] {
  const metadata = 'object' in data ? data.object?.metadata : undefined;
  return metadata?.annotations?.[RELEASE_ANNOTATION] ? [subject!, metadata.generation ?? 0] : undefined;
}

async function countChange(state: ScopeState, hook: ModuleHook, change: ValuesChange): Promise<void> {
  const { session, scope, record } = state;
  await record.update((current) => {
    const history = withChange(current.flips, change, Date.now());
    const inputs = isModule(scope) ? moduleDigest(session, state.global, scope) : globalInputs(state.global);
    return isLooping(history) ? stopFor([hook.file], scope.name, inputs, Date.now()) : { flips: history };
  });
  if (record.value.stopped) session.log.error(record.value.stopped.error);
}
