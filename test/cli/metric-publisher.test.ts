import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { CloudWatchClient } from '@aws-sdk/client-cloudwatch';
import { expect, onTestFinished, test } from 'vitest';
import { embeddedMetricLines } from '../../core/contract/metrics.ts';
import { createLogger } from '../../core/lib/log.ts';
import { MetricPublisher } from '../../core/aws/metric-publisher.ts';

test('metrics outlast an outage, and a request that CloudWatch will never take holds up no other', async () => {
  const taken = [];
  let isDown = true;
  const server = createServer(async (request, response) => {
    const { Namespace } = await json(request);
    const type = isDown ? 'InternalServiceFault' : Namespace === 'Bad' && 'InvalidParameterValueException';
    if (!isDown) taken.push(Namespace);
    response.writeHead(type ? (isDown ? 500 : 400) : 200).end(JSON.stringify(type ? { __type: type } : {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };
  const warnings = [];
  const client = new CloudWatchClient({ endpoint, region: 'us-east-1', credentials, maxAttempts: 1 });
  const publisher = new MetricPublisher(client, createLogger({ write: (line) => warnings.push(JSON.parse(line)) }));
  for (const namespace of ['Bad', 'Good'])
    publisher.add(embeddedMetricLines(namespace, {}, [{ name: 'Size', unit: 'Bytes', values: [1] }], 0)[0]);
  await publisher.flush(60_000);
  isDown = false;
  await publisher.flush(60_000);
  await publisher.stop();
  expect(taken).toEqual(['Bad', 'Good']);
  expect(warnings.map(({ requestsKept }) => requestsKept)).toEqual([2, 0]);
});
