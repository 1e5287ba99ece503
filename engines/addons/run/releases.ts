import { join } from 'node:path';
import { describeRef } from '../../../core/kube/objects.ts';
import { recordWrite } from '../../../runtime/telemetry/writes.ts';
import { cappedPaths } from '../../../runtime/telemetry/written-fields.ts';
import { ROOT_FOLDER } from '../../shell/common/catalog.ts';
import { chartDirOf, type ModuleDefinition } from '../common/definition.ts';
import type { ValuesInputs } from '../common/values.ts';
import { helmValues } from '../common/views.ts';
import { withRunFolder } from '../../shell/run/program.ts';
import { crdNamesOf, type HelmContext, type HelmWrite, type Release, type ReleaseId } from '../helm/index.ts';
import { valuesInputs } from './inputs.ts';
import { StoredRecord } from './records.ts';
import type { Session } from './session.ts';

export async function withHelm<Result>(session: Session, use: (helm: HelmContext) => Promise<Result>): Promise<Result> {
  const { catalog, services, signal, log, deadline } = session;
  const { transport, discovery, mask } = services;
  const workspace = await session.toolWorkspace();
  const { settings, namespace } = catalog;
  const site = { env: settings.env, awsCredentials: false, workspace, namespace, services, log };
  const shipsCrd = (module: string, crd: string): Promise<boolean> => isShipping(session, module, crd);
  return withRunFolder(site, (workDir, env) =>
    use({ env, workDir, transport, discovery, signal, deadline, log, mask, store: settings, shipsCrd, onWrite }),
  );
}

function onWrite({ verb, ref, fields }: HelmWrite): void {
  recordWrite({ verb, object: describeRef(ref), ...(fields.length > 0 && { fields: cappedPaths(fields) }) });
}

export function releaseIdOf(
  { catalog, owner }: Session,
  name: string,
  namespace = catalog.settings.namespace,
): ReleaseId {
  return { name, namespace, owner };
}

/** Undefined if the module has no chart, or is in maintenance. Throws if its values are not fit for Helm. */
export function releaseOf(session: Session, module: ModuleDefinition, inputs: ValuesInputs): Release | undefined {
  if (!module.hasChart || inputs.config.maintenance.includes(module.key)) return undefined;
  return {
    ...releaseIdOf(session, module.name, module.namespace),
    adopt: session.catalog.settings.adoptReleases.includes(module.name),
    chartDir: inBundle(session, chartDirOf(module)),
    values: helmValues(inputs, module),
  };
}

export function crdFilesOf(session: Session, { crds }: ModuleDefinition): string[] {
  return crds.map((path) => inBundle(session, path));
}

/** A module whose files or values are at fault keeps its claim. */
async function isShipping(session: Session, name: string, crd: string): Promise<boolean> {
  const module = session.catalog.set.modules.find((each) => each.name === name);
  const global = (await StoredRecord.global(session)).value;
  if (!module || !global.enabled.includes(name)) return false;
  const { patches } = (await StoredRecord.module(session, name)).value;
  try {
    const release = releaseOf(session, module, valuesInputs(session, global, name, patches));
    return (await crdNamesOf(crdFilesOf(session, module), release)).includes(crd);
  } catch {
    return true;
  }
}

/** Not the workspace's copy, in which paths are rewritten differently by each instance. */
const inBundle = ({ bundleDir }: Session, path: string): string => join(bundleDir, ROOT_FOLDER, path);
