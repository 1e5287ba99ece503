import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { Agent, createServer, request as forward, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export type Gateway = Awaited<ReturnType<typeof startGateway>>;

interface Entry {
  Id?: string;
  MessageBody: string;
  MessageGroupId: string;
}

/** The emulator refuses a body over 11 MiB, which S3 takes. */
const MAX_EMULATED_BYTES = 10_000_000;

/**
 * One subject's way to AWS. It counts requests, and can delay or refuse those to SQS. Unless `queues` is set it
 * answers sends itself and keeps no message, so that the emulator's speed is no part of a measurement.
 */
export async function startGateway(emulator: string, { queues = false, secret = '' } = {}) {
  const agent = new Agent({ keepAlive: true });
  /** By path. The emulator has an empty object in the place of each, so that it is listed. */
  const largeObjects = new Map<string, Buffer>();
  const gateway = {
    endpoint: '',
    /** The round trip to SQS, and to S3 too if `delaysS3` is set. */
    delayMs: 0,
    delaysS3: false,
    isDown: false,
    /** By operation, such as `SendMessageBatch` or `S3 PUT checkpoints`. */
    requests: {} as Record<string, number>,
    sendRequests: 0,
    /** As SQS bills them: each 64 KB of a request counts as one. */
    billedSends: 0,
    events: 0,
    /** The label `step` of the last Pod in each message group. */
    steps: new Map<string, string>(),
    /** The names in each call of PutMetricData. */
    metrics: [] as string[][],
    stop() {
      agent.destroy();
      server.close().closeAllConnections();
    },
  };

  function count(entries: Entry[]) {
    gateway.sendRequests++;
    gateway.billedSends += Math.ceil(entries.reduce((sum, { MessageBody }) => sum + MessageBody.length, 0) / 65_536);
    for (const { MessageBody: body, MessageGroupId } of entries) {
      // An array holds several events of one lane. Parsing it would make the gateway the bottleneck.
      const events = body.startsWith('[') ? body.split('"specversion":').length - 1 : 1;
      const lastStep = body.slice(events > 1 ? body.lastIndexOf('"step":"') : 0);
      gateway.events += events;
      gateway.steps.set(MessageGroupId, /"step":"(\w+)"/.exec(lastStep)?.[1] ?? '');
    }
  }

  async function answer(request: IncomingMessage, response: ServerResponse, body: Buffer) {
    const isSqs = request.headers.authorization?.includes('/sqs/');
    const isMetrics = request.headers.authorization?.includes('/monitoring/');
    const target = String(request.headers['x-amz-target'] ?? '').split('.')[1];
    const operation = isMetrics ? 'PutMetricData' : (target ?? `S3 ${request.method} ${request.url!.split(/[/?]/)[2]}`);
    if (isSqs && gateway.isDown) return response.destroy();
    gateway.requests[operation] = (gateway.requests[operation] ?? 0) + 1;
    const reply = (json: object) => response.end(JSON.stringify(json));
    const travel = () => ((isSqs || gateway.delaysS3) && gateway.delayMs > 0 ? sleep(gateway.delayMs / 2) : undefined);

    if (operation === 'GetSecretValue') return reply({ SecretString: secret });
    if (isMetrics) {
      gateway.metrics.push(JSON.parse(String(body)).MetricData.map((datum: never) => datum['MetricName']));
      return reply({});
    }
    await travel();
    if (operation.startsWith('SendMessage')) {
      const input = JSON.parse(String(body));
      count(input.Entries ?? [input]);
      if (!queues) {
        await travel();
        return reply(input.Entries ? { Successful: input.Entries.map(receiptFor), Failed: [] } : receiptFor(input));
      }
    }
    const [{ method }, path] = [request, request.url!.split('?')[0]!];
    if (method === 'GET' && largeObjects.has(path)) return response.end(largeObjects.get(path));
    const isLarge = method === 'PUT' && body.length > MAX_EMULATED_BYTES;
    if (isLarge) largeObjects.set(path, body);
    const headers = isLarge ? { 'content-type': 'application/json' } : request.headers;
    forward(emulator + request.url, { method, headers, agent }, async (from) => {
      await travel();
      from.on('error', () => response.destroy()).pipe(response.writeHead(from.statusCode!, from.headers));
    })
      .on('error', () => response.destroy())
      .end(isLarge ? '{}' : body);
  }

  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk)).on('end', () => answer(request, response, Buffer.concat(chunks)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  gateway.endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return gateway;
}

function receiptFor({ Id, MessageBody }: Entry) {
  return { Id, MessageId: 'accepted', MD5OfMessageBody: createHash('md5').update(MessageBody).digest('hex') };
}
