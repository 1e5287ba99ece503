// Whether an event runs: during a deploy, after receives that ran nothing, and when Lambda has kept it waiting.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import {
  ChangeMessageVisibilityCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  TagQueueCommand,
} from '@aws-sdk/client-sqs';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { sqsEventOf } from '../../worker/pool/sqs-event.ts';
import { openBucket } from '../../core/aws/bucket.ts';
import { functionRevision, REVISION_TAG } from '../../core/contract/function-revision.ts';
import { retryAfter } from '../../api/index.ts';
import type { Binding, FunctionSpec } from '../../core/contract/manifest.ts';
import {
  revisionInMarker,
  startupMarker,
  startupMarkerKey,
  startupRevision,
} from '../../core/contract/startup-marker.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import { readNotes } from '../../cli/operate/retries/notes.ts';
import { failingReport, isLasting } from '../../cli/operate/status/failing.ts';
import { PAUSES_KEY } from '../../core/contract/pause.ts';
import { retriesPrefix } from '../../core/contract/bucket-layout.ts';
import { Delivery } from '../../runtime/delivery.ts';
import { openQueue } from '../../runtime/services/queue.ts';
import type { Runner } from '../../runtime/runner.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import { runRequestedEvent, startupEvent, tickEvent } from '../../watcher/events.ts';
import { FunctionPublisher } from '../../watcher/publish/function-publisher.ts';
import { batchSender } from '../../watcher/send/batch.ts';
import { startTestEmulator, type TestEmulator } from '../support/emulator.ts';
import { functionSpec } from '../support/specs.ts';

const schedule = (name: string): Binding => ({ type: 'schedule', name, schedule: '@daily' });
const specOf = (revision: string, names: string[], attempts = 1) =>
  functionSpec('f', [{ type: 'startup', name: 'boot' }, ...names.map(schedule)], {
    revision,
    retry: { attempts, firstDelaySeconds: 1, maxDelaySeconds: 1 },
  });
const OLD = specOf('old', ['kept', 'removed']);
const NEW = specOf('new', ['kept', 'added']);

let aws: TestEmulator;
beforeAll(async () => void (aws = await startTestEmulator()));
afterAll(() => aws.stop());
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** A function's queue and bucket. The test plays the stack, and Lambda's event source mapping. */
async function deployment(deployed: FunctionSpec, transport?: KubeTransport) {
  for (const [name, value] of Object.entries(aws.env)) vi.stubEnv(name, value);
  const lines: string[] = [];
  vi.spyOn(process.stdout, 'write').mockImplementation((line) => Boolean(lines.push(String(line))));
  const [QueueUrl, dlq] = [await aws.createQueue(randomUUID()), await aws.createQueue(randomUUID())];
  const bucket = openBucket(await aws.createBucket(randomUUID()), aws.s3);
  const queue = openQueue(QueueUrl, dlq);
  const hide = vi.spyOn(queue, 'hide');
  const services = { deployment: 'test', functionName: 'f', queueUrl: QueueUrl, mask: new SecretMask(), transport };
  const clients = { queue: vi.fn(async () => queue), bucket: vi.fn(async () => bucket) };
  const all = { MessageAttributeNames: ['All'], MessageSystemAttributeNames: ['All' as const] };
  let ReceiptHandle: string | undefined;

  const deploy = (spec: FunctionSpec) =>
    aws.sqs.send(new TagQueueCommand({ QueueUrl, Tags: { [REVISION_TAG]: functionRevision(spec) } }));
  await deploy(deployed);

  /** Ends the wait of the last receive, and receives the message as Lambda presents it. */
  async function receive(heldMs = 0) {
    if (ReceiptHandle)
      await aws.sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }));
    const message = (await aws.sqs.send(new ReceiveMessageCommand({ QueueUrl, ...all }))).Messages![0]!;
    ({ ReceiptHandle } = message);
    const { receivedAt, ...record } = sqsEventOf(message, 0).Records[0];
    record.attributes.ApproximateFirstReceiveTimestamp -= heldMs;
    return record;
  }

  return {
    bucket,
    queue,
    clients,
    lines,
    deploy,
    receive,
    hidden: () => hide.mock.calls.map(([, seconds]) => seconds),
    marker: async () => revisionInMarker(await bucket.read(startupMarkerKey('f'))),
    /** Through the watcher's own code. */
    async send(spec: FunctionSpec, binding: string) {
      const added = [];
      const context = { bucket, nextDeduplicationId: randomUUID, wakeUpsOf: () => undefined };
      new FunctionPublisher(spec, { add: (message) => added.push(message) } as never, context as never).send(
        eventOf(spec, binding),
      );
      await batchSender(aws.sqs, QueueUrl, bucket, () => Date.now() + 600_000)(added);
    },
    /** As the CLI does, and a watcher of an earlier release. */
    sendWithoutRevision: (event: object) =>
      aws.sqs.send(
        new SendMessageCommand({
          QueueUrl,
          MessageBody: JSON.stringify(event),
          MessageGroupId: 'g',
          MessageDeduplicationId: 'd',
        }),
      ),
    instance(spec: FunctionSpec, runner: Runner = async () => {}, load = async (): Promise<unknown> => undefined) {
      const run = vi.fn(runner);
      const delivery = new Delivery(spec, { ...services, ...clients } as never, () => load().then(() => run));
      async function take(record?: object, remainingMs = 35_000) {
        const lambda = { getRemainingTimeInMillis: () => remainingMs };
        const leaves = await delivery.deliver(record ?? (await receive()), lambda);
        return { leaves, ...JSON.parse(lines.at(-1) ?? '{}') };
      }
      return { run, take };
    },
    async causes() {
      const { Messages = [] } = await aws.sqs.send(new ReceiveMessageCommand({ QueueUrl: dlq, ...all }));
      return Messages.map(({ MessageAttributes }) => JSON.parse(MessageAttributes!.failure!.StringValue!).cause);
    },
  };
}

