import { GLOBAL } from '../common/definition.ts';
import { without } from '../common/json.ts';
import { recordRef, type GlobalRecord } from '../common/store-format.ts';
import { decideEnabled } from './enabled.ts';
import { listOwnReleases, uninstallRelease } from '../helm/index.ts';
import { digestOf, globalDigest, type Deploy } from './inputs.ts';
import { runPhase } from './lifecycle.ts';
import { requestKey, reportKey, writeMessages, type LaneMessages } from './lane-messages.ts';
import { installedElsewhere } from './module-namespace.ts';
import { StoredRecord } from './records.ts';
import { releaseIdOf, withHelm } from './releases.ts';
import type { ScopeState } from './scope-state.ts';
import { errorText, type Session } from './session.ts';

type Global = StoredRecord<GlobalRecord>;

/** Runs `beforeAll` if the global values or the enabled set have changed, and brings the enabled set up to date. */
export async function reload(
  state: ScopeState,
  record: Global,
  messages: LaneMessages,
  isForced: boolean,
): Promise<void> {
  const basis = (): string => digestOf(globalDigest(state.session, record.value), record.value.enabled);
  const isStale = (): boolean => record.value.preparedFor !== basis() || record.value.isUnprepared === true;
  if (!isForced && !isStale()) {
    await decide(state.session, record, messages);
    if (!isStale()) return;
  }
  await runPhase(state, 'beforeAll');
  await decide(state.session, record, messages);
  await record.update(() => ({ preparedFor: basis(), afterAll: 'owed', isUnprepared: undefined }));
}

/** In place of a reload, when a global hook has failed. It decides as much as it can without that hook. */
export async function decideUnprepared(session: Session, record: Global): Promise<void> {
  const decision = await decideEnabled(session, record.value, true);
  await record.update((current) => ({
    ...decision,
    ...leftBehind(session, current, decision.enabled, undefined),
    decidedFor: undefined,
    isUnprepared: true,
  }));
}

async function decide(session: Session, record: Global, messages: LaneMessages): Promise<void> {
  const global = record.value;
  const { config, flags, defined } = global;
  const decidedFor = digestOf(globalDigest(session, global), config, flags, defined, messages[requestKey(GLOBAL)]);
  if (decidedFor === global.decidedFor) return;
  const decision = await decideEnabled(session, global);
  // Once per epoch, for releases of which the store has lost track.
  const installed = global.preparedFor === undefined ? await ownReleases(session) : undefined;
  await record.update((current) => ({
    ...decision,
    ...leftBehind(session, current, decision.enabled, installed),
    decidedFor,
  }));
}

/** What is no longer on: to be deleted if the deploy still has the module, and otherwise to be reported. */
export function leftBehind(
  { catalog: { set, settings } }: Deploy,
  before: GlobalRecord,
  enabled: readonly string[],
  installed: readonly string[] | undefined,
): Pick<GlobalRecord, 'owedDeletes' | 'missing' | 'charts'> {
  const known = new Set(set.modules.map(({ name }) => name));
  const wereOn = new Set([...before.enabled, ...before.owedDeletes, ...before.missing, ...(installed ?? [])]);
  const gone = [...wereOn].filter((name) => !enabled.includes(name));
  const mayHaveRelease = installed ?? [...before.charts, ...before.missing];
  const isLeft = (name: string): boolean => mayHaveRelease.includes(name) || settings.uninstall.includes(name);
  return {
    owedDeletes: gone.filter((name) => known.has(name)),
    missing: gone.filter((name) => !known.has(name) && isLeft(name)).sort(),
    charts: set.modules.filter(({ hasChart }) => hasChart).map(({ name }) => name),
  };
}

/** Undefined if the function has no right to list them. */
async function ownReleases(session: Session): Promise<string[] | undefined> {
  const { set, settings, dormant } = session.catalog;
  const mayList =
    set.modules.some(({ name, hasChart }) => hasChart && !dormant.includes(name)) || settings.uninstall.length > 0;
  if (!mayList) return undefined;
  const names = await withHelm(session, (helm) =>
    listOwnReleases({ namespace: settings.namespace, owner: session.owner }, helm),
  );
  return [...names, ...(await installedElsewhere(session))].filter((name) => !settings.ignoreReleases.includes(name));
}

/** Uninstalls the modules that the deploy lacks, if `modules.uninstall` names them. Their hooks have gone with them. */
export async function uninstallMissing(session: Session, record: Global): Promise<void> {
  const { settings } = session.catalog;
  const isWanted = (name: string): boolean =>
    settings.uninstall.includes(name) && !settings.ignoreReleases.includes(name);
  for (const name of record.value.missing.filter(isWanted).reverse()) {
    const what = `uninstall ${name}`;
    try {
      const { namespace } = (await StoredRecord.module(session, name)).value;
      await withHelm(session, (helm) => uninstallRelease(releaseIdOf(session, name, namespace), helm));
      await session.kube.delete(recordRef(settings, name));
      await writeMessages(session, { [reportKey(name)]: null });
      await record.update(({ missing, errors }) => ({
        missing: missing.filter((other) => other !== name),
        errors: without(errors, what),
      }));
      session.log.info(`${name}: removed, as modules.uninstall asks`);
    } catch (error) {
      await record.update(({ errors }) => ({
        errors: { ...errors, [what]: `Cannot ${what}: ${errorText(session, error)}` },
      }));
    }
  }
}
