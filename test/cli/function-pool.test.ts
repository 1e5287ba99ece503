import { randomUUID } from 'node:crypto';
import {
  ChangeMessageVisibilityCommand,
  GetQueueAttributesCommand,
  ReceiveMessageCommand,
  SendMessageCommand,
  SetQueueAttributesCommand,
} from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, test as serialTest, vi } from 'vitest';
import { FunctionHost } from '../../worker/pool/functions.ts';
import { IdleInstances } from '../../worker/pool/idle-instances.ts';
import { InstancePool } from '../../worker/pool/instance-pool.ts';
import type { LogLine } from '../../core/process/log-lines.ts';
import { isRunning } from '../../core/process/lock.ts';
import { startTestEmulator, type TestEmulator } from '../support/emulator.ts';
import { createProject } from '../support/project.ts';

/** Does what the body says on the first receive, and succeeds on any other. */
const code = (version: string) => `
  export async function handler({ Records: [{ body, messageId, attributes }] }, context) {
    const receives = Number(attributes.ApproximateReceiveCount);
    const left = context.getRemainingTimeInMillis();
    console.log(JSON.stringify({ time: '', level: 'info', msg: 'run', body, receives, left, pid: process.pid, version: '${version}' }));
    if (receives > 1) return { batchItemFailures: [] };
    if (body === 'fail') return { batchItemFailures: [{ itemIdentifier: messageId }] };
    if (body === 'throw') throw new Error('thrown');
    if (body === 'crash') process.exit(3);
    if (body === 'spin') for (;;);
    if (body === 'hang') await new Promise(() => {});
  }`;

// Each test has its own queue and processes, and mostly waits for SQS's timeouts.
const test = serialTest.concurrent;
const SETTINGS = { sharedSlots: 16, idle: { limit: 16, idleSeconds: 60 }, waitSeconds: 1, drainMs: 50 };

let emulator: TestEmulator;
beforeAll(async () => void (emulator = await startTestEmulator()));
afterAll(() => emulator.stop());

async function configOf(source: string, timeoutSeconds = 60) {
  return { dir: (await createProject({ 'index.mjs': source })).dir, env: {}, memoryMb: 128, timeoutSeconds };
}

async function startFunction(
  onTestFinished,
  { source = code('old'), timeoutSeconds = 60, maxConcurrency = 2, holdSeconds } = {},
) {
  const lines: LogLine[] = [];
  const sent = vi.fn((command) => emulator.sqs.send(command));
  const functions = new FunctionHost({ send: sent }, (line) => lines.push(line), SETTINGS);
  onTestFinished(() => functions.keepOnly([]));
  const QueueUrl = await emulator.createQueue(randomUUID(), { VisibilityTimeout: '600' });
  const definition = {
    name: 'f',
    queueUrl: QueueUrl,
    maxConcurrency,
    holdSeconds,
    config: await configOf(source, timeoutSeconds),
  };
  // A short hold must not run out while the process loads.
  await (holdSeconds ? functions.putLoaded(definition) : functions.put(definition));
  return {
    functions,
    definition,
    sent,
    runs: () => lines.flatMap(({ record }) => (record?.msg === 'run' ? [record] : [])),
    reasons: () => lines.filter(({ origin }) => origin === 'dev').map(({ record }) => record?.reason),
    send: (MessageBody: string, MessageGroupId = 'lane') =>
      emulator.sqs.send(
        new SendMessageCommand({ QueueUrl, MessageBody, MessageGroupId, MessageDeduplicationId: randomUUID() }),
      ),
    async depth() {
      const { Attributes } = await emulator.sqs.send(
        new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }),
      );
      return {
        waiting: Number(Attributes?.ApproximateNumberOfMessages),
        inFlight: Number(Attributes?.ApproximateNumberOfMessagesNotVisible),
      };
    },
  };
}

test('a held event stays hidden for longer than one hold, and is let go when its run ends', async ({
  expect,
  onTestFinished,
}) => {
  const { functions, sent, send, runs, depth } = await startFunction(onTestFinished, { holdSeconds: 4 });
  const holds = (type) =>
    sent.mock.calls.flatMap(([call]) => (call instanceof type ? call.input.VisibilityTimeout : []));
  await send('hang');
  await expect.poll(() => holds(ChangeMessageVisibilityCommand).slice(0, 5)).toEqual([4, 4, 4, 4, 4]);
  expect(holds(ReceiveMessageCommand)[0]).toBe(4);
  expect(await depth()).toEqual({ waiting: 0, inFlight: 1 });
  await expect.poll(runs).toMatchObject([{ receives: 1 }]);

  await functions.keepOnly([]);
  expect(holds(ChangeMessageVisibilityCommand).at(-1)).toBe(0);
  expect(await depth()).toEqual({ waiting: 1, inFlight: 0 });
});

test('a lane runs in order on one warm process, and its messages are deleted', async ({ expect, onTestFinished }) => {
  const { send, runs, depth } = await startFunction(onTestFinished);
  for (const body of ['a', 'b', 'c']) await send(body);
  await expect.poll(depth).toEqual({ waiting: 0, inFlight: 0 });
  await expect.poll(() => runs().map(({ body }) => body)).toEqual(['a', 'b', 'c']);
  expect(new Set(runs().map(({ pid }) => pid)).size).toBe(1);
  expect(runs()[0].left).toSatisfy((left: number) => left > 0 && left <= 60_000);
});

