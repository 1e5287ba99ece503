export class YamlError extends Error {
  override readonly name = 'YamlError';
  readonly problem: string;
  readonly line: number;

  constructor(problem: string, line: number, hint = '') {
    super(`${problem} at line ${line}${hint}`);
    this.problem = problem;
    this.line = line;
  }
}

const ESCAPES: Readonly<Record<string, string>> = {
  ...{ 0: '\0', a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r', e: '\x1b' },
  ...{ N: '\x85', _: '\xa0', L: '\u2028', P: '\u2029', ' ': ' ', '\t': '\t', '"': '"', "'": "'", '/': '/', '\\': '\\' },
};
const MARKER = /(?:---|\.\.\.)(?![^ \t\n])/y;
const SPACE = /[ \t\n]*/y;
const PLAIN_WORDS = { block: /(?:[^ \t\n:]+|:(?=[^ \t\n]))*/y, flow: /(?:[^ \t\n:,[\]{}]+|:(?=[^ \t\n]))*/y };
const QUOTED_WORDS = { '"': /[^"\\ \t\n]*/y, "'": /[^' \t\n]*/y };

/** Moves through YAML text whose lines end in `\n`, and reads its scalars. No error quotes the text. */
export class Scanner {
  at = 0;
  #lineStart = 0;
  #line = 1;
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  /** Empty at the end. */
  get next(): string {
    return this.#text.charAt(this.at);
  }

  get line(): number {
    return this.#line;
  }

  get column(): number {
    return this.at - this.#lineStart;
  }

  /** At `---`, `...` or the end of the text. */
  get isAtBoundary(): boolean {
    return this.next === '' || (this.column === 0 && this.sees(MARKER));
  }

  fail(problem: string, line = this.#line): never {
    throw new YamlError(problem, line);
  }

  /** `pattern` is sticky, here and in `take`. */
  sees(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    return pattern.test(this.#text);
  }

  take(pattern: RegExp): string {
    if (!this.sees(pattern)) return '';
    const taken = this.#text.slice(this.at, pattern.lastIndex);
    for (let end = taken.indexOf('\n'); end >= 0; end = taken.indexOf('\n', end + 1)) {
      this.#line++;
      this.#lineStart = this.at + end + 1;
    }
    this.at += taken.length;
    return taken;
  }

  /** Skips white space and comments. */
  skip(): void {
    do this.take(SPACE);
    while (this.take(/#[^\n]*/y));
  }

  /** What stands before the next character on its line, if that is only white space. */
  get indentation(): string | undefined {
    let start = this.at;
    while (start > this.#lineStart && ' \t'.includes(this.#text[start - 1]!)) start--;
    return start === this.#lineStart ? this.#text.slice(start, this.at) : undefined;
  }

  /** In a block it goes on over the lines that are deeper than `indent`. In brackets, depth does not matter. */
  plain(indent: number | undefined): string {
    const words = indent === undefined ? PLAIN_WORDS.flow : PLAIN_WORDS.block;
    let value = this.take(words);
    for (;;) {
      const space = this.take(SPACE);
      const isOutside = space.includes('\n') && this.indentation!.search(/\t|$/) <= (indent ?? -1);
      const more = space && !isOutside && this.next !== '#' && !this.isAtBoundary ? this.take(words) : '';
      if (!more) return value;
      value += folded(space) + more;
    }
  }

  /** Its later lines need not be indented. */
  quoted(): string {
    const [quote, line] = [this.next as '"' | "'", this.#line];
    this.at++;
    for (let value = ''; ;) {
      if (this.isAtBoundary) this.fail('a quote is not closed', line);
      value += this.take(QUOTED_WORDS[quote]);
      if (quote === "'" && this.take(/''/y)) value += "'";
      else if (this.next === '\\') value += this.#escape();
      else if (this.next !== quote) value += folded(this.take(SPACE));
      else {
        this.at++;
        return value;
      }
    }
  }

  #escape(): string {
    this.at++;
    if (this.next === '\n') return this.take(SPACE).slice(1).replace(/[ \t]/g, '');
    const point = parseInt(this.take(/x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}/y).slice(1), 16);
    const character = Number.isNaN(point)
      ? ESCAPES[this.take(/[^]/y)]
      : point <= 0x10ffff && String.fromCodePoint(point);
    return character || this.fail('a backslash starts no known escape: write two, or use single quotes');
  }

  /** `|` or `>`, and the lines that are deeper than `parent`. */
  blockScalar(parent: number): string {
    const header = this.take(/[|>](?:[+-][1-9]?|[1-9][+-]?)?/y);
    this.take(/[ \t]*(?:#[^\n]*)?/y);
    if (!this.take(/\n/y) && this.next)
      this.fail('text follows | or > on its line: put it in quotes, or on the next line');
    const given = Number(/\d/.exec(header)?.[0]);
    const indent = given ? Math.max(parent, 0) + given : Math.max(this.#depthAhead(), parent + 1, 1);

    let [value, breaks, last] = ['', '', ''];
    for (;;) {
      while (this.column < indent && this.next === ' ') this.at++;
      if (this.take(/\n/y)) breaks += '\n';
      else if (this.column < indent || !this.next) break;
      else {
        const line = this.take(/[^\n]*/y);
        const isFolded = header[0] === '>' && /^[^ \t]/.test(last) && /^[^ \t]/.test(line);
        value += (isFolded ? folded(breaks) : breaks) + line;
        [breaks, last] = [this.take(/\n/y), line];
      }
    }
    if (header.includes('+')) return value + breaks;
    return header.includes('-') || !value ? value : value + breaks.slice(0, 1);
  }

  /** The deepest of the next line that has text, and the empty lines before it. */
  #depthAhead(): number {
    const blank = /[ \n]*/y;
    blank.lastIndex = this.at;
    return blank
      .exec(this.#text)![0]
      .split('\n')
      .reduce((deepest, { length }) => Math.max(deepest, length), 0);
  }
}

/** One line break is a space, and each further one stays. */
function folded(space: string): string {
  const breaks = space.split('\n').length - 1;
  return breaks === 0 ? space : '\n'.repeat(breaks - 1) || ' ';
}
