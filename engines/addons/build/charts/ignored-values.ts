import type { Fault } from '../../../../compiler/faults.ts';
import { closest } from '../../../../core/lib/suggest.ts';
import { decodeText } from '../../../../core/lib/text.ts';
import type { RootFile } from '../../../shell/build/read-files.ts';
import type { FileValues, ModuleDefinition, ModuleSet } from '../../common/definition.ts';
import { own, pathText } from '../../common/json.ts';
import { withSubcharts, type ChartFiles } from '../../helm/chart-files.ts';
import { chartFilesOf } from './chart-contents.ts';

/** As in `toYaml .Values`, which shows every value. A helper's `"Values" .Values` only passes them on. */
export const ALL_VALUES = /(to\w+|range[^}]*?) \$?\.Values(?![.\w])|\.Values ?\| ?to/;

/** A warning for each value in the project's files that no template can see. A hook may read any, so its module has none. */
export function ignoredValues(set: ModuleSet, files: readonly RootFile[]): Fault[] {
  return set.modules.flatMap((module) => {
    const given = givenTo(module, set);
    if (!module.hasChart || module.hooks.length > 0 || module.enabledScript || given.length === 0) return [];
    const chart = chartFilesOf(module, files);
    return module.plainChartDir ? unknownToPlainChart(module, given, chart) : unreadSection(module, given, chart);
  });
}

function givenTo({ key, staticValues, parameters }: ModuleDefinition, { hierarchy }: ModuleSet): FileValues[] {
  const looked = hierarchy.map(({ file, sections }) => ({ file, values: own(sections, key) ?? {} }));
  const all = [...staticValues, ...looked, ...(parameters ? [parameters] : [])];
  return all.filter(({ values }) => Object.keys(values).length > 0);
}

function unreadSection({ dir, valuesKey }: ModuleDefinition, given: FileValues[], chart: ChartFiles): Fault[] {
  const expanded = withSubcharts(chart);
  const texts = textsOf(expanded, (path) => path !== 'hookline.yaml');
  const templates = texts.flatMap((text) => text.match(/\{\{.*?\}\}/gs) ?? []);
  // A subchart gets the section that has its name or its alias.
  const subchartName = new RegExp(`\\b(name|alias)["']?: *["']?${valuesKey}(?![\\w-])`);
  const dependencies = /dependencies.*/s.exec(
    textsOf(chart, (path) => /^(Chart|requirements)\.yaml$/.test(path)).join(),
  );
  const subcharts = textsOf(expanded, (path) => /^charts\/[^/]+\/Chart\.yaml$/.test(path));
  const isRead =
    templates.some(
      (action) => mentions(action, valuesKey) || ALL_VALUES.test(action) || /index \S*Values/.test(action),
    ) || [dependencies?.[0] ?? '', ...subcharts].some((text) => subchartName.test(text));
  const readsOthers = subcharts.length > 0 || templates.some((action) => /\.Values\.(?!global\b|title\b)/.test(action));
  if (isRead || !readsOthers) return [];
  const message = `is ignored, since the chart in ${dir} never reads .Values.${valuesKey}. To give a chart these as its top-level values, name it under "chart" in ${dir}/hookline.yaml`;
  return given.map(({ file }) => ({ file, field: valuesKey, message }));
}

function unknownToPlainChart({ valuesKey }: ModuleDefinition, given: FileValues[], chart: ChartFiles): Fault[] {
  const isOwn = (path: string): boolean => !path.startsWith('charts/') && /\.(ya?ml|tpl|txt|json)$/.test(path);
  const texts = textsOf(chart, (path) => isOwn(path) && !path.startsWith('crds/'));
  if (texts.some((text) => ALL_VALUES.test(text))) return [];
  const defaults = textsOf(chart, (path) => path === 'values.yaml').join();
  const documented = [...defaults.matchAll(/^["']?([\w.-]+)["']?:/gm)].map(([, key]) => key!);
  const subcharts = [...chart.keys()].flatMap((path) => /^charts\/[^/]+/.exec(path) ?? []);
  const dependencies = textsOf(chart, (path) => /^(Chart|requirements)\.yaml$/.test(path));
  const actions = texts.flatMap((text) => text.match(/\{\{.*?\}\}/gs) ?? []);
  const isKnown = (key: string): boolean =>
    ['global', 'tags', ...documented].includes(key) ||
    [...subcharts, ...dependencies.map((text) => /dependencies.*/s.exec(text)?.[0] ?? ''), ...actions].some((text) =>
      mentions(text, key),
    );
  return given.flatMap(({ file, values }) =>
    Object.keys(values)
      .filter((key) => !isKnown(key))
      .map((key) => {
        const meant = closest(key, documented);
        const message = `is ignored, since the chart has no such value${meant ? `: did you mean ${meant}?` : ''}`;
        return { file, field: pathText([valuesKey, key]), message };
      }),
  );
}

function textsOf(chart: ChartFiles, isWanted: (path: string) => boolean): string[] {
  return [...chart].filter(([path]) => isWanted(path)).map(([, content]) => decodeText(content));
}

function mentions(text: string, word: string): boolean {
  return text.includes(word) && new RegExp(`(?<!\\w)${word.replace(/\W/g, '\\$&')}(?!\\w)`).test(text);
}
