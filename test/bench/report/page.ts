import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { PACKAGE_ROOT } from '../../../compiler/bundler.ts';
import type { Results } from '../results.ts';
import { billSection, billSentence } from './bill.ts';
import { chart } from './chart.ts';
import { NOT_MEASURED, readerOf, typical } from './figures.ts';
import { jobCpuTable, jobMemoryTable, jobRequestsTable, jobRows } from './jobs.ts';
import { isMissed, missCount, missList, rowsTable } from './rows.ts';
import { distanceTable, profileTable, rigTable, tenfoldTable } from './tables.ts';
import { partRows } from './targets.ts';

export const PUBLISHED_RESULTS = join(PACKAGE_ROOT, 'test/bench/results.json');
const PAGE = join(PACKAGE_ROOT, 'docs/performance.md');
const README = join(PACKAGE_ROOT, 'README.md');
const CHART = join(PACKAGE_ROOT, 'docs/performance.svg');
const BLOCK = /(?<=<!-- generated: (\w+) -->\n)[^]*?(?=<!-- end -->)/g;

/** The parts of the page that have figures in them, as Markdown. */
export function blocksOf(results: Results): Record<string, string> {
  const read = readerOf(results);
  const { machine, node, kubernetes, jq, shellOperator, kopf } = results.setting;
  const versions = Object.entries({ 'shell-operator': shellOperator, kopf, jq }).map(
    ([name, version]) => `${name} ${version ?? `(${NOT_MEASURED})`}`,
  );
  return {
    setting: `Measured on ${machine}, with Node ${node}, kube-apiserver ${kubernetes}, ${new Intl.ListFormat('en-GB').format(versions)}.`,
    jobs: rowsTable(jobRows(read)),
    misses: missList([...jobRows(read), ...partRows(read)]),
    jobCpu: jobCpuTable(read),
    jobRequests: jobRequestsTable(read),
    jobMemory: jobMemoryTable(read),
    targets: rowsTable(partRows(read)),
    profile: profileTable(results, 'profile', {
      steadyFiltered: 'Filtered, steady pace',
      burstFiltered: 'Filtered, in a burst',
      burstSent: 'Sent, in a burst',
    }),
    hook: profileTable(results, 'hook-profile', { run: 'A Bash hook' }),
    tenfold: tenfoldTable(read),
    distance: distanceTable(read),
    bill: billSection(results),
    rig: rigTable(read),
  };
}

/** The README's figures. A job's time or size stands for it, and any other row only if it is a miss. */
function headlineOf(results: Results) {
  const read = readerOf(results);
  const jobs = jobRows(read);
  const shown = jobs.filter((row) => (row.by && row.unit) || isMissed(row));
  const misses = `${missCount([...jobs, ...partRows(read)])} [Performance](docs/performance.md#targets-that-are-missed) lists them.`;
  return `${rowsTable(shown, typical)}\n\n- ${misses}\n- ${billSentence(results)}`;
}

export async function formatted(text: string, filepath = PAGE) {
  return format(text, { ...(await resolveConfig(filepath)), filepath });
}

/** By path, what the published files hold for these results. The pages' own prose is kept. */
export async function publishedFiles(results: Results) {
  const blocks: Record<string, string> = { ...blocksOf(results), headline: headlineOf(results) };
  const rewritten = async (path: string) =>
    formatted(
      (await readFile(path, 'utf8')).replace(BLOCK, (_, name: string) => `\n${blocks[name]}\n\n`),
      path,
    );
  return {
    [PAGE]: await rewritten(PAGE),
    [README]: await rewritten(README),
    [CHART]: chart(readerOf(results)),
    [PUBLISHED_RESULTS]: await formatted(JSON.stringify(results), PUBLISHED_RESULTS),
  };
}
