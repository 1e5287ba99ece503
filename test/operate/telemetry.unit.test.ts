import { readFileSync } from 'node:fs';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { readNotes } from '../../cli/operate/retries/notes.ts';
import { failingReport } from '../../cli/operate/status/failing.ts';
import { stallBegin } from '../../cli/operate/status/stall.ts';
import { functionSpec } from '../support/specs.ts';
import { problemsOf } from '../../cli/operate/status/problems.ts';
import { savedStatusSchema } from '../../core/contract/saved-status.ts';
import { builtInMetricsLine } from '../../runtime/telemetry/built-in-metrics.ts';
import { watcherMetrics } from '../../watcher/telemetry/heartbeat.ts';
import { exposition } from '../../watcher/telemetry/prometheus.ts';
import { cachedReadings } from '../../watcher/telemetry/readings.ts';
import { reporter } from '../../watcher/telemetry/reporter.ts';
import { statusFile } from '../../watcher/telemetry/status-file.ts';
import { fixture, recordingLog } from './support.ts';

const status = fixture('watcher-status-v1');
const broken = { ...status, watches: [{ ...status.watches[0], health: 'broken', reason: 'forbidden' }] };
const withHook = (changes) => ({ ...status, hooks: [{ ...status.hooks[0], ...changes }] });
afterEach(() => vi.useRealTimers());

test('status 1 opens whole', () => {
  expect(savedStatusSchema.parse(status)).toEqual(status);
});

describe("a run's metrics", () => {
  const run = { deployment: 'D', hook: 'greet', outcome: 'done', attempt: 1, durationMs: 7, delayMs: 40 };

  test.each([
    [{}, { Delay: 40 }],
    [{ outcome: 'skipped', delayMs: -3 }, { Delay: 0 }],
    [
      { outcome: 'retry', delayMs: NaN },
      { Errors: 1, Retries: 1 },
    ],
    [
      { outcome: 'deadLetter', attempt: 2 },
      { Errors: 1, DeadLetters: 1 },
    ],
    [{ outcome: 'allowedFailure', delayMs: undefined }, { Errors: 1 }],
    [{ hook: 'größe.sh', attempt: 2 }, { Hook: 'gr\\u{f6}\\u{df}e.sh' }],
  ])('%j', (changes, expected) => {
    const { _aws, ...values } = JSON.parse(builtInMetricsLine({ ...run, ...changes }, 5));
    expect(values).toEqual({ Deployment: 'D', Hook: 'greet', Runs: 1, Duration: 7, ...expected });
    const declared = _aws.CloudWatchMetrics[0].Metrics.map(({ Name }) => Name);
    expect(['Deployment', 'Hook', ...declared]).toEqual(Object.keys(values));
  });
});

test('the heartbeat counts events since the last one, and from zero in a new term', () => {
  const later = withHook({ sent: 20, filtered: 6 });
  expect(watcherMetrics(later, status)).toMatchObject({ EventsSent: 8, EventsFiltered: 1, EventsUnsent: 2 });
  expect(watcherMetrics({ ...later, term: 4 }, status)).toMatchObject({ EventsSent: 20, WatchesWaiting: 1 });
  expect(watcherMetrics(broken, status)).toMatchObject({ Heartbeat: 1, WatchesBroken: 1, EventsSent: 0 });
});

describe('the saved status', () => {
  /** The keys written in each second, while `statusAt` gives the status. */
  async function writesOver(seconds: number, statusAt, fails = (second: number) => second < 0) {
    vi.useFakeTimers({ now: 0 });
    const { log, records } = recordingLog();
    const writes = [];
    const second = () => Date.now() / 1000;
    const write = async (key: string) => {
      if (fails(second())) throw new Error('SlowDown');
      writes.push(`${second()} ${key.slice('status/'.length, -'.json'.length)}`);
    };
    const report = reporter(statusFile({ write }, {}, 20_000), () => statusAt(second()), log);
    for (; second() < seconds; vi.advanceTimersByTime(1000)) await report();
    return { writes, records };
  }

  test('is written by a leader alone, and no sooner for a counter', async () => {
    const { writes } = await writesOver(70, (second) =>
      second >= 5 && second < 50 ? withHook({ sent: second }) : undefined,
    );
    expect(writes).toEqual(['5 manifest', '5 watcher', '25 watcher', '45 watcher']);
  });

  test('follows a change of health at once, but not every flap', async () => {
    const { writes } = await writesOver(20, (second) => (second >= 7 && second % 2 === 1 ? broken : status));
    expect(writes.slice(2)).toEqual(['7 watcher', '12 watcher', '17 watcher']);
  });

  test('is tried again after a failure, which is logged once', async () => {
    const { writes, records } = await writesOver(
      15,
      () => status,
      (second) => second < 8,
    );
    expect(writes).toEqual(['9 manifest', '9 watcher']);
    expect(records).toMatchObject([{ msg: 'cannot save the status', reason: 'SlowDown' }]);
  });
});

