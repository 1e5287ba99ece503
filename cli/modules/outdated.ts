import pLimit from 'p-limit';
import { messageOf } from '../../core/lib/errors.ts';
import { fetchChart } from '../../engines/addons/build/charts/repository.ts';
import { isNewer, type PublishedChart } from '../../engines/addons/build/charts/source.ts';
import { readDeclaredCharts } from '../../engines/addons/build/read-modules.ts';
import { printJson, reportError, say, table } from '../operate/output.ts';
import { withProgress } from '../progress.ts';

export interface OutdatedFlags {
  readonly project: string;
  readonly exitCode?: boolean;
  readonly json?: boolean;
}

/** This is what `--json` prints for each published chart. */
interface Row extends PublishedChart {
  readonly module: string;
  readonly latest?: string;
  readonly outdated: boolean;
  readonly error?: string;
}

const AT_ONCE = 4;

export async function showOutdated({ project, exitCode, json }: OutdatedFlags): Promise<void> {
  const published = (await readDeclaredCharts(project)).flatMap(({ name, chart }) =>
    chart && 'repository' in chart ? [[name, chart] as const] : [],
  );
  const limit = pLimit(AT_ONCE);
  const rows = await withProgress('Asking the repositories', () =>
    Promise.all(published.map(([module, chart]) => limit(rowFor, module, chart))),
  );
  const outdated = rows.filter((row) => row.outdated);
  const failed = rows.filter(({ error }) => error !== undefined);
  if (json) {
    printJson({ modules: rows });
  } else if (outdated.length > 0) {
    const lines = outdated.map(({ module, name, version, latest }) => [module, name, version, latest]);
    say(table([['MODULE', 'CHART', 'CURRENT', 'LATEST'], ...lines]));
    say('\nTo move to a version, run: hookline modules update MODULE --version VERSION');
  } else if (failed.length === 0) {
    say(rows.length > 0 ? 'Every published chart is up to date.' : 'No module has a published chart.');
  }
  for (const { module, error } of failed) reportError(`${module}: ${error}`);
  if (failed.length > 0) process.exitCode = 1;
  else if (exitCode && outdated.length > 0) process.exitCode = 2;
}

async function rowFor(module: string, chart: PublishedChart): Promise<Row> {
  try {
    const { version: latest } = await fetchChart({ ...chart, version: undefined });
    return { module, ...chart, latest, outdated: isNewer(latest, chart.version) };
  } catch (error) {
    return { module, ...chart, outdated: false, error: messageOf(error) };
  }
}
