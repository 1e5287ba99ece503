import QuickLRU from 'quick-lru';
import { hashOf } from '../../../core/lib/hash.ts';
import { decodeText } from '../../../core/lib/text.ts';
import { yamlDocuments } from '../../../core/lib/yaml/read.ts';
import { isList, isMap, overlay, valueAt, type Values } from '../common/json.ts';
import { isModuleCrd, type ChartFiles } from './chart-files.ts';
import { firstOfEachName, objectsInCrdFile } from './crd-files.ts';
import { CRD_KIND } from './objects.ts';
import type { ChartObject } from './types.ts';

const CRD_FILE = /^crds\/.*\.(ya?ml|json)$/i;
/** A large chart's values take a while to parse. */
const parsed = new QuickLRU<string, Values>({ maxSize: 100 });

/**
 * The CRDs of the subcharts that these values enable, less those that the chart has in its own `crds/`.
 * Asking Helm would cost each periodic converge a process.
 */
export function subchartCrds(files: ChartFiles, values: object): ChartObject[] {
  const paths = [...files.keys()];
  if (!paths.some((path) => /^charts\/.*\/crds\//.test(path))) return [];
  const crdsIn = (chart: string, isRead: (path: string) => boolean = () => true): ChartObject[] =>
    paths
      .filter((path) => path.startsWith(chart) && CRD_FILE.test(path.slice(chart.length)) && isRead(path))
      .flatMap((path) => objectsInCrdFile(path, files.get(path)!))
      .filter(({ kind }) => kind === CRD_KIND);

  const root = overlay(mapIn(files, 'values.yaml'), values as Values);
  const own = new Set(crdsIn('', isModuleCrd).map(({ metadata }) => metadata.name));
  const all = enabledSubcharts(files, '', root, root.tags).flatMap((chart) => crdsIn(chart));
  return firstOfEachName(all).filter(({ metadata }) => !own.has(metadata.name));
}

/** Their folders, at any depth. `values` are those of `chart`, with its defaults. */
function enabledSubcharts(files: ChartFiles, chart: string, values: Values, tags: unknown): string[] {
  const listed =
    mapIn(files, `${chart}requirements.yaml`).dependencies ?? mapIn(files, `${chart}Chart.yaml`).dependencies;
  const dependencies = isList(listed) ? listed.filter(isMap) : [];
  const folders = [...files.keys()]
    .filter((path) => path.startsWith(chart) && /^charts\/[^/_.][^/]*\/Chart\.yaml$/.test(path.slice(chart.length)))
    .map((path) => path.slice(0, -'Chart.yaml'.length));

  const subcharts = folders.flatMap((folder) => {
    const { name } = mapIn(files, `${folder}Chart.yaml`);
    const mentions = dependencies.filter((dependency) => dependency.name === name);
    return (mentions.length > 0 ? mentions : [{ name } as Values]).map((dependency) => {
      const key = String(dependency.alias || name);
      const given = overlay(isMap(values[key]) ? values[key] : {}, { global: values.global ?? {} });
      return { folder, dependency, key, own: overlay(mapIn(files, `${folder}values.yaml`), given) };
    });
  });
  const scope = { ...values, ...Object.fromEntries(subcharts.map(({ key, own }) => [key, own])) };
  return subcharts
    .filter(({ dependency }) => isEnabled(dependency, scope, tags))
    .flatMap(({ folder, own }) => [folder, ...enabledSubcharts(files, folder, own, tags)]);
}

/** The first condition that names a boolean decides. Failing that, it is off only if its tags are, and none is on. */
function isEnabled({ condition, tags: names }: Values, values: Values, tags: unknown): boolean {
  const paths = typeof condition === 'string' ? condition.trim().split(',') : [];
  const verdict = paths.map((path) => valueAt(values, path.split('.'))).find((value) => typeof value === 'boolean');
  const flags = (isList(names) ? names : []).map((name) => valueAt(tags, [String(name)]));
  return verdict ?? (flags.includes(true) || !flags.includes(false));
}

/** A file that cannot be read is for Helm to report. */
function mapIn(files: ChartFiles, path: string): Values {
  const text = decodeText(files.get(path) ?? Buffer.alloc(0));
  const key = hashOf(text);
  if (!parsed.has(key)) {
    try {
      const [document] = yamlDocuments(text, { yesAndNo: true });
      parsed.set(key, isMap(document) ? document : {});
    } catch {
      return {};
    }
  }
  return parsed.get(key)!;
}
