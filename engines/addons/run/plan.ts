import type { ModuleDefinition } from '../common/definition.ts';
import { own } from '../common/json.ts';
import type { GlobalRecord } from '../common/store-format.ts';
import { digestOf, globalDigest, moduleDigest, type Deploy } from './inputs.ts';
import { requestKey, reportIn, rolloutNoteIn, type LaneMessages, type Report } from './lane-messages.ts';

/** What is to be done for a module that is on, or that was on and has yet to be removed. */
export interface ModulePlan {
  readonly module: ModuleDefinition;
  /** `script`: its enabled script has failed, so it is neither converged nor deleted until that works. */
  readonly work: 'converge' | 'delete' | 'script';
  /** A digest of all that its run depends on. */
  readonly inputs: string;
  /** A digest of the inputs and the last request for a converge. A report with the same one settles the module. */
  readonly wanted: string;
  readonly report: Report | undefined;
  /** It has failed with the inputs that it has now. */
  readonly isFailing: boolean;
  readonly turn: 'settled' | 'due' | 'waiting' | 'heldBack';
  /** Why it waits, is held back or is stalled. */
  readonly reason?: string;
  /** It is paused, or waits for its workloads, or requires such a module. Only the modules that require it wait too. */
  readonly isStalled?: boolean;
  /** Wakes its lane. The same while nothing changes, so that planning again wakes nobody twice. */
  readonly token: string;
}

/** A module's plan before the order is taken into account. */
type Unordered = Omit<ModulePlan, keyof Turn | 'token'>;
type Turn = Pick<ModulePlan, 'turn' | 'reason' | 'isStalled'>;

export const wantedOf = (inputs: string, messages: LaneMessages, module: string): string =>
  digestOf(inputs, messages[requestKey(module)]);

/** Nothing is left to do for it, except perhaps a retry. */
export const isIdle = ({ turn, isFailing }: ModulePlan): boolean =>
  turn === 'settled' || turn === 'heldBack' || isFailing;

/** Decides whose turn it is, from the store alone: first the deletes, last module first, and then the others in order. */
export function planOf(deploy: Deploy, global: GlobalRecord, messages: LaneMessages): Map<string, ModulePlan> {
  const globalValues = globalDigest(deploy, global);
  const known = deploy.catalog.set.modules.flatMap((module): Unordered[] => {
    const work = workFor(module.name, global);
    if (!work) return [];
    const inputs = moduleDigest(deploy, global, module, globalValues);
    const report = reportIn(messages, module.name);
    const isFailing = work === 'script' || (report?.state === 'failed' && report.inputs === inputs);
    return [{ module, work, inputs, wanted: wantedOf(inputs, messages, module.name), report, isFailing }];
  });

  // A fact program that has never worked may be the one to define the class that keeps a module on.
  const untriedFact = deploy.catalog.set.facts.find((file) => own(global.factOutputs, file) === undefined);
  const held = { turn: 'heldBack', reason: `it is not removed until ${untriedFact} has worked` } as const;
  const isDelete = ({ work }: Unordered): boolean => work === 'delete';
  // The hook that fails may be the one to give a module a value, or to keep it on.
  const needsGlobal = (each: Unordered): boolean =>
    global.isUnprepared === true &&
    each.report?.wanted !== each.wanted &&
    (isDelete(each) || !deploy.catalog.independent.includes(each.module.name));
  function holdOn(each: Unordered): Turn | undefined {
    if (isDelete(each) && untriedFact !== undefined) return held;
    return needsGlobal(each)
      ? { turn: 'heldBack', reason: 'it may depend on a global hook that has failed' }
      : undefined;
  }

  function whyStalled({ module: { name }, wanted }: Unordered): string | undefined {
    if (global.paused?.includes(name)) return 'it is paused';
    const note = rolloutNoteIn(messages, name);
    return note?.wanted === wanted ? `it is installed, but not ready yet: ${note.unready}` : undefined;
  }

  const plan = new Map<string, ModulePlan>();
  for (const each of [...known.filter(isDelete).reverse(), ...known.filter((other) => !isDelete(other))]) {
    const earlier = [...plan.values()].filter((other) => comesBefore(other, each));
    // With the reports' times in it, a wake that came too early is sent again.
    const times = [each, ...earlier].map(({ report }) => report?.time);
    plan.set(each.module.name, {
      ...each,
      ...(holdOn(each) ?? turnOf(each, earlier, whyStalled(each))),
      token: digestOf(each.wanted, global.check?.time, times),
    });
  }
  return plan;
}

function workFor(name: string, { scriptErrors, enabled, owedDeletes }: GlobalRecord): ModulePlan['work'] | undefined {
  if (own(scriptErrors, name) !== undefined) return 'script';
  if (enabled.includes(name)) return 'converge';
  return owedDeletes.includes(name) ? 'delete' : undefined;
}

function comesBefore(other: Unordered, { module, work }: Unordered): boolean {
  if (work === 'script') return false;
  if (work === 'delete') return other.module.order > module.order || other.module.requires.includes(module.name);
  return other.work === 'delete' || other.module.order < module.order || module.requires.includes(other.module.name);
}

function turnOf(
  { module, work, wanted, report }: Unordered,
  earlier: readonly ModulePlan[],
  stall: string | undefined,
): Turn {
  const requires = work === 'converge' ? module.requires : [];
  const required = earlier.filter((other) => requires.includes(other.module.name) && other.work !== 'delete');
  const off = requires.find((name) => !required.some((other) => other.module.name === name));
  if (off) return { turn: 'heldBack', reason: `it requires ${off}, which is off` };
  if (report?.wanted === wanted) return { turn: 'settled' };

  const broken = required.find(({ isFailing, turn }) => isFailing || turn === 'heldBack');
  if (broken) {
    const state = broken.turn === 'heldBack' ? 'is held back' : 'has failed';
    return { turn: 'heldBack', reason: `it requires ${broken.module.name}, which ${state}` };
  }
  const busy = earlier.filter((other) => !isIdle(other));
  // A removal needs those of the modules that require it.
  const isNeeded = (other: ModulePlan): boolean =>
    work === 'delete' ? other.module.requires.includes(module.name) : required.includes(other);
  const stalled = busy.find((other) => other.isStalled && isNeeded(other));
  // Order alone does not make a module wait for one that failed last time, whose retries may take minutes.
  const awaited =
    stalled ?? busy.find((other) => required.includes(other) || (!other.isStalled && other.report?.state !== 'failed'));
  const isStalled = stall !== undefined || stalled !== undefined;
  return awaited
    ? { turn: 'waiting', reason: `it waits for ${awaited.module.name}`, isStalled }
    : { turn: 'due', reason: stall, isStalled };
}
