import type { MetricDatum, StandardUnit } from '@aws-sdk/client-cloudwatch';
import * as z from 'zod';
import { dimensionList } from './cloudwatch.ts';
import { inChunks } from '../lib/chunks.ts';

export interface MetricSample {
  readonly namespace: string;
  readonly name: string;
  readonly unit: string | undefined;
  readonly dimensions: Readonly<Record<string, string>>;
  /** The start of its minute, in milliseconds since 1970. */
  readonly minute: number;
  readonly values: readonly number[];
}

const MINUTE_MS = 60_000;
/** CloudWatch's limit. */
const VALUES_PER_DATUM = 150;

const directiveSchema = z.object({
  Namespace: z.string(),
  Dimensions: z.array(z.array(z.string())),
  Metrics: z.array(z.object({ Name: z.string(), Unit: z.string().optional() })),
});
const lineSchema = z.looseObject({
  _aws: z.object({ Timestamp: z.number(), CloudWatchMetrics: z.array(directiveSchema) }),
});

export const minuteOf = (time: number): number => Math.floor(time / MINUTE_MS) * MINUTE_MS;

/** What CloudWatch Logs would extract from a line in the embedded metric format. */
export function parseMetricLine(line: string): MetricSample[] {
  const content = lineSchema.safeParse(JSON.parse(line)).data;
  if (!content) return [];
  const minute = minuteOf(content._aws.Timestamp);
  return content._aws.CloudWatchMetrics.flatMap(({ Namespace: namespace, Dimensions, Metrics }) =>
    Dimensions.flatMap((names) =>
      Metrics.map(({ Name: name, Unit: unit }) => {
        const dimensions = Object.fromEntries(names.map((dimension) => [dimension, String(content[dimension])]));
        const values = [content[name]].flat().filter((value): value is number => Number.isFinite(value));
        return { namespace, name, unit, dimensions, minute, values };
      }),
    ),
  );
}

/** Equal values of one metric and minute are counted, so percentiles stay exact and requests small. */
export function metricData(samples: readonly MetricSample[]): MetricDatum[] {
  const series = new Map<string, { first: MetricSample; counts: Map<number, number> }>();
  for (const sample of samples) {
    const { values, ...identity } = sample;
    const key = JSON.stringify(identity);
    if (!series.has(key)) series.set(key, { first: sample, counts: new Map() });
    const { counts } = series.get(key)!;
    for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  }
  return [...series.values()].flatMap(({ first: { name, unit, dimensions, minute }, counts }) =>
    inChunks([...counts], VALUES_PER_DATUM).map((pairs) => ({
      MetricName: name,
      Unit: unit as StandardUnit | undefined,
      Dimensions: dimensionList(dimensions),
      Timestamp: new Date(minute),
      Values: pairs.map(([value]) => value),
      Counts: pairs.map(([, count]) => count),
    })),
  );
}
