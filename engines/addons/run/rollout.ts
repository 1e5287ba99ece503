import { setTimeout as sleep } from 'node:timers/promises';
import { shorten } from '../../../core/lib/log.ts';
import { WIND_DOWN_SECONDS } from '../common/catalog.ts';
import type { ModuleDefinition } from '../common/definition.ts';
import { STORE_VERSION } from '../common/store-format.ts';
import type { Converged, ReleaseId } from '../helm/index.ts';
import { findUnready, workloadsOf } from '../helm/readiness.ts';
import { moduleDigest } from './inputs.ts';
import { readMessages, requestKey, rolloutKey, wakeGlobal, writeMessages, type RolloutNote } from './lane-messages.ts';
import { wantedOf } from './plan.ts';
import { StoredRecord } from './records.ts';
import { withHelm } from './releases.ts';
import type { ModuleState } from './scope-state.ts';

const POLL_MS = 1000;
/** Each note costs a run of the global lane, and a large rollout has news every second. */
const NOTE_EVERY_MS = 5000;
const MAX_NOTE_LENGTH = 1000;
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

  const [inputs, messages] = [moduleDigest(session, state.global, module), await readMessages(session)];
  // The edit that cures the workload must not wait behind this run.
  const isOutdated = async (): Promise<boolean> => {
    const { value: global } = await StoredRecord.global(session);
    const hasNewInputs = global.epoch !== catalog.revision || moduleDigest(session, global, module) !== inputs;
    const key = requestKey(module.name);
    return hasNewInputs || (await readMessages(session))[key] !== messages[key];
  };

  let noted = { unready: '', at: -Infinity };
  /** Puts the wait in the status, and lets the later modules that do not require this one go on. */
  async function note(unready: string): Promise<void> {
    if (unready === noted.unready || Date.now() - noted.at < NOTE_EVERY_MS) return;
    noted = { unready, at: Date.now() };
    const next: RolloutNote = {
      version: STORE_VERSION,
      wanted: wantedOf(inputs, messages, module.name),
      unready: shorten(session.services.mask.apply(unready), MAX_NOTE_LENGTH),
    };
    await writeMessages(session, { [rolloutKey(module.name)]: JSON.stringify(next), ...wakeGlobal() });
    log.info(`waiting: ${unready}`);
  }

  await withHelm(session, async (helm) => {
    const workloads = await workloadsOf(release, helm);
    for (; ; await sleep(POLL_MS, undefined, { signal })) {
      const unready = (await findUnready(workloads, helm)).join('; ');
      if (!unready) return;
      if (Date.now() >= until || (await isOutdated())) throw new Error(`It is installed, but not ready: ${unready}`);
      await note(unready);
    }
  });
  await record.update(() => ({ rollout: { ...rollout, isReady: true } }));
}
