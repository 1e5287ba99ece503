import type { Fault } from '../../../compiler/faults.ts';
import type { RootFile } from '../../shell/build/read-files.ts';
import { GLOBAL_HOOKS_FOLDER, type ModuleDefinition, type ModuleSet } from '../common/definition.ts';
import { withSubcharts } from '../helm/chart-files.ts';
import { chartFilesOf } from './charts/chart-contents.ts';
import { ALL_VALUES } from './charts/ignored-values.ts';

/** Not the folder `global-hooks`. */
const READS_GLOBAL = /\bglobal\b(?!-hooks)/;
/** As in `/${name}Enabled` or `enable(name, true)`. */
const SETS_ANY_FLAG = /([}"')]|\$\w+|%s)Enabled|\benable\((?!['"])/;

/**
 * The modules that can go on while a global hook fails: nothing in their files reads the global values, and no global
 * hook names them. `code` is that of the TypeScript hooks, with what they import, by file.
 */
export function independentModules(
  set: ModuleSet,
  files: readonly RootFile[],
  code: ReadonlyMap<string, string>,
): string[] {
  const textsIn = (dir: string, except?: string): string[] =>
    files
      .filter(({ path }) => path.startsWith(`${dir}/`) && !(except && path.startsWith(`${except}/`)))
      .filter(
        ({ path }) =>
          !/\/(crds\/.*|[^/]*rbac[^/]*\.yaml|hookline\.yaml|[^/]*\.md)$/.test(path) || path.includes('/templates/'),
      )
      .map(({ path, content }) => code.get(path) ?? content.toString('latin1'));
  const globalHooks = textsIn(GLOBAL_HOOKS_FOLDER);
  if (set.global.hooks.length === 0 || globalHooks.some((text) => SETS_ANY_FLAG.test(text))) return [];

  function isIndependent(module: ModuleDefinition): boolean {
    const { name, key, valuesKey, dir, plainChartDir } = module;
    const flags = [
      `${key}Enabled`,
      `${valuesKey}Enabled`,
      ...[name, key].flatMap((word) => [`('${word}'`, `("${word}"`]),
    ];
    if (globalHooks.some((text) => flags.some((flag) => text.includes(flag)))) return false;
    // A plain chart is not given the global values.
    const chart = plainChartDir ? [] : [...withSubcharts(chartFilesOf(module, files))];
    const packed = chart.filter(([path]) => path.includes('.tgz/')).map(([, content]) => content.toString('latin1'));
    return ![...textsIn(dir, plainChartDir), ...packed].some(
      (text) => READS_GLOBAL.test(text) || ALL_VALUES.test(text),
    );
  }
  return set.modules.filter(isIndependent).map(({ name }) => name);
}

/** Charts that were written for Deckhouse expect a list that neither addon-operator itself nor Hookline gives them. */
export function enabledModulesWarnings({ modules }: ModuleSet, files: readonly RootFile[]): Fault[] {
  const mentions = ({ content }: RootFile, text: string): boolean => content.includes(text);
  const isInTemplates = ({ path }: RootFile): boolean =>
    modules.some(({ dir }) => path.startsWith(`${dir}/templates/`));
  const mayGiveIt = ({ path }: RootFile): boolean => /^modules\/(global-hooks\/|hierarchy\/|values\.yaml$)/.test(path);
  if (files.some((file) => mayGiveIt(file) && mentions(file, 'enabledModules'))) return [];
  const message =
    "reads global.enabledModules, which charts are not given: have a beforeHelm hook copy it into the module's values";
  return files
    .filter((file) => isInTemplates(file) && mentions(file, 'global.enabledModules'))
    .map(({ file }) => ({ file, message }));
}
