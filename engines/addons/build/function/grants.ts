import { FaultList, type Fault } from '../../../../compiler/faults.ts';
import type { Rule } from '../../../../core/contract/manifest.ts';
import { isRbacFileIn } from '../../../shell/build/find-hooks.ts';
import { rulesInFiles } from '../../../shell/build/rbac-files.ts';
import type { RootFile } from '../../../shell/build/read-files.ts';
import { MODULES_FOLDER, type ModuleSet } from '../../common/definition.ts';

export interface Grants {
  readonly rules: readonly Rule[];
  readonly warnings: readonly Fault[];
  /** The modules whose own rules are withheld. */
  readonly dormant: readonly string[];
}

/**
 * The rules in `modules/*rbac*.yaml` are always granted. Those in a module's own folder are granted only once the
 * project's files name the module, so that nobody gets the rights of a library module that they do not use.
 */
export async function readGrants(
  set: ModuleSet,
  files: readonly RootFile[],
  namespace: string,
  grantAll: boolean,
): Promise<Grants> {
  const filesIn = (dir: string): RootFile[] => files.filter((file) => isRbacFileIn(dir, file));
  const named = modulesNamed(set);
  const isDormant = ({ name, dir }: { name: string; dir: string }): boolean =>
    !grantAll && !named.has(name) && filesIn(dir).length > 0;
  const granted = new Set([MODULES_FOLDER, ...set.modules.filter((each) => !isDormant(each)).map(({ dir }) => dir)]);

  const faults = new FaultList();
  const rules: Rule[] = [];
  const warnings: Fault[] = [];
  for (const dir of new Set([MODULES_FOLDER, ...set.modules.map((module) => module.dir)])) {
    const home = set.modules.find((module) => module.dir === dir)?.namespace ?? namespace;
    const found = await faults.collect(() => rulesInFiles(filesIn(dir), home));
    if (found && granted.has(dir)) rules.push(...found.rules);
    warnings.push(...(found?.warnings ?? []));
  }
  faults.throwIfAny();
  return { rules, warnings, dormant: set.modules.filter(isDormant).map(({ name }) => name) };
}

/** A flag counts even if it is false: the ConfigMap may override it, and to uninstall takes rights too. */
function modulesNamed({ modules, staticFlags, hierarchy }: ModuleSet): Set<string> {
  const flagged = new Set([...staticFlags, ...hierarchy].flatMap(({ flags }) => Object.keys(flags)));
  const named = new Set<string>();
  for (const { name, key, valuesKey, conditions, instance, requires } of modules.toReversed()) {
    const hasCondition = instance?.followsTemplate ? instance.templateCondition !== undefined : conditions.length > 0;
    if (!named.has(name) && !flagged.has(key) && !flagged.has(valuesKey) && !hasCondition) continue;
    for (const each of [name, ...requires]) named.add(each);
  }
  return named;
}
