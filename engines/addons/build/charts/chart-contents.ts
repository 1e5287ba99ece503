import { decodeText } from '../../../../core/lib/text.ts';
import type { RootFile } from '../../../shell/build/read-files.ts';
import { yamlDocuments } from '../../../../core/lib/yaml/read.ts';
import { chartDirOf, type ModuleDefinition } from '../../common/definition.ts';
import { valueAt } from '../../common/json.ts';
import { withSubcharts, type ChartFiles } from '../../helm/chart-files.ts';

/** A kind that a CRD defines. */
export interface CustomKind {
  /** The CRD's. */
  readonly name: string;
  readonly group: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

const TEMPLATE = /^(charts\/[^/]+\/)*templates\/(?!tests\/).*\.(ya?ml|tpl)$/i;
const SUBCHART_CRD = /^(charts\/[^/]+\/)+crds\/.*\.(ya?ml|json)$/i;

export function chartFilesOf(module: ModuleDefinition, files: Iterable<RootFile>): ChartFiles {
  const prefix = `${chartDirOf(module)}/`;
  const own = [...files].filter(({ path }) => module.hasChart && path.startsWith(prefix));
  return new Map(own.map(({ path, content }) => [path.slice(prefix.length), content]));
}

/** The texts of a chart's templates, and of its subcharts'. */
export function templatesOf(chart: ChartFiles): string[] {
  return [...withSubcharts(chart)].filter(([path]) => TEMPLATE.test(path)).map(([, content]) => decodeText(content));
}

/** What a module's `crds/` and its subcharts' define. A file that cannot be read is left to the converge to report. */
export function customKindsOf(module: ModuleDefinition, files: readonly RootFile[]): CustomKind[] {
  const own = files.filter(({ path }) => module.crds.includes(path)).map(({ content }) => content);
  const ofSubcharts = [...withSubcharts(chartFilesOf(module, files))].filter(([path]) => SUBCHART_CRD.test(path));
  return [...own, ...ofSubcharts.map(([, content]) => content)].flatMap((content) => {
    try {
      return definitionsIn(decodeText(content)).flatMap((object) => customKindIn(object) ?? []);
    } catch {
      return [];
    }
  });
}

/** A CRD's schema can be megabytes of deeply indented lines, which take seconds to parse and say nothing of its kind. */
export function definitionsIn(text: string): unknown[] {
  try {
    const outlines = [...yamlDocuments(text.replace(/^ {9,}.*\r?\n/gm, ''))];
    if (outlines.every(customKindIn)) return outlines;
  } catch {
    // It is laid out in another way.
  }
  return [...yamlDocuments(text)];
}

export function customKindIn(object: unknown): CustomKind | undefined {
  const text = (...keys: string[]): string => {
    const value = valueAt(object, keys);
    return typeof value === 'string' ? value : '';
  };
  const names = {
    name: text('metadata', 'name'),
    group: text('spec', 'group'),
    kind: text('spec', 'names', 'kind'),
    plural: text('spec', 'names', 'plural'),
  };
  const isWhole = text('kind') === 'CustomResourceDefinition' && Object.values(names).every(Boolean);
  return isWhole ? { ...names, namespaced: text('spec', 'scope') !== 'Cluster' } : undefined;
}
