import { stringify } from 'yaml';
import { messageOf } from '../../../core/lib/errors.ts';
import { exactJson } from '../../../core/lib/exact-json.ts';
import type { YamlNode } from '../../../core/lib/yaml/parser.ts';
import { yamlDocuments } from '../../../core/lib/yaml/read.ts';
import { checkPlain, sameJson, ValuesError, type Values } from './json.ts';

interface Strictness {
  /** `yes`, `no`, `on` and `off` are booleans. */
  readonly yesAndNo: boolean;
  /** A key that is written twice is a fault. */
  readonly strictKeys?: boolean;
}

/** One document as JSON, or undefined if it is empty. */
export function parseYaml(text: string, { yesAndNo, strictKeys }: Strictness): unknown {
  function inspect(node: YamlNode): void {
    checkSlips(node);
    if (strictKeys) checkKeysAreUnique(node);
  }
  let documents: unknown[];
  try {
    documents = [...yamlDocuments(text, { yesAndNo, inspect })];
  } catch (error) {
    if (error instanceof ValuesError) throw error;
    if (/^```/m.test(text)) throw new ValuesError('is wrapped in a Markdown fence: remove the lines with ```');
    throw new ValuesError(`is not valid YAML: ${messageOf(error)}`);
  }
  if (documents.length > 1) throw new ValuesError('holds several YAML documents: remove the "---" between them');
  checkPlain(documents[0]);
  return documents[0];
}

/** YAML that reads the same with and without `yesAndNo`. */
export function yamlText(values: Values): string {
  const text = stringify(values, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
  // To Go's YAML, U+0085 is a line break.
  return readsBackAs(text, values) ? text : `${exactJson(values, undefined, 2).replaceAll('\x85', '\\u0085')}\n`;
}

/** What is valid YAML, and almost never means what its author thought. */
function checkSlips(node: YamlNode): void {
  // YAML takes `!dev` for a tag, and would drop it silently.
  if (node.tag && !/^!(!|$)/.test(node.tag)) {
    throw new ValuesError(`line ${node.line}: put text in quotes if it starts with "!"`);
  }
  // Pasted from a web page, a no-break space looks like indentation or like the gap after a key, and is text to YAML.
  if (node.kind === 'scalar' && node.isPlain && /^(-|[\w./-]+:)?\u00A0/.test(node.text)) {
    throw new ValuesError(`line ${node.line} has a no-break space: type a plain one`);
  }
}

function checkKeysAreUnique(node: YamlNode): void {
  const lines = new Map<string, number>();
  for (const [key] of node.kind === 'map' ? node.pairs : []) {
    if (key.kind !== 'scalar' || key.text === '<<') continue;
    const first = lines.get(key.text);
    if (first)
      throw new ValuesError(`has the key ${key.text} in line ${first} and again in line ${key.line}: join the two`);
    lines.set(key.text, key.line);
  }
}

function readsBackAs(text: string, values: Values): boolean {
  try {
    return [true, false].every((yesAndNo) => sameJson(parseYaml(text, { yesAndNo }), values));
  } catch {
    return false;
  }
}
