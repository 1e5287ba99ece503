import pLimit from 'p-limit';
import { decodeRecord, moduleRecordSchema, type GlobalRecord } from '../common/store-format.ts';
import { listRecords } from '../common/store.ts';
import { areCrdsKept, isReleaseKept, type HelmContext } from '../helm/index.ts';
import { valuesInputs } from './inputs.ts';
import type { ModulePlan } from './plan.ts';
import { StoredRecord } from './records.ts';
import { crdFilesOf, releaseOf, withHelm } from './releases.ts';
import type { Session } from './session.ts';

const AT_ONCE = 8;

/**
 * The names of the modules that have not drifted. It only reads, so the periodic converge of a cluster
 * in which nothing has changed is one invocation, which starts neither a hook nor Helm.
 */
export async function findKept(
  session: Session,
  global: GlobalRecord,
  plans: readonly ModulePlan[],
): Promise<Set<string>> {
  if (plans.length === 0) return new Set();
  // Only Helm's needs bring the right to list Secrets.
  const hasCharts = plans.some(({ module }) => module.hasChart);
  const records = hasCharts ? await listRecords(session.kube, session.catalog.settings) : undefined;

  async function isKept({ module }: ModulePlan, helm: HelmContext): Promise<boolean> {
    const { epoch, started, patches } = records
      ? decodeRecord(moduleRecordSchema, records.get(module.name))
      : (await StoredRecord.module(session, module.name)).value;
    // Its Secret may have been deleted, and until it starts up again its hooks get no events.
    if (epoch !== session.catalog.revision || (module.hooks.length > 0 && !started)) return false;
    const release = releaseOf(session, module, valuesInputs(session, global, module.name, patches));
    if (module.crds.length > 0 && !(await areCrdsKept(crdFilesOf(session, module), helm, module.name))) return false;
    return !release || isReleaseKept(release, helm);
  }

  const limit = pLimit(AT_ONCE);
  // A module that cannot be checked converges, and reports the error in its own name.
  const verdicts = await withHelm(session, (helm) =>
    Promise.all(plans.map((planned) => limit(isKept, planned, helm).catch(() => false))),
  );
  return new Set(plans.filter((_, index) => verdicts[index]).map(({ module }) => module.name));
}
