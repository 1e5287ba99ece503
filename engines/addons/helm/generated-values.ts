// Finds what a chart made up, such as a password from `randAlphaNum` or a key from `genCA`, in any of its revisions.
import { isList, isMap } from '../common/json.ts';
import { isSecretName, looksSecret } from '../common/secrets.ts';

/** Two renders of a chart from the same values. */
export type Renders = readonly [readonly unknown[], readonly unknown[]];

/** Words in a row that the templates and values do not account for. */
interface Unexplained {
  readonly text: string;
  readonly field: string;
  /** The known words on either side of it. Empty at the field's start and end. */
  readonly before: string;
  readonly after: string;
}

/** A field's words between two empty ones, with undefined for each that is generated. */
type Outline = readonly (string | undefined)[];

/** Shorter words turn up in random text by chance. */
const WORD = /[\w+/-]{3,}/g;
/** The mask takes nothing this short. */
const MAX_SHORT_LENGTH = 3;
const SETTING = /(?<![\w-])([\w-]+)["']? ?[:=] ?["']?([^\s"']+)/g;

/**
 * The secrets in `objects`. What differs between two renders is generated, and so is whatever else stands in such a
 * place: that is the value in use. A value whose template has gone is judged by its name and its look.
 */
export function generatedValues(renders: readonly Renders[], objects: readonly unknown[]): string[] {
  const outlines = new Map<string, Outline[]>();
  // A value that a chart makes once and then looks up is the same in two renders, unless they have no cluster.
  const [explained = new Set<string>()] = renders.map(([first, second]) => {
    const inSecond = new Set(wordsIn(second));
    const stable = new Set(wordsIn(first).filter((word) => inSecond.has(word)));
    for (const [field, text] of fieldsIn([first, second], '')) {
      const words = wordsOf(text).map((word) => (stable.has(word) ? word : undefined));
      if (!outlines.has(field)) outlines.set(field, []);
      outlines.get(field)!.push(['', ...words, '']);
    }
    return stable;
  });
  for (const [field, all] of outlines) if (!all.some((outline) => outline.includes(undefined))) outlines.delete(field);

  return unexplainedIn(objects, explained).flatMap((found) => {
    const { text, field, before } = found;
    const name = before || field;
    if (spansGenerated(found, outlines.get(field) ?? []) || isSecretName(name) || looksSecret(text, name))
      return [text];
    const settings = [...text.matchAll(SETTING)];
    return settings.filter(([, key, value]) => isSecretName(key!) || looksSecret(value!, key!)).map((each) => each[2]!);
  });
}

/** Whether the chart generates something between the same two words. Those next to it may have been edited since. */
function spansGenerated({ before, after }: Unexplained, outlines: readonly Outline[]): boolean {
  const start = outlines.some((outline) => outline.includes(before)) ? before : '';
  return outlines.some((outline) => {
    let isBetween = false;
    return outline.some((word) => {
      if (word === start || word === after) isBetween = word === start;
      return isBetween && word === undefined;
    });
  });
}

/** A text without words, such as `1.2.3` or random punctuation, counts as one. */
const wordsOf = (text: string): string[] => text.match(WORD) ?? [text];

function wordsIn(objects: unknown): string[] {
  return fieldsIn(objects, '').flatMap(([, text]) => wordsOf(text));
}

function unexplainedIn(objects: unknown, explained: ReadonlySet<string>): Unexplained[] {
  return fieldsIn(objects, '').flatMap(([field, text]) => {
    if (explained.has(text)) return [];
    const found: Unexplained[] = [];
    let [before, start] = ['', 0];
    const take = (end: number, after: string): void => {
      const between = text.slice(start, end);
      // Up to its ends, a field is all value. Next to a known word, the punctuation is the template's.
      const from = start > 0 ? between.search(/[\w+/]/) : 0;
      const to = end < text.length ? between.search(/[\w+/=](?=[^\w+/=]*$)/) + 1 : between.trimEnd().length;
      if (from >= 0 && to - from > MAX_SHORT_LENGTH)
        found.push({ text: between.slice(from, to), field, before, after });
    };
    for (const { 0: word, index } of text.matchAll(WORD)) {
      if (!explained.has(word)) continue;
      take(index, word);
      [before, start] = [word, index + word.length];
    }
    take(text.length, '');
    return found;
  });
}

function fieldsIn(value: unknown, field: string): [field: string, text: string][] {
  if (isList(value)) return value.flatMap((item) => fieldsIn(item, field));
  if (!isMap(value)) return ['string', 'number', 'bigint'].includes(typeof value) ? [[field, String(value)]] : [];
  // As in a container's `env`.
  const nameOf = (key: string): string => (key === 'value' && typeof value.name === 'string' ? value.name : key);
  return Object.entries(value).flatMap(([key, inner]) => fieldsIn(inner, nameOf(key)));
}
