import { parseExactJson } from '../lib/exact-json.ts';

export const parseOutputs = (lines: string): unknown[] =>
  lines.split('\n').flatMap((line) => (line ? [parseExactJson(line)] : []));

/** As in jq's `select`, every value but false and null is true. */
export const isAnyTrue = (outputs: readonly unknown[] = []): boolean =>
  outputs.some((output) => output !== false && output !== null);
