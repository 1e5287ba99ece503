import { expect, test } from 'vitest';
import { yamlDocuments } from '../../core/lib/yaml/read.ts';

const read = (text: string, yesAndNo = true) => [...yamlDocuments(text, { yesAndNo })];

test.each<[string, unknown]>([
  [
    '[1_000, 0b11, -0644, 0o17, 0x1F, 089, 1e3, 1.10, 12:30, 2030-01-01]',
    [1000, 3, -420, 15, 31, 89, 1000, 1.1, '12:30', '2030-01-01'],
  ],
  ['[9007199254740993, -9223372036854775808, 1e18]', [9007199254740993n, -(2n ** 63n), 10n ** 18n]],
  ['a:\n  b: [\n"one",\ntwo\n]\n  c: "/two\nwords"', { a: { b: ['one', 'two'], c: '/two words' } }],
  ['a: 1\na: yes', { a: true }],
  ['{on: a, 1.10: b, 0x10: c}', { true: 'a', 1.1: 'b', 16: 'c' }],
  ['\uFEFFa: |\r\n  one\r\n  two\r\n', { a: 'one\ntwo\n' }],
  ['{\n\t"a": "\\ud83d\\ude00\\/",\n\t"b":[1]\n}', { a: '😀/', b: [1] }],
  ['__proto__: {a: 1}', JSON.parse('{"__proto__": {"a": 1}}')],
])('%j is read as Go reads it', (text, value) => {
  expect(read(text)).toEqual([value]);
});

test("yaml.v3 leaves yes as text, and a map's own keys win over merged ones", () => {
  const text = 'a: yes\n<<: {a: 1, b: 2}';
  expect([read(text), read(text, false)]).toEqual([[{ a: 1, b: 2 }], [{ a: 'yes', b: 2 }]]);
});

test('empty documents are left out, and a fault counts only once its document is asked for', () => {
  expect(read('---\n# nothing\n---\na\n...\n--- b\n---\n')).toEqual(['a', 'b']);
  const documents = yamlDocuments('{"a": 1}\nsome other output');
  expect(documents.next().value).toEqual({ a: 1 });
  expect(() => documents.next()).toThrow('at line 2');
});

test.each([
  ['a: 1\nb: "hunter2', 'a quote is not closed at line 2'],
  ['a: [hunter2,\n\n', 'a bracket is not closed at line 1'],
  ['a:\n\tb: hunter2', 'Tabs are not allowed as indentation at line 2'],
  ['a: b: hunter2', 'quote the value, or move the key at line 1'],
  ['a: 1\nhunter2', 'a key lacks its ": "'],
  ['a: *hunter2', 'put it in quotes at line 1'],
  ['a: |hunter2', 'put it in quotes'],
  ['a: "\\hunter2"', 'a backslash'],
  ['a: {{ hunter2 }}', 'a key is empty, a map or a list'],
  ['a: !!int hunter2', 'does not fit its tag'],
  ['a: &hunter2 [*hunter2]', 'contains itself'],
  ['['.repeat(100_000), 'nested more than 500 deep'],
  ['- '.repeat(100_000), 'nested more than 500 deep'],
])('fault %# names its line and quotes nothing', (text, message) => {
  expect(() => read(text)).toThrow(message);
  expect(() => read(text)).toThrow(/^(?!.*hunter2).* at line \d+$/);
});

test('an anchor may be used thousands of times, and each alias is a copy', () => {
  const [list] = read(`- &small {cpu: 250m}\n${'- *small\n'.repeat(5000)}`) as object[][];
  expect(new Set(list).size).toBe(5001);
  expect(list!.at(-1)).toEqual({ cpu: '250m' });
});

test('aliases that stand for too much are refused', () => {
  const levels = Array.from({ length: 12 }, (_, at) => `- &l${at + 1} [${`*l${at}, `.repeat(10)}]\n`);
  expect(() => read(`- &l0 []\n${levels.join('')}`)).toThrow('too much data');
  expect(() => read(`- &long ${'x'.repeat(100_000)}\n${'- *long\n'.repeat(1000)}`)).toThrow('too much data');
});
