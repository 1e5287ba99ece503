import { PassThrough, Readable } from 'node:stream';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createLogger } from '../../core/lib/log.ts';
import { groupIdOf } from '../../watcher/events.ts';
import { batchSender } from '../../watcher/send/batch.ts';
import { Lanes } from '../../watcher/send/lanes.ts';
import type { Message } from '../../watcher/send/message.ts';
import { SendBuffer } from '../../watcher/send/send-buffer.ts';
import { linesOf } from '../../watcher/watch/lines.ts';
import { eventFor } from './sample-event.ts';

const seeded = { seed: 2, numRuns: 200 };
const log = createLogger({ write() {} });
const message = (lane: string, index: number, bytes = 10): Message => ({
  lane,
  body: `${index}`,
  bytes,
  deduplicationId: `${index}`,
});

test('whichever entries fail, each lane arrives whole and in order, in batches that SQS takes', () => {
  const input = fc.array(fc.record({ lane: fc.nat(14).map(String), bytes: fc.integer({ min: 1, max: 262_144 }) }), {
    size: 'medium',
  });
  fc.assert(
    fc.property(input, fc.infiniteStream(fc.nat(2)), (items, dice) => {
      const lanes = new Lanes();
      const messages = items.map(({ lane, bytes }, index) => message(lane, index, bytes));
      const unsent = [...messages];
      const inFlight: Message[] = [];
      const arrived: Message[] = [];
      while (unsent.length > 0 || lanes.count > 0) {
        unsent.splice(0, dice.next().value * 8).forEach((next) => lanes.add(next));
        const batch = lanes.takeBatch();
        expect(batch.length).toBeLessThanOrEqual(10);
        expect(batch.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThanOrEqual(1_048_576);
        inFlight.push(...batch);
        expect(new Set(inFlight.map(({ lane }) => lane)).size).toBe(inFlight.length);
        for (const answered of inFlight.splice(-1 - dice.next().value * 3)) {
          if (dice.next().value === 0) lanes.release(answered);
          else {
            lanes.acknowledge(answered);
            arrived.push(answered);
          }
        }
      }
      const byLane = (list: Message[]) => list.toSorted((a, b) => a.lane.localeCompare(b.lane));
      expect(byLane(arrived)).toEqual(byLane(messages));
    }),
    seeded,
  );
});

test('events share a message in order, within the limits of SQS, and one that is sent again is the same', () => {
  const item = fc.record({
    lane: fc.nat(2).map(String),
    bytes: fc.integer({ min: 2, max: 100_000 }),
    receivesInBatch: fc.option(fc.integer({ min: 5, max: 400 }), { nil: undefined }),
  });
  let batches = 0;
  fc.assert(
    fc.property(fc.array(item, { size: 'medium' }), fc.infiniteStream(fc.nat(2)), (items, dice) => {
      const lanes = new Lanes();
      const unsent = items.map((each, index) => ({ ...message(each.lane, index), ...each }));
      const bodyById = new Map<string, string>();
      const arrived: Record<string, number[]> = { 0: [], 1: [], 2: [] };
      while (unsent.length > 0 || lanes.count > 0) {
        unsent.splice(0, dice.next().value * 8).forEach((next) => lanes.add(next));
        for (const sent of lanes.takeBatch()) {
          const events: number[] = [JSON.parse(sent.body)].flat();
          const total = (field) => events.reduce((sum, index) => sum + items[index][field], 0);
          if (events.length > 1) {
            batches++;
            expect([total('bytes') < 524_288, total('receivesInBatch') <= 1000]).toEqual([true, true]);
          }
          // SQS takes it, and may lose its answer.
          if (bodyById.has(sent.deduplicationId)) expect(sent.body).toBe(bodyById.get(sent.deduplicationId));
          else arrived[sent.lane].push(...events);
          bodyById.set(sent.deduplicationId, sent.body);
          if (dice.next().value === 0) lanes.release(sent);
          else lanes.acknowledge(sent);
        }
      }
      for (const [lane, indexes] of Object.entries(arrived))
        expect(indexes).toEqual([...items.keys()].filter((index) => items[index].lane === lane));
    }),
    seeded,
  );
  expect(batches).toBeGreaterThan(100);
});

test("a busy lane's events gather, and each is acknowledged", async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const [bodies, acknowledged]: [string[], number[]] = [[], []];
  const send = async (batch: readonly Message[]) => (bodies.push(...batch.map(({ body }) => body)), new Map());
  const buffer = new SendBuffer({ name: 'f', send, capacityBytes: 1e6, log });
  const turns = async () => {
    for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
  };
  for (let index = 0; index < 6; index++) {
    buffer.add({ ...message('a', index), receivesInBatch: 16, onAcknowledged: () => acknowledged.push(index) });
    await turns();
  }
  expect([bodies, buffer.size]).toEqual([['0', '1', '2'], 3]);
  vi.advanceTimersByTime(50);
  await buffer.drained();
  expect([bodies.at(-1), acknowledged, buffer.size]).toEqual(['[3,4,5]', [0, 1, 2, 3, 4, 5], 0]);
});

test('a burst fills its batches, and a failed entry is sent again with its id, ahead of its lane', async () => {
  const calls: string[][] = [];
  const send = async (batch: readonly Message[]) => {
    calls.push(batch.map(({ deduplicationId }) => deduplicationId));
    return new Map(calls.length === 1 ? [[batch[0]!, 'throttled']] : []);
  };
  const buffer = new SendBuffer({ name: 'f', send, capacityBytes: 1e6, log });
  for (let index = 0; index < 30; index++) buffer.add(message(`lane ${index}`, index));
  buffer.add(message('lane 0', 30));
  await buffer.drained();
  expect(calls.slice(0, 3).map(({ length }) => length)).toEqual([10, 10, 10]);
  expect(calls.slice(3)).toEqual([['0'], ['30']]);
});

