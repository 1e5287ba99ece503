import * as z from 'zod';
import type { Logger } from '../../../core/lib/log.ts';
import { approximated } from '../../../core/lib/rounded-numbers.ts';
import { embeddedMetricLines, type MetricUnit } from '../../../core/contract/metrics.ts';
import { dimensionValue, hookDimensions, USER_METRIC_NAMESPACE } from '../../../core/contract/telemetry.ts';
import type { Services } from '../../../runtime/services/services.ts';
import { checkItems, invalidFile } from './check-items.ts';
import { jsonStreamFault, parseJsonObjects } from '../common/json-stream.ts';

export interface Series {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly unit: MetricUnit;
  readonly group: string | undefined;
  values: number[];
}

const MAX_SERIES = 1000;
/** CloudWatch's 30 dimensions, less Deployment and Hook. */
const MAX_LABELS = 28;
/** In a metric line, names, labels and these share one object. */
const RESERVED = ['Deployment', 'Hook', '_aws'];
const ACTIONS = ['add', 'set', 'observe', 'expire'];

const operationSchema = z
  .object({
    name: z.string().max(255).nullish(),
    action: z.string().nullish(),
    value: z.number().nullish(),
    add: z.number().nullish(),
    set: z.number().nullish(),
    buckets: z.array(z.number()).nullish(),
    labels: z.record(z.string(), z.string()).nullish(),
    group: z.string().nullish(),
  })
  .transform(({ add, set, ...written }, context) => {
    const fault = (message: string): void => context.addIssue({ code: 'custom', message });
    // With both shorthands, neither counts.
    const short =
      (typeof add === 'number') !== (typeof set === 'number') ? (typeof add === 'number' ? 'add' : 'set') : undefined;
    const action = short ?? written.action ?? '';
    const value = short ? (add ?? set) : written.value;
    const { name, buckets, group } = written;
    const keys = Object.keys(written.labels ?? {});
    if (action === 'observe' && !buckets) fault('observe needs buckets');
    if (action !== 'expire' && ACTIONS.includes(action) && !(name && typeof value === 'number')) {
      fault(`${action} needs a name and a value`);
    }
    if (keys.length > MAX_LABELS) fault(`has more than ${MAX_LABELS} labels`);
    const clash = [name, ...keys].find((key, index) => RESERVED.includes(key ?? '') || (index > 0 && key === name));
    if (clash) fault(`"${clash}" is taken: rename the metric or the label`);
    return { action, name: name ?? '', value: value ?? 0, labels: written.labels ?? {}, group: group || undefined };
  });

/** The series in one run's `$METRICS_PATH`. Throws if any operation in it is not valid. */
export function parseMetrics(text: string, log: Logger): Series[] {
  const stream = parseJsonObjects(text);
  if ('faultLine' in stream) throw invalidFile('METRICS_PATH', jsonStreamFault(text, stream.faultLine));
  const operations = checkItems('METRICS_PATH', operationSchema, approximated(stream.values));
  const series = new Map<string, Series>();
  let skipped = 0;
  for (const { action, name, value, group, ...operation } of operations) {
    if (!ACTIONS.includes(action)) skipped++;
    else if (action === 'expire') series.forEach((each, key) => each.group === group && series.delete(key));
    else {
      // As in Prometheus, an empty label is no label. CloudWatch would refuse it.
      const pairs = Object.entries(operation.labels).filter(([label, text]) => text.trim() && label !== 'hook');
      const labels = Object.fromEntries(pairs.sort(([a], [b]) => (a < b ? -1 : 1)));
      const key = JSON.stringify([name, action, labels]);
      const each = series.get(key) ?? { name, labels, group, unit: action === 'add' ? 'Count' : 'None', values: [] };
      if (action === 'observe') each.values.push(value);
      else each.values = [action === 'add' ? (each.values[0] ?? 0) + value : value];
      if (series.set(key, each).size > MAX_SERIES) {
        throw new Error(
          `$METRICS_PATH has more than ${MAX_SERIES} series, and CloudWatch bills each: use fewer labels`,
        );
      }
    }
  }
  if (skipped > 0)
    log.warn(`skipped ${skipped} of the items in $METRICS_PATH, whose action is not ${ACTIONS.join(', ')}`);
  return [...series.values()];
}

export function metricLines(
  series: readonly Series[],
  hookName: string,
  { deployment, mask }: Pick<Services, 'deployment' | 'mask'>,
): string[] {
  return series.flatMap((each) => {
    const labels = Object.entries(each.labels).map(([key, text]) => [key, dimensionValue(mask.apply(text))] as const);
    const dimensions = { ...hookDimensions(deployment, hookName), ...Object.fromEntries(labels) };
    return embeddedMetricLines(USER_METRIC_NAMESPACE, dimensions, [each], Date.now());
  });
}
