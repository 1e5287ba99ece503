import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { exactJson, parseExactJson } from '../../core/lib/exact-json.ts';
import { yamlDocuments } from '../../core/lib/yaml/read.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { hasStatus, KubeError } from '../../core/kube/errors.ts';
import type { KubeRequest, KubeTransport } from '../../core/kube/transport.ts';
import type { Logger } from '../../core/lib/log.ts';
import type { Rule } from '../../core/contract/manifest.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import type { Json } from './change.ts';
import { LeaseInMemory } from './lease.ts';
import { DRY_RUN_WRITE, type DryRunWrite } from './report.ts';
import { resourceCallOf, segmentsOf, type ResourceCall } from '../../core/kube/resource-call.ts';
import { describeCall, hasNoDryRun } from './request.ts';
import { DryWrites, refusal, requireRule } from './writes.ts';

export type Caller =
  | { readonly type: 'watcher'; readonly leaseNamespace: string }
  | { readonly type: 'function'; readonly name: string; readonly rules: () => readonly Rule[] };

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const;
const SECRET = { apiVersion: 'v1', kind: 'Secret' };

/**
 * Stands between a dry run's processes and the cluster. It alone has the credentials, so no client can write,
 * whichever library it uses.
 */
export class DryRunProxy {
  readonly lease = new LeaseInMemory();
  readonly #server = createServer((request, response) => void this.#serve(request, response));
  /** By the first segment of the path, since kubectl sends no token without TLS. */
  readonly #callers = new Map<string, Caller>();
  readonly #mask = new SecretMask();
  readonly #transport: KubeTransport;
  readonly #writes: DryWrites;
  readonly #log: Logger;

  static async start(transport: KubeTransport, log: Logger): Promise<DryRunProxy> {
    const proxy = new DryRunProxy(transport, log);
    await once(proxy.#server.listen(0, '127.0.0.1'), 'listening');
    return proxy;
  }

  private constructor(transport: KubeTransport, log: Logger) {
    this.#transport = transport;
    this.#writes = new DryWrites(transport, this.#mask);
    this.#log = log;
  }

  /** Returns the URL by which that caller reaches the proxy. The URL is its credential. */
  admit(caller: Caller): string {
    const key = randomBytes(24).toString('hex');
    this.#callers.set(key, caller);
    return `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/${key}`;
  }

  async stop(): Promise<void> {
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    await closed;
  }

  async #serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const gone = new AbortController();
    response.on('close', () => response.writableFinished || gone.abort());
    try {
      await this.#answer(incoming, response, gone.signal);
    } catch (error) {
      if (response.headersSent) return void response.destroy();
      const known = error instanceof KubeError ? error : new KubeError({ code: 502, message: messageOf(error) });
      const { status: code, reason, message, causes, retryAfterSeconds } = known;
      const details = { retryAfterSeconds, causes: causes.map((cause) => ({ reason: cause })) };
      reply(response, code, { apiVersion: 'v1', kind: 'Status', status: 'Failure', code, reason, message, details });
    }
  }

  async #answer(incoming: IncomingMessage, response: ServerResponse, signal: AbortSignal): Promise<void> {
    const url = new URL(incoming.url!, 'http://127.0.0.1');
    const [key = '', ...segments] = segmentsOf(url.pathname) ?? [];
    const caller = this.#callers.get(key);
    const method = METHODS.find((known) => known === incoming.method);
    if (!caller || !method) throw refusal('A dry run does not take this request');
    const query = Object.fromEntries(url.searchParams);
    const call = resourceCallOf(method, segments, query);
    const request: KubeRequest = { method, path: `/${segments.map(encodeURIComponent).join('/')}`, query, signal };

    if (caller.type === 'watcher' && call?.resource === 'leases' && call.namespace === caller.leaseNamespace) {
      return reply(response, 200, this.lease.answer(method, await bodyOf(incoming)));
    }
    if (caller.type === 'function' && call) {
      if (method !== 'GET' || hasNoDryRun(call)) return this.#write(caller, call, request, incoming, response);
      requireRule(caller.rules(), call);
      const readsSecrets = call.group === '' && call.resource === 'secrets' && call.verb !== 'watch';
      if (readsSecrets) return reply(response, 200, await this.#readSecrets(request));
    }
    if (method !== 'GET' || (call && hasNoDryRun(call))) throw refusal('A dry run does not take this request');

    const answer = await this.#transport.open({ ...request, accept: incoming.headers.accept, idleTimeoutMs: 0 });
    response.writeHead(answer.statusCode!, { 'content-type': answer.headers['content-type'] ?? 'application/json' });
    response.flushHeaders();
    await pipeline(answer, response);
  }

  /** A handler may copy a value to another kind of object, whose diff must not show it. */
  async #readSecrets(request: KubeRequest): Promise<Json> {
    const answer = await this.#transport.json<Json>(request);
    this.#mask.trim();
    for (const secret of Array.isArray(answer.items) ? answer.items : [answer]) this.#mask.learn(SECRET, secret);
    return answer;
  }

  async #write(
    caller: Extract<Caller, { type: 'function' }>,
    call: ResourceCall,
    request: KubeRequest,
    incoming: IncomingMessage,
    response: ServerResponse,
  ): Promise<void> {
    const show = (write: DryRunWrite): void => this.#log.info(DRY_RUN_WRITE, { function: caller.name, ...write });
    try {
      const rules = caller.rules();
      requireRule(rules, call);
      if (hasNoDryRun(call)) throw refusal(`Not sent, since ${call.subresource ?? call.verb} has no dry run`);
      const content = { body: await bodyOf(incoming), contentType: incoming.headers['content-type'] };
      const { answer, write } = await this.#writes.send({ call, rules, request: { ...request, ...content } });
      if (write) show(write);
      reply(response, request.method === 'POST' ? 201 : 200, answer);
    } catch (error) {
      const isGoneAlready = call.verb === 'delete' && hasStatus(error, 404);
      const target = describeCall(call);
      if (!isGoneAlready) show({ outcome: 'refused', target, reason: this.#mask.apply(messageOf(error)) });
      throw error;
    }
  }
}

async function bodyOf(incoming: IncomingMessage): Promise<unknown> {
  const body = await text(incoming);
  if (body === '') return undefined;
  try {
    return parseExactJson(body);
  } catch {
    if (/yaml/.test(incoming.headers['content-type'] ?? ''))
      return yamlDocuments(body, { yesAndNo: true }).next().value;
    throw new KubeError({ code: 415, reason: 'UnsupportedMediaType', message: 'A dry run takes JSON or YAML' });
  }
}

function reply(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(exactJson(body));
}