function eventOf(spec: FunctionSpec, name: string) {
  const hook = spec.hooks[0]!;
  const address = { deployment: 'test', hook, binding: hook.bindings.find((binding) => binding.name === name)! };
  return name === 'boot' ? startupEvent(address, spec, true, new Date()) : tickEvent(address, new Date());
}

const REQUEUED = { leaves: false, reason: expect.stringContaining('A deploy has replaced this code') };
/** The record, as if it had been queued that long ago. */
const sent = (record, msAgo: number) => ({
  ...record,
  body: JSON.stringify({ ...JSON.parse(record.body), time: new Date(Date.now() - msAgo) }),
  attributes: { ...record.attributes, SentTimestamp: Date.now() - msAgo },
});
const failing = () => Promise.reject(new Error('no'));

test('a prompt event of its own revision runs with no AWS client', async () => {
  const { send, instance, clients } = await deployment(NEW);
  await send(NEW, 'kept');
  expect(await instance(NEW).take()).toMatchObject({ leaves: true, outcome: 'done' });
  expect([clients.queue.mock.calls, clients.bucket.mock.calls]).toEqual([[], []]);
});

describe('a pause', () => {
  const PAUSES = readFileSync(new URL('../fixtures/formats/pauses-v1.json', import.meta.url), 'utf8');

  const flagged = (record) => ({ ...record, messageAttributes: { paused: { stringValue: 'true' } } });

  test('holds an event that was queued before it, and costs it no attempt', async () => {
    const { send, instance, receive, bucket, hidden } = await deployment(NEW);
    await send(NEW, 'kept');
    await bucket.write(PAUSES_KEY, PAUSES);
    const { take, run } = instance(NEW);
    for (const hours of [0.01, 1, 100]) await take(sent(await receive(), hours * 3_600_000));
    expect([run.mock.calls, hidden()]).toEqual([[], [30, 360, 1800]]);
    await bucket.delete(PAUSES_KEY);
    expect(await take()).toMatchObject({ outcome: 'done', attempt: 1 });
  });

  test('ends in a dead letter before SQS would drop the event', async () => {
    const { send, instance, receive, bucket, causes } = await deployment(NEW);
    await send(NEW, 'kept');
    await bucket.write(PAUSES_KEY, PAUSES);
    await instance(NEW).take(sent(await receive(), 13.6 * 86_400_000));
    expect(await causes()).toEqual(['expiring']);
  });

  test('is looked up once for a whole backlog, and a bucket that is down holds only a flagged event', async () => {
    const { send, instance, receive, bucket } = await deployment(NEW);
    await send(NEW, 'kept');
    const read = vi.spyOn(bucket, 'read').mockRejectedValue(new Error('down'));
    const record = await receive();
    const late = { ...record, attributes: { ...record.attributes, SentTimestamp: Date.now() - 6000 } };
    const { take, run } = instance(NEW);
    for (let events = 0; events < 3; events++) await take(late);
    expect([run.mock.calls.length, read.mock.calls.filter(([key]) => key === PAUSES_KEY).length]).toEqual([3, 1]);
    await take(flagged(record));
    expect(run).toHaveBeenCalledTimes(3);
  });

  test('holds flagged events while the bucket is down, whatever it read before', async () => {
    const { send, instance, receive, bucket } = await deployment(NEW);
    await send(NEW, 'kept');
    const { take, run } = instance(NEW);
    const record = flagged(await receive());
    await take(record);
    vi.setSystemTime(Date.now() + 6000);
    vi.spyOn(bucket, 'read').mockRejectedValue(new Error('down'));
    for (let events = 0; events < 3; events++) expect(await take(record)).toMatchObject({ leaves: false });
    expect(run).toHaveBeenCalledTimes(1);
  });
});

