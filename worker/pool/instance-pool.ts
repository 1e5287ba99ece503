import { isDeepStrictEqual } from 'node:util';
import type { IdleInstances } from './idle-instances.ts';
import { Instance, type FunctionConfig } from './instance.ts';

interface Waiter {
  readonly resolve: (instance: Instance) => void;
  readonly reject: (error: unknown) => void;
}

/** The instances of one function. */
export class InstancePool {
  readonly #idle: IdleInstances;
  readonly #onLine: (line: string) => void;
  readonly #instances = new Set<Instance>();
  readonly #waiters: Waiter[] = [];
  #config: FunctionConfig;
  #loading = false;
  #closed = false;
  /** A debugger needs an instance before any event does. */
  #isInstanceWanted = false;

  constructor(config: FunctionConfig, idle: IdleInstances, onLine: (line: string) => void) {
    this.#config = config;
    this.#idle = idle;
    this.#onLine = onLine;
    this.#startForDebugger();
  }

  /** The code folders that an instance is running, or will run next. */
  get dirs(): string[] {
    return [this.#config.dir, ...[...this.#instances].map(({ config }) => config.dir)];
  }

  /** Running invocations finish on the old configuration. */
  update(config: FunctionConfig): void {
    if (isDeepStrictEqual(config, this.#config)) return;
    this.#config = config;
    for (const instance of this.#instances) {
      if (this.#idle.remove(instance)) void instance.child.stop();
    }
    this.#startForDebugger();
  }

  /** Rejects if the code does not load. */
  async warmUp(): Promise<void> {
    this.#offer(await this.#acquire());
  }

  /** `signal` kills the instance, which fails the invocation, unless it is being inspected. */
  async invoke(event: unknown, signal?: AbortSignal): Promise<unknown> {
    const instance = await this.#acquire();
    let killed: Promise<void> | undefined;
    const kill = (): void => void (killed = instance.child.stop());
    if (!instance.config.inspectAt) signal?.addEventListener('abort', kill);
    try {
      signal?.throwIfAborted();
      return await instance.invoke(event);
    } finally {
      signal?.removeEventListener('abort', kill);
      if (!killed) this.#offer(instance);
      if (!instance.child.running) this.#startForDebugger();
    }
  }

  /** Kills every instance, which fails whatever is running. */
  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#instances].map(({ child }) => child.stop()));
  }

  async #acquire(): Promise<Instance> {
    const warm = [...this.#instances].find((instance) => this.#idle.remove(instance));
    if (warm) return warm;
    return new Promise((resolve, reject) => {
      this.#waiters.push({ resolve, reject });
      this.#grow();
    });
  }

  #startForDebugger(): void {
    if (!this.#config.inspectAt || this.#closed) return;
    this.#isInstanceWanted = true;
    this.#grow();
  }

  /** Starts one instance at a time. Most runs are far shorter than a start, so a warm instance often clears a burst. */
  #grow(): void {
    if (this.#closed) this.#waiters.splice(0).forEach(({ reject }) => reject(new Error('the function has stopped')));
    if (this.#closed || this.#loading || (this.#waiters.length === 0 && !this.#isInstanceWanted)) return;
    // Only one can have the inspector's port.
    if (this.#config.inspectAt && this.#instances.size > 0) return;
    this.#isInstanceWanted = false;
    this.#loading = true;
    const instance = new Instance(this.#config, this.#onLine);
    this.#instances.add(instance);
    void instance.child.exited.then(() => {
      this.#instances.delete(instance);
      this.#idle.remove(instance);
      this.#grow();
    });
    void instance.loaded
      .then(
        () => this.#offer(instance),
        (error: unknown) => this.#waiters.shift()?.reject(error),
      )
      .finally(() => {
        this.#loading = false;
        this.#grow();
      });
  }

  #offer(instance: Instance): void {
    if (!instance.child.running) return;
    if (instance.config !== this.#config) return void instance.child.stop();
    const waiter = this.#waiters.shift();
    if (waiter) waiter.resolve(instance);
    else this.#idle.add(instance);
  }
}
