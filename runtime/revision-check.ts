import { functionRevision } from '../core/contract/function-revision.ts';
import type { FunctionSpec } from '../core/contract/manifest.ts';
import { messageOf } from '../core/lib/errors.ts';
import type { Invocation } from './invocation.ts';
import type { Outcome } from './queue-action.ts';
import type { Services } from './services/services.ts';
import { isOtherRevisionsStartup } from './startup.ts';

/** A deploy takes longer than this to get from the queue's tag to a watcher that sends. */
const TAG_CACHE_MS = 10_000;

/** The event goes back to its queue, at the cost of no attempt. */
export class RequeueError extends Error {
  /** The delays then grow as in a pause, so that SQS's receives outlast the wait. */
  readonly mayTakeDays: boolean;

  constructor(message: string, { mayTakeDays = false } = {}) {
    super(message);
    this.mayTakeDays = mayTakeDays;
  }
}

/** A deploy has replaced this code, so the event goes back to the queue for the new code. No hook has failed. */
export class ReplacedCodeError extends RequeueError {
  override readonly name = 'ReplacedCodeError';
}

/** Keeps code that a deploy has replaced from running the events of its successor. */
export class RevisionCheck {
  readonly #revision: string;
  readonly #queue: Services['queue'];
  /** SQS allows an account only a few calls a second for tags. */
  #last: { readonly deployed: string; readonly until: number } | undefined;

  constructor(spec: FunctionSpec, { queue }: Services) {
    this.#revision = functionRevision(spec);
    this.#queue = queue;
  }

  /** The outcome of a message that this revision must not run. It makes no call for an event of its own revision. */
  async refusal({
    spec,
    message,
    route,
  }: Invocation): Promise<Extract<Outcome, { kind: 'requeue' | 'skipped' }> | undefined> {
    const isFromOther = (message.revision ?? this.#revision) !== this.#revision;
    const isOtherStartup = route.event !== undefined && isOtherRevisionsStartup(route.event, spec);
    // A request from the CLI and a redriven dead letter name no revision, so only their content can give them away.
    const isUnknown = route.event !== undefined && route.hook === undefined;
    if (!isFromOther && !isOtherStartup && !isUnknown) return undefined;
    const error = await this.#errorIfReplaced(message.sentAt);
    if (error) return { kind: 'requeue', error };
    const reason = 'It is the startup of a revision that a deploy has replaced';
    return isFromOther && isOtherStartup && !isUnknown ? { kind: 'skipped', reason } : undefined;
  }

  async throwIfReplaced(): Promise<void> {
    const error = await this.#errorIfReplaced(Date.now());
    if (error) throw error;
  }

  /** Revisions are hashes and have no order, so only the queue's tag can say which was deployed at the time `madeAt`. */
  async #errorIfReplaced(madeAt: number): Promise<ReplacedCodeError | undefined> {
    const last = this.#last;
    const isKnown = last && last.until > (last.deployed === this.#revision ? madeAt : Date.now());
    let deployed: string;
    try {
      deployed = isKnown ? last.deployed : await this.#read();
    } catch (error) {
      return new ReplacedCodeError(
        `This code may have been replaced, and the queue's tags cannot be read to tell: ${messageOf(error)}`,
      );
    }
    if (deployed === this.#revision) return undefined;
    return new ReplacedCodeError(
      `A deploy has replaced this code (${this.#revision}), so the event waits for ${deployed}`,
    );
  }

  async #read(): Promise<string> {
    const until = Date.now() + TAG_CACHE_MS;
    // `dev` tags no queue, and gives no event to old code.
    const deployed = (await (await this.#queue()).deployedRevision()) ?? this.#revision;
    this.#last = { deployed, until };
    return deployed;
  }
}