test('a part-filled batch goes at once, unless many have just gone and no lane is waiting behind it', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const sent: number[] = [];
  const send = async (batch: readonly Message[]) => (sent.push(batch.length), new Map());
  const buffer = new SendBuffer({ name: 'f', send, capacityBytes: 1e6, log });
  async function batchesAfter(lanes: string, ms = 0) {
    [...lanes].forEach((lane, index) => buffer.add(message(lane, index)));
    vi.advanceTimersByTime(ms);
    for (let turn = 0; turn < 3; turn++) await new Promise(setImmediate);
    return sent.splice(0);
  }

  for (const lane of 'abcdefg') expect(await batchesAfter(lane)).toEqual([1]);
  expect([await batchesAfter('a'), await batchesAfter('b'), await batchesAfter('', 40)]).toEqual([[], [], [2]]);
  expect(await batchesAfter('abcdefghij')).toEqual([10]);
  expect([await batchesAfter('aaa'), await batchesAfter('', 40)]).toEqual([[1, 1], [1]]);
  expect([await batchesAfter('', 1000), await batchesAfter('a')]).toEqual([[], [1]]);
  for (let call = 0; call < 20; call++) expect(await batchesAfter('abcdefghij')).toEqual([10]);
  expect([await batchesAfter('a'), await batchesAfter('', 40)]).toEqual([[], [1]]);
});

test('a full buffer makes its caller wait', async () => {
  let answer: (() => void) | undefined;
  const send = () => new Promise<Map<Message, string>>((resolve) => (answer = () => resolve(new Map())));
  const buffer = new SendBuffer({ name: 'f', send, capacityBytes: 15, log });
  buffer.add(message('a', 0));
  expect(buffer.backpressure).toBeUndefined();
  buffer.add(message('b', 1));
  await expect.poll(() => answer).toBeDefined();
  const { backpressure, isAllAnswered } = buffer;
  expect([backpressure, isAllAnswered]).toMatchObject([{ hasBusyLanes: false }, false]);
  answer!();
  await backpressure!.room;
  expect(buffer.backpressure).toBeUndefined();
});

test('any lane becomes a group id that SQS takes, and different lanes stay different', () => {
  const lane = fc
    .tuple(fc.constantFrom('', 'x'.repeat(200)), fc.string({ unit: 'grapheme', minLength: 1 }))
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(lane, lane, (a, b) => {
      expect(groupIdOf(a)).toMatch(/^[!-~]{1,128}$/);
      expect(groupIdOf(a) === groupIdOf(b)).toBe(a === b);
    }),
    seeded,
  );
});

test('an event id names the change, and the lane follows the hook', () => {
  expect(eventFor({}).id).toBe(eventFor({}).id);
  expect(eventFor({}).id).not.toBe(eventFor({}, '2').id);
  expect(eventFor({})).toMatchObject({ source: '/hookline/my%20cluster', partitionkey: 'ConfigMap/a/b' });
  expect(eventFor({}, '1', 'single').partitionkey).toBe('hook/f');
});

test('no more calls are made than there are sockets, and one that waited looks at the Lease again', async () => {
  const answers: (() => void)[] = [];
  const sqs = { send: () => new Promise((resolve) => answers.push(() => resolve({ Successful: [{ Id: '0' }] }))) };
  let leaseUntil = 9e12;
  const sends = Array.from({ length: 52 }, (_, index) =>
    batchSender(sqs as never, `queue ${index}`, undefined as never, () => leaseUntil)([message('a', index)]),
  );
  await expect.poll(() => answers).toHaveLength(50);
  leaseUntil = 0;
  answers.forEach((answer) => answer());
  const reasons = (await Promise.all(sends)).flatMap((failed) => [...failed.values()]);
  expect([answers.length, reasons]).toEqual([50, Array(2).fill('The Lease has not been renewed')]);
});

test('lines survive being cut anywhere, even inside a character', async () => {
  const line = fc.string({ unit: 'grapheme', minLength: 1 }).filter((text) => !text.includes('\n'));
  await fc.assert(
    fc.asyncProperty(fc.array(line), fc.integer({ min: 1, max: 9 }), async (lines, size) => {
      const bytes = Buffer.from([...lines, 'unfinished'].join('\n'));
      async function* chunks() {
        for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
      }
      const read: string[] = [];
      for await (const text of linesOf(Readable.from(chunks()), String)) read.push(text);
      expect(read).toEqual(lines);
    }),
    seeded,
  );
});

test('a stream is read only a little ahead of its lines, and is closed when they are no longer wanted', async () => {
  let chunks = 0;
  const endless = new Readable({
    read: () => setImmediate(() => endless.push(`${String(chunks++).padEnd(20_000)}\n`)),
  });
  const lines = linesOf(endless, Number);
  for (let line = 0; line < 20; line++) {
    expect((await lines.next()).value).toBe(line);
    for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
    expect(chunks - line).toBeLessThan(12);
  }
  await lines.return(undefined);
  expect(endless.destroyed).toBe(true);
});

test.each([new Error('reset'), undefined])(
  'a stream that breaks off (%s) fails after its whole lines',
  async (cause) => {
    const stream = new PassThrough();
    const lines = linesOf(stream, String);
    stream.write('a\nb\nc');
    expect((await lines.next()).value).toBe('a');
    stream.destroy(cause);
    expect((await lines.next()).value).toBe('b');
    await expect(lines.next()).rejects.toThrow(cause ?? 'Premature close');
  },
);
