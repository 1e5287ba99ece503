import { exactInteger } from '../exact-json.ts';

export type Scalar = string | number | bigint | boolean | null;

const WORDS = wordsFor([
  [null, ['', '~', 'null']],
  [true, ['true']],
  [false, ['false']],
  [Infinity, ['.inf', '+.inf']],
  [-Infinity, ['-.inf']],
])
  .set('.nan', NaN)
  .set('.NaN', NaN)
  .set('.NAN', NaN);
const YES_AND_NO = wordsFor([
  [true, ['y', 'yes', 'on']],
  [false, ['n', 'no', 'off']],
]);
const INTEGER = /^([+-]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d{0,19})$/i;
const FLOAT = /^[+-]?(\.\d+|\d+(\.\d*)?)(e[+-]?\d+)?$/i;

/** Each word in lower case, in upper case, and with a capital. */
function wordsFor(meanings: [Scalar, string[]][]): Map<string, Scalar> {
  const spellings = (word: string): string[] => [
    word,
    word.toUpperCase(),
    word.replace(/\w/, (first) => first.toUpperCase()),
  ];
  return new Map(meanings.flatMap(([value, words]) => words.flatMap(spellings).map((word) => [word, value] as const)));
}

/** What unquoted text stands for. A date stays text. */
export function plainValue(text: string, yesAndNo: boolean): Scalar {
  if (WORDS.has(text)) return WORDS.get(text)!;
  if (yesAndNo && YES_AND_NO.has(text)) return YES_AND_NO.get(text)!;
  return integerIn(text) ?? floatIn(text) ?? text;
}

/** Underscores may be anywhere after the first character, and `0644` is octal. */
export function integerIn(text: string): number | bigint | undefined {
  const [, sign, digits] = (/^[\d+-]/.test(text) && INTEGER.exec(text.replaceAll('_', ''))) || [];
  if (digits === undefined) return undefined;
  const value = BigInt(digits.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
  return value >= -(2n ** 63n) && value < 2n ** (sign ? 63n : 64n) ? exactInteger(value) : undefined;
}

function floatIn(text: string): number | bigint | undefined {
  if (!/^[\d+.-]/.test(text)) return undefined;
  const digits = text.replace(text[0] === '.' ? /(?<=\d)_(?=\d)/g : /_/g, '');
  const value = FLOAT.test(digits) ? Number(digits) : NaN;
  if (!Number.isFinite(value)) return undefined;
  // JSON spells 1e18 out, and it must be the same value when it is read back.
  return /^-?\d{16,}$/.test(String(value)) ? exactInteger(BigInt(String(value))) : value;
}

/** What Go makes of a bare number or boolean where it wants text. Any other value stays as it is. */
export function bareAsText(value: unknown): unknown {
  if (typeof value === 'number' && !Number.isInteger(value)) return floatText(value);
  return ['number', 'bigint', 'boolean'].includes(typeof value) ? String(value) : value;
}

/** Go makes text of a fraction by way of 32 bits. */
export function floatText(value: number): string {
  const single = Math.fround(value);
  if (!Number.isFinite(single)) return Number.isNaN(single) ? '.nan' : single > 0 ? '.inf' : '-.inf';
  let decimals = 0;
  while (Math.fround(Number(single.toExponential(decimals))) !== single) decimals++;
  const short = single.toExponential(decimals);
  const exponent = Number(short.split('e')[1]);
  if (exponent < -4 || exponent >= 6) return short.replace(/(?<=e[+-])\d$/, '0$&');
  return Object.is(value, -0) ? '-0' : String(Number(short));
}
