// Lambda's Invoke, with the SDK's credentials, endpoint and signer but not its middleware, which adds 1 ms to a review.
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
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
  // The signer asks for the credentials at each request, so it gets renewed ones.
  const ready = Promise.all([endpointOf(config), config.signer()]);

  async function send(name: string, body: string, signal: AbortSignal): Promise<Reply> {
    const [{ protocol, host, hostname, port, pathname }, signer] = await ready;
    const path = `${pathname.replace(/\/$/, '')}/2015-03-31/functions/${encodeURIComponent(name)}/invocations`;
    const unsigned = { method: 'POST', protocol, hostname, path, body, headers: { host } };
    const { headers } = await signer.sign(unsigned);
    signal.throwIfAborted();
    const [client, agent] = protocol === 'http:' ? [http, httpAgent] : [https, httpsAgent];
    return replyTo(client.request({ method: 'POST', hostname, port, path, headers, agent }).end(body), signal);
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

function replyTo(request: ClientRequest, signal: AbortSignal): Promise<Reply> {
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => request.destroy());
    request.on('error', reject).on('response', (response) => {
      let text = '';
      response.setEncoding('utf8').on('data', (part: string) => (text += part));
      response.on('error', reject).on('end', () => resolve({ response, content: parseJson(text) }));
    });
  });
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
