import fc from 'fast-check';
import { expect, test } from 'vitest';
import { JqFailure, runJq } from '../../core/jq/engine.ts';
import { printAsJq } from '../../core/jq/print.ts';
import { shortcutOf } from '../../core/jq/shortcut.ts';
import { parsePipeline } from '../../core/jq/stages.ts';
import { exactJson } from '../../core/lib/exact-json.ts';
import { createLogger } from '../../core/lib/log.ts';
import { digesterOf, digestOf } from '../../watcher/watch/filters.ts';
import { parseEventLazily } from '../../watcher/watch/lazy-object.ts';

const seed = 3;
const quiet = createLogger({ write() {} });
const lazy = (object: object) => parseEventLazily(Buffer.from(exactJson({ type: 'ADDED', object }))).object;

/** What jq prints for each input, or undefined where the filter fails. One call, since jq is slow to start. */
async function byJq(filter: string, inputs: unknown[]) {
  const lines = (await runJq(`.[] | try [${filter}] catch null`, inputs)).split('\n');
  return lines.map((line) => (line === 'null' ? undefined : line.slice(1, -1)));
}

test('a value is printed as jq prints it, or not at all', async () => {
  const unit = fc.constantFrom(...'aB10"\\/<\b\f\n\r\t\0\x1f\x7f\x80é\u2028\ue000\uffff😀');
  const text = fc.oneof(fc.string({ unit, maxLength: 3 }), fc.constantFrom('__proto__', '2', '10', ''));
  const number = fc.oneof(fc.integer(), fc.double(), fc.bigInt(), fc.constantFrom(-0, 0.5, 1e-6, 1e-7, 1e20, 1e21));
  const { value } = fc.letrec((again) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(text, number, fc.constantFrom(null, true, false)),
      fc.array(again('value'), { maxLength: 3 }),
      fc.dictionary(text, again('value'), { maxKeys: 4 }),
    ),
  }));
  const nested = (depth: number) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
  const values = [...fc.sample(value, { seed, numRuns: 3000 }), nested(200), nested(300)];
  const printable = values.filter((each) => printAsJq(each) !== undefined);
  expect(printable.length).toBeGreaterThan(2000);
  expect(printable.map((each) => printAsJq(each))).toEqual((await runJq('.[]', printable)).split('\n'));
  await expect(runJq('.', '\ud800')).rejects.toThrow(JqFailure);
  expect(printAsJq('\ud800')).toBeUndefined();
});

const NAMES = ['a', 'a', 'b', 'metadata', 'managedFields', '__proto__', 'and'];
const name = fc.constantFrom(...NAMES);
const { tree } = fc.letrec((again) => ({
  tree: fc.oneof(
    { maxDepth: 3, depthSize: 'max' },
    fc.constantFrom(null, null, false, 1, 'text'),
    fc.array(again('tree'), { maxLength: 2 }),
    { weight: 3, arbitrary: fc.dictionary(name, again('tree'), { maxKeys: 3 }) },
  ),
}));
const objects = fc
  .sample(fc.tuple(fc.dictionary(name, tree), fc.dictionary(name, tree)), { seed, numRuns: 25 })
  .map(([members, metadata]) => ({
    ...members,
    apiVersion: 'v1',
    kind: 'Thing',
    metadata: { ...metadata, name: 'x' },
  }));

const step = fc.oneof(
  { weight: 5, arbitrary: name.chain((each) => fc.constantFrom(`.${each}`, `."${each}"`, `.["${each}"]`)) },
  fc.constantFrom('.metadata.managedFields', '.metadata.managedFields', '["a"]', '[0]', '.[1]', '[]', '.[]'),
);
const path = fc.array(step, { maxLength: 3 }).map((steps) => steps.join('').replace(/^(?!\.)/, '.'));
const joined = (item: fc.Arbitrary<string>, separator: string) =>
  fc.array(item, { minLength: 1, maxLength: 3 }).map((items) => items.join(separator));
const { pipeline } = fc.letrec<Record<string, string>>((again) => ({
  pipeline: joined(again('stage'), ' | '),
  stage: fc.oneof(
    { maxDepth: 2 },
    path,
    { weight: 3, arbitrary: joined(path, ',\n').map((paths) => `del(${paths})`) },
    joined(again('member'), ', ').map((members) => `{${members}}`),
  ),
  member: fc.oneof(
    name,
    fc.tuple(name, again('pipeline')).map(([key, value]) => `"${key}": ${value}`),
  ),
}));

test('a filter that is run without jq gives what jq gives, and the same digest', async () => {
  const filters = [...new Set(fc.sample(pipeline!, { seed, numRuns: 600 }))].filter((each) => shortcutOf(each));
  const before = exactJson(objects);
  let compared = 0;
  for (const filter of filters.slice(0, 150)) {
    // The last stage keeps a lone path from being a plain one, whose digests are of another text.
    const [shortcut, digester] = [shortcutOf(filter)!, digesterOf(`${filter} | .`, quiet)];
    for (const [index, expected] of (await byJq(filter, objects)).entries()) {
      const line = shortcut(objects[index]);
      if (line === undefined) continue;
      compared++;
      expect(line, filter).toBe(expected);
      expect(digester(lazy(objects[index]!)), filter).toBe(digestOf(line));
    }
  }
  expect(compared).toBeGreaterThan(1500);
  expect(exactJson(objects)).toBe(before);
});

test.each([
  ['del(.a.b, .a)', { a: 1 }],
  ['del(.a.b) | del(.a)', { a: 1 }],
  ['del(.a[].b)', {}],
  ['del(.metadata.managedFields.a) | .kind', { metadata: { managedFields: [] } }],
  ['{a: .a.b, a: .kind}', { a: 1 }],
])('%s fails on %j, although the field is not in its output', async (filter, members) => {
  const object = { apiVersion: 'v1', kind: 'Thing', metadata: {}, ...members };
  await expect(runJq(filter, object)).rejects.toThrow(JqFailure);
  expect(await digesterOf(filter, quiet)(lazy(object))).toBeUndefined();
});

test.each([
  'del(.status)',
  '. | del(.status, .metadata.managedFields, .metadata.resourceVersion)',
  'del(.metadata.annotations."kubectl.kubernetes.io/last-applied-configuration") | del(.status)',
  'del(.status.conditions[].lastHeartbeatTime)',
  '.metadata | del(.resourceVersion)',
  '{"name": .metadata.name, image: .spec.containers[0].image, spec}',
])('%s needs no jq', (filter) => {
  expect(parsePipeline(filter).rest).toBeUndefined();
});

test.each(['.a |= 1', '.a, .b | .c', '.a // .b | .c', '.a as $x | $x', 'del(.a)?', 'del(.a[0])', '..', '.5', '.a[]'])(
  '%s is left to jq',
  (filter) => {
    expect(parsePipeline(filter)).toEqual({ stages: [], rest: filter });
  },
);

test('jq runs the rest of a pipeline only when the first stages give something new', async () => {
  const digest = (filter: string) => {
    const digester = digesterOf(filter, quiet);
    return (resourceVersion: string, spec: number) => digester(lazy({ metadata: { resourceVersion }, spec }));
  };
  const narrow = digest('del(.metadata.resourceVersion) | tojson');
  const first = await narrow('1', 1);
  expect(narrow('2', 1)).toBe(first);
  expect(await narrow('3', 2)).not.toBe(first);

  const timed = digest('del(.metadata.resourceVersion) | now');
  await timed('1', 1);
  const again = timed('2', 1);
  expect(again).toBeInstanceOf(Promise);
  await again;
});