describe('Prometheus', () => {
  test('gets labels escaped, and types from the names', () => {
    const families = [{ name: 'sent_total', help: 'Sent.', samples: [[{ hook: 'a"b\\c\n' }, 2]] }];
    expect(exposition(families, { deployment: 'D' }).split('\n')).toEqual([
      '# HELP hookline_sent_total Sent.',
      '# TYPE hookline_sent_total counter',
      'hookline_sent_total{deployment="D",hook="a\\"b\\\\c\\n"} 2',
      '',
    ]);
  });

  test('shares one read among scrapes, and sees a source that fails as down', async () => {
    vi.useFakeTimers({ toFake: ['Date'] });
    const depth = { name: 'depth', help: '', samples: [[{}, 3]] };
    const read = vi
      .fn()
      .mockResolvedValueOnce({ families: [depth] })
      .mockRejectedValue(new Error('Throttled'));
    const scrape = cachedReadings([{ name: 'sqs', keepMs: 30_000, read }], recordingLog().log);
    const up = (isUp: boolean) => ({ name: 'source_up', samples: [[{ source: 'sqs' }, isUp]] });
    expect(await Promise.all([scrape(), scrape()])).toMatchObject([
      [depth, up(true)],
      [depth, up(true)],
    ]);
    vi.advanceTimersByTime(30_000);
    expect([await scrape(), await scrape()]).toMatchObject([[up(false)], [up(false)]]);
    expect(read).toHaveBeenCalledTimes(2);
  });
});

describe('status judges', () => {
  const queue = { function: 'greet', queueUrl: 'url', waiting: 1, inFlight: 0 };
  const observed = { watcher: status, queues: [queue], retainedQueues: [], deadLetters: { count: 0 }, unread: [] };

  test.each([
    ['a wait for a CRD', {}, undefined],
    ['an empty retained queue', { retainedQueues: [{ ...queue, waiting: 0 }] }, undefined],
    ['no status', { watcher: undefined }, 'heartbeat-missing'],
    ['an expired status', { watcher: { ...broken, expires: status.time } }, 'heartbeat-missing'],
    ['a dead process', { watcherDown: 'dev is not running' }, 'heartbeat-missing'],
    ['a broken watch', { watcher: { ...broken, ready: false } }, 'watch-broken'],
    ['a first list', { watcher: { ...status, ready: false } }, 'watcher-not-ready'],
    ['a loop', { watcher: withHook({ looping: ['Namespace/shop'] }) }, 'hook-looping'],
    ['a refusal', { watcher: { ...status, queues: [{ ...status.queues[0], refusing: 'no' }] } }, 'queue-refusing'],
    ['no checkpoints', { watcher: { ...status, checkpointFault: 'no' } }, 'checkpoints-failing'],
    ['another revision', { revision: 'newer' }, 'watcher-outdated'],
    ['a dead letter', { deadLetters: { count: 1 } }, 'dead-letters'],
    ['an old event', { queues: [{ ...queue, oldestSeconds: 1800 }] }, 'oldest-message'],
    ['a stranded event', { retainedQueues: [queue] }, 'retained-queue'],
    ['a pause', { paused: [{ function: 'greet', since: status.time }] }, 'paused'],
    ['a queue that is not moving', { stalled: ['greet'] }, 'queue-stalled'],
    ['a failed read', { unread: ['Cannot read'] }, 'status-incomplete'],
  ])('%s', (_, changes, code) => {
    const problems = problemsOf({ ...observed, ...changes }, Date.parse(status.time) + 10_000);
    expect(problems.map((problem) => problem.code)).toEqual(code ? [code] : []);
  });
});

test('status names a hook that keeps failing, from a note of the first version', async () => {
  const json = readFileSync(new URL('../fixtures/formats/retry-note-v1.json', import.meta.url), 'utf8');
  const bucket = { list: async () => ['a', 'b'], read: async () => json };
  const spec = functionSpec('f', []);
  const now = Date.parse('2026-12-01T10:00:07Z');
  const failing = [failingReport(spec, await readNotes(bucket, spec, now), now)];
  const problems = problemsOf({ failing, queues: [], retainedQueues: [], deadLetters: { count: 0 }, unread: [] }, now);
  expect(problems).toContainEqual({
    code: 'hook-failing',
    message: 'f keeps failing on ConfigMap/shop/ledger and 1 other lane (3 times in 7s): the ledger is locked',
  });
});

test.each([
  ['an event that nothing takes', { inFlight: 0, oldestSeconds: 16 }, [], 15],
  ['a young event', { inFlight: 0, oldestSeconds: 14 }, [], undefined],
  ['an event of unknown age', { inFlight: 0 }, [], undefined],
  ['a run within its timeout', { inFlight: 1, oldestSeconds: 40 }, [], undefined],
  ['a run past its timeout', { inFlight: 1, oldestSeconds: 51 }, [], 50],
  ['a wait for a retry', { inFlight: 1, oldestSeconds: 900 }, [60], undefined],
  ['a retry that is overdue', { inFlight: 0, oldestSeconds: 900 }, [-20], 15],
])('with %s, a queue is moving only if a run ended in the last seconds', (_, queue, retries, seconds) => {
  const now = 1e12;
  const notes = retries.map((due) => ({ retryAt: new Date(now + due * 1000).toISOString() }));
  const spec = functionSpec('f', [], { timeoutSeconds: 30 });
  expect(stallBegin(spec, { waiting: 1, ...queue }, notes, 15_000, now)).toBe(seconds && now - seconds * 1000);
});
