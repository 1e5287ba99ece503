import type { Fault } from '../../../../compiler/faults.ts';
import type { Rule } from '../../../../core/contract/manifest.ts';
import type { ModuleDefinition } from '../../common/definition.ts';
import { chartFilesOf, templatesOf, type CustomKind } from './chart-contents.ts';
import { ChartError } from './helm-command.ts';
import { isGranted, needsOfObjects, needsOfTemplates, UNKNOWN, type Need } from './needs.ts';
import { renderOutlines, type Rendering } from './render.ts';

const MAX_SHOWN = 12;

/** A warning for each chart that needs more than the rules grant, and the folders of those charts' modules. */
export async function missingRights(
  modules: readonly ModuleDefinition[],
  rules: readonly Rule[],
  custom: readonly CustomKind[],
  rendering: Rendering,
): Promise<{ warnings: Fault[]; lackingDirs: string[] }> {
  const lackingDirs: string[] = [];
  const warnings = new Map<string, Fault>();
  for (const module of modules.filter(({ hasChart }) => hasChart)) {
    const warn = (message: string): unknown => warnings.set(module.dir + message, { file: module.dir, message });
    const lacks = (await needsOf(module, custom, rendering, warn)).filter((need) => !isGranted(need, rules));
    const advice = module.plainChartDir
      ? `run "hookline modules update ${module.instance?.template ?? module.name}", or add rules to its rbac.yaml`
      : 'add rules to modules/rbac.yaml, or to modules.rules in hookline.config.ts';
    if (lacks.length === 0) continue;
    warn(`its chart needs ${describe(lacks)}: ${advice}`);
    lackingDirs.push(module.dir);
  }
  return { warnings: [...warnings.values()], lackingDirs };
}

/** Someone else's chart is rendered, since most of its templates are for other values. The project's own are read. */
async function needsOf(
  module: ModuleDefinition,
  custom: readonly CustomKind[],
  rendering: Rendering,
  warn: (message: string) => unknown,
): Promise<Need[]> {
  const chart = chartFilesOf(module, rendering.files);
  const isPacked = module.hasChartYaml && [...chart.keys()].some((path) => /^charts\/[^/]+\.tgz$/.test(path));
  if (module.plainChartDir || isPacked) {
    try {
      return needsOfObjects(await renderOutlines(module, rendering), module.namespace ?? rendering.namespace, custom);
    } catch (error) {
      if (!(error instanceof ChartError)) throw error;
      // Hooks may supply what is missing.
      const hasHooks = module.hooks.length + rendering.set.global.hooks.length > 0;
      if (module.plainChartDir ? module.hooks.length === 0 : !hasHooks) {
        warn(`its chart does not render with the values in the project's files: ${error.message}`);
      }
    }
  }
  return needsOfTemplates(templatesOf(chart), custom);
}

function describe(needs: readonly Need[]): string {
  const verbs = new Map<string, Set<string>>();
  for (const { group, resource, verb, namespace, name } of needs) {
    const known = (word: string | undefined, before: string): string => (word && word !== UNKNOWN ? before + word : '');
    const target = `${resource}${known(group, '.')}${known(name, '/')}${known(namespace, ' in ')}`;
    verbs.set(target, (verbs.get(target) ?? new Set<string>()).add(verb));
  }
  const parts = [...verbs].map(([target, set]) => `${[...set].join(', ')} on ${target}`);
  const more = parts.length > MAX_SHOWN ? [`and rights on ${parts.length - MAX_SHOWN} more`] : [];
  return [...parts.slice(0, MAX_SHOWN), ...more].join('; ');
}
