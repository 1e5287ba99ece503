import { shorten } from '../../../core/lib/log.ts';
import { GLOBAL, type ModuleDefinition } from '../common/definition.ts';
import { own, sameJson, without } from '../common/json.ts';
import { flagOf } from '../common/names.ts';
import { STORE_VERSION, wakeKey, type GlobalRecord } from '../common/store-format.ts';
import type { RunResult } from '../../../runtime/runner.ts';
import { askEnabledScript } from './enabled.ts';
import { resumeIfDue } from './value-loops.ts';
import { moduleDigest } from './inputs.ts';
import { acquireLease, LeaseError } from './lease.ts';
import { countOutcome } from './metrics.ts';
import { convergeModule, deleteModule } from './module-run.ts';
import {
  requestConverge,
  readMessages,
  reportKey,
  rolloutKey,
  wakeGlobal,
  writeMessages,
  type LaneMessages,
  type Report,
} from './lane-messages.ts';
import { planOf, wantedOf, type ModulePlan } from './plan.ts';
import { StoredRecord } from './records.ts';
import { ScopeState, type ModuleState } from './scope-state.ts';
import { errorText, isLastAttempt, whyNotReady, requeueIfOutdated, type Session } from './session.ts';

const MAX_REPAIR_LENGTH = 1000;

/** The module's hooks were stopped, or may not run. No retry would change that. */
class StoppedError extends Error {}

interface Job {
  readonly session: Session;
  readonly planned: ModulePlan;
  readonly messages: LaneMessages;
  readonly global: StoredRecord<GlobalRecord>;
  readonly isRequested: boolean;
}

/**
 * Does what the store says that a module needs now, whatever event has woken its lane. So an old retry works with
 * the newest values, and cannot bring back a module that has been switched off. `classes` come with `hookline run`.
 */
export async function serveModule(
  session: Session,
  module: ModuleDefinition,
  { classes, onlyIfDue = false }: { readonly classes?: readonly string[]; readonly onlyIfDue?: boolean },
): Promise<RunResult> {
  const { name } = module;
  const isRequested = classes !== undefined;
  const messages = await readMessages(session);
  if (!isRequested && messages[wakeKey(name)] === undefined) return { skipped: 'The module has nothing to do' };
  const global = await StoredRecord.global(session);
  await requeueIfOutdated(session, global.value);
  const notReady = whyNotReady(session, global);
  if (notReady) return { skipped: notReady };

  if (classes && !sameJson(classes, own(global.value.defined, name) ?? [])) {
    // A class can switch the module on or off, which only the global lane may do.
    await global.update(({ defined }) => ({
      defined: classes.length > 0 ? { ...defined, [name]: [...classes] } : without(defined, name),
      decidedFor: undefined,
    }));
    return writeMessages(session, requestConverge(name));
  }
  const planned = planOf(session, global.value, messages).get(name);
  if (!planned) {
    // The classes may have been stored by an attempt that got no further.
    if (classes?.length) await writeMessages(session, wakeGlobal());
    return { skipped: `The module is off: ${own(global.value.reasons, name)}` };
  }
  const { turn, reason, isFailing } = planned;
  if (turn === 'heldBack' || turn === 'waiting') {
    if (isRequested) await writeMessages(session, requestConverge(name));
    return { skipped: `It is not the module's turn: ${reason}` };
  }
  // A retry always runs, since the attempt before may have been killed while it applied other values.
  // After a dead letter, only a redrive runs: the wake-ups that waited behind it would fail in the same way.
  const { context, isStale } = session.run;
  const isRetry = context.attempt > 1 || (isFailing && (isStale === true || !planned.report?.gaveUp));
  if (turn === 'due' || (!onlyIfDue && (isRequested || isRetry))) {
    return runAndReport({ session, planned, messages, global, isRequested });
  }
  return { skipped: isFailing ? 'The module has failed with these values already' : 'The module has converged' };
}

