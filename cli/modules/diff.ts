import { join } from 'node:path';
import { Discovery } from '../../core/kube/discovery.ts';
import { choices } from '../../core/lib/choices.ts';
import { writeFiles } from '../../core/lib/files.ts';
import { createLogger } from '../../core/lib/log.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { createTempDir } from '../../core/process/leftovers.ts';
import { readGrants } from '../../engines/addons/build/function/grants.ts';
import { GLOBAL, type ModuleSet } from '../../engines/addons/common/definition.ts';
import { isVeto } from '../../engines/addons/common/flags.ts';
import type { ModuleSettings } from '../../engines/addons/common/settings.ts';
import { DEV_OWNER, OWNER_ANNOTATION, recordRef } from '../../engines/addons/common/store-format.ts';
import type { HelmContext } from '../../engines/addons/helm/index.ts';
import { stackNameOf } from '../../infra/stack-name.ts';
import { moduleVariables } from '../../local/programs/hook-variables.ts';
import { printJson, warn } from '../operate/output.ts';
import { withProgress } from '../progress.ts';
import { oneLine, painterFor } from '../terminal.ts';
import { diffText, wouldChange } from './diff-display.ts';
import { diffModules, type ModuleDiff } from '../../engines/addons/helm/diff.ts';
import { withInputs, type LiveCluster, type LoadedInputs, type ValuesFlags } from './values-inputs.ts';

export interface DiffFlags extends Omit<ValuesFlags, 'filesOnly'> {
  readonly exitCode?: boolean;
}

export async function showDiff(names: readonly string[], flags: DiffFlags): Promise<void> {
  const { modules, warnings } = await withProgress('Comparing the modules with the cluster', () =>
    withInputs(flags, async (loaded) => ({ modules: await compare(names, flags, loaded), warnings: loaded.warnings })),
  );
  if (flags.json) {
    printJson({ modules, warnings });
  } else {
    for (const warning of warnings) warn(warning);
    console.log(diffText(modules, painterFor(process.stdout), names.length > 0));
  }
  if (modules.some(({ action }) => action === 'fail')) process.exitCode = 1;
  else if (flags.exitCode && modules.some(wouldChange)) process.exitCode = 2;
}

async function compare(names: readonly string[], flags: DiffFlags, loaded: LoadedInputs): Promise<ModuleDiff[]> {
  const { inputs, settings, files, live } = loaded;
  if (!live) throw new UserError('There is no cluster to compare with: start hookline dev, or give --kubeconfig FILE');
  const { store, connection, kubeconfig } = live;
  const { transport } = connection;
  const only = names.flatMap((name) => modulesNamed(name, inputs.set, settings.uninstall));
  const { path: workDir, remove } = await createTempDir('diff');
  try {
    const variables = await moduleVariables(process.env, workDir, {
      onProgress: (line) => console.error(oneLine(line)),
    });
    const context: HelmContext = {
      env: { ...process.env, ...variables, KUBECONFIG: kubeconfig },
      workDir,
      transport,
      discovery: new Discovery(transport),
      signal: new AbortController().signal,
      log: createLogger({ write: () => {} }),
      mask: new SecretMask(),
      store: settings,
    };
    // A published chart's files are not in the project's folder.
    const projectDir = join(workDir, 'project');
    await writeFiles(projectDir, files);
    const owner = await ownerOf(live, settings, flags.cluster);
    const { dormant } = await readGrants(inputs.set, files, settings.namespace, owner === DEV_OWNER);
    const vetoed = Object.keys(store.reasons).filter((name) => isVeto(store.reasons[name]!));
    return await diffModules(
      { projectDir, settings, inputs, enabled: store.enabled, vetoed, dormant, owner, context },
      only,
    );
  } finally {
    await remove();
  }
}

/** The name of a template means all of its instances. */
function modulesNamed(name: string, { modules }: ModuleSet, removed: readonly string[]): string[] {
  const meant = modules.filter((module) => [module.name, module.instance?.template].includes(name));
  if (meant.length > 0 || removed.includes(name)) return [name, ...meant.map((module) => module.name)];
  const known = modules.map((module) => module.name);
  throw new UserError(`The project has no module "${name}". ${choices(name, known)}`);
}

/** The deployment that converges the modules there. A stack of the user's own app can have any name. */
async function ownerOf({ dev, connection }: LiveCluster, settings: ModuleSettings, cluster?: string): Promise<string> {
  if (dev) return DEV_OWNER;
  const record = await connection.kube.get(recordRef(settings, GLOBAL));
  return record?.metadata.annotations?.[OWNER_ANNOTATION] ?? (cluster === undefined ? DEV_OWNER : stackNameOf(cluster));
}
