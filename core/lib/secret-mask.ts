import { isSecretKind, type KindRef } from '../kube/objects.ts';
import { parseJson } from './json.ts';

const MASK = '***';
const PUBLIC_FIELDS = ['apiVersion', 'kind', 'metadata', 'type'];
/** Shorter values would blank out ordinary text. */
const MIN_VALUE_LENGTH = 4;
const MIN_PART_LENGTH = 6;
const MAX_REMEMBERED_CHARACTERS = 8_000_000;
/** `JSON.parse` quotes the few characters around a fault, which match no whole value. */
const JSON_EXCERPT = /Unexpected token '.{1,2}', .{1,60}? is not valid JSON/gs;

/** Learns the values of every Secret that passes through the function, and hides them in text. */
export class SecretMask {
  readonly #values = new Set<string>();
  #longestFirst: string[] | undefined = [];
  #characters = 0;

  /** `content` is an object, a merge patch or a JSON Patch. */
  readonly learn = (kind: KindRef, content: unknown): void => {
    if (!isSecretKind(kind)) return;
    for (const { text, encoded } of valuesIn(content)) {
      const plain = encoded ? Buffer.from(text, 'base64').toString() : text;
      if (plain.length < MIN_VALUE_LENGTH) continue;
      const base64 = encoded ? text : Buffer.from(text).toString('base64');
      for (const form of [base64, ...[plain, ...partsOf(plain)].flatMap(withEscapedForms)]) this.#remember(form);
    }
  };

  /** For what code has made of a Secret, in any shape. Its identity and metadata are no secret. */
  learnDerived(kind: KindRef, derived: object): void {
    if (!isSecretKind(kind)) return;
    const fields = Object.entries(derived).filter(([name]) => !PUBLIC_FIELDS.includes(name));
    this.learnTexts(fields.flatMap(([, value]) => stringsIn(value)));
  }

  /** For secrets that come in no Secret. */
  learnTexts(texts: readonly (string | undefined)[]): void {
    this.learn({ apiVersion: 'v1', kind: 'Secret' }, { stringData: texts });
  }

  readonly apply = (text: string): string => {
    this.#longestFirst ??= [...this.#values].sort((a, b) => b.length - a.length);
    const unquoted = this.#values.size > 0 ? text.replace(JSON_EXCERPT, `${MASK} is not valid JSON`) : text;
    return this.#longestFirst.reduce((masked, value) => masked.replaceAll(value, MASK), unquoted);
  };

  /** Values outlive their run, since a handler may cache one. Call this between runs to bound them. */
  trim(): void {
    for (const oldest of this.#values) {
      if (this.#characters <= MAX_REMEMBERED_CHARACTERS) return;
      this.#values.delete(oldest);
      this.#characters -= oldest.length;
      this.#longestFirst = undefined;
    }
  }

  #remember(value: string): void {
    if (!this.#values.delete(value)) {
      this.#characters += value.length;
      this.#longestFirst = undefined;
    }
    this.#values.add(value);
  }
}

function valuesIn(content: unknown): { text: string; encoded: boolean }[] {
  const sections: [name: string | undefined, values: unknown][] = Array.isArray(content)
    ? (content as { path?: string; value?: unknown }[]).map(({ path, value }) => [path?.split('/')[1], value])
    : Object.entries(content ?? {});
  return sections
    .filter(([name]) => name === 'data' || name === 'stringData')
    .flatMap(([name, values]) => stringsIn(values).map((text) => ({ text, encoded: name === 'data' })));
}

/** What a handler is likely to take out of a value: its lines, or the strings in its JSON, such as a registry password. */
function partsOf(value: string): string[] {
  const parsed = parseJson(value);
  const strings = typeof parsed === 'object' ? stringsIn(parsed) : [];
  const parts = parsed === undefined ? value.split('\n').map((line) => line.trim()) : strings;
  return [
    ...parts.filter((part) => part.length >= MIN_PART_LENGTH),
    ...[value.trim()].filter((whole) => whole.length >= MIN_VALUE_LENGTH),
  ];
}

function withEscapedForms(value: string): string[] {
  return [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.replace(/\p{Cs}/gu, ''))].filter(Boolean);
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