async function runAndReport({ session, planned, messages, global, isRequested }: Job): Promise<RunResult> {
  const { module, work, report: last } = planned;
  let state: ModuleState | undefined;

  async function report(ending: Pick<Report, 'state' | 'detail' | 'gaveUp'>): Promise<void> {
    // With the module's own config patches in it, so that their event asks for no second run.
    const inputs = state ? moduleDigest(session, state.global, module) : planned.inputs;
    const time = new Date().toISOString();
    const next: Report = {
      version: STORE_VERSION,
      wanted: wantedOf(inputs, messages, module.name),
      inputs,
      time,
      revision: ending.state === 'failed' ? last?.revision : session.catalog.revision,
      lastRepair: ending.state === 'repaired' ? { time, detail: ending.detail! } : last?.lastRepair,
      ...ending,
    };
    await writeMessages(session, {
      [reportKey(module.name)]: JSON.stringify(next),
      [rolloutKey(module.name)]: null,
      ...wakeGlobal(),
    });
    countOutcome(session, module.name, ending.state === 'removed' ? 'repaired' : ending.state);
    if (ending.state === 'repaired') session.log.info(`repaired: ${ending.detail}`, { module: module.name });
    if (ending.state === 'removed') session.log.info('removed', { module: module.name });
  }

  async function runUnderLease(): Promise<string[]> {
    const record = await StoredRecord.module(session, module.name);
    const hasRun = record.value.epoch !== undefined;
    const wasAbandoned = await acquireLease(session, module.name, record);
    try {
      // Should this run die too, the modules after it must not wait for a report that never comes.
      if (wasAbandoned && session.run.context.attempt > 2)
        await report({ state: 'failed', detail: 'Its last run was killed, and it is being retried' });
      state = new ScopeState(session, module, global, record);
      if (work === 'delete') return await deleteModule(state, module, hasRun).then(() => []);
      await record.update((current) => resumeIfDue(current, planned.inputs, Date.now(), isRequested));
      const repairs = record.value.stopped ? [] : await convergeModule(state, module);
      if (record.value.stopped) throw new StoppedError(record.value.stopped.error);
      return repairs;
    } finally {
      await record.update(() => ({ lease: undefined }));
    }
  }

  let repairs: string[];
  try {
    if (work === 'script') return await retryScript(session, global.value, module);
    repairs = session.catalog.dormant.includes(module.name) ? refuseDormant(planned) : await runUnderLease();
  } catch (error) {
    if (error instanceof LeaseError) throw error;
    const isFinal =
      error instanceof StoppedError || (planned.isFailing && last?.inputs === planned.inputs && last.gaveUp === true);
    const gaveUp = isFinal || isLastAttempt(session, error);
    await report({ state: 'failed', detail: errorText(session, error), gaveUp });
    if (isFinal) return { failed: error };
    throw error;
  }
  if (work === 'delete') return report({ state: 'removed' });
  const detail = shorten(session.services.mask.apply(repairs.join('; ')), MAX_REPAIR_LENGTH);
  return report(repairs.length > 0 ? { state: 'repaired', detail } : { state: 'kept' });
}

/** The module's rights were not granted. If it has never converged, its removal needs none. */
function refuseDormant({ module, work, report }: ModulePlan): string[] {
  if (work === 'delete' && report !== undefined && report.revision === undefined) return [];
  const setting = `${flagOf(module.instance?.followsTemplate ? module.valuesKey : module.key)}: ${work !== 'delete'}`;
  throw new StoppedError(
    `The rules in ${module.dir}/rbac.yaml are granted only while the project's files name the module: put "${setting}" in modules/values.yaml, and deploy`,
  );
}

/** It runs in the module's lane, so that the waits between attempts hold up no other module. */
async function retryScript(session: Session, global: GlobalRecord, module: ModuleDefinition): Promise<void> {
  const { modules } = session.catalog.set;
  const earlier = new Set(modules.slice(0, modules.indexOf(module)).map(({ name }) => name));
  const enabledEarlier = global.enabled.filter((name) => earlier.has(name));
  await askEnabledScript(session, global, module, enabledEarlier);
  await writeMessages(session, requestConverge(GLOBAL));
}
