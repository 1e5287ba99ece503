import { hasStatus } from '../../../core/kube/errors.ts';
import type { ModuleDefinition } from '../common/definition.ts';
import { decodeRecord, moduleRecordSchema } from '../common/store-format.ts';
import { listRecords } from '../common/store.ts';
import { hasRelease, type ReleaseId } from '../helm/index.ts';
import { releaseIdOf, withHelm } from './releases.ts';
import type { ModuleState } from './scope-state.ts';
import type { Session } from './session.ts';

/** Nothing ever deletes it, since it may hold more than the module's objects. */
export async function ensureNamespace({ kube }: Session, name: string): Promise<void> {
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } } as const;
  if (!(await kube.get(namespace))) await kube.apply(namespace);
}

/**
 * Notes where the release goes, and installs it. Throws if it is still somewhere else: Helm cannot move one, and to
 * uninstall it for the sake of an edited line could delete its volumes.
 */
export async function inOwnNamespace<Result>(
  state: ModuleState,
  module: ModuleDefinition,
  install: () => Promise<Result>,
): Promise<Result> {
  const { session, record } = state;
  const home = session.catalog.settings.namespace;
  const [last, wanted] = [record.value.namespace ?? home, module.namespace ?? home];
  if (last === wanted) return install();
  if (await isInstalledIn(state, module, last)) throw movedError(module, last);
  await record.update(() => ({ namespace: module.namespace }));
  return install().catch(async (error: unknown) => {
    // A chart that never got as far as a release is free to move.
    const isInstalled = await isInstalledIn(state, module, wanted).catch(() => true);
    if (!isInstalled) await record.update(() => ({ namespace: undefined }));
    throw error;
  });
}

/** The module's release, wherever it was installed. */
export async function findRelease(state: ModuleState, module: ModuleDefinition): Promise<ReleaseId | undefined> {
  const home = state.session.catalog.settings.namespace;
  for (const namespace of new Set([state.record.value.namespace ?? home, module.namespace ?? home])) {
    if (await isInstalledIn(state, module, namespace)) return releaseIdOf(state.session, module.name, namespace);
  }
  return undefined;
}

/** The modules that have a release in a namespace of their own, whether or not the deploy still has them. */
export async function installedElsewhere({ kube, catalog }: Session): Promise<string[]> {
  return [...(await listRecords(kube, catalog.settings))].flatMap(([name, secret]) => {
    try {
      return decodeRecord(moduleRecordSchema, secret).namespace === undefined ? [] : [name];
    } catch {
      // A damaged record fails its own module, and no other.
      return [];
    }
  });
}

async function isInstalledIn(state: ModuleState, module: ModuleDefinition, namespace: string): Promise<boolean> {
  const { session, record } = state;
  try {
    return await withHelm(session, (helm) => hasRelease(releaseIdOf(session, module.name, namespace), helm));
  } catch (error) {
    // The deploy that changed the namespace took away the rights in the old one.
    const isLeft = namespace === record.value.namespace && namespace !== module.namespace;
    throw isLeft && hasStatus(error, 403) ? movedError(module, namespace) : error;
  }
}

function movedError({ dir }: ModuleDefinition, namespace: string): Error {
  return new Error(
    `Its release is in the namespace ${namespace}, and Helm cannot move one. Name that namespace in ${dir}/hookline.yaml again. To move the module, switch it off there first`,
  );
}
