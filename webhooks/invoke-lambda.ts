// Lambda's Invoke, with the SDK's credentials, endpoint and signer but not its middleware, which doubles a review's cost.
import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { clientSettings } from '../core/aws/settings.ts';
import { keepAliveAgents } from '../core/lib/agents.ts';
import { parseJson } from '../core/lib/json.ts';
import type { Invoke } from './forward.ts';

/** One more try covers a brief throttle, and a connection that Lambda closed as it was used. */
const RETRY_MS = 50;

interface Reply {
  readonly response: IncomingMessage;
  readonly content: unknown;
}

export function lambdaInvoker(): Invoke {
  const { config } = new LambdaClient(clientSettings());
  const { httpAgent, httpsAgent } = keepAliveAgents();
  let endpoint: Promise<URL> | undefined;

  async function send(name: string, body: string, signal: AbortSignal): Promise<Reply> {
    const { protocol, host, hostname, port, pathname } = await (endpoint ??= endpointOf(config));
    const path = `${pathname.replace(/\/$/, '')}/2015-03-31/functions/${encodeURIComponent(name)}/invocations`;
    const unsigned = { method: 'POST', protocol, hostname, path, body, headers: { host } };
    const { headers } = await (await config.signer()).sign(unsigned);
    const [client, agent] = protocol === 'http:' ? [http, httpAgent] : [https, httpsAgent];
    const request = client.request({ method: 'POST', hostname, port, path, headers, agent, signal });
    // An error after the headers ends the response too.
    const [response] = (await once(request.on('error', () => {}).end(body), 'response')) as [IncomingMessage];
    return { response, content: parseJson(await text(response)) };
  }

  return async ({ lambda: name }, event, signal) => {
    if (name === undefined) throw new Error('It has no Lambda');
    const body = JSON.stringify(event);
    const first = await send(name, body, signal).catch(() => undefined);
    if (first && !isWorthRetrying(first)) return answerIn(first);
    await sleep(RETRY_MS, undefined, { signal });
    return answerIn(await send(name, body, signal));
  };
}

async function endpointOf(config: LambdaClient['config']): Promise<URL> {
  const [Region, UseFIPS, UseDualStack] = await Promise.all([
    config.region(),
    config.useFipsEndpoint(),
    config.useDualstackEndpoint(),
  ]);
  const Endpoint = process.env.AWS_ENDPOINT_URL_LAMBDA || process.env.AWS_ENDPOINT_URL || undefined;
  return config.endpointProvider({ Region, UseFIPS, UseDualStack, Endpoint }).url;
}

const isWorthRetrying = ({ response: { statusCode = 0 } }: Reply): boolean => statusCode === 429 || statusCode >= 500;

function answerIn({ response: { statusCode, headers }, content }: Reply): unknown {
  const { message, Message, errorType } = (content ?? {}) as Record<string, string | undefined>;
  if (statusCode !== 200) {
    const type = String(headers['x-amzn-errortype'] ?? statusCode).split(':')[0];
    throw new Error(`Lambda answered ${type}: ${message ?? Message ?? 'it gave no reason'}`);
  }
  if (!headers['x-amz-function-error']) return content;
  // The error's message has not been through the function's mask for secrets.
  throw new Error(`Its Lambda failed with ${errorType ?? 'an error'}, and its log says why`);
}
