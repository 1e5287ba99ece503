// The part of jq's language that only picks and drops fields, as in `del(.status) | {spec, name: .metadata.name}`.

/** The step `[]`. */
export const EACH = Symbol('each');
export type Path = readonly (string | number | typeof EACH)[];

/** One filter of a pipeline. It has exactly one output, or fails. */
export type Stage =
  | { readonly type: 'get'; readonly path: Path }
  /** Longest first. Each ends in a field's name. */
  | { readonly type: 'del'; readonly paths: readonly Path[] }
  | { readonly type: 'object'; readonly members: readonly (readonly [name: string, value: readonly Stage[]])[] };

export interface Pipeline {
  readonly stages: readonly Stage[];
  /** What follows the last stage's pipe. Undefined if the stages are the whole filter. */
  readonly rest: string | undefined;
}

const SPACE = /[ \t\r\n]*/y;
const PIPE = /\|(?!=)/y;
const PATH = /(?=\.)(?:\.[A-Za-z_]\w*|\."[^"\\]*"|\.?\[(?:"[^"\\]*"|\d{0,9})\])+|\./y;
const STEP = /"([^"]*)"|([A-Za-z_]\w*)|\[(\d*)\]/g;
const NAME = /([A-Za-z_]\w*)|"([^"\\]*)"/y;

/** The stages that a filter starts with. There may be none. */
export function parsePipeline(filter: string): Pipeline {
  const parser = new Parser(filter);
  const stages: Stage[] = [];
  for (;;) {
    const { rest } = parser;
    const stage = parser.stage();
    if (stage && parser.take(/$/y)) return { stages: [...stages, stage], rest: undefined };
    if (!stage || !parser.take(PIPE)) return { stages, rest };
    stages.push(stage);
  }
}

/** Each method gives undefined at anything that it does not know. */
class Parser {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  get rest(): string {
    return this.#text.slice(this.#at);
  }

  take(token: RegExp): RegExpExecArray | undefined {
    SPACE.lastIndex = this.#at;
    SPACE.test(this.#text);
    token.lastIndex = SPACE.lastIndex;
    const match = token.exec(this.#text) ?? undefined;
    if (match) this.#at = token.lastIndex;
    return match;
  }

  stage(): Stage | undefined {
    if (this.take(/del *\(/y)) {
      const paths = this.#list(() => this.#path(), /,/y);
      if (!paths?.every((path) => typeof path.at(-1) === 'string') || !this.take(/\)/y)) return undefined;
      return { type: 'del', paths: paths.sort((a, b) => b.length - a.length) };
    }
    if (this.take(/\{/y)) {
      const members = this.#list(() => this.#member(), /,/y);
      return members && this.take(/\}/y) && { type: 'object', members };
    }
    const path = this.#path();
    return path && !path.includes(EACH) ? { type: 'get', path } : undefined;
  }

  #member(): [string, Stage[]] | undefined {
    const [, bare, name = bare] = this.take(NAME) ?? [];
    if (name === undefined) return undefined;
    if (!this.take(/:/y)) return [name, [{ type: 'get', path: [name] }]];
    const stages = this.#list(() => this.stage(), PIPE);
    return stages && [name, stages];
  }

  #path(): Path | undefined {
    const [text] = this.take(PATH) ?? [];
    if (text === undefined) return undefined;
    return [...text.matchAll(STEP)].map(([, quoted, bare, index]) => quoted ?? bare ?? (index ? Number(index) : EACH));
  }

  #list<Item>(next: () => Item | undefined, separator: RegExp): Item[] | undefined {
    const items: Item[] = [];
    do {
      const item = next();
      if (item === undefined) return undefined;
      items.push(item);
    } while (this.take(separator));
    return items;
  }
}
