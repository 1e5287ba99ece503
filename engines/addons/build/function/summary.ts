import type { ListEntry } from '../../../../compiler/engine.ts';
import { bindingType } from '../../../../core/contract/binding-types.ts';
import type { ClusterIdentity } from '../../../../core/contract/fleet.ts';
import type { FunctionSpec } from '../../../../core/contract/manifest.ts';
import { describeWebhook } from '../../../../core/contract/webhook.ts';
import type { ModuleCatalog } from '../../common/catalog.ts';
import { GLOBAL, isModule } from '../../common/definition.ts';
import { moduleFlags } from '../../common/flags.ts';
import { inputsOf } from '../../common/values.ts';

/** A module, or the global scope, as `hookline check` lists it. */
export interface ModuleSummary {
  readonly name: string;
  readonly dir: string;
  /** By the project's files alone. The ConfigMap, facts, hooks and the enabled script may change it. */
  readonly enabled: boolean;
  /** It has an `rbac.yaml` of its own, which is not granted until a file of the project names the module. */
  readonly dormant: boolean;
  readonly chart: boolean;
  readonly requires: readonly string[];
  readonly enabledScript?: string | undefined;
  readonly facts: readonly string[];
  readonly hooks: readonly { readonly name: string; readonly file: string; readonly phases: readonly string[] }[];
}

export function summariesOf({ set, hooks, dormant }: ModuleCatalog, cluster: ClusterIdentity): ModuleSummary[] {
  const flags = moduleFlags(inputsOf(set, cluster));
  return [set.global, ...set.modules].map((scope) => ({
    name: scope.name,
    dir: scope.dir,
    dormant: dormant.includes(scope.name),
    ...(isModule(scope)
      ? {
          enabled: flags.get(scope.name)?.enabled === true,
          chart: scope.hasChart,
          requires: scope.requires,
          enabledScript: scope.enabledScript,
          facts: [],
        }
      : { enabled: true, chart: false, requires: [], facts: set.facts }),
    hooks: scope.hooks.map(({ name, file }) => ({
      name,
      file,
      phases: hooks[file]!.phases.map(({ phase, order }) => `${phase} ${order}`),
    })),
  }));
}

/** Each module in run order, with a row per hook and script. */
export function listingOf(modules: readonly ModuleSummary[], spec: FunctionSpec): ListEntry[] {
  return modules.flatMap((module): ListEntry[] => {
    const { name, dir: file, hooks, enabledScript, facts } = module;
    const rows: ListEntry['rows'] = [
      ...facts.map((program) => [program, 'facts'] as const),
      ...(enabledScript ? [['enabled', 'may veto it'] as const] : []),
      ...hooks.map((hook) => {
        const { bindings = [], webhooks = [] } = spec.hooks.find((each) => each.name === `${name}/${hook.name}`) ?? {};
        const described = bindings.map((binding) => bindingType(binding).describe(binding));
        return [hook.name, [...hook.phases, ...described, ...webhooks.map(describeWebhook)].join('; ')] as const;
      }),
    ];
    if (name === GLOBAL) return rows.length > 0 ? [{ name, file, rows }] : [];
    return [{ name, file, note: noteOn(module), rows }];
  });
}

function noteOn({ enabled, dormant, chart, requires }: ModuleSummary): string {
  const parts = [
    `module, ${enabled ? 'on' : 'off'} by default`,
    dormant && 'no rights until modules/values.yaml names it',
    !chart && 'no chart',
    requires.length > 0 && `requires ${requires.join(' and ')}`,
  ];
  return parts.filter(Boolean).join(', ');
}
