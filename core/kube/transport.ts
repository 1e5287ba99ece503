import { setMaxListeners } from 'node:events';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { TLSSocket } from 'node:tls';
import { keepAliveAgents } from '../lib/agents.ts';
import { codeOf, messageOf } from '../lib/errors.ts';
import { exactJson, parseExactJson } from '../lib/exact-json.ts';
import { parseJson } from '../lib/json.ts';
import type { Credentials } from './credentials.ts';
import { hasStatus, KubeError, NoAnswerError, type Status } from './errors.ts';

export interface KubeRequest {
  readonly method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Already percent-encoded. */
  readonly path: string;
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: unknown;
  readonly contentType?: string;
  readonly accept?: string;
  readonly signal?: AbortSignal | undefined;
  /** The request fails when the connection carries nothing for this long. 0 leaves that to the caller. */
  readonly idleTimeoutMs?: number;
}

/** The API server itself gives up on a request after 60 s. */
const IDLE_TIMEOUT_MS = 65_000;
/** While the server does not answer, its address and CA are looked up no more often than this. */
const REFRESH_MS = 10_000;

/**
 * Raw JSON over kept-alive connections, in which an integer beyond 2^53 is a bigint. client-node's own clients rename
 * and drop fields.
 */
export class KubeTransport {
  readonly #credentials: Credentials;
  readonly #agents = keepAliveAgents();

  constructor(credentials: Credentials) {
    this.#credentials = credentials;
  }

  async json<Body>(request: KubeRequest): Promise<Body> {
    return parseExactJson(await text(await this.open(request))) as Body;
  }

  /** Resolves when the headers of a successful answer have arrived. Any other answer is a `KubeError`. */
  async open(request: KubeRequest): Promise<IncomingMessage> {
    try {
      return await this.#openOnce(request);
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      this.#credentials.forget();
      return this.#openOnce(request);
    }
  }

  close(): void {
    this.#agents.httpsAgent.destroy();
    this.#agents.httpAgent.destroy();
  }

  async #openOnce(request: KubeRequest): Promise<IncomingMessage> {
    const response = await this.#send(request);
    if (response.statusCode! < 300) return response;
    throw errorFrom(response, await text(response));
  }

  async #send(request: KubeRequest, mayResend = true): Promise<IncomingMessage> {
    const { method = 'GET', signal, idleTimeoutMs = IDLE_TIMEOUT_MS } = request;
    const { server, options } = await this.#credentials.access();
    if (!isRepeatable(request)) await noticeClosedConnections();
    signal?.throwIfAborted();
    // Each open request listens to it, and Node would take the eleventh for a leak.
    if (signal) setMaxListeners(0, signal);
    const url = urlOf(server, request);
    const { httpAgent, httpsAgent } = this.#agents;
    const [protocol, agent] = url.protocol === 'http:' ? [http, httpAgent] : [https, httpsAgent];
    const body = request.body === undefined ? undefined : exactJson(request.body);
    const headers = { ...options.headers, ...headersOf(request, body) };

    const outgoing = protocol.request(url, { agent, ...options, method, headers, signal, timeout: idleTimeoutMs });
    try {
      return await answerTo(outgoing.end(body), idleTimeoutMs, signal);
    } catch (error) {
      signal?.throwIfAborted();
      // The other end may close an idle connection just as it is used.
      if (outgoing.reusedSocket && isReset(error) && isRepeatable(request)) return this.#send(request, mayResend);
      const wasSent = (outgoing.socket as TLSSocket | null)?.authorized;
      const hasChanged = await this.#credentials.refresh?.(REFRESH_MS);
      if (hasChanged && !wasSent && mayResend) return this.#send(request, false);
      throw new NoAnswerError(`No answer from the API server at ${url.origin}: ${messageOf(error)}`, { cause: error });
    }
  }
}

function answerTo(outgoing: ClientRequest, idleTimeoutMs: number, signal?: AbortSignal): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    let response: IncomingMessage | undefined;
    const silence = (): Error => new Error(`silent for ${idleTimeoutMs / 1000} s`);
    outgoing.on('response', (incoming) => resolve((response = incoming)));
    outgoing.on('timeout', () => (response ?? outgoing).destroy(silence()));
    outgoing.on('error', reject);

    // Until a proxy's tunnel is open the request has no socket, and Node reports neither an abort nor all silences.
    const giveUp = (): void => {
      stopWaiting();
      outgoing.destroy();
      reject(silence());
    };
    const timer = idleTimeoutMs > 0 ? setTimeout(giveUp, idleTimeoutMs) : undefined;
    function stopWaiting(): void {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    }
    signal?.addEventListener('abort', giveUp);
    outgoing.once('socket', stopWaiting).once('error', stopWaiting);
  });
}

/** The server may have carried a request out before the reset. A second create or JSON Patch would then add to it. */
function isRepeatable({ method, contentType }: KubeRequest): boolean {
  return method !== 'POST' && contentType !== 'application/json-patch+json';
}

/** The server may have closed an idle connection while this process was busy or frozen. Two turns include one poll. */
async function noticeClosedConnections(): Promise<void> {
  await nextTurn();
  await nextTurn();
}

function isReset(error: unknown): boolean {
  return codeOf(error) === 'ECONNRESET' || codeOf(error) === 'EPIPE';
}

function urlOf(server: string, { path, query = {} }: KubeRequest): URL {
  // A server's URL may have a path of its own, as behind Rancher.
  const url = new URL(server.replace(/\/$/, '') + path);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined) url.searchParams.set(name, String(value));
  }
  return url;
}

function headersOf(request: KubeRequest, body: string | undefined): http.OutgoingHttpHeaders {
  return {
    Accept: request.accept ?? 'application/json',
    'User-Agent': 'hookline',
    ...(body !== undefined && {
      'Content-Type': request.contentType ?? 'application/json',
      'Content-Length': Buffer.byteLength(body),
    }),
  };
}

function errorFrom(response: IncomingMessage, body: string): KubeError {
  const code = response.statusCode!;
  const status = parseStatus(body) ?? { message: `The API server answered ${code}: ${body.trim().slice(0, 200)}` };
  const retryAfterSeconds = Number(response.headers['retry-after']) || status.details?.retryAfterSeconds;
  return new KubeError({ ...status, code, details: { ...status.details, retryAfterSeconds } });
}

function parseStatus(body: string): Status | undefined {
  const parsed = parseJson(body) as (Status & { kind?: string }) | null | undefined;
  return parsed?.kind === 'Status' ? parsed : undefined;
}
