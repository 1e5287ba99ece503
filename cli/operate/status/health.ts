import type { ClusterConfig } from '../../../core/contract/fleet.ts';
import type { SavedStatus } from '../../../core/contract/saved-status.ts';
import { UserError } from '../../../core/lib/user-error.ts';
import type { TargetRef } from '../open-target.ts';
import { observe, type Observation } from './observe.ts';
import { liveLeader, problemsOf, type Problem } from './problems.ts';

/** What was observed of one deployment, and the problems in it. */
export interface HealthReport {
  readonly cluster?: ClusterConfig;
  readonly time: number;
  /** Absent if it could not be reached, which is then its one problem. */
  readonly observed?: Observation;
  readonly leader?: SavedStatus;
  readonly problems: readonly Problem[];
}

export async function checkHealth(member: TargetRef): Promise<HealthReport> {
  const { cluster } = member;
  try {
    const observed = await member.use(observe);
    const time = Date.now();
    return { cluster, time, observed, leader: liveLeader(observed, time), problems: problemsOf(observed, time) };
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return { cluster, time: Date.now(), problems: [{ code: 'status-incomplete', message: error.message }] };
  }
}

/** What `--json` prints of a deployment. */
export function reportJson({ observed, leader, problems }: HealthReport): object {
  const verdict = { healthy: problems.length === 0, problems };
  if (!observed) return verdict;
  const { deployment, queues, deadLetters, retainedQueues, modules = null, webhooks, failing, paused } = observed;
  return {
    ...verdict,
    deployment,
    watcher: leader ?? null,
    queues,
    failing,
    paused,
    deadLetters,
    retainedQueues,
    modules,
    webhooks,
  };
}
