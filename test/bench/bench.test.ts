import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { readerOf } from './report/figures.ts';
import { PUBLISHED_RESULTS } from './report/page.ts';
import type { Results } from './results.ts';
import { runScenarios, SCENARIOS, type ScenarioName } from './run.ts';
import { SIZES } from './sizes.ts';

const published: Results = JSON.parse(await readFile(PUBLISHED_RESULTS, 'utf8'));

test('every scenario runs at a small size, and what does not depend on speed holds', { timeout: 400_000 }, async () => {
  const results: Results = { setting: {}, cases: {} };
  const names = Object.keys(SCENARIOS) as ScenarioName[];
  await runScenarios({
    names,
    sizes: SIZES.short,
    results,
    onEnd: (name, _, error) => expect(error, name).toBeUndefined(),
  });

  const read = readerOf(results);
  expect(read('usual', 'listedEvents', 'informer')).toEqual([SIZES.short.pods.usual]);
  expect([read('usual', 'resumeEvents'), read('many', 'resumeEvents')]).toEqual([[0], [0]]);
  expect(results.cases.handlers!.watches).toEqual({ one: [1], usual: [1], many: [1] });
  expect(read('latency', 'runsPerWrite')).toEqual([1]);
  const { objects } = SIZES.short.jobs;
  expect([read('job-burst', 'runs'), read('job-waiting', 'runs')]).toEqual([[objects], [objects]]);
  expect(read('job-burst', 'fullLists')).toEqual([0]);
  expect(read('job-snapshot', 'fullLists', 'combined')[0]).toBeGreaterThan(0);
  // The report reads these. Only the full size has the time for a relist, and for an idle watcher's requests.
  const quantities = ({ cases }: Results) =>
    Object.entries(cases)
      .flatMap(([name, own]) => Object.keys(own).map((quantity) => `${name} ${quantity}`))
      .filter((name) => !/relist|requestsPerHour/.test(name))
      .sort();
  expect(quantities(results)).toEqual(quantities(published));
});
