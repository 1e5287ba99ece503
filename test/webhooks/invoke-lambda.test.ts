import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { expect, onTestFinished, test, vi } from 'vitest';
import { emulatorVariables } from '../../local/aws/clients.ts';
import { lambdaInvoker } from '../../webhooks/invoke-lambda.ts';

const event = { review: { version: 1, timeLimitMs: 1000, body: '{"é":1}' } } as const;
const route = { function: 'f', lambda: 'Stack-Fn_1', concurrency: 1 };
const THROTTLE = [429, { 'x-amzn-errortype': 'TooManyRequestsException:' }, '{"message":"Rate Exceeded."}'];
const ALLOWED = [200, {}, '{"outcome":"allowed"}'];

/** Gives these answers in turn. */
async function lambda(...answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { method, url: path, headers } = request;
    requests.push({ method, path, headers, body: await text(request) });
    const answer = answers.shift();
    if (answer === 'reset') request.socket.destroy();
    else response.writeHead(answer[0], answer[1]).end(answer[2]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const variables = { ...emulatorVariables(`http://127.0.0.1:${server.address().port}`), AWS_SESSION_TOKEN: 'session' };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });
  return { requests, invoke: () => lambdaInvoker()(route, event, new AbortController().signal) };
}

test("it sends the SDK's request, signed as it arrives", async () => {
  const { requests, invoke } = await lambda(ALLOWED, ALLOWED);
  expect(await invoke()).toEqual({ outcome: 'allowed' });
  const sdk = new LambdaClient();
  await sdk.send(new InvokeCommand({ FunctionName: route.lambda, Payload: JSON.stringify(event) }));
  const [{ headers, ...own }, theirs] = requests;
  expect(theirs).toMatchObject({ ...own, headers: { host: headers.host, 'x-amz-security-token': 'session' } });

  const signingDate = new Date(headers['x-amz-date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  const again = await (await sdk.config.signer()).sign({ ...own, headers: { host: headers.host } }, { signingDate });
  expect(headers).toMatchObject(again.headers);
  expect(headers.authorization).toContain('/lambda/aws4_request');
});

test.for([THROTTLE, 'reset'].map((first) => [first]))('it tries once more after %j', async ([first]) => {
  expect(await (await lambda(first, ALLOWED)).invoke()).toEqual({ outcome: 'allowed' });
});

test.for([
  [[THROTTLE, THROTTLE], 'Lambda answered TooManyRequestsException: Rate Exceeded.'],
  [[[403, {}, '{"Message":"not authorized"}']], 'Lambda answered 403: not authorized'],
  [
    [[200, { 'x-amz-function-error': 'Unhandled' }, '{"errorType":"Runtime.ExitError","errorMessage":"hunter2"}']],
    'Its Lambda failed with Runtime.ExitError, and its log says why',
  ],
])('after %j it fails with the reason', async ([answers, message]) => {
  const { requests, invoke } = await lambda(...answers);
  await expect(invoke()).rejects.toThrow(new Error(message));
  expect(requests).toHaveLength(answers.length);
});
