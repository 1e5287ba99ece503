import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createLogger } from '../../core/lib/log.ts';
import { Checkpointer } from '../../watcher/checkpoint/checkpointer.ts';
import { SegmentChain } from '../../watcher/checkpoint/segment-chain.ts';
import { BindingState } from '../../watcher/checkpoint/binding-state.ts';
import { segmentKey } from '../../watcher/checkpoint/format.ts';
import { WakeUpState } from '../../watcher/checkpoint/wake-up-state.ts';
import { loadCheckpoint } from '../../watcher/checkpoint/load.ts';
import { bindingStatesFor } from '../../watcher/checkpoint/bindings.ts';
import { selectorsHash } from '../../watcher/checkpoint/keys.ts';
import { selectionsOf, sharingKey } from '../../watcher/watch/selection.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';
import { memoryBucket } from './harness.ts';

const log = createLogger({ write() {} });
const { signal } = new AbortController();
const known = (version: number) => ({
  uid: 'u',
  version: String(version),
  digest: undefined,
  finalizing: false,
  list: 0,
});
const load = (bucket: ReturnType<typeof memoryBucket>) => loadCheckpoint({ bucket, cluster: 'c', log, signal });
const versionsIn = (state: BindingState) =>
  Object.fromEntries([...state.objects].map(([key, { version }]) => [key, version]));

function open(segmentLength?: number) {
  const [state, bucket] = [new BindingState('a'), memoryBucket()];
  const chain = new SegmentChain([state], 1, 'c', [], segmentLength);
  const checkpointer = new Checkpointer({ chain, states: [state], bucket, log });
  return { state, bucket, save: () => checkpointer.save(false, signal) };
}

test('a checkpoint holds exactly what was acknowledged, however sends, saves and failed writes interleave', async () => {
  const action = fc.record({
    kind: fc.constantFrom('send', 'delete', 'ack', 'ack', 'save', 'save', 'failedSave'),
    key: fc.nat(7),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(action, { minLength: 200, maxLength: 400, size: 'max' }), async (actions) => {
      const { state, bucket, save } = open(2);
      const { write } = bucket;
      const pending: { key: string; version: number; exists: boolean; acknowledge: () => void }[] = [];
      const acknowledged: Record<string, string> = {};
      const lastAcknowledged: Record<string, number> = {};
      state.position = '0';
      for (const [index, { kind, key: number }] of actions.entries()) {
        const [key, version] = [`/${number}`, index + 1];
        if (kind === 'send' || kind === 'delete') {
          const exists = kind === 'send';
          pending.push({
            key,
            version,
            exists,
            acknowledge: state.putPending(key, exists ? known(version) : { goneAt: String(version) }, 'u'),
          });
          state.position = String(version);
        }
        const oldest = kind === 'ack' && pending.find((send) => send.key === key);
        if (oldest) {
          pending.splice(pending.indexOf(oldest), 1);
          oldest.acknowledge();
          lastAcknowledged[key] = oldest.version;
          if (oldest.exists) acknowledged[key] = String(oldest.version);
          else delete acknowledged[key];
        }
        bucket.write = kind === 'failedSave' ? () => Promise.reject(new Error('down')) : write;
        if (kind === 'failedSave') await save().catch(() => {});
        if (kind !== 'save') continue;
        await save();
        await new Promise(setImmediate);
        const restored = (await load(bucket)).states.get('a')!;
        expect(versionsIn(restored)).toEqual(acknowledged);
        expect(Number(restored.position)).toBeLessThan(pending[0]?.version ?? Infinity);
        const ahead = Object.entries(lastAcknowledged).filter(([, version]) => version > Number(restored.position));
        expect(ahead.filter(([key, version]) => !restored.hasPassed(key, String(version)))).toEqual([]);
        expect(pending.filter(({ key, version }) => restored.hasPassed(key, String(version)))).toEqual([]);
      }
    }),
    { seed: 4, numRuns: 8 },
  );
});

test('the bytes written follow the changes, not the number of objects, and the bucket stays small', async () => {
  async function costWith(objects: number) {
    const { state, bucket, save } = open();
    for (let index = 0; index < objects; index++) state.put(`/${index}`, known(1));
    await save();
    const { write } = bucket;
    let bytes = 0;
    bucket.write = (key, json) => ((bytes += json.length), write(key, json));
    for (let round = 0; round < 200; round++) {
      state.putPending(`/${round}`, known(2), 'u')();
      await save();
    }
    await new Promise(setImmediate);
    expect(bucket.files.size).toBeLessThan(50 + objects / 2500);
    expect(versionsIn((await load(bucket)).states.get('a')!)).toEqual(versionsIn(state));
    return bytes;
  }
  expect(await costWith(20_000)).toBe(await costWith(2000));
});

