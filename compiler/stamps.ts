import { statSync } from 'node:fs';

/** By path, what tells one state of a file from another. */
export type Stamps = ReadonlyMap<string, string>;

const ABSENT = 'absent';
/** The steps in which file systems keep time. Those that count whole seconds may count them in twos. */
const CLOCK_STEP_MS = { fine: 20, coarse: 2000 };

/** Looks at each path once, for one build. */
export class Stamper {
  readonly #began = Date.now();
  readonly #seen = new Map<string, string | undefined>();

  /** Undefined if one of the files is so new that the build may have read an earlier state of it. */
  take(paths: Iterable<string>): Stamps | undefined {
    const stamps = new Map<string, string>();
    for (const path of paths) {
      const stamp = this.#stampOf(path);
      if (stamp === undefined) return undefined;
      stamps.set(path, stamp);
    }
    return stamps;
  }

  areCurrent(stamps: Stamps): boolean {
    for (const [path, stamp] of stamps) if (this.#stampOf(path) !== stamp) return false;
    return true;
  }

  #stampOf(path: string): string | undefined {
    if (!this.#seen.has(path)) this.#seen.set(path, stampOf(path, this.#began));
    return this.#seen.get(path);
  }
}

function stampOf(path: string, began: number): string | undefined {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats) return ABSENT;
    // Unlike the modification time, no tool can set this one back.
    const { ctimeMs, ino, size } = stats;
    const step = ctimeMs % 1000 === 0 ? CLOCK_STEP_MS.coarse : CLOCK_STEP_MS.fine;
    return ctimeMs < began - step ? `${ctimeMs} ${ino} ${size}` : undefined;
  } catch {
    // The bundler cannot read it either.
    return ABSENT;
  }
}
