// Reads YAML as Go programs do, since charts and hooks were written against those. Go's parser takes indentation that
// the specification forbids, and JavaScript's libraries follow the specification, so this folder has a parser of its own.
import { isRecord } from '../json.ts';
import { MAX_DEPTH, parseTrees, type YamlNode, type YamlPair } from './parser.ts';
import { floatText, integerIn, plainValue, type Scalar } from './scalars.ts';
import { YamlError } from './scanner.ts';

export interface YamlOptions {
  /**
   * As Helm and Kubernetes read it, with yaml.v2: `yes`, `no`, `on` and `off` are booleans, and `<<` replaces the keys
   * above it. Otherwise as yaml.v3, where those words are text, and a map's own keys always win.
   */
  readonly yesAndNo?: boolean;
  /** Sees each node as it is written, and may throw. */
  readonly inspect?: (node: YamlNode) => void;
}

/** About how many bytes all the aliases in a text may stand for. */
const MAX_ALIASED_BYTES = 32 * 2 ** 20;
const NODE_BYTES = 24;
const TAG_TYPES: Readonly<Record<string, readonly string[]>> = {
  '!!int': ['number', 'bigint'],
  '!!float': ['number', 'bigint'],
  '!!bool': ['boolean'],
  '!!null': ['object'],
};

/**
 * The documents that are not empty, as JSON values. An integer beyond 2^53 is a bigint, and the last of two equal keys
 * wins. A document's faults count only once it is asked for. No error quotes the text, which may hold a secret.
 */
export function* yamlDocuments(text: string, options: YamlOptions = {}): Generator<unknown> {
  const builder = new ValueBuilder(options);
  try {
    for (const tree of parseTrees(text)) {
      const value = builder.valueOf(tree, 0);
      if (value !== null) yield value;
    }
  } catch (error) {
    if (!(error instanceof YamlError) || !text.includes('\u00A0')) throw error;
    throw new YamlError(error.problem, error.line, ' (the text has a no-break space: type a plain one)');
  }
}

function fail(problem: string, { line }: YamlNode): never {
  throw new YamlError(problem, line);
}

class ValueBuilder {
  readonly #options: YamlOptions;
  /** The node is there from its start, and the value from its end. */
  readonly #anchors = new Map<string, { readonly node: YamlNode; value?: unknown }>();
  #aliasedBytes = 0;

  constructor(options: YamlOptions) {
    this.#options = options;
  }

  valueOf(node: YamlNode, depth: number): unknown {
    this.#options.inspect?.(node);
    if (node.kind === 'alias') {
      const anchor = this.#anchors.get(node.name);
      if (!anchor) fail('text starts with *, and names no anchor: put it in quotes', node);
      if (anchor.value === undefined) fail('an anchor contains itself', node);
      return this.#copyOf(anchor.value, depth, node);
    }
    const anchor: { node: YamlNode; value?: unknown } = { node };
    if (node.anchor) this.#anchors.set(node.anchor, anchor);
    if (node.kind === 'scalar') anchor.value = this.#scalarOf(node);
    else if (node.kind === 'list') anchor.value = node.items.map((item) => this.valueOf(item, depth + 1));
    else anchor.value = this.#mapOf(node.pairs, depth + 1);
    return anchor.value;
  }

  /** A copy, so that code which edits a value in one place does not edit it in all. */
  #copyOf(value: unknown, depth: number, alias: YamlNode): unknown {
    this.#aliasedBytes += NODE_BYTES + (typeof value === 'string' ? value.length : 0);
    if (this.#aliasedBytes > MAX_ALIASED_BYTES) fail('its aliases stand for too much data: use fewer', alias);
    if (depth > MAX_DEPTH) fail(`it is nested more than ${MAX_DEPTH} deep`, alias);
    const copy = (inner: unknown): unknown => this.#copyOf(inner, depth + 1, alias);
    if (Array.isArray(value)) return value.map(copy);
    if (!isRecord(value)) return value;
    this.#aliasedBytes += Object.keys(value).join('').length;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, copy(inner)]));
  }

  #scalarOf(node: YamlNode & { kind: 'scalar' }): Scalar {
    const { text, isPlain, tag } = node;
    if (tag === '!!binary') return Buffer.from(text, 'base64').toString();
    const types = tag === undefined ? undefined : TAG_TYPES[tag];
    if (!types && (tag || !isPlain)) return text;
    const value = plainValue(text, this.#options.yesAndNo ?? false);
    return !types || types.includes(typeof value) ? value : fail('a value does not fit its tag', node);
  }

  #mapOf(pairs: readonly YamlPair[], depth: number): Record<string, unknown> {
    const entries = new Map<string, unknown>();
    for (const [key, node] of pairs) {
      const name = this.#keyOf(key, depth);
      const value = this.valueOf(node, depth);
      const isMerge = key.kind === 'scalar' && name === '<<' && (key.tag ? /^!(!merge)?$/.test(key.tag) : key.isPlain);
      if (!isMerge) entries.set(name, value);
      else {
        const sources = [value].flat();
        if (!sources.every(isRecord)) fail('<< needs a map, or a list of maps', key);
        // Of several maps, the first wins.
        for (const [inner, merged] of new Map(sources.toReversed().flatMap((source) => Object.entries(source)))) {
          if (this.#options.yesAndNo || !entries.has(inner)) entries.set(inner, merged);
        }
      }
    }
    return Object.fromEntries(entries);
  }

  #keyOf(key: YamlNode, depth: number): string {
    const value = this.valueOf(key, depth) as Scalar;
    if (typeof value === 'string') return value;
    const written = key.kind === 'alias' ? this.#anchors.get(key.name)!.node : key;
    if (written.kind !== 'scalar' || value === null) fail('a key is empty, a map or a list: put it in quotes', key);
    const isFloat = typeof value !== 'boolean' && (written.tag === '!!float' || integerIn(written.text) === undefined);
    return isFloat ? floatText(Number(value)) : String(value);
  }
}