describe('a tick', () => {
  const spec = specOf('r', ['kept', 'other'], 4);
  const COVERED = { leaves: true, outcome: 'skipped', reason: expect.stringContaining('covered') };

  async function queued(binding = 'kept') {
    const world = await deployment(spec);
    await world.send(spec, binding);
    return { ...world, record: await world.receive() };
  }

  test('that was queued before a successful run began is skipped, on any instance', async () => {
    const { instance, record } = await queued();
    const backlog = [60_000, 40_000, 20_000].map((msAgo) => sent(record, msAgo));
    const reports = [];
    for (const tick of backlog) reports.push(await instance(spec).take(tick));
    expect(reports).toMatchObject([{ outcome: 'done' }, COVERED, COVERED]);
    expect(await instance(spec).take(sent(record, 0))).toMatchObject({ outcome: 'done' });
  });

  test('that is prompt is judged from memory alone', async () => {
    const { instance, record, clients } = await queued();
    vi.useFakeTimers({ toFake: ['Date'] });
    const { take } = instance(spec);
    expect([await take(sent(record, 2000)), await take(sent(record, 1000)), await take(sent(record, 0))]).toMatchObject(
      [{ outcome: 'done' }, COVERED, { outcome: 'done' }],
    );
    expect(clients.bucket).not.toHaveBeenCalled();
  });

  test.each<[string, Runner]>([
    ['failed', failing],
    ['was skipped', async () => ({ skipped: 'not now' })],
    ['failed as it was allowed to', async () => ({ failed: new Error('no') })],
  ])('is not covered by a run that %s', async (_, runner) => {
    const { instance, record } = await queued();
    const { take, run } = instance(spec, runner);
    for (const tick of [sent(record, 60_000), sent(record, 40_000)]) await take(tick);
    expect(run).toHaveBeenCalledTimes(2);
  });

  test("covers neither another binding's ticks nor a request to run", async () => {
    const { instance, record } = await queued();
    const request = runRequestedEvent({ deployment: 'test', hook: spec.hooks[0]! }, new Date());
    const bodies = [record.body, JSON.stringify(eventOf(spec, 'other')), JSON.stringify(request)];
    const { take, run } = instance(spec);
    for (const each of bodies.map((body) => sent({ ...record, body }, 60_000))) await take(each);
    expect(run).toHaveBeenCalledTimes(3);
  });

  test("is not covered by another revision's run", async () => {
    const { instance, record } = await queued();
    await instance(spec).take(sent(record, 60_000));
    const next = instance(specOf('next', ['kept'], 4));
    await next.take({ ...sent(record, 40_000), messageAttributes: {} });
    expect(next.run).toHaveBeenCalledOnce();
  });

  test("runs although SQS's clock is behind the cluster's", async () => {
    const { instance, record } = await queued();
    const { take, run } = instance(spec);
    for (let ticks = 0; ticks < 2; ticks++) await take({ ...sent(record, 60_000), body: sent(record, 0).body });
    expect(run).toHaveBeenCalledTimes(2);
  });

  test('runs while the bucket is out of reach', async () => {
    const { instance, record, clients } = await queued();
    clients.bucket.mockRejectedValue(new Error('down'));
    expect(await instance(spec).take(sent(record, 60_000))).toMatchObject({ leaves: true, outcome: 'done' });
  });
});

