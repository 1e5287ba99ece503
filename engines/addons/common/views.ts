import { checkForHelm } from './checks.ts';
import { GLOBAL, isModule, type ModuleDefinition, type Scope } from './definition.ts';
import { isMap, type Values } from './json.ts';
import { configSectionOf, sectionOf, type ValuesInputs } from './values.ts';

/** The contents of `VALUES_PATH` and `CONFIG_VALUES_PATH`. */
export interface HookView {
  readonly values: Values;
  readonly configValues: Values;
}

/** For an enabled script, `enabledModules` are those found enabled before it. A global hook is not shown them. */
export function hookView(inputs: ValuesInputs, scope: Scope, enabledModules: readonly string[] = []): HookView {
  const global = sectionOf(inputs, inputs.set.global);
  const globalConfig = configSectionOf(inputs, inputs.set.global);
  if (!isModule(scope)) return { values: { global }, configValues: { global: globalConfig } };
  return {
    values: { global: { ...global, enabledModules }, ...ownPart(inputs, scope) },
    configValues: { global: globalConfig, [scope.valuesKey]: configSectionOf(inputs, scope) },
  };
}

/** The values file for Helm. Throws if the module's values are not fit for it. */
export function helmValues(inputs: ValuesInputs, module: ModuleDefinition): Values {
  checkForHelm(inputs, module);
  // A plain chart has a `global` of its own, whose schema may refuse any other key.
  if (module.plainChartDir) return sectionOf(inputs, module);
  return { global: sectionOf(inputs, inputs.set.global), ...ownPart(inputs, module) };
}

/** The reverse of `helmValues`: the sections in a release's values, by their keys in the ConfigMap. */
export function sectionsInHelmValues(values: Values, module: ModuleDefinition): Record<string, Values> {
  if (module.plainChartDir) return { [module.key]: values };
  const section = (key: string): Values => (isMap(values[key]) ? values[key] : {});
  return { [GLOBAL]: section(GLOBAL), [module.key]: section(module.valuesKey) };
}

function ownPart(inputs: ValuesInputs, module: ModuleDefinition): Values {
  return { [module.valuesKey]: sectionOf(inputs, module), ...(module.instance && { title: module.instance.title }) };
}