test.for([
  ['fail', [], true],
  ['throw', [expect.stringContaining('Error: thrown')], true],
  ['crash', ['the process exited with code 3'], false],
  ['spin', ['the process was killed after 2 s'], false],
])(
  'after "%s" the message comes back when its visibility ends',
  async ([body, expectedReasons, survives], { expect, onTestFinished }) => {
    const { definition, send, runs, reasons, depth } = await startFunction(onTestFinished, {
      timeoutSeconds: 2,
      maxConcurrency: 1,
    });
    const shortVisibility = { QueueUrl: definition.queueUrl, Attributes: { VisibilityTimeout: '2' } };
    await emulator.sqs.send(new SetQueueAttributesCommand(shortVisibility));
    await send(body);
    await expect
      .poll(() =>
        runs()
          .map(({ receives }) => receives)
          .slice(0, 2),
      )
      .toEqual([1, 2]);
    await expect.poll(depth).toEqual({ waiting: 0, inFlight: 0 });
    expect(reasons()).toEqual(expectedReasons);
    expect(isRunning(runs()[0].pid as number)).toBe(survives);
  },
);

test('code that cannot load is reported, and its message stays', async ({ expect, onTestFinished }) => {
  const { send, reasons, depth } = await startFunction(onTestFinished, { source: 'throw new Error("no")' });
  await send('a');
  await expect.poll(reasons).toEqual(['the process exited with code 1']);
  expect(await depth()).toEqual({ waiting: 0, inFlight: 1 });
});

test('nothing is received beyond maxConcurrency, and a stop hands back what was running', async ({
  expect,
  onTestFinished,
}) => {
  const { functions, definition, send, runs, depth } = await startFunction(onTestFinished, { maxConcurrency: 2 });
  for (const lane of 'abcde') await send('hang', lane);
  await expect.poll(runs).toHaveLength(2);
  expect(await depth()).toEqual({ waiting: 3, inFlight: 2 });
  functions.put({ ...definition, maxConcurrency: 3 });
  await expect.poll(runs).toHaveLength(3);

  await functions.keepOnly([]);
  expect(runs().filter(({ pid }) => isRunning(pid as number))).toEqual([]);
  const receive = new ReceiveMessageCommand({ QueueUrl: definition.queueUrl, MaxNumberOfMessages: 10 });
  expect((await emulator.sqs.send(receive)).Messages).toHaveLength(5);
});

test('busy lanes are received side by side, and a quiet queue has one receive waiting', async ({
  expect,
  onTestFinished,
}) => {
  const { sent, send, runs } = await startFunction(onTestFinished, { maxConcurrency: 8 });
  const receives = { now: 0, most: 0 };
  sent.mockImplementation(async (command) => {
    if (!(command instanceof ReceiveMessageCommand)) return emulator.sqs.send(command);
    receives.most = Math.max(receives.most, ++receives.now);
    return emulator.sqs.send(command).finally(() => receives.now--);
  });
  const lanes = Array.from({ length: 20 }, (_, index) => `lane-${index}`);
  await send('hang', 'first');
  await expect.poll(runs).toHaveLength(1);
  expect(receives.most).toBe(1);
  await Promise.all(lanes.map((lane) => send(lane, lane)));
  await expect
    .poll(() =>
      runs()
        .map(({ body }) => body)
        .sort(),
    )
    .toEqual(['hang', ...lanes].sort());
  expect(receives.most).toBeOneOf([2, 3, 4, 5]);
  await expect.poll(() => receives.now).toBe(1);
  const calls = sent.mock.calls.length;
  await expect.poll(() => sent.mock.calls.length).toBeGreaterThan(calls);
  expect(receives.now).toBe(1);
});

test('new code takes the next event, while a running one keeps its process and its folder', async ({
  expect,
  onTestFinished,
}) => {
  const { functions, definition, send, runs } = await startFunction(onTestFinished);
  await send('hang', 'a');
  await expect.poll(runs).toHaveLength(1);
  await send('quick', 'b');
  await expect.poll(runs).toHaveLength(2);

  const config = await configOf(code('new'));
  functions.put({ ...definition, config });
  await send('quick', 'b');
  await expect.poll(() => runs().map(({ version }) => version)).toEqual(['old', 'old', 'new']);
  await expect.poll(() => runs().map(({ pid }) => isRunning(pid as number))).toEqual([true, false, true]);
  expect(functions.dirsInUse).toEqual(new Set([definition.config.dir, config.dir]));
});

test.for([
  ['for too long', { limit: 5, idleSeconds: 0.1 }],
  ['with too many others', { limit: 0, idleSeconds: 600 }],
])(
  'an instance that is idle %s ends, and the next event gets a new one',
  async ([, limits], { expect, onTestFinished }) => {
    const config = await configOf('export const handler = () => process.pid');
    const pool = new InstancePool(config, new IdleInstances(limits), () => {});
    onTestFinished(() => pool.close());
    const pid = (await pool.invoke({})) as number;
    await expect.poll(() => isRunning(pid)).toBe(false);
    expect(await pool.invoke({})).not.toBe(pid);
  },
);

test('a run whose hold cannot be renewed is killed, and its event is left to come back', async ({
  expect,
  onTestFinished,
}) => {
  const { sent, send, runs, reasons } = await startFunction(onTestFinished, { maxConcurrency: 1, holdSeconds: 4 });
  sent.mockImplementation((command) =>
    command instanceof ChangeMessageVisibilityCommand && runs().length > 0
      ? Promise.reject(new Error('down'))
      : emulator.sqs.send(command),
  );
  await send('hang');
  await expect.poll(runs).toMatchObject([{ receives: 1 }, { receives: 2 }]);
  expect(reasons()).toContainEqual(expect.stringContaining('the run was killed'));
  expect(isRunning(runs()[0].pid as number)).toBe(false);
});
