import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseMetricLine, metricData } from '../../core/aws/metric-data.ts';
import { formatFault } from '../../compiler/faults.ts';
import { configSchema } from '../../project/read-config.ts';
import { validate } from '../../compiler/schemas/validate.ts';
import { embeddedMetricLines } from '../../core/contract/metrics.ts';
import { workerConfigSchema } from '../../core/contract/worker.ts';

const linesOf = (values: number[], now = 0) =>
  embeddedMetricLines('Hookline', { Hook: 'a' }, [{ name: 'Size', unit: 'Bytes', values }], now);

test('the first format of the configuration still opens', () => {
  const stored = JSON.parse(
    readFileSync(new URL('../fixtures/formats/worker-config-v1.json', import.meta.url), 'utf8'),
  );
  expect(workerConfigSchema.parse(stored)).toEqual(stored);
});

test("measurements are counted by minute, within CloudWatch's 150 values per datum", () => {
  const lines = [...linesOf([5, 5, 7]), ...linesOf([5], 59_000), ...linesOf([...Array(151).keys()], 61_000)];
  const [first, ...later] = metricData(lines.flatMap(parseMetricLine));
  const Dimensions = [{ Name: 'Hook', Value: 'a' }];
  expect(first).toEqual({
    MetricName: 'Size',
    Unit: 'Bytes',
    Dimensions,
    Timestamp: new Date(0),
    Values: [5, 7],
    Counts: [3, 1],
  });
  expect(later.map(({ Values, Timestamp }) => [Values.length, +Timestamp])).toEqual([
    [150, 60_000],
    [1, 60_000],
  ]);
});

const cluster = { runOn: 'cluster' };
test.each([
  [{ hooks: { ...cluster, overrides: { a: { timeout: '11h' } } }, modules: { ...cluster, timeout: '1h' } }, undefined],
  [{ hooks: { timeout: '16m' } }, "hooks.timeout: is over Lambda's 900 seconds: shorten it, or set runOn: 'cluster'"],
  [{ hooks: { overrides: { a: { timeout: '1h' } } } }, "hooks.overrides.a.timeout: is over Lambda's"],
  [{ modules: { timeout: '1h' } }, "modules.timeout: is over Lambda's"],
  [{ hooks: { ...cluster, timeout: '12h' } }, 'from 1 to 39600'],
  [{ hooks: { files: { '/hooks/a': 'a' } } }, 'is taken by hooks/ or another entry'],
  [{ modules: { files: { '/global-hooks': 'a' } } }, 'is taken by modules/ or another entry'],
  [{ modules: { files: { 'lib/a': 'a' } } }, 'must be an absolute path'],
  [{ modules: { files: { '/lib/a': 'a' } } }, undefined],
  [{ hooks: { pod: {} } }, 'hooks.pod: has no effect on Lambda'],
  [{ hooks: { ...cluster, image: 'tools' } }, 'as pod.image'],
  [{ hooks: { ...cluster, pod: { volume: [] } } }, 'did you mean volumes?'],
  [
    { hooks: { ...cluster, pod: { volumes: [{ name: 'data' }], volumeMounts: [{ name: 'date', mountPath: '/d' }] } } },
    'did you mean "data"?',
  ],
  [
    {
      hooks: {
        ...cluster,
        pod: { volumes: [{ name: 'a' }], volumeMounts: [{ name: 'a', mountPath: '/var/hookline' }] },
      },
    },
    "is Hookline's own",
  ],
])('the config %j has the fault %s', async (config, fault) => {
  const faults = await validate('config', configSchema(), config).then(
    () => [],
    (error) => error.faults.map(formatFault),
  );
  expect(faults).toEqual(fault ? [expect.stringContaining(fault)] : []);
});
