import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { addonModules } from './addon-modules.ts';
import { differences, judge } from './compare.ts';
import type { Scenario } from './scenario.ts';
import { shellEvents } from './shell-events.ts';
import { shellFilters } from './shell-filters.ts';
import { CONFIGS } from './shell-loading.ts';
import { WEBHOOK_STEPS } from './shell-webhooks.ts';

const paths = (peer: unknown, hookline: unknown) => differences(peer, hookline).map(({ path }) => path);

test('a changed, missing, extra or reordered value is a difference, and the order of keys is none', () => {
  expect(paths({ a: 1, b: [1, 2], uid: 'x' }, { uid: 'y', b: [1, 2], a: 1 })).toEqual([]);
  expect(paths({ a: 1, b: [1, 2], c: null, d: [], uid: 'x' }, { a: '1', b: [2, 1], d: {}, e: 0 })).toEqual([
    'a',
    'b > 0',
    'b > 1',
    'c',
    'd',
    'uid',
    'e',
  ]);
});

test('a known difference excuses only its own paths, and must show', () => {
  const known = [
    { words: 'shown', at: /^a$/ },
    { words: 'gone', at: /^c$/ },
    { words: 'a race', at: /^d$/, isOccasional: true },
  ];
  expect(judge(differences({ a: 1, b: 1 }, {}), known)).toMatchObject({
    unexplained: [{ path: 'b' }],
    shown: [{ words: 'shown' }],
    stale: [{ words: 'gone' }],
  });
});

const wordsIn = ({ steps, known = [] }: Pick<Scenario, 'steps' | 'known'>) =>
  [...known, ...steps.flatMap((step) => step.known ?? [])].map(({ words }) => words);

test.each([
  [
    'from-shell-operator',
    [
      ...[shellEvents(1, 1), shellFilters('any'), { steps: WEBHOOK_STEPS }].flatMap(wordsIn),
      ...CONFIGS.flatMap(([, words]) => words ?? []),
    ],
  ],
  ['from-addon-operator', wordsIn(addonModules(1, 1, undefined))],
])('%s.md has every difference that the comparison allows', (page, quoted) => {
  const text = readFileSync(new URL(`../../docs/${page}.md`, import.meta.url), 'utf8');
  expect(quoted.length).toBeGreaterThan(3);
  expect(quoted.filter((words) => !text.includes(words))).toEqual([]);
});
