import { randomUUID } from 'node:crypto';
import { GLOBAL } from '../common/definition.ts';
import { without } from '../common/json.ts';
import { wakeKey, type GlobalRecord } from '../common/store-format.ts';
import type { RunResult } from '../../../runtime/runner.ts';
import { acceptConfigMap, readConfigData, type ConfigData } from './config-map.ts';
import { findKept } from './drift-check.ts';
import { gatherFacts } from './facts.ts';
import { MAX_RERUNS, resumeIfDue, stopFor } from './value-loops.ts';
import { failuresOf, obsoleteFailures } from './hook-failures.ts';
import { digestOf, globalInputs } from './inputs.ts';
import { newEpoch, noteConverged, runPhase, startUp } from './lifecycle.ts';
import { countOutcome, countProblems } from './metrics.ts';
import { requestKey, readMessages, reportKey, writeMessages, type LaneMessages } from './lane-messages.ts';
import { mayOwnStore, reportStoreFailure, reportOtherOwner } from './ownership.ts';
import { notePauses } from './paused-modules.ts';
import { isIdle, planOf, type ModulePlan } from './plan.ts';
import { StoredRecord } from './records.ts';
import { decideUnprepared, reload, uninstallMissing } from './reload.ts';
import { ScopeState } from './scope-state.ts';
import { errorText, isLastAttempt, whyNotReady, requeueIfOutdated, type Session } from './session.ts';
import { statusOf, writeStatus } from './status.ts';

interface Trigger {
  /** The periodic converge: facts are gathered, and drift is looked for. */
  readonly isCheck?: boolean;
  /** From `hookline run global`. */
  readonly classes?: readonly string[];
}

/** One run of the global lane. */
interface Pass {
  readonly session: Session;
  readonly record: StoredRecord<GlobalRecord>;
  messages: LaneMessages;
}

/** The key in `errors` of a global hook's failure. */
const HOOKS = 'hooks';
/** How long after a deploy an instance of the old code may still be given an event. */
const OVERLAP_MS = 120_000;

/** Does all the work in the store that is no single module's, whatever event has woken the global lane. */
export async function serveGlobal(session: Session, trigger: Trigger = {}): Promise<RunResult> {
  const [record, messages, data] = await Promise.all([
    StoredRecord.global(session),
    readMessages(session),
    readConfigData(session),
  ]).catch(async (error: unknown) => {
    await reportStoreFailure(session, [errorText(session, error)]);
    throw error;
  });
  if (!mayOwnStore(session, record)) return reportOtherOwner(session, record, data);
  await requeueIfOutdated(session, record.value);

  const pass: Pass = { session, record, messages };
  await beginEpoch(pass);
  const isCheck = trigger.isCheck === true || record.value.check === undefined;
  let failure: { error: unknown; isFinal: boolean } | undefined;
  try {
    await converge(pass, data, { ...trigger, isCheck });
    await record.update(({ errors }) => ({ errors: without(errors, HOOKS), gaveUp: undefined }));
  } catch (error) {
    const inputs = globalInputs(record.value);
    failure = { error, isFinal: record.value.gaveUp === inputs };
    await record.update(({ errors }) => ({
      errors: { ...errors, [HOOKS]: errorText(session, error) },
      ...(isLastAttempt(session, error) && { gaveUp: inputs }),
    }));
  }

  const plan = whyNotReady(session, record) ? undefined : planOf(session, record.value, pass.messages);
  const status = statusOf(session, record.value, plan, pass.messages);
  await writeStatus(session, status);
  if (isCheck) countProblems(session, status);
  if (failure && !failure.isFinal) throw failure.error;
  return failure && { failed: failure.error };
}

async function beginEpoch({ session, record }: Pass): Promise<void> {
  const { revision, set } = session.catalog;
  const undecided = { configSeen: undefined, decidedFor: undefined, preparedFor: undefined, check: undefined };
  await record.update(({ epoch }) => {
    // A record that changes hands is written even for the same revision, which marks it as ours.
    if (epoch === revision && record.owner === session.owner) return {};
    return {
      ...newEpoch(revision),
      ...undecided,
      replaced: epoch === undefined || epoch === revision ? undefined : { [epoch]: Date.now() + OVERLAP_MS },
      defined: {},
      errors: {},
      reruns: 0,
      isUnprepared: undefined,
      // No global hook is left that could withdraw the flags.
      ...(set.global.hooks.length === 0 && { flags: {} }),
    };
  });
}

async function converge(pass: Pass, data: ConfigData, { isCheck, classes }: Trigger): Promise<void> {
  const { session, record } = pass;
  const began = new Date().toISOString();
  const isRequested = classes !== undefined;
  if (isCheck) {
    const gathered = await gatherFacts(session, record.value);
    const requested: GlobalRecord['defined'] = classes?.length ? { [GLOBAL]: [...classes] } : {};
    await record.update((global) => ({
      ...gathered,
      defined: isRequested ? requested : definedAfter(pass, global),
      ...(session.catalog.set.modules.some(({ enabledScript }) => enabledScript) && { decidedFor: undefined }),
      // Facts decide which modules are on, and so which sections must be valid.
      ...(global.configError !== undefined && { configSeen: undefined }),
    }));
  }
  await acceptConfigMap(session, record, data);
  if (record.value.config === undefined) return;

  const state = new ScopeState(session, session.catalog.set.global, record, record);
  await record.update((global) => resumeIfDue(global, globalInputs(global), Date.now(), isRequested));
  async function prepare(isForced: boolean): Promise<void> {
    try {
      await startUp(state);
      await reload(state, record, pass.messages, isForced);
    } catch (error) {
      await goOnUnprepared(pass, isCheck ? began : undefined).catch((other: unknown) =>
        session.log.warn('no module can go on without the global hooks', { reason: errorText(session, other) }),
      );
      throw error;
    }
  }
  await prepare(isRequested);
  await noteConverged(state);
  if (isCheck) {
    await uninstallMissing(session, record);
    await checkAll(pass, began);
  }
  while (await finishRound(pass, state, await wakeDue(pass))) await prepare(false);
}

