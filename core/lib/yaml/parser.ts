import { Scanner } from './scanner.ts';

interface Properties {
  readonly anchor?: string | undefined;
  /** With `!!` for YAML's own. */
  readonly tag?: string | undefined;
}
export type YamlPair = readonly [key: YamlNode, value: YamlNode];
type Content =
  | { readonly kind: 'scalar'; readonly text: string; readonly isPlain: boolean }
  | { readonly kind: 'alias'; readonly name: string }
  | { readonly kind: 'list'; readonly items: readonly YamlNode[] }
  | { readonly kind: 'map'; readonly pairs: readonly YamlPair[] };
export type YamlNode = Content & Properties & { readonly line: number };

export const MAX_DEPTH = 500;
const DASH = /-(?![^ \t\n])/y;
const QUESTION_MARK = /\?(?![^ \t\n])/y;
const COLON = /:(?![^ \t\n])/y;
const NAME = /[&*][^ \t\n,[\]{}?:%@`]+/y;
const PLAIN_START = /[^-?:,[\]{}#&*!|>'"%@`]|[-?:][^ \t\n]/y;
const DIRECTIVE_OR_END = /%(?:YAML|TAG) [^\n]*|\.\.\.(?![^ \t\n])/y;
const MISPLACED = 'something is out of place: check the indentation and the quotes';

/** Each document's tree. A fault in the text counts only once its document is asked for. */
export function* parseTrees(text: string): Generator<YamlNode> {
  const scanner = new Scanner(text.replace(/^\uFEFF/, '').replace(/\r\n?|\x85/g, '\n'));
  for (let isFirst = true; ; isFirst = false) {
    do scanner.skip();
    while (scanner.column === 0 && scanner.take(DIRECTIVE_OR_END) && (isFirst = true));
    if (!scanner.next) return;
    if (scanner.isAtBoundary) scanner.at += '---'.length;
    else if (!isFirst) scanner.fail(MISPLACED);
    yield new Parser(scanner).block(-1);
  }
}

class Parser {
  readonly #in: Scanner;
  #depth = 0;

  constructor(scanner: Scanner) {
    this.#in = scanner;
  }

  /**
   * The node that comes next inside a collection at column `indent`. After a `-`, or the `?` or `:` of a key that is
   * spelt out, a collection may start on the same line. In a map, a list may be as deep as its key.
   */
  block(indent: number, after?: 'dash' | 'key' | 'mark', outer: Properties = {}): YamlNode {
    const input = this.#in;
    input.skip();
    const { line, column, next } = input;
    const mayNest = this.#startsLine() || after === 'dash' || after === 'mark';
    const isList = input.sees(DASH);
    const isInside = column > indent || (column === indent && (isList ? after !== 'dash' : '|>'.includes(next)));
    if (input.isAtBoundary || !isInside) return this.#with(outer, this.#empty());
    if (isList && mayNest) return this.#with(outer, this.#blockList(column));
    if (input.sees(QUESTION_MARK) && mayNest) return this.#with(outer, this.#blockMap(column));

    const own = this.#properties();
    if (input.line > line) return this.block(indent, after, this.#with(outer, own));
    if (input.sees(/[|>]/y)) {
      return this.#with<YamlNode>(this.#with(outer, own), {
        kind: 'scalar',
        text: input.blockScalar(indent),
        isPlain: false,
        line,
      });
    }
    const node = this.#inline(own, indent);
    if (!this.#isKey(line)) return this.#with(outer, node);
    if (!mayNest) input.fail('a value holds ": ", or a key is indented too far: quote the value, or move the key');
    return this.#with(outer, this.#blockMap(column, node));
  }

