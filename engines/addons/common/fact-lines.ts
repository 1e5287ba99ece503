import { parseExactJson } from '../../../core/lib/exact-json.ts';
import { canonify } from './classes.ts';
import { checkPlain, isList, isMap, ValuesError } from './json.ts';

/** What one line of CFEngine's module protocol says. */
export type FactLine =
  | { readonly kind: 'context'; readonly name: string }
  | { readonly kind: 'meta'; readonly tags: readonly string[] }
  | { readonly kind: 'persistence'; readonly minutes: number }
  | { readonly kind: 'define' | 'undefine'; readonly classes: readonly string[] }
  | { readonly kind: 'variable'; readonly path: readonly string[]; readonly value: unknown };

// CFEngine's limits, so that a program means the same to both.
const MAX_CONTEXT = 50;
const MAX_CLASS_LINE = 1024;
const MAX_NAME = 256;
const MAX_TEXT = 4095;
const MAX_ITEM = 1024;
const MAX_LIST_LINE = 4351;

/** Throws a `ValuesError` that says why the line is skipped, without quoting it. */
export function parseFactLine(line: string): FactLine {
  const rest = line.slice(1);
  switch (line[0]) {
    case '^':
      return directive(rest.trimEnd());
    case '+':
      return { kind: 'define', classes: classNames(line, [rest]) };
    case '-':
      return { kind: 'undefine', classes: classNames(line, rest.split(',')) };
    case '=':
      return variable(rest, (text) => within(MAX_TEXT, 'the value', text));
    case '@':
      within(MAX_LIST_LINE, 'the line', line);
      return variable(rest, parseList);
    case '%':
      return variable(rest, parseContainer);
    case '&':
      throw new ValuesError('"&", which reads a file, is not supported: print its content as JSON after "%"');
    default:
      throw new ValuesError('does not start with ^, +, -, =, @ or %: print other text to stderr');
  }
}

function within(bytes: number, what: string, text: string): string {
  if (Buffer.byteLength(text) > bytes) throw new ValuesError(`${what} is longer than ${bytes} bytes`);
  return text;
}

function directive(text: string): FactLine {
  const [, name, argument = ''] = /^(context|meta|persistence)=(.+)$/s.exec(text) ?? [];
  if (name === 'context') {
    const context = argument.slice(0, MAX_CONTEXT);
    if (!/^\w+$/.test(context)) throw new ValuesError('a context has only letters, digits and "_"');
    return { kind: 'context', name: context };
  }
  if (name === 'meta') return { kind: 'meta', tags: trimmed(argument.slice(0, MAX_ITEM).split(',')) };
  if (!name) throw new ValuesError('must be ^context=NAME, ^meta=TAGS or ^persistence=MINUTES');
  if (!/^\s*\d{1,9}\s*$/.test(argument)) throw new ValuesError('persistence must be a whole number of minutes');
  return { kind: 'persistence', minutes: Number(argument) };
}

function classNames(line: string, names: readonly string[]): string[] {
  within(MAX_CLASS_LINE, 'the line', line);
  const given = trimmed(names);
  if (given.length === 0) throw new ValuesError('names no class');
  return given.map(canonify);
}

const trimmed = (words: readonly string[]): string[] => words.map((word) => word.trim()).filter(Boolean);

/** `size[sda]` is the key `sda` of the map `size`. */
function variable(text: string, parse: (value: string) => unknown): FactLine {
  const end = text.indexOf('=');
  if (end < 1) throw new ValuesError('must have a name, "=" and a value');
  const name = within(MAX_NAME, 'the name', text.slice(0, end));
  const [, base, keys = ''] = /^([^[\]]+)((?:\[[^[\]]+\])+)$/.exec(name) ?? [];
  const path = base === undefined ? [name] : [base, ...keys.slice(1, -1).split('][')];
  return { kind: 'variable', path, value: parse(text.slice(end + 1)) };
}

function parseList(text: string): string[] {
  const inner = /^\{(.*)\}$/s.exec(text.trim())?.[1]?.trim();
  const items = [...(inner ?? '').matchAll(/(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)')\s*(?:,\s*|$)/gsy)];
  if (items.map(([item]) => item).join('') !== inner) throw new ValuesError('a list must look like { "one", "two" }');
  return items.map(([, double, single]) => within(MAX_ITEM, 'an item', (double ?? single!).replace(/\\(.)/gs, '$1')));
}

function parseContainer(text: string): unknown {
  let value: unknown;
  try {
    value = parseExactJson(text);
  } catch {
    throw new ValuesError('the value is not valid JSON on one line');
  }
  if (!isMap(value) && !isList(value)) throw new ValuesError('the value must be a JSON object or array');
  checkPlain(value);
  return value;
}
