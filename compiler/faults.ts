/** Something wrong in a user's file. */
export interface Fault {
  /** Path from the project folder, with forward slashes. */
  readonly file: string;
  /** The field, such as `on.team.labels`, or the place in the file, such as `line 3`. */
  readonly field?: string;
  /** What is wrong and how to put it right. */
  readonly message: string;
}

export function formatFault({ file, field, message }: Fault): string {
  return field ? `${file}: ${field}: ${message}` : `${file}: ${message}`;
}

/** Every fault of a project at once. */
export class ProjectError extends Error {
  override readonly name: string = 'ProjectError';
  readonly faults: readonly Fault[];

  constructor(faults: readonly Fault[]) {
    super(faults.map(formatFault).join('\n'));
    this.faults = faults;
  }
}

/** Gathers the faults of steps that do not depend on each other. */
export class FaultList {
  // By text, since a broken file that two handlers import is reported by both.
  readonly #faults = new Map<string, Fault>();

  constructor(faults: readonly Fault[] = []) {
    this.add(faults);
  }

  add(faults: readonly Fault[]): void {
    for (const fault of faults) this.#faults.set(formatFault(fault), fault);
  }

  /** The step's result, or undefined if it found faults. */
  async collect<Result>(step: () => Result | Promise<Result>): Promise<Result | undefined> {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof ProjectError)) throw error;
      this.add(error.faults);
      return undefined;
    }
  }

  /** Runs a step for all items at once, and returns the results of those that had no faults. */
  async collectEach<Item, Result>(items: readonly Item[], step: (item: Item) => Promise<Result>): Promise<Result[]> {
    const results = await Promise.all(items.map((item) => this.collect(() => step(item))));
    return results.filter((result) => result !== undefined);
  }

  sorted(): Fault[] {
    return [...this.#faults.values()].sort((a, b) => a.file.localeCompare(b.file, 'en'));
  }

  throwIfAny(): void {
    if (this.#faults.size > 0) throw new ProjectError(this.sorted());
  }
}
