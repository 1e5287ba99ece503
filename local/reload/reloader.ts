import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { ProjectError } from '../../compiler/faults.ts';
import { messageOf } from '../../core/lib/errors.ts';
import type { Logger } from '../../core/lib/log.ts';
import type { LocalBuild } from '../environments.ts';
import { SourceWatcher } from './sources.ts';

/** An editor may save in several steps, or several files at once. */
const DEBOUNCE_MS = 50;

export type Reload =
  | { readonly outcome: 'reloaded'; readonly build: LocalBuild }
  /** The project builds to what is running. `recovered` says that the try before this one failed. */
  | { readonly outcome: 'unchanged'; readonly recovered: boolean }
  /** A `ProjectError` leaves the last good build running. */
  | { readonly outcome: 'failed'; readonly error: unknown };

export interface ReloaderOptions {
  readonly build: () => Promise<LocalBuild>;
  readonly deploy: (build: LocalBuild) => Promise<void>;
  readonly onReload?: (reload: Reload) => void;
  /** Ends all reloading. */
  readonly signal: AbortSignal;
}

/** Builds and deploys again, one run at a time. */
export class Reloader {
  readonly #options: ReloaderOptions;
  /** Undefined after a deployment that failed half way. */
  #deployed: LocalBuild | undefined;
  #sources: SourceWatcher | undefined;
  #failedLast = false;
  #queue: Promise<unknown> = Promise.resolve();

  constructor(deployed: LocalBuild, options: ReloaderOptions) {
    this.#deployed = deployed;
    this.#options = options;
  }

  reload(): Promise<Reload> {
    const { onReload, signal } = this.#options;
    const result = this.#queue.then(async () => {
      const reload = await this.#attempt();
      this.#failedLast = reload.outcome === 'failed';
      if (!signal.aborted) onReload?.(reload);
      return reload;
    });
    this.#queue = result;
    return result;
  }

  /** `builtAt` is when the deployed build began, so that a save since then counts too. */
  reloadOnSave(projectDir: string, builtAt: number, log: Logger): void {
    let isDue = false;
    const onChange = (): void => {
      if (isDue) return;
      isDue = true;
      // However many saves come during a build, one more build follows it.
      this.#queue = this.#queue.then(() => sleep(DEBOUNCE_MS)).then(() => (isDue = false));
      void this.reload();
    };
    const onError = (error: unknown): void => log.warn('cannot watch for saves', { reason: messageOf(error) });
    this.#sources = new SourceWatcher(projectDir, builtAt, { onChange, onError });
    this.#sources.buildSucceeded(this.#deployed?.inputs ?? []);
  }

  /** Call it after `signal` has aborted. */
  async stop(): Promise<void> {
    await this.#queue;
    await this.#sources?.close();
  }

  async #attempt(): Promise<Reload> {
    const { deploy, signal } = this.#options;
    try {
      signal.throwIfAborted();
      this.#sources?.buildStarted();
      const build = await this.#options.build();
      this.#sources?.buildSucceeded(build.inputs);
      signal.throwIfAborted();
      if (this.#deployed && isSame(build, this.#deployed)) return { outcome: 'unchanged', recovered: this.#failedLast };
      this.#deployed = undefined;
      await deploy(build);
      this.#deployed = build;
      return { outcome: 'reloaded', build };
    } catch (error) {
      if (error instanceof ProjectError) this.#sources?.buildFailed(error.faults.map(({ file }) => file));
      return { outcome: 'failed', error };
    }
  }
}

function isSame(a: LocalBuild, b: LocalBuild): boolean {
  const partsOf = (build: LocalBuild): unknown => [build.manifest.revision, build.functionDirs, build.environments];
  return isDeepStrictEqual(partsOf(a), partsOf(b));
}
