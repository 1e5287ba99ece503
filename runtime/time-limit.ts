import { REPORTING_SECONDS } from '../core/contract/delivery-settings.ts';

const MIN_CALL_MS = 1000;
const MAX_CALL_MS = 5000;

/** The part of Lambda's context that the runtime uses. */
export interface LambdaContext {
  readonly awsRequestId?: string;
  getRemainingTimeInMillis(): number;
}

/** How much of the invocation a hook may use. A second of the reporting time may already have gone on getting here. */
export function timeLeftMs(lambda: LambdaContext): number {
  return Math.max(0, lambda.getRemainingTimeInMillis() - (REPORTING_SECONDS - 1) * 1000);
}

/** The time limit of a call to AWS before or after a run. A call that gets no answer must leave the hook time to run. */
export function callLimitMs(lambda: LambdaContext): number {
  return Math.ceil(Math.max(MIN_CALL_MS, Math.min(timeLeftMs(lambda) / 2, MAX_CALL_MS)));
}

export class NoAnswerInTime extends Error {}

/** Ends in time even if the work ignores the signal, as a request for credentials does. */
export async function withTimeLimit<Result>(
  ms: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const deadline = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise<Result>((resolve, reject) => {
      timer = setTimeout(() => reject(new NoAnswerInTime('No answer came in time')), ms);
      work(deadline.signal).then(resolve, reject);
    });
  } catch (error) {
    deadline.abort();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/** Rejects when the signal fires, even if the user's code ignores it. */
export function untilAborted(signal: AbortSignal, work: () => unknown): Promise<unknown> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason as Error), { once: true });
    Promise.resolve().then(work).then(resolve, reject);
  });
}
