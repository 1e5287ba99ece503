import { identityOf, type ClusterConfig } from '../../core/contract/fleet.ts';
import { isController } from '../../core/contract/inbox.ts';
import { NO_BINDING } from '../../core/contract/run-request.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { classesMatch } from '../../engines/addons/common/classes.ts';
import { hardClasses } from '../../engines/addons/common/facts.ts';
import { readModuleStatus } from '../../engines/addons/common/status.ts';
import { count } from '../display/manifest.ts';
import { withProgress } from '../progress.ts';
import type { FleetFlags } from './flags.ts';
import { choosesFleet, fleetMembers, forEachMember, type FleetMember } from './fleet.ts';
import { namedTargetRef, type TargetRef } from './open-target.ts';
import { printJson, reportError, say, table } from './output.ts';
import { requestRun, type Queued } from './request-run.ts';
import type { Target } from './target.ts';

export interface RunFlags extends FleetFlags {
  readonly event?: string;
  readonly object?: string;
  readonly define?: readonly string[];
  readonly select?: string;
}

/** What became of the request on one cluster of a fleet. */
interface Result {
  readonly cluster: ClusterConfig;
  readonly queued?: Queued;
  readonly error?: string;
}

export async function run(name: string, flags: RunFlags): Promise<void> {
  const namesOne = (flags.cluster ?? flags.stack ?? flags.state) !== undefined;
  const maySpan = choosesFleet(flags) || (flags.select !== undefined && !namesOne);
  const fleet = maySpan ? await fleetMembers(flags, 'run') : [];
  if (fleet.length > 0) return runOnFleet(fleet, name, flags);

  const queued = await requestIfSelected(await namedTargetRef(flags, 'run'), name, flags);
  if (!queued) throw new UserError(`Nothing was run: the cluster's classes do not match ${flags.select}`);
  if (flags.json) return printJson(queuedJson(queued));
  const { hook, events, log } = queued;
  for (const { id, type, binding, subject } of events) {
    const what = [type.replace(/^dev\.hookline\./, ''), subject].filter(Boolean).join(' ');
    say(`Queued ${what} for ${hook.name}${binding === NO_BINDING.name ? '' : `.${binding}`}, as event ${id}`);
  }
  const onlyWatches = !queued.spec.converges && hook.bindings.every(({ type }) => type === 'watch');
  const isPlain = (flags.event ?? flags.object) === undefined;
  if (isPlain && isController(queued.spec)) say(`${hook.name} will reconcile each of its objects.`);
  else if (isPlain && onlyWatches)
    say(`${hook.name} only watches objects, and this event has none. Name one with --object.`);
  say(`The result will be in ${log}, which hookline logs shows.`);
}

/** A cluster that cannot be reached does not keep the request from the others. */
async function runOnFleet(members: readonly FleetMember[], name: string, flags: RunFlags): Promise<void> {
  async function ask(member: FleetMember): Promise<Result> {
    const { cluster } = member;
    try {
      return { cluster, queued: await requestIfSelected(member, name, flags) };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      return { cluster, error: error.message };
    }
  }
  const results = await withProgress('Asking the clusters', () => forEachMember(members, ask));
  const reached = results.filter(({ queued }) => queued);
  if (flags.json) {
    const failed = results.flatMap(({ cluster, error }) => (error ? [{ cluster: cluster.name, error }] : []));
    const queued = reached.map(({ cluster, queued }) => ({ cluster: cluster.name, ...queuedJson(queued!) }));
    const skipped = results.filter(({ queued, error }) => !queued && !error).map(({ cluster }) => cluster.name);
    printJson({ queued, skipped, failed });
  } else if (reached.length > 0) {
    const rows = reached.map(({ cluster, queued }) => [cluster.name, cluster.stage, queued!.events[0]!.id]);
    say(table([['CLUSTER', 'STAGE', 'EVENT'], ...rows]));
    say(`\nQueued ${name} on ${reached.length} of ${count(results.length, 'cluster')}.`);
  }
  for (const { cluster, error } of results) if (error) reportError(`${cluster.name}: ${error}`);
  if (results.every(({ queued, error }) => !queued && !error)) reportError(`No cluster matches ${flags.select}`);
}

function requestIfSelected(member: TargetRef, name: string, flags: RunFlags): Promise<Queued | undefined> {
  const { select, define: classes, event: eventFile, object } = flags;
  return member.use(async (target) => {
    if (select !== undefined && !classesMatch(select, await classesOf(target, member.cluster))) return undefined;
    return requestRun({ name, classes, eventFile, object }, target);
  });
}

/** The classes in the config, and those that the cluster's facts defined when they last ran. */
async function classesOf(target: Target, cluster: ClusterConfig | undefined): Promise<string[]> {
  const status = await readModuleStatus(target.bucket).catch((cause: unknown) => {
    throw new UserError(`Cannot read the classes of ${target.name}: ${messageOf(cause)}`, { cause });
  });
  return [...(cluster ? hardClasses(identityOf(cluster)) : []), ...(status?.classes ?? [])];
}

function queuedJson({ spec, hook, events }: Queued): object {
  return { function: spec.name, hook: hook.name, eventIds: events.map(({ id }) => id) };
}
