import { join } from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../../core/lib/errors.ts';
import { chartDirOf, type ModuleDefinition } from '../common/definition.ts';
import { moduleFlags, type ModuleFlag } from '../common/flags.ts';
import { secretsIn } from '../common/secrets.ts';
import type { ModuleSettings } from '../common/settings.ts';
import type { ValuesInputs } from '../common/values.ts';
import { helmValues, sectionsInHelmValues } from '../common/views.ts';
import { listOwnReleases, type HelmContext, type ReleaseId } from './index.ts';
import { installedValues, planCrds, planRelease, planUninstall, type Change, type Plan } from './plan.ts';
import { hidingLookups, learnChartSecrets } from './chart-secrets.ts';
import { maskChange } from './diff-mask.ts';

export interface DiffInputs {
  readonly projectDir: string;
  readonly settings: ModuleSettings;
  readonly inputs: ValuesInputs;
  /** The modules that the cluster has enabled, and those that their enabled script turned off. */
  readonly enabled: readonly string[];
  readonly vetoed: readonly string[];
  /** Those whose own `rbac.yaml` a deploy does not grant. */
  readonly dormant: readonly string[];
  readonly owner: string;
  readonly context: HelmContext;
}

/** What a converge would do to one module. Secrets are masked. */
export interface ModuleDiff {
  readonly name: string;
  /** `skip` means that a converge would not look at it. */
  readonly action: Plan['action'] | 'skip' | 'fail';
  readonly detail?: string;
  readonly changes: readonly Change[];
}

type ModulePlan = Omit<ModuleDiff, 'name'>;

const HELMS_AT_ONCE = 4;

/** The modules in run order, and then the releases whose modules are gone. An empty `only` means all of them. */
export async function diffModules(diff: DiffInputs, only: readonly string[]): Promise<ModuleDiff[]> {
  const { inputs, settings, owner, context } = diff;
  const flags = moduleFlags(inputs, diff.vetoed);
  const modules = new Map(inputs.set.modules.map((module) => [module.name, module]));
  const releases = await listOwnReleases({ namespace: settings.namespace, owner }, context);
  const names = [...new Set([...modules.keys(), ...releases])].filter((name) => !only.length || only.includes(name));
  const limit = pLimit(HELMS_AT_ONCE);

  async function diffOne(name: string): Promise<ModuleDiff> {
    const module = modules.get(name);
    const id = { name, namespace: module?.namespace ?? settings.namespace, owner };
    try {
      const plan = await (module ? planModule(module, id, flags, diff) : planRemovedModule(id, diff));
      if (module && plan.changes.length > 0) await maskInstalledSecrets(module, id, diff);
      return { name, ...plan, changes: plan.changes.map((change) => maskChange(change, context.mask.apply)) };
    } catch (error) {
      context.signal.throwIfAborted();
      return { name, action: 'fail', detail: context.mask.apply(messageOf(error)), changes: [] };
    }
  }
  return Promise.all(names.map((name) => limit(diffOne, name)));
}

async function planModule(
  module: ModuleDefinition,
  id: ReleaseId,
  flags: ReadonlyMap<string, ModuleFlag>,
  diff: DiffInputs,
): Promise<ModulePlan> {
  const { projectDir, settings, inputs, context } = diff;
  const { enabled, reason } = flags.get(module.name)!;
  context.mask.learnTexts(secretsIn(inputs, module));
  if (!enabled) {
    const plan = settings.ignoreReleases.includes(id.name) ? undefined : await planUninstall(id, context);
    return plan?.action === 'uninstall' ? { ...plan, detail: reason } : skip(`it is off: ${reason}`);
  }
  if (diff.dormant.includes(module.name)) {
    const detail = `${module.dir}/rbac.yaml is not granted until a file, such as modules/values.yaml, enables the module`;
    return { action: 'fail', detail, changes: [] };
  }
  const lacking = module.requires.find((name) => !flags.get(name)?.enabled);
  if (lacking) return skip(`it requires ${lacking}, which is off`);
  if (inputs.config.maintenance.includes(module.key)) return skip('it is in maintenance');

  const crdFiles = module.crds.map((file) => join(projectDir, file));
  const crds = await planCrds(crdFiles, context, module.name);
  const isNew = !diff.enabled.includes(module.name);
  let plan: Plan = { action: isNew ? 'install' : 'keep', changes: [] };
  try {
    if (module.hasChart) {
      const adopt = settings.adoptReleases.includes(id.name);
      const release = {
        ...id,
        adopt,
        chartDir: join(projectDir, chartDirOf(module)),
        values: helmValues(inputs, module),
      };
      plan = await hidingLookups(release, context, () => planRelease(release, context));
      if (plan.changes.length > 0) await learnChartSecrets(release, plan.changes, context);
    }
  } catch (error) {
    if (!isNew || module.hooks.length === 0) throw error;
    const detail = `its hooks have yet to run, and without them: ${context.mask.apply(messageOf(error))}`;
    return { action: 'install', detail, changes: crds };
  }
  const action = plan.action === 'keep' && crds.length > 0 ? 'upgrade' : plan.action;
  return { action, changes: [...crds, ...plan.changes] };
}

async function planRemovedModule(id: ReleaseId, { settings, context }: DiffInputs): Promise<ModulePlan> {
  const isAskedFor = settings.uninstall.includes(id.name) && !settings.ignoreReleases.includes(id.name);
  if (!isAskedFor) return skip('the project no longer has it, and modules.uninstall does not name it');
  return { ...(await planUninstall(id, context)), detail: 'modules.uninstall names it' };
}

/** A password that is being replaced is only in the installed release's values. */
async function maskInstalledSecrets(module: ModuleDefinition, id: ReleaseId, diff: DiffInputs): Promise<void> {
  const { inputs, context } = diff;
  const values = await installedValues(id, context);
  const sections = sectionsInHelmValues(values, module);
  context.mask.learnTexts(secretsIn({ ...inputs, patches: {}, config: { ...inputs.config, sections } }, module));
}

const skip = (detail: string): ModulePlan => ({ action: 'skip', detail, changes: [] });
