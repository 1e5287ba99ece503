import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { listPages } from '../../core/kube/list.ts';

const OBJECT_BYTES = 10_000;

/** The `limit` of each request, in a list of objects of 10 kB. */
async function limitsOf(count: number, smallPages: boolean) {
  const limits: number[] = [];
  const transport = {
    async open({ query: { limit } }) {
      limits.push(limit);
      return Readable.from([Buffer.alloc(limit * OBJECT_BYTES)]);
    },
  };
  let listed = 0;
  function read() {
    listed += limits.at(-1)!;
    return { items: Array(limits.at(-1)), metadata: { resourceVersion: '1', continue: listed < count ? 'more' : '' } };
  }
  const resource = { apiVersion: 'v1', kind: 'Pod', plural: 'pods', namespaced: true };
  for await (const page of listPages(transport, resource, { smallPages, read })) expect(page.version).toBe('1');
  return limits;
}

test('pages are about 1 MB after the first', async () => {
  expect(await limitsOf(300, false)).toEqual([25, 100, 100, 100]);
});

test('small pages grow to the usual size in a very long list', async () => {
  const limits = await limitsOf(42_000, true);
  expect([limits[1], limits[400], limits.at(-1)]).toEqual([25, 25, 100]);
  expect(limits.length).toBeLessThan(1000);
});