/** Does what it can for the modules that do not depend on the global hook that has failed. */
async function goOnUnprepared(failed: Pass, checkTime: string | undefined): Promise<void> {
  if (failed.session.catalog.independent.length === 0) return;
  // The hook may have used up the time. What is left for the report is enough for this too.
  const pass = { ...failed, session: { ...failed.session, signal: failed.session.run.context.signal } };
  await decideUnprepared(pass.session, pass.record);
  if (checkTime !== undefined) await checkAll(pass, checkTime);
  await wakeDue(pass);
  failed.messages = pass.messages;
}

/** The classes of `hookline run --define` last until the periodic converge after their run. */
function definedAfter({ session, record, messages }: Pass, global: GlobalRecord): GlobalRecord['defined'] {
  if (Object.keys(global.defined).length === 0 || whyNotReady(session, record)) return global.defined;
  const isOver = [...planOf(session, global, messages).values()].every(isIdle) && global.afterAll !== 'owed';
  return isOver && global.decidedFor !== undefined ? {} : global.defined;
}

/** Asks for a converge of each module that has drifted or failed. */
async function checkAll(pass: Pass, time: string): Promise<void> {
  const { session, record } = pass;
  const settled = [...planOf(session, record.value, pass.messages).values()].filter(({ turn }) => turn === 'settled');
  const sound = settled.filter(({ work, isFailing }) => work === 'converge' && !isFailing);
  const kept = await findKept(session, record.value, sound);
  const asked = settled.filter((each) => each.isFailing || (sound.includes(each) && !kept.has(each.module.name)));
  await send(pass, Object.fromEntries(asked.map(({ module }) => [requestKey(module.name), randomUUID()])));
  const confirmed = sound.filter(({ module }) => kept.has(module.name));
  const reports = Object.fromEntries(confirmed.map(({ module, report }) => [module.name, report!.time]));
  await record.update(() => ({ check: { time, kept: reports } }));
  for (const name of kept)
    countOutcome(session, name, failuresOf(session, pass.messages, name).length > 0 ? 'failed' : 'kept');
}

/** Wakes each module whose turn it is, and resolves to the plans of all. */
async function wakeDue(pass: Pass): Promise<ModulePlan[]> {
  const { session, record } = pass;
  const plansNow = (): ModulePlan[] => [...planOf(session, record.value, pass.messages).values()];
  let plans = plansNow();
  if (!plans.every(isIdle)) {
    await notePauses(session, record);
    plans = plansNow();
  }
  const removed = plans
    .filter(({ work, turn, report }) => work === 'delete' && turn === 'settled' && report!.state === 'removed')
    .map(({ module }) => module.name);
  await record.update(({ owedDeletes }) => ({ owedDeletes: owedDeletes.filter((name) => !removed.includes(name)) }));
  // The record's version is in it, since an edit that is undone and made again would give the same token.
  const wakes = plans
    .filter(({ turn }) => turn === 'due')
    .map(({ module, token }) => [wakeKey(module.name), digestOf(token, record.version)] as const);
  const obsolete = [...removed.map(reportKey), ...obsoleteFailures(session, pass.messages, record.value.enabled)];
  await send(pass, {
    ...Object.fromEntries(obsolete.map((key) => [key, null])),
    ...Object.fromEntries(wakes.filter(([key, token]) => pass.messages[key] !== token)),
  });
  return plans;
}

/** Runs `afterAll` once every module has had its turn. Resolves to whether that changed the values. */
async function finishRound({ record }: Pass, state: ScopeState, plans: readonly ModulePlan[]): Promise<boolean> {
  const { afterAll, stopped, reruns } = record.value;
  const allConverged = plans.every(({ turn, isFailing }) => turn === 'settled' && !isFailing);
  if (!plans.every(isIdle) || afterAll === 'done' || (afterAll === 'partial' && !allConverged)) return false;
  const before = state.digest;
  const changers = stopped ? [] : await runPhase(state, 'afterAll');
  const hasChanged = state.digest !== before;
  const neverSettles = hasChanged && reruns >= MAX_RERUNS;
  await record.update((global) => ({
    afterAll: allConverged ? 'done' : 'partial',
    reruns: hasChanged && !neverSettles ? reruns + 1 : 0,
    ...(neverSettles && stopFor(changers, GLOBAL, globalInputs(global), Date.now())),
  }));
  return hasChanged;
}

async function send(pass: Pass, changes: Readonly<Record<string, string | null>>): Promise<void> {
  await writeMessages(pass.session, changes);
  const entries = Object.entries({ ...pass.messages, ...changes });
  pass.messages = Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== null));
}
