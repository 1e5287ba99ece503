import fc from 'fast-check';
import { expect, test } from 'vitest';
import { runJq } from '../../core/jq/engine.ts';
import { pathsReadBy } from '../../core/jq/inputs.ts';
import { evaluatePlainPaths, parsePlainPaths } from '../../core/jq/plain-paths.ts';
import { createLogger } from '../../core/lib/log.ts';
import { digesterOf } from '../../watcher/watch/filters.ts';

const object = (spec: unknown) => ({ apiVersion: 'v1', kind: 'Thing', metadata: { name: 'a' }, spec }) as never;
const quiet = createLogger({ write() {} });

test('whatever is taken for a plain path gives what jq gives', async () => {
  const key = fc.constantFrom('a', 'b', 'a/b', 'a,b', 'constructor', 'and', '0', '');
  const { value } = fc.letrec((again) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, false, 0, 'text', [], [1]),
      fc.dictionary(key, again('value')),
    ),
  }));
  const piece = fc.oneof(
    key.chain((name) => fc.constantFrom(`.${name}`, `["${name}"]`, `.["${name}"]`, `."${name}"`)),
    fc.constantFrom(', ', ' ', '?'),
  );
  let plain = 0;
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { maxLength: 4 }), fc.dictionary(key, value), async (pieces, input) => {
      const filter = pieces.join('');
      const paths = parsePlainPaths(filter);
      if (!paths || plain > 200) return;
      plain++;
      const byJq = await runJq(filter, input).then(
        (text) => text.split('\n').map((line) => JSON.parse(line)),
        () => undefined,
      );
      expect(evaluatePlainPaths(paths, input)).toEqual(byJq);
    }),
    { seed: 2, numRuns: 2000 },
  );
  expect(plain).toBeGreaterThan(200);
});

test.each([
  ['.spec.a | keys', ['spec.a']],
  ['[.status.conditions[] | select(.type == "Ready")], .spec', ['status.conditions', 'spec']],
  ['{spec, ready: .status | .ready, kind: .kind}', ['spec', 'status', 'kind']],
  ['.a[.b | length:.c]', ['a', 'b', 'c']],
  ['.a // "| .b"', ['a']],
  ...['.', '..', 'keys', 'del(.a)', '.a = 1', '.a |= 1', '.a as $x | .b', '{"a"}', '.["a"]'].map((text) => [text]),
  ...['.a | now', '"\\(.a)"', '.a # |\n, .b', 'if .a | not then .b else .c end'].map((text) => [text]),
] as [string, string[]?][])('%s reads %j', (filter, paths = undefined) => {
  expect(pathsReadBy(filter)?.map((path) => path.join('.'))).toEqual(paths);
});

test('a filter gives the same result without the fields that it is said not to read', async () => {
  const forms = [
    'X | X',
    'X, X',
    '(X)',
    '[X]',
    'X // X',
    'X == X',
    '.list[X:X]',
    '.list[X]',
    '{p: X, q: X}',
    '{(X): X}',
  ];
  const rare = [
    'X as $x | X',
    'X |= X',
    'if X then X else X end',
    'try X catch X',
    'def f: X; X',
    '"\\(X)"',
    'X # X\n',
  ];
  const leaves = ['.a', '.b', '.c.d', '.e?', '.', 'length', 'tostring', '{a}', '{"b"}', '1', '"|"', '.["a"]'];
  const { filter } = fc.letrec<{ filter: string }>((again) => ({
    filter: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(...leaves.slice(0, 3), ...leaves),
      ...[forms, forms, forms, rare].map((choices) =>
        fc
          .tuple(fc.constantFrom(...choices), again('filter'), again('filter'), again('filter'))
          .map(([form, ...parts]) => form.replace(/X/g, () => parts.pop()!)),
      ),
    ),
  }));
  const input = { a: 1, b: 2, c: { d: 3, unread: 0 }, e: 4, list: [5, 6, 7, 8, 9], unread: 0 };
  const only = (value, paths: readonly (readonly string[])[]): unknown =>
    paths.some(({ length }) => length === 0) || typeof value !== 'object'
      ? value
      : Object.fromEntries(
          Object.keys(value).flatMap((key) => {
            const inner = paths.filter(([first]) => first === key).map((path) => path.slice(1));
            return inner.length > 0 ? [[key, only(value[key], inner)]] : [];
          }),
        );

  let compared = 0;
  for (const text of new Set(fc.sample(filter, { seed: 2, numRuns: 4000 }))) {
    const paths = pathsReadBy(text);
    if (!paths || !evaluatePlainPaths(paths, input)) continue;
    const whole = await runJq(text, input).catch(() => undefined);
    if (whole === undefined) continue;
    expect(await runJq(text, only(input, paths)), text).toBe(whole);
    if (++compared > 200) break;
  }
  expect(compared).toBeGreaterThan(200);
});

