import fc from 'fast-check';
import { expect, test } from 'vitest';
import { evaluatePlainPaths } from '../../core/jq/plain-paths.ts';
import { exactJson, parseExactJson } from '../../core/lib/exact-json.ts';
import {
  jsonOf,
  parseEventLazily,
  parseListLazily,
  valuesAt,
  wholeOf,
  writersOf,
} from '../../watcher/watch/lazy-object.ts';

const seeded = { seed: 6, numRuns: 150 };
const identity = { apiVersion: 'v1', kind: 'Pod' };

// JSON as text, so that it can have what JSON.stringify never writes: spaces, needless escapes, a name twice.
const space = fc.constantFrom('', '', '', ' ', '\n', '\t\r ');
const spaced = (text: fc.Arbitrary<string>) => fc.tuple(space, text, space).map((parts) => parts.join(''));
const piece = fc.constantFrom('\\"', '\\\\', '\\u0022', '\\n', '{', '}', '[', ']', ',', ':', 'é', '😀', '\uFFFF', 'a');
const string = fc.array(piece, { maxLength: 5 }).map((pieces) => `"${pieces.join('')}"`);
const NAMES = ['a', 'spec', 'é', '', '__proto__', 'constructor', 'object', 'items', 'fieldsV1'];
const name = fc.oneof(
  fc.constantFrom(...NAMES, 'sp\\u0065c').map((text) => `"${text}"`),
  string,
);
const member = (key: fc.Arbitrary<string>, text: fc.Arbitrary<string>) =>
  fc.tuple(spaced(key), spaced(text)).map((pair) => pair.join(':'));
const arrayOf = (item: fc.Arbitrary<string>) =>
  fc.tuple(fc.array(spaced(item), { maxLength: 3 }), space).map(([items, end]) => `[${items.join(',')}${end}]`);

const { value } = fc.letrec<{ value: string }>((again) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(string, fc.constantFrom('null', 'true', 'false', '0', '-1.5e+3', '9007199254740993')),
    arrayOf(again('value')),
    fc.array(member(name, again('value')), { maxLength: 3 }).map((members) => `{${members.join(',')}}`),
  ),
}));

/** These members and some others, in any order. One whose name ends in `?` may be left out. */
function objectWith(fields: Record<string, fc.Arbitrary<string>>) {
  const own = Object.entries(fields).map(([key, text]) => {
    const present = member(fc.constant(`"${key.replace('?', '')}"`), text);
    return key.endsWith('?') ? fc.oneof(fc.constant(''), present, present) : present;
  });
  const other = name.filter((key) => !Object.hasOwn(fields, key.slice(1, -1)));
  return fc
    .tuple(fc.tuple(...own), fc.array(member(other, value), { maxLength: 3 }))
    .map((lists) => lists.flat().filter(Boolean))
    .chain((members) => fc.shuffledSubarray(members, { minLength: members.length }))
    .map((members) => `{${members.join(',')}}`);
}

const writer = objectWith({ manager: string, 'time?': string, 'fieldsV1?': value });
const metadata = objectWith({ name: string, 'managedFields?': fc.oneof(arrayOf(writer), fc.constant('null')) });
const [apiVersion, kind] = [fc.constantFrom('"v1"', '"meta.k8s.io/v1"'), fc.constantFrom('"Pod"', '"Other"')];
const event = objectWith({ type: string, object: objectWith({ apiVersion, kind, metadata }) });
const list = objectWith({
  metadata: objectWith({ resourceVersion: string }),
  items: fc.oneof(fc.constant('null'), {
    weight: 9,
    arbitrary: arrayOf(objectWith({ 'apiVersion?': apiVersion, 'kind?': kind, metadata })),
  }),
});
const step = fc.constantFrom(...NAMES, 'metadata', 'metadata', 'metadata', 'managedFields', 'name', 'kind');
const filters = fc.array(fc.array(fc.array(step, { maxLength: 3 }), { maxLength: 2 }), { maxLength: 6 });

/** In place of toEqual, to which `__proto__` and `constructor` are no ordinary names. */
const expectSame = (actual: unknown, expected: unknown) => expect(exactJson(actual)).toBe(exactJson(expected));

function expectToReadAs(lazy, parsed, pathLists: string[][][]) {
  const without = (field: string) => (object: object) => ({ ...object, [field]: undefined });
  const ordered = (object: object) => ({ ...identity, ...object });
  for (const paths of pathLists) {
    expectSame(valuesAt(paths, lazy), evaluatePlainPaths(paths, ordered(parsed)));
  }
  expect([lazy.apiVersion, lazy.kind]).toEqual([parsed.apiVersion, parsed.kind]);
  expectSame(without('managedFields')(lazy.metadata), without('managedFields')(parsed.metadata));
  expectSame(writersOf(lazy).map(without('fieldsV1')), writersOf(parsed).map(without('fieldsV1')));
  expectSame(wholeOf(lazy), ordered(parsed));
  expectSame(lazy, ordered(parsed));
  const sent = parseExactJson(jsonOf(lazy));
  expect([sent.apiVersion, sent.kind]).toEqual([parsed.apiVersion, parsed.kind]);
  expectSame(ordered(sent), ordered(parsed));
}

test('a lazily parsed event reads as one that is parsed whole', () => {
  fc.assert(
    fc.property(spaced(event), filters, (text, pathLists) => {
      const [lazy, parsed] = [parseEventLazily(Buffer.from(text)), parseExactJson(text)];
      expect(lazy.type).toBe(parsed.type);
      expectToReadAs(lazy.object, parsed.object, pathLists);
    }),
    seeded,
  );
});

test('a lazily parsed list reads as one that is parsed whole, with its kind on each item', () => {
  fc.assert(
    fc.property(spaced(list), filters, (text, pathLists) => {
      const [lazy, parsed] = [parseListLazily(Buffer.from(text), identity), parseExactJson(text)];
      expectSame(lazy.metadata, JSON.parse(text).metadata);
      expect(lazy.items).toHaveLength(parsed.items?.length ?? 0);
      lazy.items.forEach((item, index) => expectToReadAs(item, { ...parsed.items[index], ...identity }, pathLists));
    }),
    seeded,
  );
});

test('an event or a list that is cut short is refused, by a message that does not quote it', () => {
  const refusal = /^The API server sent something that is not JSON$/;
  fc.assert(
    fc.property(event, list, fc.nat(), (...[eventText, listText, place]) => {
      const cut = (text: string) => Buffer.from(text).subarray(0, place % Buffer.byteLength(text));
      expect(() => parseEventLazily(cut(eventText))).toThrow(refusal);
      expect(() => parseListLazily(cut(listText), identity)).toThrow(refusal);
    }),
    seeded,
  );
});

test.each([
  '<html>Bad gateway</html>',
  '{"kind":"Status","code":502}',
  '{"type":"ADDED","object":{"metadata":{}}}{"type":"DELETED","object":{"metadata":{}}}',
  '{"metadata":{},"items":{"a":1}}',
  '{"metadata":{"resourceVersion":"1"}}',
])('%s is neither an event nor an empty list', (text) => {
  expect(() => parseEventLazily(Buffer.from(text))).toThrow(/^The API server sent/);
  expect(() => parseListLazily(Buffer.from(text), identity)).toThrow(/^The API server sent/);
});
