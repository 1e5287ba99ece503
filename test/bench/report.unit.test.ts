import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { monthlyBill } from './report/bill.ts';
import { NOT_MEASURED, readerOf } from './report/figures.ts';
import { jobRows } from './report/jobs.ts';
import { PUBLISHED_RESULTS, publishedFiles } from './report/page.ts';
import { missList, rowsTable } from './report/rows.ts';
import { partRows } from './report/targets.ts';
import type { Results } from './results.ts';

const published: Results = JSON.parse(await readFile(PUBLISHED_RESULTS, 'utf8'));
const resultsOf = (cases: Results['cases']): Results => ({ setting: {}, cases });

test('the page and the chart are those of the published results, which have no gap', async () => {
  const files = await publishedFiles(published);
  for (const [path, text] of Object.entries(files)) {
    expect(
      await readFile(path, 'utf8'),
      `Run: npm run bench -- --no-run --publish --results ${PUBLISHED_RESULTS}`,
    ).toBe(text);
    expect(text).not.toMatch(new RegExp(`${NOT_MEASURED}|NaN|undefined`));
  }
});

test('a ratio is taken round by round against the better peer, and its median is judged', () => {
  const peakBytes = {
    hookline: [100e6, 160e6, 170e6],
    informer: [1000e6, 800e6, 900e6],
    fluent: [500e6, 1000e6, 1700e6],
  };
  const table = rowsTable(partRows(readerOf(resultsOf({ usual: { peakBytes } }))));
  expect(table).toContain('| 160 MB | peer 800 MB | 0.2× (0.19 to 0.2) | 0.2× | yes |');
  expect(table).toContain('| 160 MB (100 to 170) | 120 MB | **no** |');
  expect(table).toContain(`| ${NOT_MEASURED} | 5 ms | ${NOT_MEASURED} |`);
});

test('a job is judged against the smallest peer or its one round, and each miss is listed', () => {
  const peakBytes = { hookline: [110e6], 'shell-operator': [900e6], 'shell-operator-lean': [500e6], kopf: [700e6] };
  const seconds = { hookline: [12, 9, 10], 'shell-operator': [50] };
  const cases = { 'job-memory': { peakBytes, objects: { all: [20_000] } }, 'job-waiting': { seconds } };
  const rows = jobRows(readerOf(resultsOf(cases)));
  expect(rowsTable(rows)).toContain('| 10 s | shell-operator 50 s | 0.2× (0.18 to 0.24) | 0.2× | yes |');
  expect(missList(rows).split('\n')).toEqual([
    'Hookline misses 1 of the 3 targets that were measured.',
    '',
    '- Memory: the peak in the cluster with 20,000 Pods: **0.22×** the figure for shell-operator, `keepFullObjectsInMemory: false`. The target is 0.2×.',
  ]);
});

test('the bill of a million events is what the prices give by hand', () => {
  const latency = { runMs: { hookline: [10] }, sqsRequests: { hookline: [3] }, logBytes: { hookline: [650] } };
  const requestsPerHour = { 'S3 PUT status': [180], 'S3 PUT checkpoints': [60], PutMetricData: [60] };
  const bill = monthlyBill(resultsOf({ latency, idle: { requestsPerHour } }), 1e6);
  const byHand = [0.3285 + 1.5, 0.2 + 0.5, 0.657 + 4.38, 0.4205, 0.5, 3 + 0.438, 1.2, 3, 1];
  expect(Object.values(bill)).toEqual(byHand.map((dollars) => expect.closeTo(dollars, 3)));
});
