import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { runChaos } from './run.ts';

function wholeNumber(text: string) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

const {
  seed: first,
  seeds,
  changes,
  checkpoints,
  outage,
} = new Command('npm run chaos --')
  .description('Changes a real cluster under faults, and checks what the handlers saw against its history.')
  .option('--seed <number>', 'the first seed', wholeNumber, 1)
  .option('--seeds <count>', 'how many seeds to run', wholeNumber, 1)
  .option('--changes <count>', 'creates, updates and deletes per seed', wholeNumber, 10_000)
  .option('--outage <seconds>', 'how long the API server stays down', wholeNumber, 65)
  .option('--no-checkpoints', 'discard every checkpoint, to see the checker fail')
  .parse()
  .opts();

process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
for (let seed = first; seed < first + seeds; seed++) {
  console.log(`seed ${seed}: making ${changes} changes`);
  const { facts, evidence, ...verdict } = await runChaos({ seed, changes, checkpoints, outageSeconds: outage });
  const { lost, overdue, outOfOrder, wronglyDeadLettered, wronglySent, wrongChildren, repeated, inTheGap } = verdict;
  console.log(
    `  ${Object.entries(facts)
      .map(([name, count]) => `${name} ${count}`)
      .join(', ')}`,
  );
  console.log(
    `  ${lost.length} lost, ${outOfOrder.length} out of order, ${wronglyDeadLettered.length} wrongly dead-lettered,`,
    `${wronglySent.length} wrongly sent, ${repeated} repeated, ${inTheGap} in the gap, ${overdue.length} behind an overdue checkpoint,`,
    `${wrongChildren.length} owners with wrong children`,
  );
  const findings = [...lost, ...overdue, ...outOfOrder, ...wronglyDeadLettered, ...wronglySent, ...wrongChildren];
  if (findings.length === 0 && facts.watcherExits === 0) continue;
  const path = join(tmpdir(), `hookline-chaos-${seed}-${process.pid}.json`);
  await writeFile(path, JSON.stringify(evidence));
  console.log([...findings.slice(0, 5), `The evidence is in ${path}`].map((line) => `    ${line}`).join('\n'));
  process.exitCode = 1;
}
