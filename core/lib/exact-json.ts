// JSON whose 64-bit integers survive: an integer beyond 2^53 is a bigint. All other JSON takes the native path.
// To get through the native parser and printer, such an integer travels as a string with a mark that no data has.

type Replacer = (key: string, value: unknown) => unknown;

const MARK = `bigint-${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, 'g');
const LONG_NUMBER = /(?:^|[:,[\s])-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][\d.eE+-]*/g;

/** A number if that keeps every digit, and otherwise the bigint. */
export function exactInteger(value: bigint): number | bigint {
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

/** False if parsing the text gives no bigint. It is much quicker than a walk through the result. */
export const mayHoldBigInteger = (text: string): boolean => LONG_NUMBER.test(text);

export function parseExactJson(text: string): unknown {
  const plain: unknown = JSON.parse(text);
  if (!mayHoldBigInteger(text)) return plain;
  const marked = text.replace(STRING_OR_NUMBER, (token) => (/^-?\d{16,}$/.test(token) ? `"${MARK}${token}"` : token));
  if (marked === text) return plain;

  // Without recursion, since the API server takes objects that are nested more deeply than the stack goes.
  const root = { value: JSON.parse(marked) as unknown };
  const containers: Record<string, unknown>[] = [root];
  for (const container of containers) {
    for (const [key, value] of Object.entries(container)) {
      if (typeof value === 'object' && value !== null) containers.push(value as Record<string, unknown>);
      else if (typeof value === 'string' && value.startsWith(MARK)) {
        container[key] = exactInteger(BigInt(value.slice(MARK.length)));
      }
    }
  }
  return root.value;
}

/** As `JSON.stringify`, but it takes a bigint, and gives `null` for undefined. */
export function exactJson(value: unknown, replacer?: Replacer, indent?: number): string {
  try {
    return JSON.stringify(value, replacer, indent) ?? 'null';
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    const marking: Replacer = (key, given) => {
      const each = replacer ? replacer(key, given) : given;
      return typeof each === 'bigint' ? `${MARK}${each}` : each;
    };
    return JSON.stringify(value, marking, indent).replace(MARKED, '$1');
  }
}

/** As `asJson`, with every digit. */
export function asExactJson(value: unknown): unknown {
  return value === undefined ? undefined : parseExactJson(exactJson(value));
}
