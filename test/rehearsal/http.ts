import { once } from 'node:events';
import { request, type IncomingHttpHeaders, type RequestListener, type Server } from 'node:http';
import { request as requestOverTls, type RequestOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { messageOf } from '../../core/lib/errors.ts';

export interface JsonRequest<Body> {
  readonly method: string;
  readonly path: string;
  readonly authorization: string | undefined;
  readonly body: Body;
}

/** Unlike `fetch`, it waits for as long as a Lambda may run. */
export async function post(url: string, body: unknown): Promise<{ status: number; text: string }> {
  const sent = request(url, { method: 'POST', agent: false, headers: { 'content-type': 'application/json' } });
  const [response] = await once(sent.end(JSON.stringify(body)), 'response');
  return { status: response.statusCode, text: await text(response) };
}

export async function postOverTls(
  url: string,
  body: unknown,
  { headers, ...options }: RequestOptions,
): Promise<{ status: number; text: string; headers: IncomingHttpHeaders }> {
  const sent = requestOverTls(url, {
    ...options,
    method: 'POST',
    agent: false,
    headers: { ...headers, 'content-type': 'application/json' },
  });
  const [response] = await once(sent.end(JSON.stringify(body)), 'response');
  return { status: response.statusCode, text: await text(response), headers: response.headers };
}

export async function postJson<Answer>(url: string, body: unknown): Promise<Answer> {
  const answer = await post(url, body);
  if (answer.status !== 200) throw new Error(`${url} answered ${answer.status}: ${answer.text}`);
  return JSON.parse(answer.text);
}

export function jsonListener<Body>(answer: (request: JsonRequest<Body>) => Promise<unknown>): RequestListener {
  return async (incoming, response) => {
    const { method = '', url = '', headers } = incoming;
    response.setHeader('content-type', 'application/json');
    try {
      const body = JSON.parse((await text(incoming)) || 'null');
      const result = await answer({ method, path: url.split('?')[0]!, authorization: headers.authorization, body });
      response.end(JSON.stringify(result ?? {}));
    } catch (error) {
      response.writeHead(400).end(JSON.stringify({ message: messageOf(error) }));
    }
  };
}

/** Returns `HOST:PORT`. */
export async function listen(server: Server, host: string): Promise<string> {
  await once(server.listen(0, host), 'listening');
  return `${host}:${(server.address() as AddressInfo).port}`;
}
