import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatLogLine } from '../../cli/display/log-line.ts';
import { parseLine, type LineSource } from '../../core/process/log-lines.ts';

const greet = { origin: 'function', function: 'greet' } as const;
const context = { function: 'greet', hook: 'greet', binding: 'team', eventId: 'e1', attempt: 1 };
const run = {
  ...context,
  msg: 'run finished',
  type: 'dev.hookline.resource.added',
  subject: 'Namespace/a',
  durationMs: 7,
};

function show(content: object | string, source: LineSource = greet) {
  const base = { time: '2026-01-02T03:04:05Z', level: 'info' };
  const text = typeof content === 'string' ? content : JSON.stringify({ ...base, ...content });
  return formatLogLine(parseLine(source, text), (_style, part) => part)?.replace(/^\d\d:\d\d:\d\d /, '');
}

test.each([
  [{ ...run, outcome: 'done' }, 'done    greet.team added Namespace/a (7 ms)'],
  [
    {
      ...run,
      outcome: 'retry',
      retryInSeconds: 2,
      reason: 'no\nluck',
      stack: 'at get (node_modules/chat/src/get.ts:1:1)\nat async functions/greet.ts:9:4',
    },
    'retry   greet.team added Namespace/a (7 ms, attempt 1, again in 2 s) no luck at functions/greet.ts:9',
  ],
  [
    { msg: 'run finished', function: 'greet', attempt: 3, durationMs: 1, outcome: 'deadLetter', reason: 'not JSON' },
    'dead    greet (1 ms, attempt 3) not JSON',
  ],
  [{ ...context, msg: 'greeted', namespace: 'a', ids: [1] }, 'info    greet: greeted namespace=a ids=[1]'],
  [{ ...context, msg: 'run finished' }, 'info    greet: run finished'],
  ['plain \u001b[31mred\u0007 text', 'info    greet: plain red text'],
  ['{"_aws":{"Timestamp":1},"Runs":1}', undefined],
])('a function prints %j', (content, expected) => {
  expect(show(content)).toBe(expected);
});

test('the watcher is heard only when something is wrong', () => {
  const watcher = { origin: 'watcher' } as const;
  expect(show({ msg: 'listed' }, watcher)).toBeUndefined();
  expect(show({ level: 'warn', msg: 'waiting', reason: 'no such kind', hook: 'greet' }, watcher)).toBe(
    'warn    watcher: waiting: no such kind hook=greet',
  );
});

test('no field of a line can steer the terminal or break the display', () => {
  const text = fc.string({ unit: fc.constantFrom('\u001b', '[', '2J', '\r', '\n', '\u009b', '\u202e', '\b', 'a') });
  const key = fc.oneof(text, fc.constantFrom('msg', 'reason', 'stack', 'type', 'hook', 'subject', 'retryInSeconds'));
  const fields = fc.dictionary(key, fc.oneof(text, fc.jsonValue({ maxDepth: 1 })));
  const property = fc.property(fields, (own) => {
    expect(show({ ...run, outcome: 'retry', ...own })).not.toMatch(/[\p{Cc}\u202e]/u);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("the modules' own wake-ups show only when they fail", () => {
  const wakeUp = { ...run, function: 'modules', hook: 'global', binding: 'outbox' };
  const shown = ['done', 'skipped', 'retry'].map((outcome) => show({ ...wakeUp, outcome }));
  expect(shown).toEqual([undefined, undefined, expect.stringMatching(/^retry +global.outbox/)]);
});
