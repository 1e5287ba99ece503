import { EventType, type HooklineEvent } from '../../../core/contract/event.ts';
import { Markers } from '../../../runtime/services/markers.ts';
import type { HookBinding } from '../../shell/common/catalog.ts';
import { pauseForTurn } from '../../shell/run/rate-limit.ts';
import { hookNameIn, type PhaseBinding } from '../common/catalog.ts';
import type { ModuleHook } from '../common/definition.ts';
import type { Phase } from '../common/handler.ts';
import { own, without } from '../common/json.ts';
import type { ScopeRecord } from '../common/store-format.ts';
import { withPatches } from '../common/values.ts';
import { carryOver } from './carry-over.ts';
import type { HookCall } from './hook-call.ts';
import { applySavedResult, Step, runStep } from './hook-steps.ts';
import { isLeftBehind, withoutLeftBehind } from './removed-hooks.ts';
import { takeEditsBack } from './repeated-edits.ts';
import type { ScopeState } from './scope-state.ts';
import { errorText } from './session.ts';

/**
 * An epoch is the life of one revision, and this is what a new one resets.
 * The patches stay, so that a generated password outlives a deploy.
 */
export function newEpoch(revision: string): Partial<ScopeRecord> {
  return { epoch: revision, steps: {}, started: false, handled: {}, flips: undefined, stopped: undefined };
}

/** Finishes a step that was cut short, and runs each `onStartup` and then each Synchronization that this epoch has not had. */
export async function startUp(state: ScopeState): Promise<void> {
  const { scope, record, session } = state;
  if (!record.value.started && Object.keys(record.value.steps).length === 0) await carryPatchesOver(state);
  await applySavedResult(state);
  if (scope.hooks.length === 0) return;
  const isDone = (step: string): boolean => own(record.value.steps, step)?.done === true;
  for (const call of callsIn(state, 'onStartup')) {
    const step = Step.startup(call.hook.name, call.cause.name);
    if (!isDone(step)) await runInTurn(state, step, call);
  }
  for (const hook of scope.hooks) {
    for (const binding of session.catalog.hooks[hook.file]!.bindings) {
      const step = syncStepOf(hook, binding);
      if (step && !isDone(step)) await synchronize(state, hook, binding);
    }
  }
  await record.update(() => ({ started: true }));
}

/** Puts the scope's admission webhooks in force. They stay so through deploys and failures, until it is deleted. */
export async function noteConverged({ scope, record, session }: ScopeState): Promise<void> {
  const hasWebhooks = scope.hooks.some(({ file }) => session.catalog.hooks[file]!.webhooks);
  if (hasWebhooks) await record.update(() => ({ hasConverged: true }));
}

async function carryPatchesOver(state: ScopeState): Promise<void> {
  const { scope, record, session } = state;
  const before = record.value.shelved.map(({ path }) => path);
  await record.update((current) => {
    const { patches, ...notes } = takeEditsBack({ inputs: state.inputs, scope, notes: current });
    const { writers, removed, ...kept } = withoutLeftBehind(
      withPatches(state.inputs, scope, patches),
      scope,
      current.writers,
    );
    // What a removed hook wrote is set aside too, and returns with that hook, as after a rollback.
    const waiting = current.shelved.filter((operation) => isLeftBehind(operation, scope, writers));
    const returning = current.shelved.filter((operation) => !waiting.includes(operation));
    const carried = carryOver(withPatches(state.inputs, scope, kept.patches), scope, returning);
    const added = removed.filter(({ path }) => !waiting.some((other) => other.path === path));
    return { ...notes, writers, patches: carried.patches, shelved: [...carried.shelved, ...waiting, ...added] };
  });
  for (const operation of record.value.shelved.filter((each) => !before.includes(each.path))) {
    const why = isLeftBehind(operation, scope, record.value.writers)
      ? 'is from a hook that is gone'
      : `no longer fits ${scope.dir}/openapi/values.yaml`;
    session.log.warn(`the stored value of ${operation.path} ${why}, and is set aside`);
  }
}

/** Undefined for a binding that has no Synchronization. Those of a group have one between them. */
export function syncStepOf(hook: ModuleHook, binding: HookBinding): string | undefined {
  const synchronizes = binding.type === 'watch' && binding.watch.existing === 'synchronized';
  return synchronizes ? Step.sync(hook.name, binding.group ? `group ${binding.group}` : binding.key) : undefined;
}

/** Resolves to the files of the hooks that changed the values. */
export async function runPhase(state: ScopeState, phase: Phase): Promise<string[]> {
  const changers: string[] = [];
  for (const call of callsIn(state, phase)) {
    const before = state.digest;
    await runInTurn(state, Step.phase(call.hook.name, call.cause.name), call);
    if (state.digest !== before) changers.push(call.hook.file);
  }
  return changers;
}

export const hasHooksIn = (state: ScopeState, phase: Phase): boolean => callsIn(state, phase).length > 0;

async function synchronize(state: ScopeState, hook: ModuleHook, binding: HookBinding): Promise<void> {
  const { record, session } = state;
  const { catalog, run, signal, log } = session;
  const step = syncStepOf(hook, binding)!;
  const began = Date.now();
  const mark = (done: boolean): Promise<void> =>
    record.update(({ steps }) => ({ steps: { ...steps, [step]: { began, done } } }));
  const body = { type: EventType.synchronized, data: { revision: catalog.revision } };
  const event: HooklineEvent = { ...run.event, subject: undefined, binding: binding.key, ...body };
  // From here on, an event in another queue must wait rather than count on this list.
  await mark(false);
  try {
    await runInTurn(state, step, { hook, config: catalog.hooks[hook.file]!, cause: { event, binding } });
  } catch (error) {
    if (binding.allowFailure && !signal.aborted) {
      const reason = errorText(session, error);
      log.warn(`the Synchronization of ${hook.file} failed, which it is allowed to`, { reason });
      return mark(true);
    }
    await record.update(({ steps }) => ({ steps: without(steps, step) }));
    throw error;
  }
}

/** A hook's `settings` limit these runs too, as they do those for its events. */
async function runInTurn(state: ScopeState, step: string, call: HookCall): Promise<void> {
  const { services, signal } = state.session;
  const { rate } = call.config;
  if (rate) await pauseForTurn(hookNameIn(state.scope, call.hook), rate, new Markers(services), signal);
  await runStep(state, step, call);
}

/** A scope's hooks are sorted by name already, and the sort is stable. */
function callsIn({ scope, session }: ScopeState, phase: Phase): (HookCall & { cause: PhaseBinding })[] {
  return scope.hooks
    .flatMap((hook) => {
      const config = session.catalog.hooks[hook.file]!;
      return config.phases.filter((each) => each.phase === phase).map((cause) => ({ hook, config, cause }));
    })
    .sort((a, b) => a.cause.order - b.cause.order);
}
