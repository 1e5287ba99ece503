import type { Bucket } from '../core/aws/bucket.ts';
import { deliverySettings } from '../core/contract/delivery-settings.ts';
import { EventType } from '../core/contract/event.ts';
import { RUN_UNREPORTED } from '../core/contract/log-messages.ts';
import { RETRY_NOTE_VERSION, retryNoteKey, retryNoteSchema, type RetryNote } from '../core/contract/retry-note.ts';
import { LASTING_FAILURE_SECONDS } from '../core/contract/telemetry.ts';
import { messageOf } from '../core/lib/errors.ts';
import { writeToStdout } from '../core/lib/log.ts';
import { readStored } from '../core/lib/stored-json.ts';
import type { Invocation } from './invocation.ts';
import { afterRun, afterUnreportedRun } from './next-note.ts';
import type { Decision, Settlement } from './settle.ts';
import { metricsLine } from './telemetry/built-in-metrics.ts';
import { withTimeLimit } from './time-limit.ts';

const NOTE_MS = 1000;

/** Keeps the note of one delivery's lane. A first run that succeeds makes no request, and no request can fail a run. */
export class RetryNotes {
  readonly #invocation: Invocation;
  readonly #key: string;
  readonly #began = new Date().toISOString();
  /** The lane's note, if it is about this event. */
  #note: RetryNote | undefined;
  #mayExist: boolean;
  /** The read failed, so a missing note proves nothing. */
  #isUnknown = false;

  static async open(invocation: Invocation): Promise<RetryNotes> {
    const notes = new RetryNotes(invocation);
    if (notes.#mayExist) await notes.#read();
    return notes;
  }

  private constructor(invocation: Invocation) {
    const { spec, message, attempts } = invocation;
    this.#invocation = invocation;
    this.#key = retryNoteKey(spec.name, message.record.attributes.MessageGroupId ?? '');
    this.#mayExist = message.receives > 1 || attempts.earlier > 0 || hadFailed(invocation);
  }

  get cancelled(): RetryNote | undefined {
    return this.#note?.isCancelled ? this.#note : undefined;
  }

  /** A run that crashes writes nothing, so the next one tells of it before it can crash too. */
  async noteUnreportedRun(): Promise<void> {
    const { spec, message, attempts, log } = this.#invocation;
    if (!attempts.isCounted || attempts.ofMessage === 1 || this.#isUnknown) return;
    const firstReceived = new Date(Number(message.record.attributes.ApproximateFirstReceiveTimestamp ?? Date.now()));
    const progress = afterUnreportedRun(this.#note, attempts.number - 1, firstReceived.toISOString());
    if (!progress) return;
    log.warn(RUN_UNREPORTED, { reason: progress.reason });
    await this.#write(progress, deliverySettings(spec).visibilitySeconds, {});
  }

  async update(decision: Decision, end: Settlement): Promise<void> {
    const { message, attempts, findings } = this.#invocation;
    // A deploy's requeue says nothing of the hook.
    if (decision.kind === 'leave' || (decision.kind === 'requeue' && !decision.isPaused)) return;
    if (end.outcome !== 'retry') {
      if (this.#mayExist) await this.#use((bucket, signal) => bucket.delete(this.#key, signal));
      return;
    }
    const attempt = attempts.isCounted ? attempts.number : (this.#note?.attempts ?? attempts.earlier) + 1;
    const progress = afterRun(this.#note, decision, end, { attempt, time: this.#began });
    const wait = end.isRetriedByTimer ? { isTimer: true } : { receiptHandle: message.record.receiptHandle };
    await this.#write(progress, end.retryInSeconds ?? 0, { ...wait, isFinalizing: findings.isFinalizing });
  }

  async #read(): Promise<void> {
    const { message, attempts } = this.#invocation;
    const json = await this.#use(async (bucket, signal) => (await bucket.read(this.#key, signal)) ?? '');
    this.#isUnknown = json === undefined;
    const note = readStored(retryNoteSchema, json);
    const { messageId } = message.record;
    // Each retry of a controller is a new message. A change gives the object new attempts, but it is still failing.
    if (attempts.earlier > 0 || (note?.id ?? messageId) === messageId) this.#note = note;
    else if (note && hadFailed(this.#invocation)) {
      this.#note = message.receives > 1 && !note.isTimer ? note : { ...note, attempts: 0, isCancelled: undefined };
    }
  }

  async #write(progress: ReturnType<typeof afterRun>, inSeconds: number, wait: Partial<RetryNote>): Promise<void> {
    const { route, message, services } = this.#invocation;
    if (!route.hook) return;
    const { hook, binding, type, id: eventId, subject } = route.event;
    const { state, failures, attempts, since, reason } = progress;
    const now = Date.now();
    const note: RetryNote = {
      version: RETRY_NOTE_VERSION,
      id: this.#note?.id ?? message.record.messageId,
      ...{ state, hook, binding, type, eventId, subject, failures, attempts, since, reason },
      retryAt: new Date(now + inSeconds * 1000).toISOString(),
      isCancelled: this.#note?.isCancelled,
      ...wait,
    };
    this.#note = note;
    this.#mayExist = true;
    if (state !== 'paused' && failures > 1 && now - Date.parse(since) >= LASTING_FAILURE_SECONDS * 1000)
      writeToStdout(metricsLine(services.deployment, hook, { LastingFailures: 1 }, now));
    await this.#use((bucket, signal) => bucket.write(this.#key, JSON.stringify(note), signal));
  }

  async #use<Result>(work: (bucket: Bucket, signal: AbortSignal) => Promise<Result>): Promise<Result | undefined> {
    const { services, log } = this.#invocation;
    try {
      // Loading the client can take a small Lambda as long as the request is allowed.
      const bucket = await services.bucket();
      return await withTimeLimit(NOTE_MS, (signal) => work(bucket, signal));
    } catch (error) {
      return void log.debug('cannot keep the note for hookline retries', { reason: messageOf(error) });
    }
  }
}

function hadFailed({ route: { event } }: Invocation): boolean {
  return event?.type === EventType.wakeUp && event.data.hadFailed === true;
}
