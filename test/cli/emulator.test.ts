import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { ReceiveMessageCommand, SendMessageBatchCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startTestEmulator, type TestEmulator } from '../support/emulator.ts';

describe('the emulator', () => {
  let emulator: TestEmulator;
  beforeAll(async () => void (emulator = await startTestEmulator()));
  afterAll(() => emulator.stop());

  test('takes a batch of 1 MiB, and not a byte more', async () => {
    const QueueUrl = await emulator.createQueue('large');
    const send = (...sizes: number[]) => {
      const Entries = sizes.map((size, n) => ({
        Id: `${n}`,
        MessageBody: '"'.repeat(size),
        MessageGroupId: `${n}`,
        MessageDeduplicationId: `${n}`,
      }));
      return emulator.sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
    };
    await expect(send(2 ** 19, 2 ** 19 + 1)).rejects.toMatchObject({ name: 'BatchRequestTooLong' });
    await send(2 ** 19, 2 ** 19);
    const { Messages } = await emulator.sqs.send(new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10 }));
    expect(Messages?.map(({ Body }) => Body?.length)).toEqual([2 ** 19, 2 ** 19]);
  });

  test("gives a queue a URL at the emulator's own address", async () => {
    expect(new URL(await emulator.createQueue('near')).origin).toBe(emulator.endpoint);
  });

  test('takes the characters that SQS takes', async () => {
    const target = { QueueUrl: await emulator.createQueue('text'), MessageGroupId: 'a', MessageDeduplicationId: 'a' };
    const send = (MessageBody: string) => emulator.sqs.send(new SendMessageCommand({ ...target, MessageBody }));
    await expect(send('é 🙂 \t\n')).resolves.toHaveProperty('MessageId');
    for (const refused of ['\u0000', '\uFFFE', '\uD83D']) await expect(send(refused)).rejects.toThrow(/character/i);
  });

  test('keeps an object of 12 MB whole', async () => {
    const object = { Bucket: await emulator.createBucket('large'), Key: 'events/one/a.json' };
    const Body = JSON.stringify('é🙂'.repeat(2_000_000));
    await emulator.s3.send(new PutObjectCommand({ ...object, Body, ContentType: 'application/json' }));
    const stored = await emulator.s3.send(new GetObjectCommand(object));
    expect((await stored.Body?.transformToString()) === Body).toBe(true);
  });
});