test('a remembered result serves only objects that agree in what the filter reads', async () => {
  const digest = digesterOf('.spec.items | length', quiet);
  const one = await digest(object({ items: [1], other: 1 }));
  expect(digest(object({ items: [1], other: 2 }))).toBe(one);
  expect(await digest(object({ items: [2] }))).toBe(one);
  expect(await digest(object({ items: [1, 2] }))).not.toBe(one);
  expect([await digest(object({ items: true })), await digest(object({ items: true }))]).toEqual([
    undefined,
    undefined,
  ]);
});

test.each(['.spec', '.spec | .'])('%s compares values as jq does', async (filter) => {
  const digest = (spec: unknown) => digesterOf(filter, quiet)(object(spec));
  expect(await digest({ a: 1, b: 2 })).toBe(await digest({ b: 2, a: 1 }));
  const different = await Promise.all([[1, 2], [2, 1], 1, '1', null, false, {}, []].map(digest));
  expect(new Set(different).size).toBe(different.length);
});

test.each([
  ['.', 'QGB_20KRWubhCSXpFqn_'],
  ['.metadata.labels, .spec', 'HeoTjOUWPxEzvRZHaE6D'],
  ['del(.status)', '_ViB8gTkafNZNWpIEMCX'],
  ['{spec, name: .metadata.name}', '6E_d0s92LCfSRV-YPO75'],
  ['.spec | keys', '3j8gQ5ms_vbeSbXuEMPK'],
])('%s gives the digest that released checkpoints hold', async (filter, digest) => {
  const metadata = { name: 'a', labels: { a: '1', b: '2' } };
  const spec = JSON.parse('{"z":[{"b":1,"a":null}],"10":"é","2":1.5,"__proto__":{}}');
  const thing = { apiVersion: 'v1', kind: 'Thing', metadata, spec, status: 1 } as never;
  expect(await digesterOf(filter, quiet)(thing)).toBe(digest);
});

test('no output, null and several outputs are different results', async () => {
  const digests = await Promise.all(
    [[], [null], [1, 2], [[1, 2]]].map((spec) => digesterOf('.spec[]', quiet)(object(spec))),
  );
  expect(new Set(digests).size).toBe(4);
});

test('an endless filter is stopped and rested, and other filters go on working', async () => {
  const lines: string[] = [];
  const endless = digesterOf('def again: again; again', createLogger({ write: (line) => lines.push(line) }));
  expect([await endless(object(1)), await endless(object(2))]).toEqual([undefined, undefined]);
  expect(lines).toEqual([expect.stringContaining('jq ran for over 2 s')]);
  expect(await runJq('-.a', { a: 1 })).toBe('-1');
});

test.for(['.spec', '.spec | length', 'del(.status)'])('an object too deep for %s counts as changed', async (filter) => {
  const digest = digesterOf(filter, quiet);
  expect(await digest(object(JSON.parse('['.repeat(9000) + ']'.repeat(9000))))).toBeUndefined();
  expect(await digest(object([]))).toEqual(expect.any(String));
});
