/** jq prints nothing that is nested more than 256 deep. */
const MAX_DEPTH = 200;
const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;
/** jq sorts by code point and JavaScript by UTF-16 unit. They differ only for these. */
const SURROGATE = /[\ud800-\udfff]/;
const LONE_SURROGATE = /\p{Surrogate}/u;

/**
 * A JSON value exactly as `runJq` prints it, which matters because checkpoints hold digests of that text.
 * Undefined for the rare values that jq has its own way to print.
 */
export function printAsJq(value: unknown, depth = 0): string | undefined {
  if (typeof value === 'string') return printString(value);
  if (typeof value === 'number') return /^[-\d.]+$/.test(String(value)) ? String(value) : undefined;
  if (value === null || typeof value === 'boolean' || typeof value === 'bigint') return String(value);
  if (typeof value !== 'object' || depth > MAX_DEPTH || 'toJSON' in value) return undefined;

  let text = '';
  if (Array.isArray(value)) {
    for (const item of value) {
      const printed = printAsJq(item, depth + 1);
      if (printed === undefined) return undefined;
      text += text ? `,${printed}` : printed;
    }
    return `[${text}]`;
  }
  for (const key of Object.keys(value).sort()) {
    const name = NEEDS_NO_ESCAPE.test(key) ? `"${key}"` : SURROGATE.test(key) ? undefined : printString(key);
    const printed = printAsJq((value as Record<string, unknown>)[key], depth + 1);
    if (name === undefined || printed === undefined) return undefined;
    text += `${text && ','}${name}:${printed}`;
  }
  return `{${text}}`;
}

function printString(text: string): string | undefined {
  if (NEEDS_NO_ESCAPE.test(text)) return `"${text}"`;
  return LONE_SURROGATE.test(text) ? undefined : JSON.stringify(text).replaceAll('\x7f', '\\u007f');
}
