import { expect, test } from 'vitest';
import { generatedValues } from '../../../engines/addons/helm/generated-values.ts';

const rendered = (word: string) => [
  { args: ['--size=large', `--login shop:${word}@new-host`], note: 'for large', image: 'shop:1.2.4', version: '1.2.4' },
];
const secretsIn = (object: object) => generatedValues([[rendered('AAAAAAAA'), rendered('BBBBBBBB')]], [object]);

test.each<[string, object, string[]]>([
  ['in the same place', { args: ['--size=small', '--login shop:inUseNow@new-host'] }, ['inUseNow']],
  ['between words that were edited', { args: ['--login store:inUseNow@old-host'] }, ['store:inUseNow@old-host']],
  ['by its name, once its template has gone', { gone: 'debug: true\ntoken: inUseNow' }, ['inUseNow']],
  ['in no other old value', { note: 'for small', image: 'shop:1.2.3', version: '1.2.3' }, []],
  ['in no other new value', { note: 'for large', image: 'shop:1.2.4', version: '1.2.4' }, []],
])('an old generated value is found %s', (_, object, found) => {
  expect(secretsIn(object)).toEqual(found);
});
