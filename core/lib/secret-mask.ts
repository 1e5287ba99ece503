import { isSecretKind, type KindRef } from '../kube/objects.ts';
import { bytesOf, normalForm, searchDecoded } from './decoded-search.ts';
import { parseJson } from './json.ts';
import { MIN_LENGTH, PIECE_LENGTH, PieceIndex } from './piece-index.ts';

const MASK = '***';
const PUBLIC_FIELDS = ['apiVersion', 'kind', 'metadata', 'type'];
/** Shorter parts would blank out ordinary text. */
const MIN_PART_LENGTH = 6;
/** A longer value is found well enough by the pieces of its normal form. */
const MAX_SHORT_LENGTH = 512;
const MAX_REMEMBERED_BYTES = 4_000_000;
/** `JSON.parse` quotes the few characters around a fault, which match no whole value. */
const JSON_EXCERPT = /Unexpected token '.{1,2}', .{1,60}? is not valid JSON/gs;
/** The password in a URL, or in a line of settings. */
const PASSWORD = /:\/\/[^\s/:@]*:([^\s/@]+)@|(?:password|secret|token|key)["']? ?[:=] ?["']?([^\s"';&]+)/gi;

/** Learns the values of every Secret that passes through the function, and hides them in text. */
export class SecretMask {
  /** As bytes, the oldest first. */
  readonly #values = new Set<string>();
  #bytes = 0;
  /** Most runs print nothing, so values are indexed only when there is text to mask. */
  #unindexed: string[] = [];
  #index: PieceIndex | undefined;
  readonly #search = searchDecoded((text) => this.#index!.find(text));

  /** `content` is an object, a merge patch or a JSON Patch. */
  readonly learn = (kind: KindRef, content: unknown): void => {
    if (isSecretKind(kind)) for (const value of valuesIn(content)) this.#remember(value);
  };

  /** For what code has made of a Secret, in any shape. Its identity and metadata are no secret. */
  learnDerived(kind: KindRef, derived: object): void {
    if (!isSecretKind(kind)) return;
    const fields = Object.entries(derived).filter(([name]) => !PUBLIC_FIELDS.includes(name));
    this.learnTexts(stringsIn(fields.map(([, value]): unknown => value)));
  }

  /** For secrets that come in no Secret. */
  learnTexts(texts: readonly (string | undefined)[]): void {
    for (const text of stringsIn(texts)) this.#remember(bytesOf(text));
  }

  readonly apply = (text: string): string => {
    if (this.#values.size === 0 || text.length < MIN_LENGTH) return text;
    this.#index ??= new PieceIndex();
    for (const value of this.#unindexed.splice(0)) for (const form of formsOf(value)) this.#index.add(form);

    const unquoted = text.replace(JSON_EXCERPT, `${MASK} is not valid JSON`);
    let [masked, done] = ['', 0];
    for (const [start, end] of this.#search(unquoted).sort(([a], [b]) => a - b)) {
      if (start > done || !masked) masked += unquoted.slice(done, start) + MASK;
      done = Math.max(done, end);
    }
    return masked + unquoted.slice(done);
  };

  /** Values outlive their run, since a handler may cache one. Call this between runs to bound them. */
  trim(): void {
    if (this.#bytes <= MAX_REMEMBERED_BYTES) return;
    // Down to half, since the index has to be built again.
    for (const oldest of this.#values) {
      if (this.#bytes <= MAX_REMEMBERED_BYTES / 2) break;
      this.#values.delete(oldest);
      this.#bytes -= oldest.length;
    }
    this.#index = undefined;
    this.#unindexed = [...this.#values];
  }

  #remember(value: string): void {
    if (value.length < MIN_LENGTH) return;
    if (!this.#values.delete(value)) {
      this.#bytes += value.length;
      this.#unindexed.push(value);
    }
    this.#values.add(value);
  }
}

function valuesIn(content: unknown): string[] {
  const sections: [name: string | undefined, values: unknown][] = Array.isArray(content)
    ? (content as { path?: string; value?: unknown }[]).map(({ path, value }) => [path?.split('/')[1], value])
    : Object.entries(content ?? {});
  return sections.flatMap(([name, values]) => {
    if (name !== 'data') return name === 'stringData' ? stringsIn(values).map(bytesOf) : [];
    // Text that is put in `data` without being encoded is no less secret.
    return stringsIn(values).map((text) =>
      /^[\w+/\r\n-]*={0,2}\s*$/.test(text) ? Buffer.from(text, 'base64').toString('latin1') : bytesOf(text),
    );
  });
}

function formsOf(bytes: string): Set<string> {
  const buffer = Buffer.from(bytes, 'latin1');
  const [text, base64, normal] = [buffer.toString(), buffer.toString('base64'), normalForm(bytes)];
  const parts = partsOf(text).filter((part) => part.length >= MIN_PART_LENGTH);
  const forms = [normal, ...[text, ...parts].map((part) => normalForm(bytesOf(part)))];
  // `btoa`, and Python's `\xe9`, take a character for a byte.
  if (!/[^\0-\xff]/.test(text)) forms.push(normalForm(text));
  // `base64` breaks its output at 76 characters, and the last line can be shorter than a piece.
  const lastLine = base64.slice(base64.length - (base64.length % 76)).replace(/.=+$/, '');
  if (lastLine.length >= MIN_PART_LENGTH) forms.push(lastLine);
  if (bytes.length > MAX_SHORT_LENGTH) return new Set(forms);
  // A short value that is mostly quotes and gaps has too little of a normal form.
  const escaped = [JSON.stringify(text).slice(1, -1), encodeURIComponent(text)];
  const exact = [text, text.trim(), ...escaped, ...parts].map(bytesOf);
  return new Set([...forms, ...exact, bytes, base64, ...[normal, base64].flatMap(cutShort)]);
}

/** What a handler is likely to take out of a value: its lines, the strings in its JSON, or a password. */
function partsOf(text: string): string[] {
  const parsed = parseJson(text);
  const parts = typeof parsed === 'object' ? stringsIn(parsed) : [text];
  const passwords = [...text.matchAll(PASSWORD)].map((match) => match[1] ?? match[2]!);
  return [...parts, ...parts.flatMap((part) => part.split('\n').map((line) => line.trim())), ...passwords];
}

/** As jq and many others quote a value. Of one that is cut later, the first piece is found. */
function cutShort(value: string): string[] {
  const lengths = Array.from({ length: Math.min(value.length, PIECE_LENGTH) }, (_, length) => length);
  return lengths.slice(MIN_PART_LENGTH).flatMap((length) => ['...', ' ...'].map((end) => value.slice(0, length) + end));
}

/** A schema can return anything, such as a URL, a Map or an object that refers to itself. */
function stringsIn(root: unknown): string[] {
  const found = new Set([root]);
  for (const value of found) {
    if (typeof value !== 'object' || value === null) continue;
    if (value instanceof Uint8Array) found.add(Buffer.from(value).toString());
    else if (value instanceof URL) found.add(value.href);
    else
      for (const inner of value instanceof Map || value instanceof Set ? value.values() : Object.values(value))
        found.add(inner);
  }
  return [...found].filter((value) => typeof value === 'string');
}
