import { PAUSE_TRUST_MS, pauseOf, PAUSES_KEY, pausesIn, type Pause } from '../core/contract/pause.ts';
import { messageOf } from '../core/lib/errors.ts';
import type { RoutedInvocation } from './invocation.ts';
import type { Services } from './services/services.ts';
import { callLimitMs, withTimeLimit } from './time-limit.ts';

/** Knows which of the function's hooks are paused. It makes no request for a prompt event that has no flag. */
export class PauseCheck {
  readonly #bucket: Services['bucket'];
  #pauses: readonly Pause[] | undefined;
  #readAt = -Infinity;
  #hasReadFailed = false;

  constructor({ bucket }: Pick<Services, 'bucket'>) {
    this.#bucket = bucket;
  }

  async isPaused({ spec, route, message, lambda, log }: RoutedInvocation): Promise<boolean> {
    const { freshness, mayBePaused, receives, sentAt } = message;
    const now = Date.now();
    // A dropped dead letter runs no hook.
    if (freshness === 'dropped') return false;
    if (!mayBePaused && freshness === 'fresh' && receives === 1 && now - sentAt < PAUSE_TRUST_MS) return false;

    const isListed = (): boolean | undefined =>
      this.#pauses && pauseOf(this.#pauses, spec.name, route.hook.name) !== undefined;
    // A known pause is always looked up again, so that a resume counts at once.
    if (isListed() || now - this.#readAt >= PAUSE_TRUST_MS || (mayBePaused && this.#hasReadFailed)) {
      this.#readAt = now;
      try {
        const read = async (signal: AbortSignal): Promise<string | undefined> =>
          (await this.#bucket()).read(PAUSES_KEY, signal);
        this.#pauses = pausesIn(await withTimeLimit(callLimitMs(lambda), read));
        this.#hasReadFailed = false;
      } catch (error) {
        this.#hasReadFailed = true;
        log.warn('cannot read which hooks are paused', { reason: messageOf(error) });
        return mayBePaused || isListed() === true;
      }
    }
    return isListed() ?? mayBePaused;
  }
}
