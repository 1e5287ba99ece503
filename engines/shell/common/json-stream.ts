import { JSONParser } from '@streamparser/json';
import { parseExactJson } from '../../../core/lib/exact-json.ts';

/** A fault has the line on which the bad value starts, and its text as far as it was read. That may hold a secret. */
export type JsonStream = { readonly values: unknown[] } | { readonly faultLine: number; readonly faultText: string };

/** Parses JSON values that follow one another, with any white space between them. */
export function parseJsonStream(text: string, isAllowed: (value: unknown) => boolean = () => true): JsonStream {
  const lines = text.split('\n');
  const bytes = Buffer.from(text);
  const values: unknown[] = [];
  let current = 0;
  let first: { readonly line: number; readonly offset: number } | undefined;
  let lastOffset = 0;
  const parser = new JSONParser({ separator: '', paths: ['$'] });
  parser.onToken = ({ offset }) => {
    first ??= { line: current, offset };
    lastOffset = offset;
  };
  parser.onValue = ({ value }) => {
    if (!isAllowed(value)) throw new Error('not allowed');
    // The library only finds where a map or list ends. Its own reading drops a byte order mark that starts a string.
    const isNested = typeof value === 'object' && value !== null;
    values.push(isNested ? parseExactJson(bytes.toString('utf8', first!.offset, lastOffset + 1)) : value);
    first = undefined;
  };
  try {
    // Line by line, since the parser's errors name no line.
    for (const [index, line] of lines.entries()) {
      current = index;
      parser.write(`${line}\n`);
    }
    parser.end();
    return { values };
  } catch {
    const start = first?.line ?? current;
    return { faultLine: start + 1, faultText: lines.slice(start, current + 1).join('\n') };
  }
}

export function parseJsonObjects(text: string): JsonStream {
  return parseJsonStream(text, (value) => typeof value === 'object' && value !== null && !Array.isArray(value));
}

/** Why `parseJsonObjects` failed. The parser's own message would quote the text. */
export function jsonStreamFault(text: string, line: number): string {
  return /^\s*\[/.test(text)
    ? "write JSON objects one after another, not in an array: jq '.[]' does that"
    : `what starts on line ${line} is no JSON object: look for a stray comma, an empty or unquoted value, or other output`;
}

/** The text of the map or list that `text` starts with, whatever follows it. */
export function firstJsonValue(text: string): string | undefined {
  const bytes = Buffer.from(text);
  let lastOffset = 0;
  let first: string | undefined;
  const parser = new JSONParser({ paths: ['$'] });
  parser.onToken = ({ offset }) => void (lastOffset = offset);
  parser.onValue = () => void (first ??= bytes.toString('utf8', 0, lastOffset + 1));
  parser.onError = () => {};
  parser.write(bytes);
  return first;
}