describe('during a deploy', () => {
  test.each([
    ['handler', 'added'],
    ['handler', 'kept'],
    ['handler', 'boot'],
    ['hooks', 'added'],
    ['modules', 'added'],
  ] as const)('old %s code requeues the new event "%s", which then has its first attempt', async (kind, binding) => {
    const { send, instance, marker, causes, hidden, lines } = await deployment(NEW);
    await send(NEW, binding);
    const old = instance({ ...OLD, kind });
    for (let times = 0; times < 6; times++) expect(await old.take()).toMatchObject(REQUEUED);
    expect(hidden()).toEqual([2, 4, 8, 16, 32, 60]);
    expect([old.run.mock.calls, await marker(), await causes()]).toEqual([[], undefined, []]);
    expect(lines.join()).not.toContain('CloudWatchMetrics');

    expect(await instance({ ...NEW, kind }).take()).toMatchObject({ outcome: 'done', attempt: 1, receives: 7 });
    expect(await marker()).toBe(binding === 'boot' ? startupRevision(NEW) : undefined);
  });

  test.each([
    ['old code runs the old watcher’s', NEW, OLD, OLD],
    ['new code runs the old watcher’s', NEW, NEW, OLD],
    ['code that is rolled back to runs the later watcher’s', OLD, OLD, NEW],
  ])('%s event', async (_, deployed, code, watcher) => {
    const { send, instance } = await deployment(deployed);
    await send(watcher, 'kept');
    expect(await instance(code).take()).toMatchObject({ outcome: 'done', attempt: 1 });
  });

  test('the event of a binding that is really gone is a dead letter at once', async () => {
    const { send, instance, causes } = await deployment(NEW);
    await send(OLD, 'removed');
    expect(await instance(NEW).take()).toMatchObject({ leaves: true, attempt: 1 });
    expect(await causes()).toEqual(['undeliverable']);
  });

  test('after a rollback, an instance that was requeuing takes the event', async () => {
    const { send, deploy, instance, causes } = await deployment(NEW);
    await send(NEW, 'added');
    const old = instance(OLD);
    expect(await old.take()).toMatchObject(REQUEUED);
    await deploy(OLD);
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11_000 });
    expect(await old.take()).toMatchObject({ leaves: true });
    expect(await causes()).toEqual(['undeliverable']);
  });

  test('an instance that was the current one finds out when a later event comes', async () => {
    const { send, deploy, instance, receive, queue } = await deployment(OLD);
    const asked = vi.spyOn(queue, 'deployedRevision');
    await send(NEW, 'kept');
    const [record, old] = [await receive(), instance(OLD)];
    for (let times = 0; times < 3; times++) expect(await old.take(sent(record, 0))).toMatchObject({ outcome: 'done' });
    expect(asked).toHaveBeenCalledOnce();
    await deploy(NEW);
    record.attributes.SentTimestamp = Date.now() + 11_000;
    expect(await old.take(record)).toMatchObject(REQUEUED);
  });

  test('new code neither runs nor marks the startup that the old watcher asked for', async () => {
    const { send, instance, marker } = await deployment(NEW);
    await send(OLD, 'boot');
    expect(await instance(NEW).take()).toMatchObject({ leaves: true, outcome: 'skipped' });
    expect(await marker()).toBeUndefined();
  });

  test.each([
    ['a tick', eventOf(NEW, 'added')],
    ['a startup', eventOf(NEW, 'boot')],
    ['a request', runRequestedEvent({ deployment: 'test', hook: { ...NEW.hooks[0]!, name: 'new-hook' } }, new Date())],
  ])('old code requeues %s that names no revision, if it cannot be its own', async (_, event) => {
    const { sendWithoutRevision, instance } = await deployment(NEW);
    await sendWithoutRevision(event);
    expect(await instance(OLD).take()).toMatchObject(REQUEUED);
  });

  test('an earlier startup that names no revision runs, and leaves no marker', async () => {
    const { sendWithoutRevision, instance, marker } = await deployment(NEW);
    await sendWithoutRevision(eventOf(OLD, 'boot'));
    expect(await instance(NEW).take()).toMatchObject({ outcome: 'done' });
    expect(await marker()).toBeUndefined();
  });

  test('old code requeues an event of a format that it cannot read', async () => {
    const { send, instance, receive } = await deployment(NEW);
    await send(NEW, 'kept');
    const record = await receive();
    const body = record.body.replace('"formatversion":1', '"formatversion":2');
    expect(await instance(OLD).take({ ...record, body })).toMatchObject(REQUEUED);
  });

  test('code that cannot read the tag requeues too', async () => {
    const { send, instance, queue } = await deployment(NEW);
    vi.spyOn(queue, 'deployedRevision').mockRejectedValueOnce(new Error('Rate exceeded'));
    await send(OLD, 'kept');
    const { take } = instance(NEW);
    expect(await take()).toMatchObject({ leaves: false, reason: expect.stringContaining('Rate exceeded') });
    expect(await take()).toMatchObject({ outcome: 'done', attempt: 1 });
  });

  test('a run can requeue its event, at no cost in attempts', async () => {
    const { send, instance } = await deployment(NEW);
    await send(OLD, 'kept');
    const old = instance(OLD, (run) => run.requeueIfReplaced());
    for (let times = 0; times < 4; times++) expect(await old.take()).toMatchObject({ ...REQUEUED, attempt: 1 });
    expect(await instance(NEW, (run) => run.requeueIfReplaced()).take()).toMatchObject({
      outcome: 'done',
      attempt: 1,
    });
  });
});