  #blockList(column: number): YamlNode {
    const input = this.#in;
    const [items, { line }] = [[] as YamlNode[], input];
    do items.push(this.#nested(() => (input.at++, this.block(column, 'dash'))));
    while (this.#goesOn(column) && input.sees(DASH));
    return { kind: 'list', items, line };
  }

  #blockMap(column: number, firstKey?: YamlNode): YamlNode {
    const { line } = this.#in;
    const pairs = [this.#nested(() => this.#blockPair(column, firstKey))];
    while (this.#goesOn(column)) pairs.push(this.#nested(() => this.#blockPair(column)));
    return { kind: 'map', pairs, line };
  }

  #blockPair(column: number, known?: YamlNode): YamlPair {
    const input = this.#in;
    if (!known && input.take(QUESTION_MARK)) {
      const key = this.block(column, 'mark');
      return [key, this.#goesOn(column) && input.take(COLON) ? this.block(column, 'mark') : this.#empty()];
    }
    const { line } = input;
    const key = known ?? this.#inline(this.#properties(), column);
    if (!known && !this.#isKey(line)) input.fail('a key lacks its ": ", or a line is not indented enough', line);
    input.at++;
    return [key, this.block(column, 'key')];
  }

  /** Whether the collection at `column` has another entry. */
  #goesOn(column: number): boolean {
    const input = this.#in;
    input.skip();
    if (input.isAtBoundary || (input.column === 0 && input.sees(DIRECTIVE_OR_END))) return false;
    const startsLine = this.#startsLine();
    if (input.column < column) return false;
    return (startsLine && input.column === column) || input.fail(MISPLACED);
  }

  #startsLine(): boolean {
    const { indentation, next } = this.#in;
    // JSON may be indented with tabs.
    if (indentation?.includes('\t') && !'{['.includes(next)) this.#in.fail('Tabs are not allowed as indentation');
    return indentation !== undefined;
  }

  #isKey(line: number): boolean {
    this.#in.skip();
    return this.#in.line === line && this.#in.sees(COLON);
  }

  /** Stops at the end of the line, since what is on the next one may belong to a key. */
  #properties(): Properties {
    const input = this.#in;
    let found: Properties = {};
    for (const { line } = input; input.line === line && input.sees(/[&!]/y); input.skip()) {
      const own =
        input.next === '&'
          ? { anchor: input.take(NAME).slice(1) || input.fail(MISPLACED) }
          : { tag: input.take(/[^ \t\n]+/y).replace(/^!<tag:yaml\.org,2002:(.*)>$/, '!!$1') };
      found = this.#with(found, own);
    }
    return found;
  }

  /** A node that is no block. `indent` is undefined inside brackets. */
  #inline(properties: Properties, indent?: number): YamlNode {
    const input = this.#in;
    const { line, next } = input;
    let node: YamlNode;
    if (next === '[' || next === '{') node = this.#nested(() => this.#flow());
    else if (next === '"' || next === "'") node = { kind: 'scalar', text: input.quoted(), isPlain: false, line };
    else if (next === '*') node = { kind: 'alias', name: input.take(NAME).slice(1), line };
    else if (input.sees(PLAIN_START) && !input.isAtBoundary && (indent !== undefined || !'?:'.includes(next))) {
      node = { kind: 'scalar', text: input.plain(indent), isPlain: true, line };
    } else if (properties.anchor ?? properties.tag) node = this.#empty();
    else return input.fail(MISPLACED);
    return this.#with(properties, node);
  }

  #flow(): YamlNode {
    const input = this.#in;
    const { line } = input;
    const closer = input.take(/./y) === '[' ? ']' : '}';
    const [items, pairs] = [[] as YamlNode[], [] as YamlPair[]];
    const ahead = (): string => {
      input.skip();
      return input.isAtBoundary ? input.fail('a bracket is not closed', line) : input.next;
    };
    const item = (enders: string): YamlNode => {
      if (enders.includes(ahead())) return this.#empty();
      return this.#inline(this.#with(this.#properties(), this.#properties()));
    };
    while (ahead() !== closer) {
      const isSpeltOut = input.take(/\?/y) !== '';
      const key = item(isSpeltOut ? `:,${closer}` : '');
      const hasValue = ahead() === ':' && input.take(/:/y) !== '';
      const pair = [key, hasValue ? item(`,${closer}`) : this.#empty()] as const;
      if (closer === '}') pairs.push(pair);
      else items.push(hasValue || isSpeltOut ? { kind: 'map', pairs: [pair], line: key.line } : key);
      if (ahead() !== closer && !input.take(/,/y)) input.fail('a comma or a closing bracket is missing');
    }
    input.at++;
    return closer === '}' ? { kind: 'map', pairs, line } : { kind: 'list', items, line };
  }

  #nested<Result>(read: () => Result): Result {
    if (++this.#depth > MAX_DEPTH) this.#in.fail(`it is nested more than ${MAX_DEPTH} deep`);
    const result = read();
    this.#depth--;
    return result;
  }

  #empty(): YamlNode {
    return { kind: 'scalar', text: '', isPlain: true, line: this.#in.line };
  }

  #with<Target extends Properties>({ anchor, tag }: Properties, target: Target): Target {
    if (anchor === undefined && tag === undefined) return target;
    if ((anchor && target.anchor) || (tag && target.tag) || 'name' in target) this.#in.fail(MISPLACED);
    return { ...target, anchor: anchor ?? target.anchor, tag: tag ?? target.tag };
  }
}
