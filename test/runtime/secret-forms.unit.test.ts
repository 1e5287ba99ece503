import { execFileSync } from 'node:child_process';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { createLogger } from '../../core/lib/log.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import { HookOutput } from '../../engines/shell/run/output.ts';
import { describeError } from '../../runtime/telemetry/failure-report.ts';

type Print = (value: string) => string;

const AWKWARD = [
  ...'"\'`\\ \t$%&+/=<>#:@!*?{}[]~é\u0085\u00a0\u2028ж😀\u001b\u0001\u007f',
  '\\n',
  '%41',
  '\\u0041',
  '&amp;',
];
const word = fc.stringMatching(/^[A-Za-z0-9]{1,9}$/);
const line = fc
  .array(fc.oneof(word, fc.constantFrom(...AWKWARD)), { maxLength: 24, size: 'max' })
  .map((middle) => `Qz7${middle.join('')}Xk9`);
const secret = fc
  .tuple(fc.array(line, { minLength: 1, maxLength: 4 }), fc.constantFrom('\n', '\r\n'))
  .map(([lines, end]) => lines.join(end));

const json: Print = (value) => JSON.stringify({ value });
const encoded = (encoding: BufferEncoding, before: string) => (value: string) =>
  Buffer.from(`${before}${value}!`).toString(encoding);
const unit = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** What a reader of the log can undo. */
const ESCAPES: Record<string, Print> = {
  plain: (value) => `a\\${value}b`,
  JSON: json,
  'JSON, three times': (value) => json(json(json(value))),
  "Go's and Python's JSON": (value) => json(value).replace(/[<>&\u007f-\uffff]/g, unit),
  inspect: (value) => inspect({ deep: { value } }),
  'inspect, in colour': (value) => inspect(value, { colors: true, breakLength: 20 }),
  'inspect of JSON': (value) => inspect(new Error(json(value)).message),
  encodeURIComponent,
  encodeURI,
  'a URL in a URL': (value) => encodeURIComponent(`?a=${encodeURIComponent(value)}`),
  'a form': (value) => new URLSearchParams({ value }).toString(),
  'JSON in a form': (value) => new URLSearchParams({ body: json(value) }).toString(),
  HTML: (value) => value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('"', '&#34;'),
  'a YAML block': (value) => stringify({ a: { value } }, { defaultStringType: 'BLOCK_LITERAL', lineWidth: 0 }),
  'folded YAML': (value) => stringify({ a: { value } }, { defaultStringType: 'QUOTE_SINGLE', lineWidth: 0 }),
};
const ENCODINGS: Record<string, [print: Print, read: (masked: string) => string[]]> = {};
for (const encoding of ['base64', 'base64url', 'hex'] as const) {
  for (const before of ['', 'a:', 'abc:']) {
    const read = (text: string) =>
      text.split('***').flatMap((part) => [0, 1, 2, 3].map((at) => Buffer.from(part.slice(at), encoding).toString()));
    ENCODINGS[`${encoding} after "${before}"`] = [encoded(encoding, before), read];
  }
}

function maskOf(value: string): SecretMask {
  const mask = new SecretMask();
  mask.learn({ apiVersion: 'v1', kind: 'Secret' }, { data: { value: Buffer.from(value).toString('base64') } });
  return mask;
}

/** Each line of a secret lies between two marks, so whatever shows of it shows a mark, or stands between two masks. */
function expectHidden(masked: string, how: string): void {
  expect(masked, how).toContain('***');
  expect(masked, how).not.toMatch(/Qz7|Xk9/);
}

