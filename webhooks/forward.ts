import pLimit, { type LimitFunction } from 'p-limit';
import { pack, REVIEW_VERSION, unpack, type ReviewAnswer, type ReviewEvent } from '../core/contract/review.ts';
import { messageOf } from '../core/lib/errors.ts';
import {
  admissionAnswer,
  CHECK_PASSED,
  conversionAnswer,
  conversionRefusal,
  denialAnswer,
  HttpError,
  type HttpAnswer,
} from './answers.ts';
import { readAdmission, readConversion } from './read-review.ts';
import type { Route } from './routes.ts';

/** Runs the route's function. It rejects if the function was throttled or crashed. */
export type Invoke = (route: Route, event: ReviewEvent, signal: AbortSignal) => Promise<unknown>;

export interface Deadline {
  /** In milliseconds since 1970. */
  readonly at: number;
  /** Fires then. */
  readonly signal: AbortSignal;
}

export interface Forwarded {
  readonly outcome: ReviewAnswer['outcome'];
  readonly answer: HttpAnswer;
}

export interface ForwarderOptions {
  readonly invoke: Invoke;
  /** For `dev`: whether a failure must deny the request, because the registration says `Ignore` and the user did not. */
  readonly deniesOnFailure?: (route: Route) => boolean;
  /** The reason is for the log, and holds nothing of the review. */
  readonly onFailure: (route: Route, reason: string) => void;
}

/** One long list must leave room for the function's other reviews. */
const BATCHES_AT_ONCE = 4;

/** Takes a review to its function, and makes the API server's answer from the function's. */
export class Forwarder {
  readonly #options: ForwarderOptions;
  readonly #limits = new Map<string, LimitFunction>();

  constructor(options: ForwarderOptions) {
    this.#options = options;
  }

  /** Settles by the deadline. It rejects with an `HttpError` if there is no verdict. */
  forward(route: Route, body: Buffer, deadline: Deadline): Promise<Forwarded> {
    if (route.webhook?.type === 'conversion') return this.#convert(route, body, deadline);
    return this.#admit(route, body, deadline);
  }

  async #admit(route: Route, body: Buffer, deadline: Deadline): Promise<Forwarded> {
    const uid = readAdmission(body);
    try {
      const result = await this.#ask(route, route.webhook && (() => body), deadline);
      const { outcome } = result;
      if (!route.webhook) return { outcome, answer: denialAnswer(uid, 403, CHECK_PASSED) };
      // During a deploy the code and the registration change one after the other. The webhook is not in force then.
      const response = 'body' in result ? (JSON.parse(unpack(result.body).toString()) as object) : { allowed: true };
      return { outcome, answer: admissionAnswer(uid, response) };
    } catch (error) {
      if (!this.#options.deniesOnFailure?.(route)) throw error;
      return { outcome: 'failed', answer: denialAnswer(uid, 500, messageOf(error)) };
    }
  }

  async #convert(route: Route, body: Buffer, deadline: Deadline): Promise<Forwarded> {
    const { uid, batches } = readConversion(body);
    const limit = pLimit(BATCHES_AT_ONCE);
    const asked = batches.map((batch) => limit(() => this.#ask(route, batch, deadline)));
    const results = await Promise.all(asked).finally(() => limit.clearQueue());
    const lists: Buffer[] = [];
    for (const result of results) {
      if (result.outcome === 'refused') return { outcome: 'refused', answer: conversionRefusal(uid, result.message) };
      if (!('body' in result)) throw this.#failure(route, 503, 'does not convert this kind');
      lists.push(unpack(result.body));
    }
    return { outcome: 'converted', answer: conversionAnswer(uid, lists) };
  }

  async #ask(route: Route, body: (() => Buffer) | undefined, { at, signal }: Deadline): Promise<ReviewAnswer> {
    const invoke = (): Promise<unknown> => {
      signal.throwIfAborted();
      const asked = { webhook: route.webhook, timeLimitMs: at - Date.now(), body: body && pack(body()) };
      return this.#options.invoke(route, { review: { version: REVIEW_VERSION, ...asked } }, signal);
    };
    let answer: ReviewAnswer | null | undefined;
    try {
      answer = await new Promise((resolve, reject) => {
        signal.addEventListener('abort', () => reject(signal.reason as Error), { once: true });
        (this.#limitOf(route)(invoke) as Promise<ReviewAnswer>).then(resolve, reject);
      });
    } catch (error) {
      if (signal.aborted) throw this.#failure(route, 504, 'did not answer in time');
      throw this.#failure(route, 503, 'could not be run', messageOf(error));
    }
    if (answer?.outcome && answer.outcome !== 'failed') return answer;
    throw this.#failure(route, 500, 'failed: its log says why');
  }

  /** Whoever wrote the object sees the message, so only the log and the registrar's check get the details. */
  #failure(route: Route, status: number, what: string, details?: string): HttpError {
    const message = `The Hookline function ${route.function} ${what}`;
    const whole = details === undefined ? message : `${message}: ${details}`;
    if (route.webhook) this.#options.onFailure(route, whole);
    return new HttpError(status, route.webhook ? message : whole);
  }

  #limitOf({ function: name, concurrency }: Route): LimitFunction {
    const limit = this.#limits.get(name) ?? this.#limits.set(name, pLimit(concurrency)).get(name)!;
    if (limit.concurrency !== concurrency) limit.concurrency = concurrency;
    return limit;
  }
}
