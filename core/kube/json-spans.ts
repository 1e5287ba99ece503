// Finds where JSON values start and end without building them, which takes a fraction of the time of parsing.
// It checks that strings and brackets close, and leaves the rest of the grammar to whoever parses a span.

const SPACE = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** The parser's own message would quote the text, which may be a Secret. */
const notJson = (): Error => new Error('The API server sent something that is not JSON');

export function parseText<Value>(text: string, parse: (text: string) => unknown = JSON.parse): Value {
  try {
    return parse(text) as Value;
  } catch {
    throw notJson();
  }
}

/** The index just past the value that starts at `start`. */
export function endOfValue(bytes: Buffer, start: number): number {
  const { length } = bytes;
  let depth = 0;
  for (let at = start; at < length;) {
    const byte = bytes[at++]!;
    if (byte === QUOTE) {
      for (let inside; at < length && (inside = bytes[at]!) !== QUOTE; at++) if (inside === BACKSLASH) at++;
      if (at++ >= length) break;
      if (depth === 0) return at;
    } else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
    else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
      if (--depth <= 0) return depth === 0 ? at : at - 1;
    } else if (depth === 0 && byte === COMMA) return at - 1;
  }
  throw notJson();
}

/** Calls `visit` for each member of the object at `start`. Both return the index just past what they have read. */
export function readMembers(bytes: Buffer, start: number, visit: (name: string, valueAt: number) => number): number {
  return readList(bytes, start, OPEN_OBJECT, CLOSE_OBJECT, (nameAt) => {
    const nameEnd = endOfValue(bytes, nameAt);
    const colon = skipSpace(bytes, nameEnd);
    if (bytes[nameAt] !== QUOTE || bytes[colon] !== COLON) throw notJson();
    return visit(parseWord(bytes, nameAt, nameEnd) as string, skipSpace(bytes, colon + 1));
  });
}

/** The same for an array. `null`, which is how Go writes an empty one, has no items. */
export function readItems(bytes: Buffer, start: number, visit: (itemAt: number) => number): number {
  if (bytes[start] === OPEN_ARRAY) return readList(bytes, start, OPEN_ARRAY, CLOSE_ARRAY, visit);
  if (bytes.toString('utf8', start, start + 4) !== 'null') throw notJson();
  return start + 4;
}

/** `readMembers` for an object that nothing may follow. */
export function readDocument(bytes: Buffer, visit: (name: string, valueAt: number) => number): void {
  if (skipSpace(bytes, readMembers(bytes, 0, visit)) < bytes.length) throw notJson();
}

function readList(bytes: Buffer, start: number, opener: number, closer: number, visit: (at: number) => number): number {
  let at = skipSpace(bytes, start);
  if (bytes[at] !== opener) throw notJson();
  at = skipSpace(bytes, at + 1);
  if (bytes[at] === closer) return at + 1;
  for (; ; at = skipSpace(bytes, at + 1)) {
    at = skipSpace(bytes, visit(at));
    if (bytes[at] === closer) return at + 1;
    if (bytes[at] !== COMMA) throw notJson();
  }
}

function skipSpace(bytes: Buffer, start: number): number {
  let at = start;
  while (bytes[at]! <= SPACE) at++;
  return at;
}

/** The same few words come in every object. Decoding each anew makes a filtered change about a tenth slower. */
const recentWords = new Array<string>(256).fill('');

/** Parses a value that is expected to be a string seen before, such as a member's name or a kind. */
export function parseWord(bytes: Buffer, quoteAt: number, end: number): unknown {
  const start = quoteAt + 1;
  const length = end - start - 1;
  const slot = (length * 31 + bytes[start]! + bytes[end - 2]! * 7) & (recentWords.length - 1);
  const recent = recentWords[slot]!;
  let same = 0;
  while (same < recent.length && recent.charCodeAt(same) === bytes[start + same]) same++;
  if (same === length && same === recent.length && bytes[quoteAt] === QUOTE) return recent;

  const word = parseText(bytes.toString('utf8', quoteAt, end));
  if (typeof word === 'string' && /^[\w./-]*$/.test(word)) recentWords[slot] = word;
  return word;
}
