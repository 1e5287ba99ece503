import { readFileSync } from 'node:fs';
import { defineHandler, durationSeconds } from 'hookline';
import { runHandler, runReconcile } from 'hookline/testing';
import { expect, test, vi } from 'vitest';
import { compilePattern } from '../../core/aws/event-pattern.ts';
import { runJq } from '../../core/jq/engine.ts';
import { parseOutputs } from '../../core/jq/outputs.ts';
import { nextStatus } from '../../engines/controllers/run/status.ts';
import restarter from '../../examples/functions/restart-deployments.ts';
import website from '../../examples/functions/website.ts';
import { DEPLOYMENT, objectOf } from './support.ts';

const site = (spec) => ({ metadata: { namespace: 'shop', name: 'a' }, spec });
const inRun = (work, options?) =>
  runHandler(defineHandler({ on: { boot: { startup: true } }, run: (_, context) => work(context) }), {}, options);

test('a reconcile runs as a plain function, with the defaults of its schema', async () => {
  const owned = [objectOf(DEPLOYMENT, 'a', { status: { availableReplicas: 1 } })];
  const run = await runReconcile(website, site({ page: 'p' }), { kube: { get: () => ({}) }, owned });
  expect(run).toMatchObject({ children: [{ spec: { replicas: 1 } }, { kind: 'Service' }], status: { available: 1 } });
  await expect(runReconcile(website, site({ page: 1 }))).rejects.toThrow('Website/shop/a is invalid: spec.page: ');
});

test.each([
  ['ConfigMap', 'configMap', 'name'],
  ['Secret', 'secret', 'secretName'],
])('a restarter is woken by, and reads, each %s that a Pod uses', async (kind, field, nameInVolume) => {
  const containersOf = (name) => [
    { env: [{ value: 'plain' }, { valueFrom: { [`${field}KeyRef`]: { name: `${name}-variable` } } }] },
    { envFrom: [{ [`${field}Ref`]: { name: `${name}-whole` } }] },
  ];
  const volumes = [
    { [field]: { [nameInVolume]: 'volume' } },
    { projected: { sources: [{ [field]: { name: 'part' } }] } },
  ];
  const pod = { containers: containersOf('app'), initContainers: containersOf('init'), volumes };
  const workload = objectOf(DEPLOYMENT, 'a', { spec: { template: { spec: pod } } });
  const used = ['app-variable', 'app-whole', 'init-variable', 'init-whole', 'part', 'volume'];

  const { names } = restarter.references.find((reference) => reference.kind === kind);
  expect(
    parseOutputs(await runJq(names, workload))
      .filter(Boolean)
      .sort(),
  ).toEqual(used);
  const get = vi.fn();
  await runReconcile(restarter, workload, { kube: { get, patch: () => workload } });
  expect(get.mock.calls.map(([ref]) => `${ref.kind} ${ref.name}`).sort()).toEqual(
    used.map((name) => `${kind} ${name}`),
  );
});

test.each([
  [{ requeueAfter: '500ms' }, 'requeueAfter: must be from 1 s to a year'],
  [{ requeueAfter: '400d' }, 'requeueAfter: must be from 1 s to a year'],
  [{ requeueAfter: 'soon' }, 'requeueAfter: must be from 1 s to a year'],
  [{ requeue: true }, 'return nothing, or an object with only children'],
  [{ status: { available: 'all' } }, 'status.available: '],
  [{ conditions: [{ type: 'Ready', status: true }] }, 'conditions.0.status: '],
  [{ children: [{ ...DEPLOYMENT, metadata: {} }] }, 'children.0.metadata.name: is missing'],
])('the result %j is refused', async (result, message) => {
  await expect(runReconcile({ ...website, reconcile: () => result }, site({ page: 'p' }))).rejects.toThrow(message);
});

test("a status keeps others' conditions and each transition time, and another kind's keeps others' fields", () => {
  const old = (type) => ({ type, status: 'True', lastTransitionTime: 'then' });
  const before = { mine: 1, gone: 1, theirs: 1, conditions: [old('Theirs'), old('Same'), old('Changed')] };
  const conditions = [
    { type: 'Same', status: 'True', reason: 'New' },
    { type: 'Changed', status: 'False' },
  ];
  const update = { status: { mine: 2, gone: undefined }, conditions, now: new Date(0) };
  const merged = [
    old('Theirs'),
    { ...old('Same'), reason: 'New' },
    { ...conditions[1], lastTransitionTime: '1970-01-01T00:00:00Z' },
  ];
  expect(nextStatus(before, { ...update, isOwnKind: false })).toEqual({ mine: 2, theirs: 1, conditions: merged });
  expect(Object.keys(nextStatus(before, { ...update, isOwnKind: true, generation: 4 }))).toEqual([
    'conditions',
    'mine',
    'observedGeneration',
  ]);
});

