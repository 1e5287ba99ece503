import { expect, test } from 'vitest';
import { ATTEMPTS } from './handlers.ts';
import { runChaos } from './run.ts';

// Only `npm run chaos` fails on `overdue`, which is a matter of speed.
test('under every fault, nothing is lost, out of order or wrongly dead-lettered', { timeout: 400_000 }, async () => {
  const { lost, outOfOrder, wronglyDeadLettered, wronglySent, wrongChildren, facts } = await runChaos({
    seed: 1,
    changes: 900,
  });
  expect([...lost, ...outOfOrder, ...wronglyDeadLettered, ...wronglySent, ...wrongChildren]).toEqual([]);
  expect(facts).toMatchObject({ changes: 900, watcherExits: 0 });
  expect(facts.terms).toBeGreaterThanOrEqual(5);
  expect(facts.mostRunsInOutage).toBeGreaterThanOrEqual(ATTEMPTS);
  expect(facts.mostThrottles).toBeGreaterThan(ATTEMPTS);
  for (const fact of [
    'batched',
    'relists',
    'awsFaults',
    'killedRuns',
    'deadLetters',
    'namespaceToggles',
    'controllerChanges',
  ] as const)
    expect(facts[fact], fact).toBeGreaterThan(0);
});

test('without checkpoints, the checker finds lost deletions', { timeout: 300_000 }, async () => {
  const { lost } = await runChaos({ seed: 1, changes: 240, checkpoints: false, faults: ['killLeader'] });
  expect(lost).toContainEqual(expect.stringContaining('never heard that'));
});
