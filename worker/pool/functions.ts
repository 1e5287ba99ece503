import type { SQSClient } from '@aws-sdk/client-sqs';
import { createLogger } from '../../core/lib/log.ts';
import { parseLine, type LogLine } from '../../core/process/log-lines.ts';
import { Capacity } from './capacity.ts';
import { IdleInstances } from './idle-instances.ts';
import { InstancePool } from './instance-pool.ts';
import type { FunctionConfig } from './instance.ts';
import { startPoller } from './poller.ts';

export interface HostSettings {
  /** How many events may run at once, beyond one for each function. */
  readonly sharedSlots: number;
  readonly idle: { readonly limit: number; readonly idleSeconds: number };
  readonly waitSeconds: number;
  /** How long a run may go on once its function is stopped. */
  readonly drainMs: number;
}

const FOR_DEV: HostSettings = { sharedSlots: 16, idle: { limit: 16, idleSeconds: 60 }, waitSeconds: 1, drainMs: 2000 };

export interface FunctionDefinition {
  readonly name: string;
  readonly queueUrl: string;
  readonly maxConcurrency: number;
  /** For a function that runs in the cluster: see the poller's option. */
  readonly holdSeconds?: number | undefined;
  readonly config: FunctionConfig;
}

interface Running {
  definition: FunctionDefinition;
  readonly pool: InstancePool;
  readonly stopPolling: () => Promise<void>;
}

/** Does Lambda's job in `dev` and in a worker: runs each function's instances, and feeds them from its queue. */
export class FunctionHost {
  readonly #sqs: SQSClient;
  readonly #onLog: (line: LogLine) => void;
  readonly #settings: HostSettings;
  readonly #capacity: Capacity;
  readonly #idle: IdleInstances;
  readonly #running = new Map<string, Running>();

  constructor(sqs: SQSClient, onLog: (line: LogLine) => void, settings = FOR_DEV) {
    this.#settings = settings;
    this.#capacity = new Capacity(settings.sharedSlots);
    this.#idle = new IdleInstances(settings.idle);
    this.#sqs = sqs;
    this.#onLog = onLog;
  }

  get dirsInUse(): Set<string> {
    return new Set([...this.#running.values()].flatMap(({ pool }) => pool.dirs));
  }

  /** Starts the function, or changes it if it is running. */
  put(definition: FunctionDefinition): void {
    const running = this.#running.get(definition.name);
    if (!running) return void this.#running.set(definition.name, this.#start(definition, this.#poolFor(definition)));
    running.definition = definition;
    running.pool.update(definition.config);
    this.#capacity.recheck();
  }

  /** Starts a new function once an instance has loaded, so that broken code uses up no event's attempts. */
  async putLoaded(definition: FunctionDefinition): Promise<void> {
    const pool = this.#poolFor(definition);
    await pool.warmUp();
    this.#running.set(definition.name, this.#start(definition, pool));
  }

  /** Runs a function on an event that is not from its queue, as Lambda's Invoke does. `signal` kills the instance. */
  async invoke(name: string, event: unknown, signal: AbortSignal): Promise<unknown> {
    const running = this.#running.get(name);
    if (!running) throw new Error(`The function ${name} is not running here`);
    return running.pool.invoke(event, signal);
  }

  /** Stops every function but these. What is in their queues stays there. */
  async keepOnly(names: readonly string[]): Promise<void> {
    const others = [...this.#running].filter(([name]) => !names.includes(name));
    await Promise.all(
      others.map(async ([name, { pool, stopPolling }]) => {
        const timer = setTimeout(() => void pool.close(), this.#settings.drainMs);
        await stopPolling();
        clearTimeout(timer);
        await pool.close();
        this.#running.delete(name);
      }),
    );
  }

  #poolFor({ name, config }: FunctionDefinition): InstancePool {
    return new InstancePool(config, this.#idle, (text) =>
      this.#onLog(parseLine({ origin: 'function', function: name }, text)),
    );
  }

  #start(definition: FunctionDefinition, pool: InstancePool): Running {
    const { name, queueUrl } = definition;
    const current = (): FunctionDefinition => this.#running.get(name)?.definition ?? definition;
    const write = (text: string): void => this.#onLog(parseLine({ origin: 'dev', function: name }, text));
    const stopPolling = startPoller({
      sqs: this.#sqs,
      queueUrl,
      waitSeconds: this.#settings.waitSeconds,
      holdSeconds: () => current().holdSeconds,
      reserve: (signal) => this.#capacity.reserve(name, () => current().maxConcurrency, signal),
      invoke: (event, signal) => pool.invoke(event, signal),
      log: createLogger({ context: { function: name }, write }),
    });
    return { definition, pool, stopPolling };
  }
}
