import { expect, test } from 'vitest';
import { parseLine } from '../../core/process/log-lines.ts';
import { HoldUps } from '../../local/hold-ups.ts';

const starting = { queues: [{ function: 'greet', starting: true, unsent: 0 }], watches: [] };
const watch = { watch: 'v1 Pod', hooks: ['pods'], health: 'starting' } as const;
const run = { msg: 'run finished', function: 'greet', hook: 'greet', binding: 'boot', attempt: 1, durationMs: 1 };
const failure = { ...run, outcome: 'retry', reason: 'no database' };

function after(...records: object[]) {
  const holdUps = new HoldUps();
  for (const { origin = 'function', ...record } of records) {
    const text = JSON.stringify({ time: '', level: 'error', ...record });
    holdUps.note(parseLine({ origin, function: 'greet' }, text));
  }
  return (status, waitedMs: number) =>
    holdUps.in(status, waitedMs).map(({ message, reason }) => `${message}: ${reason}`);
}

test('a startup is stuck at its second failure in a row', () => {
  expect(after(failure)(starting, 0)).toEqual([]);
  expect(after(failure, { ...run, outcome: 'done' }, failure)(starting, 0)).toEqual([]);
  expect(after(failure, failure)(starting, 0)).toEqual([
    'the bindings of greet wait for its startup: greet.boot fails: no database',
  ]);
});

test('so is one that has crashed or not ended, after 10 s', () => {
  const crash = { origin: 'dev', msg: 'invocation failed', reason: 'the process exited with code 3' };
  expect(after(crash)(starting, 10_000)).toEqual([expect.stringContaining('exited with code 3')]);
  expect(after()(starting, 9000)).toEqual([]);
  expect(after()(starting, 10_000)).toEqual([expect.stringContaining('It is slow')]);
});

test('a watch that fails is stuck, and a long list is waited for', () => {
  const refused = { queues: [], watches: [{ ...watch, health: 'broken', reason: 'forbidden' }] };
  expect(after()(refused, 10_000)).toEqual(['pods cannot watch v1 Pod yet: forbidden']);
  expect(after(failure, failure)({ ...starting, watches: [watch] }, 60_000)).toEqual([]);
});
