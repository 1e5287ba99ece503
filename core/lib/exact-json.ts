// JSON whose 64-bit integers survive: an integer beyond 2^53 is a bigint.
import { isInteger, parse, stringify } from 'lossless-json';

export function parseExactJson(text: string): unknown {
  return parse(text, undefined, (digits) =>
    isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? BigInt(digits) : Number(digits),
  );
}

export function exactJson(value: unknown): string {
  return stringify(value) ?? 'null';
}
