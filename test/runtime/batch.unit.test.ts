// A message with several events keeps each event's own order, attempts and dead letter.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { afterEach, expect, test, vi } from 'vitest';
import { retryAfter } from '../../api/index.ts';
import { letterOf } from '../../cli/operate/dlq/letter.ts';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import { batchBody, eventsInBatch, receivesInBatch } from '../../core/contract/event-batch.ts';
import { functionRevision } from '../../core/contract/function-revision.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import { progressStore } from '../../runtime/batch-progress.ts';
import { deliverBatch } from '../../runtime/deliver-batch.ts';
import { Delivery } from '../../runtime/delivery.ts';
import { actionFor } from '../../runtime/queue-action.ts';
import { functionSpec, watchBinding } from '../support/specs.ts';
import { eventFor } from '../watcher/sample-event.ts';

const ATTEMPTS = 3;
const retry = { attempts: ATTEMPTS, firstDelaySeconds: 1, maxDelaySeconds: 1 };
const spec = functionSpec('f', [watchBinding()], { lane: 'single', timeoutSeconds: 30, retry });
const fixture = (name) => readFileSync(new URL(`../fixtures/formats/${name}.json`, import.meta.url), 'utf8');
afterEach(() => void vi.restoreAllMocks());

/** Plays SQS and Lambda for one message. Each event's kind says how it behaves: ok, slow, early, flaky, poison or crash. */
function queued(kinds: string[], { combines = false } = {}) {
  const lines = [];
  vi.spyOn(process.stdout, 'write').mockImplementation((line) => Boolean(lines.push(JSON.parse(String(line)))));
  const events = kinds.map((kind, index) => JSON.stringify(eventFor({ kind, index }, `${index}`, 'single')));
  const world = { runs: [], attempts: [], dead: [], hidden: [], receives: 0, isBucketDown: false, requests: 0, lines };
  const files = new Map();
  const request = (work) => async (key, json) => {
    world.requests++;
    if (world.isBucketDown) throw new Error('down');
    return work(key, json);
  };
  const bucket = {
    read: request((key) => files.get(key)),
    write: request((key, json) => files.set(key, json)),
    delete: request((key) => files.delete(key)),
  };
  const queue = {
    hide: async (_, seconds) => void world.hidden.push(seconds),
    deadLetter: async ({ body }, { cause }) => void world.dead.push([JSON.parse(body).data.object.data.index, cause]),
  };
  const clients = { bucket: async () => bucket, queue: async () => queue };
  const services = { deployment: 'test', functionName: 'f', mask: new SecretMask(), ...clients };

  /** Resolves to whether the message leaves its queue. */
  function receive() {
    const attributes = { ApproximateReceiveCount: `${++world.receives}`, MessageGroupId: 'hook/f' };
    const messageAttributes = { revision: { stringValue: functionRevision(spec) } };
    const record = { messageId: 'm', receiptHandle: 'r', body: batchBody(events), attributes, messageAttributes };
    let remainingMs = deliverySettings(spec).lambdaTimeoutSeconds * 1000;
    const lambda = { getRemainingTimeInMillis: () => remainingMs };
    return new Promise((resolve, reject) => {
      async function runner({ event, takeNext, context: { attempt } }) {
        const taken = [event.data.object.data];
        if (taken[0].kind === 'early' && attempt === 1) throw retryAfter(40);
        for (let next; combines && (next = await takeNext());) taken.push(next.event.data.object.data);
        world.runs.push(taken.map(({ index }) => index));
        world.attempts.push(attempt);
        for (const { kind } of taken) {
          if (kind === 'slow') remainingMs -= 12_000;
          if (kind === 'poison' || (kind === 'flaky' && attempt === 1)) throw new Error(kind);
          if (kind === 'crash') await new Promise(() => resolve(false));
        }
      }
      const delivery = new Delivery(spec, services, async () => runner);
      deliverBatch({ spec, services, delivery, lambda, record, events: eventsInBatch(record.body) }).then(
        resolve,
        reject,
      );
    });
  }
  async function drain() {
    while (!(await receive())) expect(world.receives).toBeLessThan(200);
    return world;
  }
  return { world, receive, drain };
}

test('quick events all run in one receive, with no request to AWS', async () => {
  const world = await queued(['ok', 'ok', 'ok']).drain();
  expect(world).toMatchObject({ runs: [[0], [1], [2]], attempts: [1, 1, 1], receives: 1, requests: 0, hidden: [] });
});

test('an event that would lack its whole timeout waits for the next receive, which costs it no attempt', async () => {
  const world = await queued(['slow', 'slow', 'ok', 'ok']).drain();
  expect(world).toMatchObject({ runs: [[0], [1], [2], [3]], attempts: [1, 1, 1, 1], receives: 3, hidden: [0, 0] });
});

test('a failing event has its own attempts and dead letter, and repeats no other', async () => {
  const world = await queued(['ok', 'poison', 'flaky', 'ok']).drain();
  expect(world.runs.flat()).toEqual([0, 1, 1, 1, 2, 2, 3]);
  expect(world).toMatchObject({ attempts: [1, 1, 2, 3, 1, 2, 1], dead: [[1, 'attemptsExhausted']] });
});

