import { totalOf } from '../../../core/aws/queue-depth.ts';
import { pausedName } from '../../../core/contract/pause.ts';
import type { SavedStatus } from '../../../core/contract/saved-status.ts';
import type { ModuleState, ModuleStatus } from '../../../engines/addons/common/status.ts';
import { count } from '../../display/manifest.ts';
import { oneLine } from '../../terminal.ts';
import { ageText, clip, secondsSince, table } from '../output.ts';
import type { HealthReport } from './health.ts';
import type { Observation } from './observe.ts';
import type { Problem } from './problems.ts';

/** A failure is printed in full among the problems. */
const MAX_DETAIL = 80;

const HEADINGS = ['CLUSTER', 'STAGE', 'REVISION', 'KEPT', 'REPAIRED', 'FAILED', 'PENDING', 'DEAD LETTERS', 'HEALTH'];
const COLUMNS: readonly (readonly ModuleState[])[] = [['kept'], ['repaired'], ['failed', 'heldBack'], ['pending']];
const PROBLEMS_PER_CLUSTER = 3;

/** One deployment in full. */
export function deploymentText(observed: Observation, { leader: watcher, problems }: HealthReport): string {
  const parts = [
    summary(observed, watcher),
    watchTable(watcher),
    queueTable(observed, watcher),
    failingTable(observed),
    controllerTable(watcher),
    webhookTable(observed),
    retainedTable(observed),
    moduleTable(observed),
    verdict(problems),
  ];
  return parts.filter(Boolean).join('\n\n');
}

const problemLine = ({ code, message }: Problem): string => `${oneLine(message)} (docs/runbook.md#${code})`;

const stateText = (state: ModuleState): string => (state === 'heldBack' ? 'held back' : state);
const ago = (time: string | undefined): string | undefined => time && `${ageText(secondsSince(time))} ago`;
const age = (seconds: number | undefined): string | undefined => (seconds === undefined ? undefined : ageText(seconds));

function summary(
  { deployment, deadLetters, modules, paused = [] }: Observation,
  watcher: SavedStatus | undefined,
): string {
  const reported = watcher && `term ${watcher.term}, reported ${ago(watcher.time)}`;
  const oldest = age(deadLetters.oldestSeconds);
  return table([
    ['deployment', deployment],
    ...(watcher ? [['revision', watcher.revision]] : []),
    ['leader', watcher ? `${watcher.leader} (${reported})` : 'none'],
    ['dead letters', oldest ? `${deadLetters.count} (the oldest ${oldest})` : deadLetters.count],
    ...(paused.length > 0 ? [['paused', paused.map(pausedName).join(', ')]] : []),
    ...(modules ? [['classes', modules.classes.join(', ')]] : []),
  ]);
}

function watchTable(watcher: SavedStatus | undefined): string | undefined {
  if (!watcher?.watches.length) return undefined;
  const rows = watcher.watches.map(({ watch, health, lastHeard, hooks }) => {
    const state = health === 'waiting' ? 'waiting for its CRD' : health;
    return [watch, state, ago(lastHeard), hooks.join(', ') || undefined];
  });
  return table([['WATCH', 'HEALTH', 'LAST HEARD', 'HOOKS'], ...rows]);
}

function queueTable({ queues }: Observation, watcher: SavedStatus | undefined): string | undefined {
  if (queues.length === 0) return undefined;
  const rows = queues.map(({ function: name, waiting, inFlight, oldestSeconds }) => {
    const unsent = watcher?.queues.find((queue) => queue.function === name)?.unsent;
    return [name, unsent, waiting, inFlight, age(oldestSeconds)];
  });
  return table([['FUNCTION', 'UNSENT', 'WAITING', 'IN FLIGHT', 'OLDEST'], ...rows]);
}

function failingTable({ failing = [] }: Observation): string | undefined {
  const rows = failing.map(({ hook, lanes, since, reason }) => [
    hook,
    lanes,
    ago(since),
    clip(oneLine(reason), MAX_DETAIL),
  ]);
  return rows.length > 0 ? table([['FAILING', 'LANES', 'SINCE', 'LAST ERROR'], ...rows]) : undefined;
}

function controllerTable(watcher: SavedStatus | undefined): string | undefined {
  const rows = (watcher?.hooks ?? []).flatMap(({ hook, controller }) =>
    controller ? [[hook, controller.objects, controller.timers, controller.failing]] : [],
  );
  return rows.length > 0 ? table([['CONTROLLER', 'OBJECTS', 'TIMERS', 'FAILING'], ...rows]) : undefined;
}

function webhookTable({ webhooks: reports }: Observation): string | undefined {
  const rows = reports?.flatMap(({ function: name, webhooks, health }) =>
    webhooks.map((webhook) => [webhook.name, webhook.type, name, health === 'waiting' ? 'waiting for a CRD' : health]),
  );
  return rows && table([['WEBHOOK', 'TYPE', 'FUNCTION', 'HEALTH'], ...rows]);
}

function retainedTable({ retainedQueues }: Observation): string | undefined {
  if (retainedQueues.length === 0) return undefined;
  const rows = retainedQueues.map((old) => [old.function, totalOf(old), age(old.oldestSeconds), old.queueUrl]);
  return table([['REMOVED FUNCTION', 'EVENTS', 'OLDEST', 'RETAINED QUEUE'], ...rows]);
}

function moduleTable({ modules: status }: Observation): string | undefined {
  if (!status?.modules.length) return undefined;
  const rows = status.modules.map(({ name, state, time, detail, lastRepair }) => {
    const why = oneLine(detail ?? (lastRepair ? `repaired ${ago(lastRepair.time)}: ${lastRepair.detail}` : '-'));
    return [name, stateText(state), ago(time), clip(why, MAX_DETAIL)];
  });
  return table([['MODULE', 'STATE', 'CHECKED', 'WHY'], ...rows]);
}

function verdict(problems: readonly Problem[]): string {
  if (problems.length === 0) return 'healthy';
  const lines = problems.map((problem) => `  ${problemLine(problem)}`);
  return [`unhealthy: ${count(problems.length, 'problem')}`, ...lines].join('\n');
}

/** A row for each cluster, and then what is wrong. */
export function fleetText(reports: readonly HealthReport[]): string {
  const rows = reports.map(({ cluster, observed, leader, problems }) => [
    cluster!.name,
    cluster!.stage,
    leader?.revision,
    ...COLUMNS.map((states) => countOf(states, observed?.modules)),
    observed?.deadLetters.count,
    !observed ? 'unreachable' : problems.length > 0 ? 'unhealthy' : 'healthy',
  ]);
  const unhealthy = reports.filter(({ problems }) => problems.length > 0);
  const all = count(reports.length, 'cluster');
  const verdict = unhealthy.length === 0 ? `healthy: ${all}` : `unhealthy: ${unhealthy.length} of ${all}`;
  return [table([HEADINGS, ...rows]), '', verdict, ...unhealthy.flatMap(problemLines)].join('\n');
}

function countOf(states: readonly ModuleState[], status: ModuleStatus | undefined): number | undefined {
  return status?.modules.filter(({ state }) => states.includes(state)).length;
}

function problemLines({ cluster, problems }: HealthReport): string[] {
  const lines = problems.slice(0, PROBLEMS_PER_CLUSTER).map(problemLine);
  if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more`);
  return lines.map((line) => `  ${cluster!.name}: ${line}`);
}