describe('a startup that is not over', () => {
  test.each([
    ['handler', OLD, undefined],
    ['hooks', OLD, undefined],
    ['hooks', NEW, startupRevision(NEW)],
  ] as const)(
    'leaves %s code no marker but its own, so a rollback starts up again (%#)',
    async (kind, marked, left) => {
      const { sendWithoutRevision, instance, marker, bucket } = await deployment(NEW);
      await bucket.write(startupMarkerKey('f'), startupMarker(startupRevision(marked)));
      await sendWithoutRevision({ ...eventOf(NEW, 'boot'), data: { revision: startupRevision(NEW), last: false } });
      const { take } = instance({ ...NEW, kind }, async () => void expect(await marker()).toBe(left));
      expect(await take()).toMatchObject({ outcome: 'done' });
      expect(await marker()).toBe(left);
    },
  );

  test('keeps the marker if its event is a redriven one, which no last event follows', async () => {
    const { sendWithoutRevision, instance, marker, bucket, receive } = await deployment(NEW);
    await bucket.write(startupMarkerKey('f'), startupMarker(startupRevision(NEW)));
    await sendWithoutRevision({ ...eventOf(NEW, 'boot'), data: { revision: startupRevision(NEW), last: false } });
    const record = { ...(await receive()), messageAttributes: { replay: { stringValue: 'redrive' } } };
    expect(await instance(NEW).take(record)).toMatchObject({ outcome: 'done' });
    expect(await marker()).toBe(startupRevision(NEW));
  });
});

