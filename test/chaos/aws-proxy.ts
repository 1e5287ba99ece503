import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import type { Queued, Saved } from './checker.ts';
import type { Random } from './random.ts';

const SQS_FAULTS = ['error', 'throttle', 'partial', 'lostAnswer', 'none'] as const;
const S3_FAULTS = ['error', 'throttle', 'lostAnswer', 'none'] as const;

/** Stands before the emulator. It fails calls when told to, and notes each event that a queue accepts. */
export async function startAwsProxy(endpoint: string, random: Random, { checkpoints = true } = {}) {
  const agent = new http.Agent({ keepAlive: true });
  const queued: Queued[] = [];
  const accepted = new Set<string>();
  const saved: Saved[] = [];
  const faults = { sqs: false, s3: false, holdSends: undefined as Promise<unknown> | undefined };
  const counts = { injected: 0, heldSends: 0, batched: 0 };

  function forward({ url, method, headers: { expect, ...headers } }: http.IncomingMessage, body: Buffer) {
    return new Promise<{ status: number; headers: http.IncomingHttpHeaders; body: Buffer }>((resolve, reject) => {
      const options = { agent, method, headers: { ...headers, 'content-length': body.length } };
      http
        .request(endpoint + url, options, (answer) =>
          buffer(answer).then(
            (bytes) => resolve({ status: answer.statusCode!, headers: answer.headers, body: bytes }),
            reject,
          ),
        )
        .on('error', reject)
        .end(body);
    });
  }

  async function sendBatch(request: http.IncomingMessage, body: Buffer, failSome: boolean) {
    const { Entries, ...rest } = JSON.parse(body.toString());
    const refused = Entries.filter(() => failSome && random.chance(0.5));
    const passed = Entries.filter((entry: unknown) => !refused.includes(entry));
    const answer =
      passed.length > 0 && (await forward(request, Buffer.from(JSON.stringify({ ...rest, Entries: passed }))));
    const { Successful = [] } = answer ? JSON.parse(answer.body.toString()) : {};
    for (const { Id } of Successful) {
      const { MessageBody, MessageDeduplicationId } = passed.find((entry: { Id: string }) => entry.Id === Id);
      // SQS drops a message that is sent again, and reports success. Were its events others, they would count as lost.
      const send = `${MessageDeduplicationId} ${MessageBody}`;
      if (accepted.has(send)) continue;
      accepted.add(send);
      const events = [JSON.parse(MessageBody)].flat();
      if (events.length > 1) counts.batched += events.length;
      for (const { id, hook, type, data } of events.filter(({ type }) => !type.endsWith('wakeup'))) {
        const term = parseInt(MessageDeduplicationId);
        const step = data.object && Number(data.object.data.step);
        queued.push({ id, hook, uid: data.ref.uid, isDeletion: type.endsWith('deleted'), step, term, at: Date.now() });
      }
    }
    const Failed = refused.map(({ Id }: { Id: string }) => ({
      Id,
      Code: 'InternalError',
      Message: 'injected',
      SenderFault: false,
    }));
    return {
      status: 200,
      headers: { 'content-type': 'application/x-amz-json-1.0' },
      body: JSON.stringify({ Successful, Failed }),
    };
  }

  async function answer(request: http.IncomingMessage, response: http.ServerResponse) {
    const body = await buffer(request);
    const operation = request.headers['x-amz-target'] as string | undefined;
    const isSend = operation?.endsWith('SendMessageBatch');
    const term = request.method === 'PUT' && /\/checkpoints\/(\d+)\//.exec(request.url!)?.[1];
    const noteCheckpoint = () => term && saved.push({ term: Number(term), at: Date.now() });
    if (term && !checkpoints) return (noteCheckpoint(), response.end());
    const fault = operation ? faults.sqs && random.pick(SQS_FAULTS) : faults.s3 && random.pick(S3_FAULTS);
    if (fault && fault !== 'none') counts.injected++;
    if (fault === 'error') return response.writeHead(500).end();
    if (fault === 'throttle') {
      if (operation)
        return response.writeHead(400).end('{"__type":"com.amazonaws.sqs#RequestThrottled","message":"injected"}');
      return response.writeHead(503).end('<Error><Code>SlowDown</Code><Message>injected</Message></Error>');
    }
    if (isSend && faults.holdSends) {
      counts.heldSends++;
      await faults.holdSends;
    }
    const result = isSend ? await sendBatch(request, body, fault === 'partial') : await forward(request, body);
    noteCheckpoint();
    if (fault === 'lostAnswer') return response.destroy();
    response.writeHead(result.status, result.headers).end(result.body);
  }

  const server = http.createServer(
    (request, response) => void answer(request, response).catch(() => response.destroy()),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    queued,
    saved,
    faults,
    counts,
    stop() {
      agent.destroy();
      server.close().closeAllConnections();
    },
  };
}
