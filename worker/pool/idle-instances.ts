import type { Instance } from './instance.ts';

/** The instances, of every function, that are waiting for work. The longest idle go first. */
export class IdleInstances {
  readonly #timers = new Map<Instance, NodeJS.Timeout>();
  /** Those that a debugger may be attached to. They wait for as long as it takes. */
  readonly #kept = new Set<Instance>();
  readonly #limit: number;
  readonly #idleSeconds: number;

  constructor({ limit, idleSeconds }: { readonly limit: number; readonly idleSeconds: number }) {
    this.#limit = limit;
    this.#idleSeconds = idleSeconds;
  }

  add(instance: Instance): void {
    if (instance.config.inspectAt) return void this.#kept.add(instance);
    this.#timers.set(instance, setTimeout(() => this.#retire(instance), this.#idleSeconds * 1000).unref());
    const [oldest] = this.#timers.keys();
    if (this.#timers.size > this.#limit) this.#retire(oldest!);
  }

  /** False if it was not idle. */
  remove(instance: Instance): boolean {
    clearTimeout(this.#timers.get(instance));
    return this.#timers.delete(instance) || this.#kept.delete(instance);
  }

  #retire(instance: Instance): void {
    this.remove(instance);
    void instance.child.stop();
  }
}
