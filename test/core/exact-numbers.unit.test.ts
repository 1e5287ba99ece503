import fc from 'fast-check';
import { expect, test } from 'vitest';
import { exactInteger, exactJson, parseExactJson } from '../../core/lib/exact-json.ts';
import { rounded, unrounded } from '../../core/lib/rounded-numbers.ts';

const ID = 1234567890123456789n;
/** Neighbours, which round to one number. */
const near = fc.bigInt(ID, ID + 9n);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    near,
    fc.bigInt(-(2n ** 63n), 2n ** 64n).map(exactInteger),
    fc.constantFrom(null, true, 0.1234567890123456, 1e21, `a": ${ID}, \\`, `${ID}`),
    fc.array(tie('value')),
    fc.dictionary(fc.constantFrom('a', 'b', '__proto__', ` ${ID}`), tie('value'), { noNullPrototype: true }),
  ),
}));

test('any JSON is read back as it was written', () => {
  fc.assert(
    fc.property(value, fc.constantFrom(0, 2), (each, indent) => {
      expect(parseExactJson(exactJson(each, undefined, indent))).toEqual(each);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('the last of two equal keys wins, and depth is no limit', () => {
  expect(parseExactJson(`{"a": 1, "a": ${ID}}`)).toEqual({ a: ID });
  expect(() => rounded(parseExactJson(`${'['.repeat(20_000)}${ID}${']'.repeat(20_000)}`), 'a')).not.toThrow();
});

test('code gets plain numbers, and those that it leaves alone get their digits back, also in a copy', () => {
  const copies = fc.constantFrom<(object: object) => object>(
    (object) => object,
    (object) => ({ ...object }),
    (object) => structuredClone(object),
    (object) => JSON.parse(JSON.stringify(object)),
  );
  fc.assert(
    fc.property(value, value, copies, (first, second, copy) => {
      const objects = [first, second].map((spec, index) => ({ kind: 'A', metadata: { name: `a${index}` }, spec }));
      const given = objects.map((object) => rounded(object));
      expect(given.map((object) => exactJson(unrounded(copy(object))))).toEqual(objects.map((each) => exactJson(each)));
    }),
    { seed: 2, numRuns: 300 },
  );
});

test('a number keeps its digits when it or its list item moves, and one that the code wrote is left alone', () => {
  const items = [0n, 1n, 2n].map((step) => ({ name: `item-${step}`, id: ID + step }));
  const given = rounded({ items, limit: 2n ** 63n - 1n, almostRound: 10n ** 18n + 1n }, 'a');
  const written = {
    items: given.items
      .slice(0, 2)
      .toReversed()
      .map((item) => ({ ...item })),
    moved: given.limit,
    own: [1e18, Number(given.limit) / 2],
  };
  expect(unrounded(written, 'a')).toEqual({ items: [items[1], items[0]], moved: 2n ** 63n - 1n, own: [1e18, 2 ** 62] });
});

test('many integers deep in an object all get their digits back in a copy', () => {
  let object: object = Array.from({ length: 1000 }, (_, index) => ID + BigInt(index));
  for (let depth = 0; depth < 450; depth++) object = { inner: object };
  expect(exactJson(unrounded(structuredClone(rounded(object, 'deep')), 'deep'))).toBe(exactJson(object));
});
