// Finds what a chart made up, such as a password from `randAlphaNum` or a key from `genCA`, in any of its revisions.
import { isList, isMap } from '../common/json.ts';
import { isSecretName, looksSecret } from '../common/secrets.ts';

/** Two renders of a chart from the same values. */
export type Renders = readonly [readonly unknown[], readonly unknown[]];

/** Words in a row that the templates and values do not account for. */
interface Unexplained {
  readonly text: string;
  /** The field's name, then the word that comes before the text in that field. */
  readonly place: readonly [field: string, word: string];
}

/** Shorter words turn up in random text by chance. */
const WORD = /[\w+/-]{3,}/g;
const SETTING = /(?<![\w-])([\w-]+)["']? ?[:=] ?["']?([^\s"']+)/g;

/**
 * The secrets in `objects`. What differs between two renders is generated, and so is whatever else stands in such a
 * place: that is the value in use. A value whose template has gone is judged by its name and its look.
 */
export function generatedValues(renders: readonly Renders[], objects: readonly unknown[]): string[] {
  const places = new Set<string>();
  // A value that a chart makes once and then looks up is the same in two renders, unless they have no cluster.
  const [explained = new Set<string>()] = renders.map(([first, second]) => {
    const inSecond = new Set(wordsIn(second));
    const stable = new Set(wordsIn(first).filter((word) => inSecond.has(word)));
    for (const { place } of unexplainedIn([first, second], stable)) places.add(place.join('\n'));
    return stable;
  });
  return unexplainedIn(objects, explained).flatMap(({ text, place }) => {
    const name = place[1] || place[0];
    if (places.has(place.join('\n')) || isSecretName(name) || looksSecret(text, name)) return [text];
    const settings = [...text.matchAll(SETTING)];
    return settings.filter(([, key, value]) => isSecretName(key!) || looksSecret(value!, key!)).map((each) => each[2]!);
  });
}

function wordsIn(objects: unknown): string[] {
  return fieldsIn(objects, '').flatMap(([, text]) => text.match(WORD) ?? []);
}

function unexplainedIn(objects: unknown, explained: ReadonlySet<string>): Unexplained[] {
  return fieldsIn(objects, '').flatMap(([field, text]) => {
    const found: Unexplained[] = [];
    let [before, start] = ['', 0];
    const take = (end: number): void => {
      const between = text.slice(start, end);
      // Up to its ends, a field is all value. Next to a known word, the punctuation is the template's.
      const from = start > 0 ? between.search(/[\w+/]/) : 0;
      const to = end < text.length ? between.search(/[\w+/=](?=[^\w+/=]*$)/) + 1 : between.trimEnd().length;
      if (from >= 0 && to - from > 3) found.push({ text: between.slice(from, to), place: [field, before] });
    };
    for (const { 0: word, index } of text.matchAll(WORD)) {
      if (!explained.has(word)) continue;
      take(index);
      [before, start] = [word, index + word.length];
    }
    take(text.length);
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
