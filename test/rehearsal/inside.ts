// What runs inside the namespaces. main.ts starts it with a Site as its argument.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bootstrap } from './commands.ts';
import { SCENARIOS } from './scenarios/index.ts';
import type { Site } from './site.ts';
import { StepFailed, Tally } from './steps.ts';
import { startWorld } from './world.ts';

const site: Site = JSON.parse(process.argv[2]!);
const tally = new Tally();

async function rehearse(): Promise<void> {
  const step = tally.stepsOf('setup');
  const world = await step('AWS and the cluster start', () => startWorld(site));
  await step('cdk bootstrap', () => bootstrap(world));
  const run = (name: string): Promise<void> => SCENARIOS[name]!.run(world, tally.stepsOf(name)).catch(report);
  const alone = site.scenarios.filter((name) => SCENARIOS[name]!.runsAlone);
  // Side by side, since a deploy mostly waits. Each has a stack and namespaces of its own.
  await Promise.all(site.scenarios.filter((name) => !alone.includes(name)).map(run));
  for (const name of alone) await run(name);
}

function report(error: unknown): void {
  if (error instanceof StepFailed) return;
  tally.failed++;
  console.log('FAILED between two steps:', error);
}

await rehearse().catch(report);
writeFileSync(join(site.logDir, 'result.json'), JSON.stringify(tally));
console.log(`\n${tally.passed} steps passed, ${tally.failed} failed`);
process.exit(tally.failed === 0 ? 0 : 1);