test('a new object is saved soon even if it causes no event, and even behind the unsent deletion of its namesake', () => {
  const state = new BindingState('a');
  const urgencyAfter = (uid: string) => (state.takeChangedKeys(), state.put('/m', { ...known(1), uid }), state.unsaved);
  expect([urgencyAfter('old'), urgencyAfter('old')]).toEqual(['urgent', 'minor']);
  state.putPending('/m', { goneAt: '2' }, 'old');
  expect(urgencyAfter('new')).toBe('urgent');
  expect(state.toRecord()).toMatchObject({ objects: [expect.arrayContaining(['old'])], sightings: [['new', '/m']] });
});

test('a tombstone lasts only while the position is behind it, and their number is bounded', async () => {
  const { state, bucket, save } = open();
  const tombstones = async () => (await save(), (await load(bucket)).states.get('a')!.toRecord().tombstones);
  state.position = '1';
  const acknowledgeStuck = state.putPending('/stuck', known(2), 'u');
  for (let version = 3; version < 10_103; version++) {
    state.putPending(`/${version}`, { goneAt: String(version) }, 'u')();
    state.position = String(version);
  }
  const kept = await tombstones();
  expect([kept.length, kept[0]]).toEqual([10_000, ['/103', '103']]);
  acknowledgeStuck();
  expect(await tombstones()).toEqual([]);
});

test('after a restore of etcd, a tombstone from the lost future hides nothing', async () => {
  const { state, bucket, save } = open();
  state.position = '900';
  const acknowledge = state.putPending('/other', known(901), 'u');
  state.putPending('/m', { goneAt: '902' }, 'u')();
  await save();
  acknowledge();
  state.position = undefined;
  state.position = '10';
  await save();
  expect((await load(bucket)).states.get('a')!.hasPassed('/m', '11')).toBe(false);
});

/** Five objects at version 1 are saved. They are then at version 2, which takes three segments to save. */
async function beforeSaveInParts() {
  const opened = open(2);
  const setAll = (version: number) => {
    for (let index = 0; index < 5; index++) opened.state.put(`/${index}`, known(version));
    opened.state.position = String(version);
  };
  setAll(1);
  await opened.save();
  await new Promise(setImmediate);
  setAll(2);
  return { ...opened, setAll };
}

async function loadedVersions(bucket: ReturnType<typeof memoryBucket>) {
  const state = (await load(bucket)).states.get('a')!;
  return `${state.position}: ${Object.values(versionsIn(state)).join('')}`;
}

test.each([3, 4, 5])('a save whose segment %i is not written counts for nothing until it is', async (sequence) => {
  const { bucket, save, setAll } = await beforeSaveInParts();
  const { write } = bucket;
  const refusing = (refused: number) => (key: string, json: string) =>
    key === segmentKey(1, refused) ? Promise.reject(new Error('down')) : write(key, json);
  bucket.write = refusing(sequence);
  await expect(save()).rejects.toThrow('down');
  expect(await loadedVersions(bucket)).toBe('1: 11111');
  // The releases that wrote each save as one segment do not know this field.
  const unmarked = [...bucket.files].map(([key, json]) => [key, json.replace('"continued":true,', '')] as const);
  expect(await loadedVersions(memoryBucket(new Map(unmarked)))).toBe('1: 11111');

  setAll(3);
  bucket.write = refusing(6);
  await expect(save()).rejects.toThrow('down');
  expect(await loadedVersions(bucket)).toBe('2: 22222');
});

test.each([3, 4, 5])('if segment %i of a save is cut short or lost, the save before it is used', async (sequence) => {
  const { bucket, save } = await beforeSaveInParts();
  await save();
  const key = segmentKey(1, sequence);
  const cut = bucket.files.get(key)!.slice(0, -1);
  bucket.files.set(key, cut);
  expect(await loadedVersions(bucket)).toBe('1: 11111');
  expect(bucket.files.get(`damaged/${key}`)).toBe(cut);
  bucket.files.delete(key);
  expect(await loadedVersions(bucket)).toBe('1: 11111');
});

