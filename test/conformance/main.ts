// Runs shell-operator and addon-operator beside Hookline, and compares what they do. See docs/conformance.md.
import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { ensureProgram } from '../hooks/support.ts';
import { addonModules } from './addon-modules.ts';
import { judge } from './compare.ts';
import { shellEvents } from './shell-events.ts';
import { shellFilters } from './shell-filters.ts';
import { compareLoading } from './shell-loading.ts';
import { shellWebhooks } from './shell-webhooks.ts';
import { sideBySide, type StepResult } from './side-by-side.ts';

const SHOWN_PER_STEP = 12;

function existing(path: string): string {
  const absolute = resolve(process.env.INIT_CWD ?? '.', path);
  try {
    accessSync(absolute, constants.X_OK);
  } catch {
    throw new InvalidArgumentError('It does not exist, or is not executable.');
  }
  return absolute;
}

function wholeNumber(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

const command = new Command('npm run conformance --')
  .option('--shell-operator <path>', 'the shell-operator program', existing)
  .option('--shell-framework <folder>', 'its frameworks/shell folder, to compare the shell framework too', existing)
  .option('--addon-operator <path>', 'the addon-operator program', existing)
  .option('--sdk-hooks <path>', 'a module-sdk program, to run as the hooks of a module named sdk', existing)
  .option('--seed <number>', 'chooses the changes', wholeNumber, 1)
  .option('--changes <count>', 'how many seeded changes a scenario makes', wholeNumber, 40)
  .option('--only <scenario>', 'loading, filters, events, webhooks or modules')
  .option('--tamper', "change one word in Hookline's copy of the hooks, to see the comparison fail")
  .parse();
const { shellOperator, shellFramework, addonOperator, sdkHooks, seed, changes, only, tamper } = command.opts();

const tampered = tamper ? (text: string) => text.replaceAll('gold', 'tin') : undefined;
const runs: Record<string, (() => AsyncIterable<StepResult>) | undefined> = {
  loading: shellOperator && (() => compareLoading(shellOperator)),
  filters: shellOperator && (() => sideBySide(shellFilters(shellFramework), shellOperator, tampered)),
  events: shellOperator && (() => sideBySide(shellEvents(seed, changes), shellOperator, tampered)),
  webhooks:
    shellOperator &&
    async function* () {
      yield* sideBySide(await shellWebhooks(), shellOperator, tampered);
    },
  modules: addonOperator && (() => sideBySide(addonModules(seed, changes, sdkHooks), addonOperator, tampered)),
};
const chosen = Object.entries(runs).filter(([name, run]) => run && (!only || name === only));
if (chosen.length === 0)
  command.error('Nothing to compare: give --shell-operator or --addon-operator, and check --only');

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
await ensureProgram('jq');
const shown = (value: unknown): string => (JSON.stringify(value) ?? 'nothing').slice(0, 400);
for (const [name, run] of chosen) {
  const count = { steps: 0, recorded: 0, faults: 0 };
  const documented = new Set<string>();
  for await (const { step, found, recorded, everywhere } of run!()) {
    const general = judge(found, everywhere);
    const verdict = judge(general.unexplained, step.known);
    const faults = [
      ...verdict.unexplained.map(
        ({ path, peer, hookline }) => `${path}\n      peer:     ${shown(peer)}\n      Hookline: ${shown(hookline)}`,
      ),
      ...verdict.stale.map(({ words }) => `no difference, although the migration page has one: ${words}`),
    ];
    if (faults.length > 0)
      console.log([`${name}, step ${count.steps}: ${step.name}`, ...faults.slice(0, SHOWN_PER_STEP)].join('\n    '));
    for (const { words } of [...general.shown, ...verdict.shown]) documented.add(words);
    count.steps++;
    count.recorded += recorded;
    count.faults += faults.length;
  }
  console.log(
    `${name}: ${count.steps} steps, ${count.recorded} runs recorded, ${documented.size} documented differences, ${count.faults} others`,
  );
  if (count.faults > 0) process.exitCode = 1;
}
