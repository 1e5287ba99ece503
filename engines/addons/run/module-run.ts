import type { ModuleDefinition } from '../common/definition.ts';
import { replayWarnings } from '../common/values.ts';
import { MAX_RERUNS, stopFor } from './value-loops.ts';
import {
  acceptRemovals,
  applyCrds,
  convergeRelease,
  hidingLookups,
  describeDrift,
  uninstallRelease,
  type Drift,
} from '../helm/index.ts';
import { applySavedResult } from './hook-steps.ts';
import { moduleDigest } from './inputs.ts';
import { hasHooksIn, noteConverged, runPhase, startUp } from './lifecycle.ts';
import { ensureNamespace, findRelease, inOwnNamespace } from './module-namespace.ts';
import { crdFilesOf, releaseOf, withHelm } from './releases.ts';
import { awaitRollout } from './rollout.ts';
import type { ModuleState } from './scope-state.ts';

/** Brings a module to what its values call for, and resolves to the repairs that it made. The caller holds its lease. */
export async function convergeModule(state: ModuleState, module: ModuleDefinition): Promise<string[]> {
  const { session, record } = state;
  const repairs: string[] = [];
  if (module.namespace) await ensureNamespace(session, module.namespace);
  if (module.crds.length > 0) {
    const drift = await withHelm(session, (helm) => applyCrds(crdFilesOf(session, module), helm, module.name));
    repairs.push(...drift.map(describeDrift));
  }
  await startUp(state);
  for (const warning of replayWarnings(state.inputs, module)) session.log.warn(warning);

  for (let reruns = 0; ; reruns++) {
    await runPhase(state, 'beforeHelm');
    const release = releaseOf(session, module, state.inputs);
    let edits: Drift[] = [];
    if (release) {
      const converged = await inOwnNamespace(state, module, () =>
        withHelm(session, (helm) => hidingLookups(release, helm, () => convergeRelease(release, helm))),
      );
      if (module.wait) await awaitRollout(state, module, release, converged);
      const { outcome, revision, drift } = converged;
      // At a first install, missing CRDs are not worth reporting.
      if (outcome === 'installed') repairs.length = 0;
      if (outcome === 'installed' || outcome === 'upgraded') repairs.push(`${outcome} as Helm revision ${revision}`);
      repairs.push(...drift.map(describeDrift));
      edits = drift.filter(({ kind }) => kind === 'edited');
    }
    const before = state.digest;
    const changers = await runPhase(state, 'afterHelm');
    if (release && edits.length > 0 && hasHooksIn(state, 'afterHelm')) {
      await withHelm(session, (helm) => acceptRemovals(release, edits, helm));
    }
    if (state.digest === before) return noteConverged(state).then(() => repairs);
    if (reruns === MAX_RERUNS) {
      await record.update(() =>
        stopFor(changers, module.name, moduleDigest(session, state.global, module), Date.now()),
      );
      return repairs;
    }
  }
}

/** Uninstalls a module that has been switched off, and forgets what its hooks stored. Its CRDs stay. */
export async function deleteModule(state: ModuleState, module: ModuleDefinition, hasRun: boolean): Promise<void> {
  const { session, record } = state;
  const mayUninstall = module.hasChart && !session.catalog.settings.ignoreReleases.includes(module.name);
  const id = mayUninstall ? await findRelease(state, module) : undefined;
  await applySavedResult(state);
  if (id) {
    await runPhase(state, 'beforeDeleteHelm');
    await withHelm(session, (helm) => uninstallRelease(id, helm));
  }
  if (id || hasRun) await runPhase(state, 'afterDeleteHelm');
  // A release that stays may still need its password.
  const keepsRelease = module.hasChart && !mayUninstall;
  await record.update(() => ({
    ...(!keepsRelease && {
      patches: [],
      shelved: [],
      writers: undefined,
      editedLists: undefined,
      tiedEdits: undefined,
      namespace: undefined,
    }),
    rollout: undefined,
    epoch: undefined,
    steps: {},
    started: false,
    hasConverged: undefined,
    journal: {},
    handled: {},
  }));
}