describe('a function that does not load', () => {
  test("spends none of the hook's attempts", async () => {
    const { send, instance } = await deployment(NEW);
    await send(NEW, 'kept');
    const { take } = instance(NEW, undefined, failing);
    for (let times = 0; times < 3; times++) expect(await take()).toMatchObject({ retryInSeconds: 60 });
    expect(await instance(NEW).take()).toMatchObject({ outcome: 'done', attempt: 1 });
  });

  test('in time dead-letters its startup with the reason, and writes no marker', async () => {
    const { send, instance, marker, causes } = await deployment(NEW);
    await send(NEW, 'boot');
    const { take } = instance(NEW, undefined, () => new Promise(() => {}));
    const reason = 'The function does not load: No answer came in time';
    for (const outcome of ['retry', 'retry', 'retry', 'deadLetter'])
      expect(await take(undefined, 4001)).toMatchObject({ outcome, reason });
    expect([await marker(), await causes()]).toEqual([undefined, ['attemptsExhausted']]);
  });

  test('because its process dies has crashed', async () => {
    const { send, instance, causes } = await deployment(NEW);
    await send(NEW, 'kept');
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    for (let crashes = 0; crashes < 2; crashes++) {
      await new Promise((started) => void instance(NEW, undefined, () => new Promise(() => started(true))).take());
    }
    await instance(NEW, undefined, failing).take();
    expect(await causes()).toEqual(['crashed']);
  });
});