test('a stored value lasts for its time, and a swap needs the expected one', async () => {
  const storage = new Map();
  await inRun(
    async ({ store }) => {
      expect(await store.set('a', { n: 1 }, { expected: undefined, ttl: '2d' })).toBe(true);
      expect(await store.set('a', 2, { expected: undefined })).toBe(false);
      expect(await store.set('b', null)).toBe(true);
      expect([await store.set('b', 1, { expected: 0 }), await store.set('b', 1, { expected: null })]).toEqual([
        false,
        true,
      ]);
      await store.delete('b');
      expect([await store.get('a'), await store.get('b')]).toEqual([{ n: 1 }, undefined]);
      await expect(store.set('c', undefined)).rejects.toThrow('call store.delete');
      await expect(store.set('c', 'x'.repeat(2 ** 18))).rejects.toThrow('up to 262144 bytes');
      await expect(store.set('c', 1, { ttl: 0 })).rejects.toThrow('ttl must be a positive');
    },
    { storage },
  );
  const later = new Date(Date.now() + 49 * 3_600_000);
  await inRun(async ({ store }) => expect(await store.get('a')).toBeUndefined(), { storage, now: later });
});

test('once repeats work that failed, and not work that succeeded', async () => {
  const work = vi.fn().mockRejectedValueOnce(new Error('busy'));
  await inRun(async ({ once, store }) => {
    await expect(once('page', work)).rejects.toThrow('busy');
    expect([await once('page', work), await once('page', work), await store.get('page')]).toEqual([
      true,
      false,
      undefined,
    ]);
  });
  expect(work).toHaveBeenCalledTimes(2);
});

test('version 1 of the stored values opens', async () => {
  const fixture = JSON.parse(readFileSync(new URL('../fixtures/formats/store-v1.json', import.meta.url), 'utf8'));
  const storage = new Map(Object.entries(fixture).map(([key, entry]) => [key, JSON.stringify(entry)]));
  const read = async ({ store, once }) =>
    expect([await store.get('count'), await once('page', () => {})]).toEqual([{ n: 1 }, false]);
  await inRun(read, { storage, now: new Date('2026-01-02') });
});

test('durations may have days', () => {
  expect([90, '1.5d', '1d12h', ' 2D ', '90s'].map(durationSeconds)).toEqual([90, 129_600, 129_600, 172_800, 90]);
  for (const wrong of ['1day', '', NaN, '-1h']) expect(() => durationSeconds(wrong)).toThrow('is not a duration');
});

test.each([
  [
    ['a', 1, null],
    ['a', 1, null, ['b', 'a']],
    ['A', '1', undefined, []],
  ],
  [[{ prefix: 'a.' }], ['a.b'], ['ab', 1]],
  [[{ suffix: { 'equals-ignore-case': '.PNG' } }], ['a.png'], ['a.pn']],
  [[{ 'equals-ignore-case': 'On' }], ['ON'], ['one']],
  [[{ wildcard: 'a/*.p\\*' }], ['a/b/c.p*'], ['a/b.pq', 'a/bxp*']],
  [[{ 'anything-but': ['a', 'b'] }], ['c'], ['a', undefined]],
  [[{ 'anything-but': { prefix: ['a', 'b'] } }], ['ca'], ['ba']],
  [[{ numeric: ['>', 0, '<=', 5] }], [5], [0, '3']],
  [[{ cidr: '10.0.0.0/24' }], ['10.0.0.9'], ['10.0.1.9', 'x']],
  [[{ exists: false }], [undefined], [null]],
  [{ $or: [{ a: [1] }, { b: [2] }] }, [{ b: 2 }, [{ a: 1 }]], [{ a: 2 }, undefined]],
])('the pattern %j', (field, matching, others) => {
  const matches = (value) => compilePattern({ field })({ field: value });
  expect([...matching, ...others].filter(matches)).toEqual(matching);
});
