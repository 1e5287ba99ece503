import { expect, test } from 'vitest';
import { writtenFields } from '../../runtime/telemetry/written-fields.ts';

const keys = (count: number, value: unknown = 1) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, value]));

test.each([
  [
    'an object, without its identity',
    { kind: 'Pod', metadata: { name: 'a', labels: { team: 'x', 'a.b/c': null } }, spec: { containers: [{}], x: {} } },
    ['metadata.labels.team', 'metadata.labels["a.b/c"]', 'spec.containers', 'spec.x'],
  ],
  [
    'a JSON Patch, without its tests',
    [
      { op: 'test', path: '/spec/replicas' },
      { op: 'replace', path: '/metadata/resourceVersion' },
      { op: 'add', path: '/metadata/labels/a~1b' },
      { op: 'add', path: '/status', value: { phase: 'Done' } },
    ],
    ['metadata.labels["a/b"]', 'status.phase'],
  ],
  ['many fields, as their parents', { spec: { a: keys(15), b: keys(15) } }, ['spec.a', 'spec.b']],
  ['many keys, as a count', { data: keys(25) }, [...Object.keys(keys(20)).map((key) => `data.${key}`), 'and 5 more']],
  ['no body', undefined, []],
])('the written fields of %s', (_, body, fields) => {
  expect(writtenFields(body)).toEqual(fields);
});

test('a very deep object is named by its first levels', () => {
  const deep = JSON.parse(`${'{"a":'.repeat(3000)}1${'}'.repeat(3000)}`);
  expect(writtenFields(deep)).toEqual(['a.a.a.a.a.a']);
});
