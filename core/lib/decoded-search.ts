// Searches text through the escapes and encodings that printing puts on a value. Every step is one pass over the text.
// Below `inUtf8`, a string holds one byte in each character.

export type Span = readonly [start: number, end: number];
export type Search = (text: string) => Span[];
type Rewrite = readonly [pattern: RegExp, replace: (match: string) => string];

const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

export const bytesOf = (text: string): string => Buffer.from(text).toString('latin1');
const byte = (digits: string, radix: number): string => String.fromCharCode(parseInt(digits, radix) & 0xff);

/** A run of backslashes counts as one, and `%2541` as `%41`, so it does not matter how often a value was escaped. */
const ESCAPES: readonly Rewrite[] = [
  [/%(25)*[\da-f]{2}/gi, (match) => byte(match.slice(-2), 16)],
  [
    /\\+(u[dD][89abAB]\w\w\\+u[\da-fA-F]{4}|u[\da-fA-F]{4}|U00(0[\da-fA-F]|10)[\da-fA-F]{4}|x[\da-fA-F]{2}|[0-3][0-7]{2}|[0abeEfnrtv])?/g,
    unescape,
  ],
  [/&(amp;)*(amp|lt|gt|quot|apos|#\d\d|#x[\da-fA-F]{2});/g, entity],
];

/** Quoting, indenting and form encoding add to these characters or swap them, so any run of them counts as a space. */
const GAPS: readonly Rewrite[] = [
  [/\xe2\x80\xa6/g, () => '...'],
  // Without its lead byte, U+0085 reads the same whether `\x85` stands for a byte or a character.
  [/[\\\xc2]+/g, () => ''],
  [/[\0- "'`+]+/g, () => ' '],
];

function unescape(match: string): string {
  const code = match.replaceAll('\\', '');
  if (code.length < 2) return code && ' ';
  if (code[0] === 'x') return byte(code.slice(1), 16);
  if (!/^u/i.test(code)) return byte(code, 8);
  const points = code.slice(1).split('u');
  return bytesOf(String.fromCodePoint(...points.map((digits) => parseInt(digits, 16) || 0)));
}

function entity(match: string): string {
  const [, hex, name] = /#?(x?)(\w+);$/.exec(match)!;
  return ENTITIES[name!] ?? byte(name!, hex ? 16 : 10);
}

/** What is left of some bytes, however they were escaped or quoted. `searchDecoded` finds this form. */
export function normalForm(bytes: string): string {
  return [...ESCAPES, ...GAPS].reduce((text, rewrite) => text.replace(...rewrite), bytes).replace(/^ | $/g, '');
}

/** Runs `search` on the text's bytes, on their normal form, and on what they spell in base64, hex or decimal. */
export function searchDecoded(search: Search): Search {
  const inNormalForm = after(GAPS, search);
  const inBytes = anyOf(search, after(ESCAPES, inNormalForm));
  const encoded = anyOf(
    after([[/[^\w+/-]+/g, () => '']], inEncoding('base64', 4, 3, inBytes)),
    after([[/0x|[^\da-f]/gi, () => '']], inEncoding('hex', 2, 1, inBytes)),
    after([[/\d+|\D+/g, (match) => (/\d/.test(match) ? byte(match, 10) : '')]], inBytes),
  );
  return inUtf8(anyOf(search, after(ESCAPES, anyOf(inNormalForm, encoded))));
}

const inUtf8 = (search: Search): Search => after([[/[^\0-\x7f]/gu, bytesOf]], search);

function anyOf(...searches: Search[]): Search {
  return (text) => searches.flatMap((search) => search(text));
}

/** A value can start anywhere in a group of `digits` characters, which stand for `bytes` bytes. */
function inEncoding(encoding: BufferEncoding, digits: number, bytes: number, search: Search): Search {
  return (text) =>
    Array.from({ length: digits }, (_, shift) =>
      search(Buffer.from(text.slice(shift), encoding).toString('latin1')).map(([start, end]): Span => [
        shift + Math.floor((start * digits) / bytes),
        shift + Math.ceil((end * digits) / bytes),
      ]),
    ).flat();
}

/** Searches the rewritten text, and answers with places in the original. */
function after(rewrites: readonly Rewrite[], last: Search): Search {
  return rewrites.reduceRight<Search>(
    (search, [pattern, replace]) =>
      (text) => {
        const rewritten = text.replace(pattern, replace);
        const spans = search(rewritten);
        if (spans.length === 0 || rewritten === text) return spans;
        const [starts, ends] = [new Uint32Array(rewritten.length), new Uint32Array(rewritten.length)];
        let [from, to] = [0, 0];
        const copyUpTo = (end: number): void => {
          for (; from < end; to++) [starts[to], ends[to]] = [from, ++from];
        };
        for (const { 0: match, index } of text.matchAll(pattern)) {
          copyUpTo(index);
          from += match.length;
          const next = to + replace(match).length;
          starts.fill(index, to, next);
          ends.fill(from, to, next);
          to = next;
        }
        copyUpTo(text.length);
        return spans.map(([start, end]) => [starts[start]!, ends[end - 1]!]);
      },
    last,
  );
}
