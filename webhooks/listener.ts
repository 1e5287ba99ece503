import { once, setMaxListeners } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ReviewAnswer } from '../core/contract/review.ts';
import { MAX_WEBHOOK_SECONDS } from '../core/contract/webhook.ts';
import { errorAnswer, HttpError, type HttpAnswer } from './answers.ts';
import { trusted, type CertificateSet } from './certificate-set.ts';
import { Forwarder, type Deadline, type ForwarderOptions } from './forward.ts';
import { BodyReader } from './read-body.ts';
import { routeOf, type Route } from './routes.ts';

/** The API server closes a connection after 90 s idle. If this side closed first, it could lose a request. */
const KEEP_ALIVE_MS = 120_000;
const HEADERS_MS = 10_000;
const MAX_MARGIN_MS = 500;

export interface ListenerOptions extends ForwarderOptions {
  /** After each review that the API server asked for. */
  readonly onReview?: (route: Route, outcome: ReviewAnswer['outcome'], durationMs: number) => void;
}

/** The HTTPS server that the API server calls. It keeps nothing but its certificates. */
export class Listener {
  readonly #options: ListenerOptions;
  readonly #forwarder: Forwarder;
  readonly #bodies = new BodyReader();
  readonly #server: Server;
  #pathKeys: string[] = [];
  #isDraining = false;

  constructor(options: ListenerOptions) {
    this.#options = options;
    this.#forwarder = new Forwarder(options);
    const limits = { keepAliveTimeout: KEEP_ALIVE_MS, headersTimeout: HEADERS_MS, handshakeTimeout: HEADERS_MS };
    this.#server = createServer(limits, (request, response) => void this.#serve(request, response));
  }

  /** Open connections carry on with the certificate that they began with. */
  useCertificates(set: CertificateSet): void {
    const { cert, key } = set.current;
    this.#server.setSecureContext({ cert, key });
    this.#pathKeys = trusted(set).map(({ pathKey }) => pathKey);
  }

  /** Resolves to the port. */
  async listen(port: number, host: string | undefined): Promise<number> {
    await once(this.#server.listen(port, host), 'listening');
    return (this.#server.address() as AddressInfo).port;
  }

  /** For `drainMs` it serves on, and ends each connection that is used, so that the API server opens the next elsewhere. */
  async close(drainMs: number): Promise<void> {
    this.#isDraining = true;
    await sleep(drainMs);
    const timer = setTimeout(() => this.#server.closeAllConnections(), drainMs && MAX_WEBHOOK_SECONDS * 1000);
    await new Promise((resolve) => this.#server.close(resolve));
    clearTimeout(timer);
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { status, body } = await this.#answer(request).catch((error: unknown) =>
      errorAnswer(error instanceof HttpError ? error : new HttpError(500, "Hookline's listener failed")),
    );
    const length = body.reduce((sum, part) => sum + Buffer.byteLength(part), 0);
    // Closing spares it the rest of a body that it has refused.
    if (this.#isDraining || (request.method === 'POST' && !request.complete)) response.setHeader('Connection', 'close');
    response.writeHead(status, { 'Content-Type': 'application/json', 'Content-Length': length }).cork();
    for (const part of body) response.write(part);
    response.end();
  }

  async #answer(request: IncomingMessage): Promise<HttpAnswer> {
    const [path = '', query] = (request.url ?? '').split('?');
    if (request.method === 'GET' && path === '/readyz') return { status: 200, body: ['{}'] };
    const route = request.method === 'POST' ? routeOf(path, this.#pathKeys) : undefined;
    if (!route) throw new HttpError(404, 'There is no such webhook');

    const startedAt = Date.now();
    const timeLimitMs = timeLimitOf(query);
    const expiry = new AbortController();
    // Each batch of a conversion listens.
    setMaxListeners(0, expiry.signal);
    const timer = setTimeout(() => expiry.abort(), timeLimitMs).unref();
    const deadline: Deadline = { at: startedAt + timeLimitMs, signal: expiry.signal };
    let outcome: ReviewAnswer['outcome'] = 'failed';
    try {
      const forwarded = await this.#bodies.withBody(request, route, expiry.signal, (body) =>
        this.#forwarder.forward(route, body, deadline),
      );
      outcome = forwarded.outcome;
      // After a failure the timer is left, for the batches of a conversion that are still running.
      clearTimeout(timer);
      return forwarded.answer;
    } finally {
      if (route.webhook) this.#options.onReview?.(route, outcome, Date.now() - startedAt);
    }
  }
}

/** The API server says how long it waits, as in `timeout=10s`. The answer must arrive before that. */
export function timeLimitOf(query: string | undefined): number {
  const seconds = Number(/(?:^|&)timeout=(\d+)s(?:&|$)/.exec(query ?? '')?.[1]) || MAX_WEBHOOK_SECONDS;
  const ms = Math.min(seconds, MAX_WEBHOOK_SECONDS) * 1000;
  return ms - Math.min(ms / 5, MAX_MARGIN_MS);
}
