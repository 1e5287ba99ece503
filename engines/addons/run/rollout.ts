import { setTimeout as sleep } from 'node:timers/promises';
import { WIND_DOWN_SECONDS } from '../common/catalog.ts';
import type { ModuleDefinition } from '../common/definition.ts';
import type { Converged, ReleaseId } from '../helm/index.ts';
import { findUnready, workloadsOf } from '../helm/readiness.ts';
import { moduleDigest } from './inputs.ts';
import { readMessages, requestKey } from './lane-messages.ts';
import { StoredRecord } from './records.ts';
import { withHelm } from './releases.ts';
import type { ModuleState } from './scope-state.ts';

const POLL_MS = 1000;
/** Leaves time to say what is not ready, before the run times out. */
const MARGIN_MS = WIND_DOWN_SECONDS * 1000 + 3 * POLL_MS;

/**
 * For `wait: true`. Resolves once the workloads have been ready since the release last changed. A change is given
 * `modules.timeout` in all: later runs look once and fail, so that a Pod that never starts keeps no function busy.
 */
export async function awaitRollout(
  state: ModuleState,
  module: ModuleDefinition,
  release: ReleaseId,
  { outcome, revision }: Converged,
): Promise<void> {
  const { session, record } = state;
  const { catalog, deadline, signal, log } = session;
  const isNew = outcome !== 'kept' || record.value.rollout?.revision !== revision;
  const rollout = isNew ? { revision, since: Date.now(), isReady: false } : record.value.rollout!;
  if (rollout.isReady) return;
  await record.update(() => ({ rollout }));
  const until = Math.min(rollout.since + catalog.settings.timeoutSeconds * 1000, deadline - MARGIN_MS);

  // The edit that cures the workload must not wait behind this run.
  const request = async (): Promise<string | undefined> => (await readMessages(session))[requestKey(module.name)];
  const [inputs, requested] = [moduleDigest(session, state.global, module), await request()];
  const isOutdated = async (): Promise<boolean> => {
    const { value: global } = await StoredRecord.global(session);
    const hasNewInputs = global.epoch !== catalog.revision || moduleDigest(session, global, module) !== inputs;
    return hasNewInputs || (await request()) !== requested;
  };

  await withHelm(session, async (helm) => {
    const workloads = await workloadsOf(release, helm);
    for (let said = ''; ; await sleep(POLL_MS, undefined, { signal })) {
      const unready = (await findUnready(workloads, helm)).join('; ');
      if (!unready) return;
      if (Date.now() >= until || (await isOutdated())) throw new Error(`It is installed, but not ready: ${unready}`);
      if (unready !== said) log.info(`waiting: ${(said = unready)}`);
    }
  });
  await record.update(() => ({ rollout: { ...rollout, isReady: true } }));
}
