import type { Span } from './decoded-search.ts';

export const MIN_LENGTH = 4;
export const PIECE_LENGTH = 16;

/**
 * Finds any number of values in one pass over a text. A long value is filed in pieces, so that it is also found when
 * it was cut short or spread over lines: any 31 of its characters in a row hold a whole piece.
 */
export class PieceIndex {
  readonly #pieces = new Map<string, readonly [value: string, offset: number]>();
  /** By the hash of a piece's start, a bit for each length that such a piece has. */
  readonly #lengths = new Uint32Array(2 ** 16);

  add(value: string): void {
    if (value.length < MIN_LENGTH) return;
    for (let next = 0; next < value.length; next += PIECE_LENGTH) {
      const offset = Math.max(0, Math.min(next, value.length - PIECE_LENGTH));
      const piece = value.slice(offset, offset + PIECE_LENGTH);
      this.#pieces.set(piece, [value, offset]);
      this.#lengths[hashAt(piece, 0)]! |= 1 << piece.length;
    }
  }

  /** Each span reaches as far as the text agrees with the value. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    let covered = 0;
    for (let at = 0; at + MIN_LENGTH <= text.length; at++) {
      const found = this.#longestAt(text, at);
      if (!found) continue;
      const [value, shift] = [found[0], found[1] - at];
      let [start, end] = [at, at];
      while (start > covered && text[start - 1] === value[start - 1 + shift]) start--;
      while (end < text.length && text[end] === value[end + shift]) end++;
      spans.push([start, end]);
      covered = Math.max(covered, end);
      at = Math.max(at, end - PIECE_LENGTH);
    }
    return spans;
  }

  #longestAt(text: string, at: number): readonly [string, number] | undefined {
    const lengths = this.#lengths[hashAt(text, at)]!;
    for (let length = 31 - Math.clz32(lengths); length >= MIN_LENGTH; length--) {
      const found = lengths & (1 << length) && this.#pieces.get(text.slice(at, at + length));
      if (found) return found;
    }
    return undefined;
  }
}

function hashAt(text: string, at: number): number {
  let word = 0;
  for (let index = at; index < at + MIN_LENGTH; index++) word = (word << 8) | text.charCodeAt(index);
  return Math.imul(word, 0x9e3779b1) >>> 16;
}
