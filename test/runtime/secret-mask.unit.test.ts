import { inspect } from 'node:util';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import { applySchema } from '../../runtime/check-schema.ts';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const registry = JSON.stringify({ auths: { 'registry.example': { password: 'hunter22' } } });

test.each<[string, unknown, string]>([
  ['base64', { data: { a: btoa('hunter22') } }, btoa('hunter22')],
  ['decoded', { data: { a: btoa('hunter22\n') } }, 'hunter22'],
  ['written as stringData', { stringData: { a: 'hunter22' } }, btoa('hunter22')],
  ['written by a JSON Patch', [{ op: 'add', path: '/data/a', value: btoa('hunter22') }], 'hunter22'],
  ['inside JSON', { data: { a: btoa(registry) } }, 'hunter22'],
  ['JSON-escaped', { stringData: { a: 'hunter"22' } }, 'hunter\\"22'],
  ['in a URL', { stringData: { a: 'hunter/22' } }, 'hunter%2F22'],
  ['of few letters, in a URL', { stringData: { a: 'a+++b' } }, 'a%2B%2B%2Bb'],
  ['that holds another value', { stringData: { a: 'hunt', b: 'hunter22' } }, 'hunter22'],
])('a value %s is masked', (_, content, text) => {
  const mask = new SecretMask();
  mask.learn(SECRET, content);
  expect(mask.apply(`<${text}>`)).toBe('<***>');
});

test('a key that console.log splits into lines is masked', () => {
  const key = `${'first'.repeat(20)}\n${'second'.repeat(20)}\n`;
  const mask = new SecretMask();
  mask.learn(SECRET, { stringData: { key } });
  expect(mask.apply(inspect({ key }))).not.toMatch(/first|second/);
});

test('other kinds and very short values are left alone', () => {
  const mask = new SecretMask();
  mask.learn({ apiVersion: 'v1', kind: 'ConfigMap' }, { data: { a: 'visible!' } });
  mask.learn(SECRET, { stringData: { a: 'v', b: '' } });
  expect(mask.apply('visible!')).toBe('visible!');
});

test('what it remembers is bounded, oldest first', () => {
  const mask = new SecretMask();
  for (const value of ['oldest', ...[...'abcde'].map((letter) => letter.repeat(1e6)), 'newest'])
    mask.learn(SECRET, { stringData: { value } });
  mask.trim();
  expect(mask.apply('oldest newest')).toBe('oldest ***');
});

test.each(['hunter2-and-much-more-of-it', '{"a": 1, "password": hunter2-and-much-more-of-it}'])(
  'the piece of %s that JSON.parse quotes is masked',
  async (value) => {
    const mask = new SecretMask();
    mask.learn(SECRET, { stringData: { value } });
    const message = await Promise.resolve(value).then(JSON.parse).catch(String);
    expect([message, mask.apply(message)]).toEqual([
      expect.stringContaining('hunter2'),
      'SyntaxError: *** is not valid JSON',
    ]);
  },
);

test("what a binding's schema makes of a Secret is masked, and its name is not", async () => {
  const mask = new SecretMask();
  const object = {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'login' },
    data: { url: btoa('db://shop:walrus-48@db') },
  };
  const schema = z.looseObject({
    data: z.object({ url: z.string().transform((text) => ({ password: new URL(atob(text)).password })) }),
  });
  await applySchema({ binding: 'b', data: { ref: {}, object } } as never, { b: { schema } } as never, mask);
  expect(mask.apply('Secret login has walrus-48')).toBe('Secret login has ***');
});
