import { expect, test } from 'vitest';
import { rounded, unrounded } from '../../core/lib/rounded-numbers.ts';
import { withPlainNumbers } from '../../runtime/restore-event.ts';
import { openStore, type StoreBucket } from '../../runtime/store.ts';

function storeWith(file: { json: string }) {
  const bucket: StoreBucket = {
    readTagged: () => Promise.resolve({ json: file.json, etag: 'a' }),
    writeIf: (_key, json) => Promise.resolve(Boolean((file.json = json))),
    delete: () => Promise.resolve(),
  };
  const { signal } = new AbortController();
  return openStore({ bucket: () => Promise.resolve(bucket), prefix: '', runSeconds: 1, now: () => new Date(), signal })
    .store;
}

test('the store writes the digits of a rounded integer, and takes a bigint as a webhook has it', async () => {
  const file = { json: '' };
  const store = storeWith(file);
  const { spec } = rounded({ spec: { id: 1234567890123456789n } });
  await store.set('a', spec);
  expect(file.json).toContain('{"id":1234567890123456789}');
  expect(await store.set('a', 2234567890123456789n, { expected: spec })).toBe(true);
  expect(file.json).toContain(':2234567890123456789');
  expect(await store.set('a', 1, { expected: 2234567890123456789n })).toBe(true);
});

test('an integer that another instance has stored is a number, and gets its digits back', async () => {
  const store = storeWith({ json: '{"version":1,"key":"a","value":{"id":3234567890123456789}}' });
  const value = await store.get<object>('a');
  expect(value).toEqual({ id: Number(3234567890123456789n) });
  expect(unrounded({ spec: { ...value } })).toEqual({ spec: { id: 3234567890123456789n } });
});

test("so does one in an AWS event's detail", () => {
  const { detail } = withPlainNumbers({ detail: { id: 4234567890123456789n } }) as { detail: object };
  expect(detail).toEqual({ id: Number(4234567890123456789n) });
  expect(unrounded({ spec: { ...detail } })).toEqual({ spec: { id: 4234567890123456789n } });
});
