import { isDeepStrictEqual } from 'node:util';
import type { LoadedFile } from './code-loader.ts';
import type { Stamps } from './stamps.ts';

export interface LastLoad {
  readonly loaded: LoadedFile;
  /** Of its `sources`. Without them, it has to be bundled again. */
  readonly stamps: Stamps | undefined;
}

/**
 * What one build of a project leaves for the next one with the same options, so that a save costs only what it affects.
 * A file whose sources are unchanged loads as the same object, and each later step is remembered by that object.
 */
export class RebuildCache {
  /** By path in the project. */
  readonly loads: Map<string, LastLoad> = new Map();
  readonly #results = new WeakMap<object, { readonly settings: unknown; readonly result: unknown }>();

  /** What `step` made of `source` before, if the `settings` are equal. An object is the source of one step only. */
  async reuse<Result>(source: object, step: () => Promise<Result>, settings?: unknown): Promise<Result> {
    const last = this.#results.get(source);
    if (last && isDeepStrictEqual(last.settings, settings)) return last.result as Result;
    const result = await step();
    this.#results.set(source, { settings, result });
    return result;
  }

  forget(source: object): void {
    this.#results.delete(source);
  }
}
