import { exactJson } from '../../core/lib/exact-json.ts';
import type { ClusterIdentity } from '../../core/contract/fleet.ts';
import { choices } from '../../core/lib/choices.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { isModule, type ModuleDefinition, type ModuleSet, type Scope } from '../../engines/addons/common/definition.ts';
import { explainValues, type ExplainedValue } from '../../engines/addons/common/explain.ts';
import { moduleFlags, type ModuleFlag } from '../../engines/addons/common/flags.ts';
import { own, pathText } from '../../engines/addons/common/json.ts';
import { nameOf } from '../../engines/addons/common/names.ts';
import { replayWarnings, type LayerName } from '../../engines/addons/common/values.ts';
import { clip, printJson, say, table, warn } from '../operate/output.ts';
import { withProgress } from '../progress.ts';
import { withInputs, type LoadedInputs, type ValuesFlags } from './values-inputs.ts';

/** What `--json` prints. `global` has no `enabled` and no `reason`. */
export interface ValuesReport extends Partial<ModuleFlag> {
  readonly module: string;
  /** The key under which hooks and the chart see the values. */
  readonly key: string;
  readonly cluster: ClusterIdentity;
  /** The API server whose store was read, if any. */
  readonly server?: string;
  readonly values: readonly ExplainedValue[];
  readonly warnings: readonly string[];
}

const LAYER_NAMES: Readonly<Record<LayerName, string>> = {
  facts: 'facts',
  values: 'values file',
  hierarchy: 'hierarchy',
  parameters: 'parameters',
  default: 'schema default',
  configMap: 'ConfigMap',
  patch: "hook's patch",
};
const MAX_VALUE_WIDTH = 60;

function valuesReport(word: string, loaded: LoadedInputs): ValuesReport {
  const { inputs, live, warnings } = loaded;
  const scope = scopeNamed(word, inputs.set);
  return {
    module: scope.name,
    key: scope.valuesKey,
    cluster: inputs.cluster,
    ...(live && { server: live.connection.access.cluster.server }),
    ...(isModule(scope) && flagOf(scope, loaded)),
    values: explainValues(inputs, scope),
    warnings: [...warnings, ...replayWarnings(inputs, scope)],
  };
}

function reportText({ module, key, cluster, server, enabled, reason, values }: ValuesReport): string {
  const state = reason === undefined ? '' : ` is ${enabled ? 'enabled' : 'disabled'}: ${reason}`;
  const source = server ? `and the store at ${server}` : "alone, without the ConfigMap, hooks' patches and facts";
  const shown = (value: unknown): string => exactJson(value);
  const isLong = (value: unknown): boolean => shown(value).length > MAX_VALUE_WIDTH;
  const rows = values.map(({ path, value, layer, files, tags }) => [
    pathText([key, ...path]),
    clip(shown(value), MAX_VALUE_WIDTH),
    LAYER_NAMES[layer],
    tags ? `tags: ${tags.join(', ')}` : files.join(', '),
  ]);
  return [
    module + state,
    `For the cluster ${cluster.name}, from files ${source}.`,
    '',
    rows.length > 0 ? table([['KEY', 'VALUE', 'LAYER', 'FROM'], ...rows]) : 'It has no values.',
    ...(values.some(({ value }) => isLong(value)) ? ['', '--json shows long values in full.'] : []),
  ].join('\n');
}

/** Only the store knows what an enabled script said. */
function flagOf({ name, enabledScript }: ModuleDefinition, { inputs, live }: LoadedInputs): ModuleFlag {
  const flag = moduleFlags(inputs).get(name)!;
  if (!flag.enabled || !enabledScript || live?.store.enabled.includes(name)) return flag;
  const said = own(live?.store.reasons, name);
  return said
    ? { enabled: false, reason: said }
    : { ...flag, reason: `${flag.reason}, unless ${enabledScript} says no` };
}

/** Takes a module's name, key or folder. */
function scopeNamed(word: string, { modules, global }: ModuleSet): Scope {
  const name = nameOf(word.replace(/\/+$/, '').split('/').at(-1)!).replace(/^\d+-/, '');
  const scopes = [global, ...modules];
  const found =
    scopes.find((scope) => scope.name === word || scope.key === word) ?? scopes.find((scope) => scope.name === name);
  if (found) return found;
  const instances = modules.filter(({ instance }) => instance?.template === name).map((instance) => instance.name);
  if (instances.length > 0) throw new UserError(`${name} is a template. Name an instance: ${instances.join(', ')}`);
  const names = scopes.map((scope) => scope.name);
  throw new UserError(`There is no module "${word}". ${choices(name, names, 'Name one of')}`);
}

export async function showValues(name: string, flags: ValuesFlags): Promise<void> {
  const report = await withProgress('Reading the modules', () =>
    withInputs(flags, (loaded) => valuesReport(name, loaded)),
  );
  if (flags.json) return printJson(report);
  for (const warning of report.warnings) warn(warning);
  say(reportText(report));
}