test('a crash repeats the events of that receive once, and is then charged to the event that causes it', async () => {
  const world = await queued(['ok', 'ok', 'crash', 'ok']).drain();
  expect(world.runs.flat()).toEqual([0, 1, 2, 0, 1, 2, 2, 2, 2, 3]);
  expect(world.dead).toEqual([[2, 'crashed']]);
});

test('while the bucket is down, a batch that has come back waits and repeats nothing', async () => {
  const { world, receive, drain } = queued(['slow', 'ok']);
  await receive();
  world.isBucketDown = true;
  for (let receives = 0; receives < 6; receives++) expect(await receive()).toBe(false);
  expect([world.runs, world.hidden.at(-1) >= 15]).toEqual([[[0]], true]);
  world.isBucketDown = false;
  expect(await drain()).toMatchObject({ runs: [[0], [1]], dead: [] });
});

test('events that share a run are each reported', async () => {
  const { runs, lines } = await queued(['ok', 'ok', 'ok'], { combines: true }).drain();
  const finished = lines.filter(({ msg, outcome }) => msg === 'run finished' && outcome === 'done');
  expect([runs, new Set(finished.map(({ eventId }) => eventId)).size]).toEqual([[[0, 1, 2]], 3]);
});

test('if a shared run fails, each event runs alone with all its attempts', async () => {
  const world = await queued(['slow', 'poison', 'ok'], { combines: true }).drain();
  expect(world).toMatchObject({ runs: [[0, 1, 2], [0], [1], [1], [1], [2]], attempts: [1, 1, 1, 2, 3, 1] });
  expect(world.dead).toEqual([[1, 'attemptsExhausted']]);
});

test('a batch that has only waited, as for a rate limit, still shares a run', async () => {
  const world = await queued(['early', 'ok', 'ok'], { combines: true }).drain();
  expect(world).toMatchObject({ runs: [[0, 1, 2]], hidden: [40] });
});

test('a wait that may take days does not use up the receives', () => {
  const outcome = { kind: 'requeue', error: new Error('waits'), mayTakeDays: true };
  const delays = [1, 100, 86_400].map((ageSeconds) => actionFor(outcome, { receives: 1, ageSeconds }, retry, 0));
  expect(delays.map(({ afterSeconds }) => afterSeconds)).toEqual([2, 30, 1800]);
});

test('whatever fails, only the failing events are dead-lettered, in order and within their share of receives', () => {
  const kinds = fc.array(fc.constantFrom('ok', 'ok', 'slow', 'flaky', 'poison', 'crash'), { minLength: 2 });
  const share = receivesInBatch(eventFor({}), spec);
  return fc.assert(
    fc.asyncProperty(kinds, fc.boolean(), async (kinds, combines) => {
      const { runs, dead, receives } = await queued(kinds, { combines }).drain();
      const all = [...kinds.keys()];
      const failing = all.filter((index) => ['poison', 'crash'].includes(kinds[index]));
      expect(dead.map(([index]) => index)).toEqual(failing);
      const lastRuns = all.map((index) => runs.flat().lastIndexOf(index));
      expect([lastRuns.includes(-1), lastRuns]).toEqual([false, lastRuns.toSorted((a, b) => a - b)]);
      expect(receives).toBeLessThanOrEqual(kinds.length * share);
    }),
    { seed: 16, numRuns: 40 },
  );
});

test('only changes in a shared lane are batched, and none with a finalizer', () => {
  const event = eventFor({});
  const inQueue = functionSpec('f', [watchBinding({ queue: 'q' })], { retry });
  expect([receivesInBatch(event, spec), receivesInBatch(event, inQueue)]).toEqual([7, 7]);
  expect([
    receivesInBatch(event, functionSpec('f', [watchBinding()])),
    receivesInBatch(event, { ...spec, converges: true }),
    receivesInBatch({ ...event, finalizer: 'held' }, spec),
    receivesInBatch({ ...event, type: 'dev.hookline.schedule.tick' }, spec),
  ]).toEqual(Array(4).fill(undefined));
});

test('a batch is split as text, and a body that is no whole batch is left to be dead-lettered', () => {
  const events = ['{"n":9007199254740993,"s":"é]},\\""}', `{"deep":${'['.repeat(9000)}${']'.repeat(9000)}}`];
  expect(eventsInBatch(batchBody(events))).toEqual(events);
  expect(['{}', '[]', '[{},', '[{} {}]'].map(eventsInBatch)).toEqual(Array(4).fill(undefined));
});

test('batch 1 and its progress 1 open whole', async () => {
  const body = fixture('event-batch-v1');
  expect(eventsInBatch(body).map((json) => JSON.parse(json))).toEqual(JSON.parse(body));
  const letter = letterOf({ MessageId: 'm', Body: body, Attributes: { SentTimestamp: '1' } }, { queueUrls: new Map() });
  expect(letter).toMatchObject({ events: 2, hook: 'f', lane: 'hook/f', cause: 'unreported', eventId: undefined });
  const bucket = async () => ({ read: async () => fixture('batch-progress-v1') });
  const store = progressStore({ bucket, functionName: 'f' }, 'm', { getRemainingTimeInMillis: () => 9000 });
  expect(await store.read()).toMatchObject({ next: 17, receivesBefore: 2, runsSingly: true });
});
