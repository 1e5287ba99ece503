import { afterEach, expect, test, vi } from 'vitest';
import { parseSchedule } from '../../core/contract/schedule.ts';
import { BindingState } from '../../watcher/checkpoint/binding-state.ts';
import { runTicker } from '../../watcher/publish/ticker.ts';
import { functionSpec } from '../support/specs.ts';

vi.mock('../../watcher/pause.ts', () => ({ pause: (ms: number) => new Promise((resolve) => setTimeout(resolve, ms)) }));
afterEach(() => vi.useRealTimers());

// A Thursday.
const START = Date.parse('2026-01-01T10:00:00Z');

function ticks(schedule: string, timeZone?: string, from = START) {
  const next = parseSchedule(schedule, timeZone);
  return [next(from), next(next(from))].map((time) => new Date(time).toISOString().slice(5, 19));
}

test.each([
  ['*/15 * * * *', undefined, '01-01T10:15:00', '01-01T10:30:00'],
  ['*/20 * * * * *', undefined, '01-01T10:00:20', '01-01T10:00:40'],
  ['*/90 * * * *', undefined, '01-01T11:00:00', '01-01T12:00:00'],
  ['10/100 */60 */48 * * *', undefined, '01-02T00:00:10', '01-03T00:00:10'],
  ['0 0 */45 */13 *', undefined, '01-01T00:00:00', '01-01T00:00:00'],
  ['0 0 * * */9', undefined, '01-04T00:00:00', '01-11T00:00:00'],
  ['+5,,7, *-3 * * *', undefined, '01-01T10:05:00', '01-01T10:07:00'],
  ['5/30 * * * *', undefined, '01-01T10:05:00', '01-01T10:35:00'],
  [' 0\t9 ? * MON-tue\r\n', undefined, '01-05T09:00:00', '01-06T09:00:00'],
  ['0 0 3 * fri', undefined, '01-02T00:00:00', '01-03T00:00:00'],
  ['0 0 */2 * fri', undefined, '01-09T00:00:00', '01-23T00:00:00'],
  ['@Weekly', undefined, '01-04T00:00:00', '01-11T00:00:00'],
  ['@every 1h30m', undefined, '01-01T11:30:00', '01-01T13:00:00'],
  ['@daily', 'Asia/Tokyo', '01-01T15:00:00', '01-02T15:00:00'],
  ['TZ=Europe/Oslo 0 9 * * *', undefined, '01-02T08:00:00', '01-03T08:00:00'],
  ['CRON_TZ=america/new_york 0 9 * * *', undefined, '01-01T14:00:00', '01-02T14:00:00'],
])('%j in %s', (schedule, timeZone, ...expected) => {
  expect(ticks(schedule, timeZone)).toEqual(expected);
});

test('a time of day runs once on the days that daylight saving skips or repeats it', () => {
  expect(ticks('30 2 * * *', 'Europe/Oslo', Date.parse('2026-03-28T12:00Z'))).toEqual([
    '03-29T01:00:00',
    '03-30T00:30:00',
  ]);
  expect(ticks('30 2 * * *', 'Europe/Oslo', Date.parse('2026-10-24T12:00Z'))).toEqual([
    '10-25T00:30:00',
    '10-26T01:30:00',
  ]);
});

test.each([
  ['', '5 fields'],
  ['* * * * * * *', '5 fields'],
  ['61 * * * *', 'minute'],
  ['*/0 * * * *', 'stepping'],
  ['0 0 30 2 *', 'never comes'],
  ['@reboot', 'not a descriptor'],
  ['@every 5', 'not a duration'],
  ['@every 10ms', 'too often'],
  ['TZ=Mars/Olympus @daily', 'not a time zone'],
])('%j is refused', (schedule, reason) => {
  expect(() => parseSchedule(schedule)).toThrow(reason);
});

function startTicker(schedule: string, state = new BindingState('a')) {
  const due: string[] = [];
  const stopping = new AbortController();
  const address = {
    deployment: 'd',
    hook: functionSpec('f', []).hooks[0]!,
    binding: { type: 'schedule', name: 's', schedule },
  } as const;
  const send = ({ time }: { time: string }, acknowledge?: () => void) => {
    due.push(time.slice(11, 16));
    acknowledge!();
  };
  void runTicker(address, state, { send } as never, stopping.signal);
  return { due, state, stop: () => stopping.abort() };
}
const minutesPass = (minutes: number) => vi.advanceTimersByTimeAsync(minutes * 60_000);

test.each([
  [60, ['10:01', '10:02', '10:03', '11:03', '11:04', '11:05']],
  [-2, ['10:01', '10:02', '10:03']],
  [-60, ['10:01', '10:02', '09:03', '09:04', '09:05']],
])('when the clock jumps by %d minutes, the ticks are %j', async (jump, expected) => {
  vi.useFakeTimers({ now: START });
  const { due, stop } = startTicker('* * * * *');
  await minutesPass(2);
  vi.setSystemTime(Date.now() + jump * 60_000);
  await minutesPass(3);
  stop();
  expect(due).toEqual(expected);
});

test.each([
  ['0 * * * *', 10, []],
  ['0 * * * *', 200, ['11:00']],
  ['@every 1h', 40, ['11:00']],
])('%s, after %d minutes down, catches up with %j', async (schedule, minutesDown, expected) => {
  vi.useFakeTimers({ now: START });
  const first = startTicker(schedule);
  await minutesPass(30);
  first.stop();
  await minutesPass(minutesDown);
  const second = startTicker(schedule, first.state);
  await minutesPass(1);
  second.stop();
  expect([first.due, second.due, startTicker(schedule, first.state).due]).toEqual([[], expected, []]);
});
