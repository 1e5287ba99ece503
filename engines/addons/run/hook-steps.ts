import { messageOf } from '../../../core/lib/errors.ts';
import type { HooklineEvent } from '../../../core/contract/event.ts';
import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import { PermanentFailure, RetryAfter } from '../../../core/contract/outcomes.ts';
import { hookNameIn } from '../common/catalog.ts';
import { applyHookPatches, type HookPatches, type PatchOutcome } from '../common/hook-patches.ts';
import { own, sameJson, ValuesError, without, type Values } from '../common/json.ts';
import type { SavedResult, ScopeRecord } from '../common/store-format.ts';
import { configSectionOf, withSection } from '../common/values.ts';
import { JqFailure } from '../../../core/jq/engine.ts';
import { HookFailure } from '../../shell/run/invoke.ts';
import { applyOperations } from '../../shell/run/operations.ts';
import { parseOperations } from '../../shell/run/patch-file.ts';
import { editSection } from './config-map.ts';
import { callExecutable } from './executable-hook.ts';
import { callHandler } from './handler-hook.ts';
import { learnPatches, type HookCall } from './hook-call.ts';
import { noteWriters } from './removed-hooks.ts';
import { fitPatch, noteEdits } from './repeated-edits.ts';
import type { ScopeState } from './scope-state.ts';

/** The ids of steps. Those of the start-up are taken once per epoch, an event's once per event, and a phase's each time. */
export const Step = {
  startup: (hook: string, binding: string): string => `startup ${hook} ${binding}`,
  sync: (hook: string, binding: string): string => `sync ${hook} ${binding}`,
  // A redrive may turn one event into a deletion and an addition, under one id.
  event: ({ id, type }: HooklineEvent): string => `event ${id} ${type}`,
  phase: (hook: string, binding: string): string => `phase ${hook} ${binding}`,
};

/** Runs a hook and applies what it wrote. All of that is stored before this resolves, and so before Helm sees any of it. */
export async function runStep(state: ScopeState, step: string, call: HookCall): Promise<void> {
  const { scope, record } = state;
  const lane = laneOf(state);
  await withHookName(call.hook.file, async () => {
    const shownConfig = configSectionOf(state.inputs, scope);
    const result = await (call.hook.kind === 'handler' ? callHandler : callExecutable)(state, call);
    const values = fitPatch({ inputs: state.inputs, scope, notes: record.value }, step, result);
    const { configSection } = applyHookPatches(state.inputs, scope, { ...result, values });
    const saved: SavedResult = {
      step,
      hook: call.hook.name,
      operations: result.operations,
      shownConfig,
      config: [...result.config],
      values: [...values],
    };
    // The result is saved before it is applied, unless it is only a values patch: one write cannot be half done.
    if (saved.operations || configSection)
      await record.update(({ journal }) => ({ journal: { ...journal, [lane]: saved } }));
    await applyResult(state, saved, false);
  });
}

/** Applies the result that an interrupted run of this lane saved, so that its hook need not run again. False if none. */
export async function applySavedResult(state: ScopeState): Promise<boolean> {
  const saved = own(state.record.value.journal, laneOf(state));
  if (!saved) return false;
  const name = hookNameIn(state.scope, { name: saved.hook });
  state.session.log.info(`applying what ${name} wrote in a run that was cut short`);
  learnPatches(state, saved);
  await withHookName(name, () => applyResult(state, saved, true));
  return true;
}

const laneOf = ({ session }: ScopeState): string => session.run.binding.queue ?? '';

async function applyResult(state: ScopeState, saved: SavedResult, isReplay: boolean): Promise<void> {
  const { session, scope, record } = state;
  const { services, signal } = session;
  const lane = laneOf(state);
  const outcomeOn = (section: Values, patches: HookPatches = saved): PatchOutcome =>
    applyHookPatches(withSection(state.inputs, scope, section), scope, patches);
  let hasOperated = false;
  try {
    const operations = (await parseOperations(saved.operations)).map((each) =>
      isReplay && each.operation === 'Create' ? { ...each, operation: 'CreateIfNotExists' as const } : each,
    );
    const fieldManager = fieldManagerOf(hookNameIn(scope, { name: saved.hook }));
    await applyOperations(operations, services, { fieldManager, signal });
    hasOperated = true;

    const edited = saved.config.length > 0 ? outcomeOn(saved.shownConfig).configSection : undefined;
    if (edited) {
      const written = await editSection(session, scope.key, (current) =>
        sameJson(current, edited) ? current : (outcomeOn(current, { ...saved, values: [] }).configSection ?? current),
      );
      await state.acceptConfig(written);
    }
    await record.update((current) => {
      const { patches, flags } = outcomeOn(saved.shownConfig);
      const hasChanged = Boolean(edited ?? patches ?? flags);
      const patched = { inputs: withSection(state.inputs, scope, saved.shownConfig), scope, notes: current };
      return {
        ...noteEdits(patched, saved.step, saved.values, patches ?? current.patches),
        ...(patches && { patches: [...patches] }),
        writers: noteWriters(current, saved.hook, saved.values, patches ?? current.patches),
        ...(flags && { flags }),
        ...progressAfter(saved.step, current, hasChanged ? lane : undefined),
        journal: without(current.journal, lane),
      };
    });
  } catch (error) {
    // A result that was refused would be refused again, so the hook gets another run. One that was cut short is kept.
    const isRefused = !signal.aborted && (!hasOperated || error instanceof ValuesError);
    if (isRefused) await record.update(({ journal }) => ({ journal: without(journal, lane) }));
    throw error;
  }
}

function progressAfter(step: string, { steps, handled }: ScopeRecord, changedIn?: string): Partial<ScopeRecord> {
  if (/^(startup|sync) /.test(step))
    return { steps: { ...steps, [step]: { began: own(steps, step)?.began ?? 0, done: true } } };
  return step.startsWith('event ') && changedIn !== undefined ? { handled: { ...handled, [changedIn]: step } } : {};
}

/** Puts the hook's name in an error, and keeps its kind, which decides about the retry. */
async function withHookName(file: string, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (error instanceof HookFailure || error instanceof JqFailure) throw error;
    const message = `${file}: ${messageOf(error)}`;
    if (error instanceof RetryAfter) throw new RetryAfter(error.seconds, message);
    const blamed = new (error instanceof PermanentFailure ? PermanentFailure : Error)(message, { cause: error });
    if (error instanceof Error) blamed.stack = error.stack;
    throw blamed;
  }
}
