/** By subject, such as `hookline` or `informer`: one value per round. */
export type Samples = Record<string, number[]>;

export interface Results {
  /** Where and how it ran. */
  setting: Record<string, string>;
  /** By case, then by quantity. */
  cases: Record<string, Record<string, Samples>>;
}

export type Recorder = ReturnType<typeof recorderFor>;

export function recorderFor(results: Results, name: string) {
  const quantities: Record<string, Samples> = (results.cases[name] = {});
  return {
    add: (quantity: string, subject: string, value: number) =>
      void ((quantities[quantity] ??= {})[subject] ??= []).push(Number(value.toPrecision(6))),
  };
}

/** By the nearest rank. */
export function percentile(values: readonly number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)]!;
}

export const median = (values: readonly number[]) => percentile(values, 0.5);