describe('a run that fails', () => {
  const spec = specOf('r', ['kept'], 1);
  const calling = (transport: KubeTransport) => () => transport.json<void>({ path: '/api' });

  /** An API server that gives one answer to a run, and another to the question whether it is ready. */
  async function apiServer(toRun: number | 'reset', toReadiness: number | 'reset' | 'silence') {
    const server = createServer((request, response) => {
      const answer = request.url === '/readyz' ? toReadiness : toRun;
      if (answer === 'reset') request.socket.destroy();
      else if (answer !== 'silence') response.writeHead(answer).end('{}');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const access = { server: `http://127.0.0.1:${server.address().port}`, options: {} };
    return new KubeTransport({ access: async () => access, forget() {} });
  }

  test.for([
    ['reset', 200],
    [401, 200],
    [429, 200],
    [503, 200],
    [500, 500],
    [403, 'reset'],
  ] as const)('with %s while readiness gives %s spends no attempt, and backs off', async ([toRun, toReadiness]) => {
    const transport = await apiServer(toRun, toReadiness);
    const { send, instance, hidden, causes } = await deployment(spec, transport);
    await send(spec, 'kept');
    const { take } = instance(spec, calling(transport));
    for (let runs = 0; runs < 4; runs++) expect(await take()).toMatchObject({ leaves: false, outcome: 'retry' });
    expect(hidden().map((seconds) => Math.floor(Math.log2(seconds)))).toEqual([0, 1, 2, 3]);
    expect(await instance(spec).take()).toMatchObject({ outcome: 'done', attempt: 1 });
    expect(await causes()).toEqual([]);
  });

  test('leaves a note for status until its lane has moved on, unless it asked for its retry', async () => {
    const patient = specOf('r', ['kept'], 9);
    const { send, instance, bucket } = await deployment(patient);
    const read = async (now = Date.now()) => failingReport(patient, await readNotes(bucket, patient, now), now);
    await send(patient, 'kept');
    await instance(patient, failing).take();
    expect(isLasting((await read())!, Date.now())).toBe(false);
    for (let runs = 0; runs < 2; runs++) await instance(patient, failing).take();
    expect(await read()).toMatchObject({ hook: 'f', lanes: 1, failures: 3, reason: 'no' });
    expect([isLasting((await read())!, Date.now()), await read(Date.now() + 600_000)]).toEqual([true, undefined]);
    await instance(patient, () => Promise.reject(retryAfter(5))).take();
    expect(await read()).toBeUndefined();
    await instance(patient, failing).take();
    await instance(patient).take();
    expect(await bucket.list(retriesPrefix('f'))).toEqual([]);
  });

  test('is a metric for the alarm once it has lasted two minutes', async () => {
    const patient = specOf('r', ['kept'], 9);
    const { send, instance, lines } = await deployment(patient);
    await send(patient, 'kept');
    const counted = [];
    for (const seconds of [0, 100, 30]) {
      vi.setSystemTime(Date.now() + seconds * 1000);
      await instance(patient, failing).take();
      counted.push(lines.filter((line) => line.includes('"LastingFailures":1')).length);
    }
    expect(counted).toEqual([0, 0, 1]);
  });

  test('is not taken for a crash when its note cannot be read', async () => {
    const patient = specOf('r', ['kept'], 9);
    const { send, instance, bucket, lines } = await deployment(patient);
    await send(patient, 'kept');
    await instance(patient, failing).take();
    vi.spyOn(bucket, 'read').mockRejectedValueOnce(new Error('slow'));
    expect(await instance(patient).take()).toMatchObject({ outcome: 'done', attempt: 2 });
    expect(lines.join()).not.toContain('without a report');
  });

  test('by a crash is noted by the next run, before that can crash too', async () => {
    const patient = specOf('r', ['kept'], 9);
    const { send, instance, receive, bucket } = await deployment(patient);
    await send(patient, 'kept');
    await receive();
    let during;
    const read = () => readNotes(bucket, patient, Date.now());
    await instance(patient, async () => void (during = await read())).take();
    expect(during.notes).toMatchObject([
      { state: 'unreported', failures: 1, reason: expect.stringContaining('crashed') },
    ]);
    expect(isLasting(failingReport(patient, during, Date.now())!, Date.now())).toBe(true);
    // Making it visible now would start a second run beside this one.
    expect(during.notes[0].receiptHandle).toBeUndefined();
    expect((await read()).notes).toEqual([]);
  });

  test('in any way while the API server is silent spends no attempt', async () => {
    const { send, instance } = await deployment(spec, await apiServer(200, 'silence'));
    await send(spec, 'kept');
    expect(await instance(spec, failing).take(undefined, 5000)).toMatchObject({ outcome: 'retry' });
  });

  test.for([
    [500, 200],
    [504, 200],
    [422, 403],
  ] as const)('with %s while readiness gives %s is dead-lettered on time', async ([toRun, toReadiness]) => {
    const transport = await apiServer(toRun, toReadiness);
    const { send, instance, causes } = await deployment(spec, transport);
    await send(spec, 'kept');
    await instance(spec, calling(transport)).take();
    expect(await causes()).toEqual(['attemptsExhausted']);
  });
});

describe('attempts', () => {
  const spec = specOf('r', ['kept'], 4);

  test('of the receives that ran nothing, only the first counts', async () => {
    const { send, instance, receive, causes } = await deployment(spec);
    await send(spec, 'kept');
    const { take, run } = instance(spec, failing);
    for (const outcome of ['retry', 'retry', 'deadLetter']) {
      for (let throttles = 0; throttles < 10; throttles++) await receive();
      expect(await take()).toMatchObject({ outcome });
    }
    expect(run.mock.calls.map(([{ context }]) => context.attempt)).toEqual([2, 3, 4]);
    expect(await causes()).toEqual(['attemptsExhausted']);
  });

  test('that a deploy has lowered give an event one more run, and no blame for a crash', async () => {
    const [patient, strict] = [specOf('r', ['kept'], 9), specOf('r', ['kept'], 1)];
    const { send, instance, deploy, causes } = await deployment(patient);
    await send(patient, 'kept');
    for (let runs = 0; runs < 4; runs++) await instance(patient, failing).take();
    await deploy(strict);
    expect(await instance(strict, failing).take()).toMatchObject({ outcome: 'deadLetter', reason: 'no' });
    expect(await causes()).toEqual(['attemptsExhausted']);
  });

  test('a handler with one attempt runs, however long Lambda could not invoke it', async () => {
    const { send, instance, receive } = await deployment(NEW);
    await send(NEW, 'kept');
    for (let failures = 0; failures < 20; failures++) await receive();
    expect(await instance(NEW).take()).toMatchObject({ outcome: 'done' });
  });

  test('an event whose runs never report back is dead-lettered without another', async () => {
    const { send, instance, causes } = await deployment(spec);
    await send(spec, 'kept');
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    for (let crashes = 0; crashes < 5; crashes++) {
      await new Promise((started) => void instance(spec, () => new Promise(() => started(true))).take());
    }
    const { take, run } = instance(spec);
    expect(await take()).toMatchObject({ leaves: true });
    expect([run.mock.calls, await causes()]).toEqual([[], ['crashed']]);
  });

  test('one count that fails after many receives exhausts nothing', async () => {
    const { send, instance, receive, bucket } = await deployment(spec);
    // The lane's note, the pauses and the count.
    const read = vi.spyOn(bucket, 'read');
    for (let reads = 0; reads < 3; reads++) read.mockRejectedValueOnce(new Error('down'));
    await send(spec, 'kept');
    for (let throttles = 0; throttles < 9; throttles++) await receive();
    const { take } = instance(spec, failing);
    expect([await take(), await take()]).toMatchObject([{ outcome: 'retry' }, { outcome: 'retry', attempt: 2 }]);
  });

  test('a last attempt that times out with less than its time gets one more', async () => {
    const { send, instance } = await deployment(NEW);
    await send(NEW, 'kept');
    const { take } = instance(NEW, ({ context }) => once(context.signal, 'abort').then(() => {}));
    for (const outcome of ['retry', 'deadLetter']) expect(await take(undefined, 4001)).toMatchObject({ outcome });
  });

  test('while the bucket refuses, receives stand in for attempts, and prove no crash', async () => {
    const { send, instance, receive, bucket } = await deployment(spec);
    vi.spyOn(bucket, 'write').mockRejectedValue(new Error('down'));
    await send(spec, 'kept');
    for (let throttles = 0; throttles < 9; throttles++) await receive();
    expect(await instance(spec).take()).toMatchObject({ outcome: 'done', attempt: 10 });
  });
});

describe('the visibility timeout', () => {
  test('of an event that Lambda has kept waiting is extended before its run', async () => {
    const { send, instance, receive, hidden } = await deployment(NEW);
    await send(NEW, 'kept');
    const { take } = instance(NEW, async () => void expect(hidden()).toEqual([65]));
    expect(await take(await receive(60_000))).toMatchObject({ outcome: 'done' });
  });

  test('may have ended, and then no run starts beside the next receive’s', async () => {
    const { send, instance, receive, hidden } = await deployment(NEW);
    await send(NEW, 'kept');
    const late = await receive(64_000);
    await receive();
    const { take, run } = instance(NEW);
    expect(await take(late)).toMatchObject({ leaves: false, reason: expect.stringContaining('did not start') });
    expect([run.mock.calls, hidden()]).toEqual([[], [65]]);
  });

  test('is not waited for until the invocation ends', async () => {
    const { send, instance, receive, queue } = await deployment(NEW);
    await send(NEW, 'kept');
    vi.spyOn(queue, 'hide').mockReturnValue(new Promise(() => {}));
    expect((await instance(NEW).take(await receive(60_000), 6000)).reason).toContain('did not start');
  });

  test('is extended during a long run, and the retry’s delay comes after that', async () => {
    const spec = specOf('r', ['kept'], 2);
    const { send, instance, receive, hidden } = await deployment(spec);
    await send(spec, 'kept');
    const record = await receive();
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    const { take } = instance(spec, async () => {
      expect(hidden()).toEqual([]);
      vi.advanceTimersByTime(21_000);
      throw retryAfter(7);
    });
    await take(record);
    expect(hidden()).toEqual([65, 7]);
  });

  test("in a worker is the poller's to extend, and a long run shortens the retry's delay", async () => {
    const spec = { ...specOf('r', ['kept'], 2), pod: { replicas: 1 } };
    const { send, instance, receive, hidden } = await deployment(spec);
    await send(spec, 'kept');
    const record = { ...(await receive()), receivedAt: Date.now() - 3 * 3600_000 };
    const { retryInSeconds } = await instance(spec, () => Promise.reject(retryAfter(39_600))).take(record);
    expect(hidden()).toEqual([retryInSeconds]);
    expect(Math.round(retryInSeconds / 3600)).toBe(9);
  });
});