test('an escaped secret is masked from end to end, and the text around it is not', () => {
  const property = fc.property(secret, (value) => {
    const { apply } = maskOf(value);
    for (const [how, print] of Object.entries(ESCAPES)) {
      const masked = apply(`before ${print(value)} after`);
      expectHidden(masked, how);
      expect(masked, how).toMatch(/^before [^]* after$/);
      expect(masked.split(/\*{3}(?:\\+\*{3})*/).length - 1, how).toBeLessThanOrEqual(value.split('\n').length);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('an encoded secret is masked at any alignment, also if it was escaped first', () => {
  const property = fc.property(secret, fc.constantFrom<Print>(String, json, encodeURIComponent), (value, escape) => {
    const { apply } = maskOf(value);
    for (const [how, [print, read]] of Object.entries(ENCODINGS)) {
      const masked = apply(print(escape(value)));
      expectHidden([masked, ...read(masked)].join('\n'), how);
      expect(masked.length, how).toBeLessThan(40);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 60 });
});

test.each(['C', 'C.UTF-8'])('what Bash prints of a secret in the locale %s is masked, line by line', (LC_ALL) => {
  const values = fc.sample(secret, { seed: 3, numRuns: 60 });
  const script = 'for v; do echo "$v"; printf "%q\\n" "$v"; set -x; : "$v"; { set +x; } 2>&-; printf "\\0"; done 2>&1';
  const printed = execFileSync('bash', ['--norc', '-c', script, '-', ...values], { env: { LC_ALL }, maxBuffer: 1e8 });
  for (const [index, text] of printed.toString().split('\0').slice(0, -1).entries()) {
    const mask = maskOf(values[index]!).apply;
    const lines: string[] = [];
    const output = new HookOutput(createLogger({ mask, write: (each) => lines.push(each) }), mask);
    output.write('stderr', text);
    output.end();
    expectHidden(lines.join('\n') + output.stderrTail, text);
  }
});

const LONG = Array.from({ length: 40 }, (_, index) => (index * 7919 + 100003).toString(36)).join('');

test.each<[string, string, Print, string]>([
  ['a Buffer', 'hunter22', (value) => inspect(Buffer.from(value)), '<Buffer ***>'],
  ['a long Buffer', LONG, (value) => inspect(Buffer.from(value)), '<Buffer *** ... 110 more bytes>'],
  ['a Buffer as JSON', 'hunter22', (value) => JSON.stringify(Buffer.from(value)), '{"type":"Buffer","data":[***]}'],
  ['bytes', 'hunter', (value) => inspect(new TextEncoder().encode(value)), 'Uint8Array(6) [ *** ]'],
  ['Latin-1 in base64', 'café-noir', btoa, '***'],
  ['base64 twice', 'hunter222', (value) => btoa(btoa(value)), '***'],
  ['cut by inspect', LONG, (value) => inspect(value, { maxStringLength: 21 }), "'***'... 139 more characters"],
  ['cut early by inspect', LONG, (value) => inspect(value, { maxStringLength: 8 }), "'*** 152 more characters"],
  ['cut by jq', LONG, (value) => `string ("${value.slice(0, 10)}...) cannot`, 'string ("***) cannot'],
  ['without its start', LONG, (value) => value.slice(-37), '***'],
  ['the last line of base64', LONG.slice(0, 66), (value) => btoa(value).slice(76), '***'],
  ['the password of a URL', 'db://shop:walrus-48@db', (value) => new URL(value).password, '***'],
  ['the password in settings', 'user=shop\npassword="walrus-48"', () => 'as walrus-48', 'as ***'],
  ['only quotes', '"\'\\"', JSON.stringify, '"***"'],
])('%s', (_, value, print, expected) => {
  expect(maskOf(value).apply(print(value))).toBe(expected);
});

test('text that only resembles a secret is left alone', () => {
  const mask = maskOf('admin');
  mask.learnTexts(['production-key-123', LONG]);
  const text = `read minutes in production, 100% \\n é ${btoa('something else')} 0xdeadbeef [1, 2, 3]`;
  expect(mask.apply(text)).toBe(text);
});

test("a secret is masked in a log line's keys, numbers and bytes, and in an error's causes", () => {
  const { apply: mask } = maskOf('48214821');
  const lines: string[] = [];
  const fields = { pin: 48214821, big: 48214821n, by: { 48214821: 1 }, bytes: new TextEncoder().encode('48214821') };
  createLogger({ mask, write: (each) => lines.push(each) }).info('hello', fields);
  expect(JSON.parse(lines[0]!)).toMatchObject({ pin: '***', big: '***', by: { '***': 1 }, bytes: '<8 bytes>' });
  const error = new Error('refused', { cause: { header: `Basic ${btoa('a:48214821')}` } });
  expect(describeError(error, undefined, mask).message).toBe('refused: {"header":"Basic YT***=="}');
});

// A search that went back over the text would not end before the test's time is up.
test.each(['\\', '%25', '&amp;', 'a', ' ', '0'])('a long run of %j is masked in one pass', (piece) => {
  const mask = maskOf(`${'a'.repeat(50_000)}b`);
  mask.learnTexts([`${piece.repeat(50_000)}c`, 'hunter22']);
  expect(mask.apply(`${piece.repeat(100_000)} hunter22`)).toMatch(/\*\*\*$/);
});
