import { EventEmitter, once } from 'node:events';
import type { AdmissionRequest } from '../../core/contract/review-requests.ts';
import {
  pack,
  REVIEW_FINISHED,
  REVIEW_VERSION,
  type ReviewAnswer,
  type ReviewEvent,
} from '../../core/contract/review.ts';
import type { AdmissionWebhook } from '../../core/contract/webhook.ts';
import { exactJson } from '../../core/lib/exact-json.ts';
import { parseLine } from '../../core/process/log-lines.ts';
import { IdleInstances } from '../../worker/pool/idle-instances.ts';
import { InstancePool } from '../../worker/pool/instance-pool.ts';
import type { FunctionConfig } from '../../worker/pool/instance.ts';

export const REVIEWS_AT_ONCE = 4;
/** The line is written before the answer, but comes through another pipe. */
const LINE_MS = 2000;

export interface Judgement {
  readonly outcome: 'allowed' | 'denied' | 'notEnforced' | 'failed';
  readonly reason: string;
}

/** Runs one webhook's built function in processes of its own. */
export class PolicyRunner {
  readonly #webhook: AdmissionWebhook;
  readonly #pool: InstancePool;
  /** Emits each review's reason under its uid. */
  readonly #reasons = new EventEmitter();

  constructor(webhook: AdmissionWebhook, config: FunctionConfig) {
    this.#webhook = webhook;
    this.#pool = new InstancePool(config, new IdleInstances({ limit: REVIEWS_AT_ONCE, idleSeconds: 60 }), (text) => {
      const { record } = parseLine({ origin: 'function' }, text);
      if (record?.msg === REVIEW_FINISHED) this.#reasons.emit(String(record.reviewId), record.reason);
    });
  }

  /** Rejects if the code does not load. */
  async load(): Promise<void> {
    await this.#invoke({});
  }

  /** The reason is the one in the function's log, where the values of every Secret that it has seen are masked. */
  async review(request: AdmissionRequest<object>): Promise<Judgement> {
    const { type, name } = this.#webhook;
    const ended = new AbortController();
    const logged = once(this.#reasons, request.uid, { signal: ended.signal }).catch((): unknown[] => []);
    let timer: NodeJS.Timeout | undefined;
    try {
      const body = pack(exactJson({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }));
      const { outcome } = await this.#invoke({ webhook: { type, name }, body });
      if (outcome === 'allowed') return { outcome, reason: '' };
      timer = setTimeout(() => ended.abort(), LINE_MS);
      const [reason] = (await logged) as unknown[];
      const isDenial = outcome === 'denied' || outcome === 'notEnforced';
      return { outcome: isDenial ? outcome : 'failed', reason: typeof reason === 'string' ? reason : '' };
    } finally {
      clearTimeout(timer);
      ended.abort();
    }
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  #invoke(asked: Pick<ReviewEvent['review'], 'webhook' | 'body'>): Promise<ReviewAnswer> {
    const timeLimitMs = this.#webhook.timeoutSeconds * 1000;
    const event: ReviewEvent = { review: { version: REVIEW_VERSION, timeLimitMs, ...asked } };
    return this.#pool.invoke(event) as Promise<ReviewAnswer>;
  }
}
