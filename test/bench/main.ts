import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { PACKAGE_ROOT } from '../../compiler/bundler.ts';
import { blocksOf, formatted, publishedFiles } from './report/page.ts';
import type { Results } from './results.ts';
import { runScenarios, SCENARIOS } from './run.ts';
import { SIZES } from './sizes.ts';

const names = Object.keys(SCENARIOS);
const options = new Command('npm run bench --')
  .description('Measures Hookline beside its peers, on a real API server. It needs Linux and an idle machine.')
  .addOption(new Option('--only <scenarios...>', 'run these, and keep the other results').choices(names))
  .addOption(
    new Option('--size <size>', 'full takes half an hour and 16 GB').choices(Object.keys(SIZES)).default('full'),
  )
  .option('--shell-operator <path>', 'also run this shell-operator', (path) => resolve(path))
  .option('--shell-operator-version <version>', 'for the results, if it was built without one')
  .option('--kopf <path>', 'also run this kopf, whose Python needs the package kubernetes', (path) => resolve(path))
  .option('--rounds <count>', "in place of the size's own number", Number)
  .option('--results <file>', 'where the samples go', `${PACKAGE_ROOT}/.hookline/bench.json`)
  .option('--no-run', 'only report the results that are there')
  .option('--publish', 'rewrite the figures in docs/performance.md and the README')
  .parse()
  .opts();

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
const keepsOthers = (options.only || !options.run) && existsSync(options.results);
const results: Results = keepsOthers ? JSON.parse(await readFile(options.results, 'utf8')) : { setting: {}, cases: {} };

if (options.run) {
  const sizes = SIZES[options.size as keyof typeof SIZES];
  await mkdir(dirname(options.results), { recursive: true });
  await runScenarios({
    names: options.only ?? names,
    sizes: { ...sizes, rounds: options.rounds ?? sizes.rounds },
    programs: {
      shellOperator: options.shellOperator,
      shellOperatorVersion: options.shellOperatorVersion,
      kopf: options.kopf,
    },
    results,
    async onEnd(name, seconds, error) {
      console.error(`${name}: ${error ? 'failed after ' : ''}${Math.round(seconds)} s`, error ?? '');
      if (error) process.exitCode = 1;
      await writeFile(options.results, JSON.stringify(results));
    },
  });
}

console.log(await formatted(Object.values(blocksOf(results)).join('\n\n')));
if (options.publish && !process.exitCode) {
  for (const [path, text] of Object.entries(await publishedFiles(results))) await writeFile(path, text);
}