test('bindings and timers share segments of a bounded size, and come back whole', async () => {
  const bindings = [3, 0, 7, 2, 0].map((size, id) => {
    const state = new BindingState(String(id));
    for (let index = 0; index < size; index++) state.put(`/${index}`, known(id));
    state.position = String(id);
    state.addPossiblySent('/new', `u${id}`);
    return state;
  });
  const timers = new WakeUpState('timers');
  for (let index = 1; index <= 5; index++) timers.update(`/${index}`, 'u', { dueAt: index });
  const [states, bucket] = [[...bindings, timers], memoryBucket()];
  const checkpointer = new Checkpointer({ chain: new SegmentChain(states, 1, 'c', [], 3), states, bucket, log });
  await checkpointer.save(false, signal);
  const lengths = [...bucket.files].sort().map(([, json]) => json.match(/\["\/\d"/g)!.length);
  expect(lengths).toEqual([3, 3, 3, 3, 3, 2]);

  timers.update('/1', 'u', { dueAt: 0 });
  timers.update('/2', 'u', { dueAt: 9 });
  await checkpointer.save(true, signal);
  const loaded = await load(bucket);
  const contentOf = (state: BindingState) => [versionsIn(state), state.toRecord([])];
  expect(bindings.map(({ id }) => contentOf(loaded.states.get(id)!))).toEqual(bindings.map(contentOf));
  expect(loaded.wakeUps.get('timers')!.entries).toEqual(timers.entries);
});

test.each(['checkpoint-v1', 'checkpoint-v1-continued'])('%s opens whole', async (name) => {
  const files = JSON.parse(readFileSync(new URL(`../fixtures/formats/${name}.json`, import.meta.url), 'utf8'));
  const bucket = memoryBucket(new Map(Object.entries(files).map(([key, segment]) => [key, JSON.stringify(segment)])));
  const { states } = await load(bucket);
  expect(
    [...states.keys()]
      .sort()
      .reverse()
      .map((id) => states.get(id)!.toRecord()),
  ).toEqual([
    {
      id: '["f","f","tick","schedule","@daily",""]',
      marks: { through: '1767261600000' },
      objects: [],
      removed: [],
      tombstones: [],
      sightings: [],
    },
    {
      id: '["f","f","maps","watch","","ConfigMap"] *',
      position: '12',
      readTo: '15',
      marks: { selectors: '5d41402abc4b2a76b9719d911017c592' },
      objects: [
        ['shop/going', 'u3', '12', null, true],
        ['shop/kept', 'u1', '5', 'digest', false],
      ],
      removed: [],
      tombstones: [['shop/ahead', '14']],
      sightings: [['u4', 'shop/unanswered']],
    },
  ]);
});

test('bindings have the keys under which checkpoint 1 stores them', () => {
  const bindings = [{ type: 'schedule' as const, name: 'tick', schedule: '@daily' }, watchBinding()];
  const manifest = { version: 1 as const, revision: 'r', functions: [functionSpec('f', bindings)] };
  expect([...bindingStatesFor(manifest, new Map()).keys()]).toEqual([
    '["f","f","tick","schedule","@daily",""]',
    '["f","f","maps","watch","","ConfigMap"]',
    '["f","f","maps","watch","","ConfigMap"] *',
  ]);
});

test.each<[Parameters<typeof watchBinding>[0], string | undefined, string]>([
  [{}, undefined, '0a27066d471ba4718ee0b7e9c3c26d80'],
  [
    { namespaces: ['shop'], labels: 'team', fields: 'a=b', namespaceLabels: 'stage=prod', names: ['m'] },
    'hookline.dev/f',
    '07739c79ca8b5837bb7a7d7989c8a93c',
  ],
  [
    { resource: { apiVersion: '', kind: 'cm', plural: '', loose: true }, names: ['a', 'b'] },
    undefined,
    '31831f68b239277390f93a29fc405a2f',
  ],
])('the selectors %j have the hash that checkpoint 1 stores', (selectors, finalizer, stored) => {
  const binding = watchBinding(selectors);
  expect(selectorsHash(selectionsOf(binding)[0]!, binding, finalizer)).toBe(stored);
});

test('selections share a watch only if they are the same, even where their labels in the log are alike', () => {
  const keyOf = (selectors) => sharingKey(selectionsOf(watchBinding(selectors))[0]!);
  expect(keyOf({ labels: 'a', changes: '.data', names: ['x', 'y'] })).toBe(keyOf({ labels: 'a' }));
  expect(keyOf({ fields: 'a=b) namespaceLabels(c' })).not.toBe(keyOf({ fields: 'a=b', namespaceLabels: 'c' }));
});
