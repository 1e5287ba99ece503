import { kindsCalled, regularPlural } from '../../compiler/schemas/watched-kind.ts';

/** Whether `text` names the object as `Kind/namespace/name`, `Kind/name`, `namespace/name` or `name`, in any case. */
export function isNamedBy(object: string | undefined, text: string): boolean {
  if (object === undefined) return false;
  const parts = object.toLowerCase().split('/');
  const spellings = [parts, [parts[0], parts.at(-1)], parts.slice(1), parts.slice(-1)];
  return spellings.some((some) => some.join('/') === text.toLowerCase());
}

/** Whether a word is the kind, its plural or its short name, as kubectl takes them. */
export function isWordFor(kind: string, word: string): boolean {
  const isSame = (other: string): boolean => other.toLowerCase() === word.toLowerCase();
  return isSame(kind) || isSame(regularPlural(kind)) || kindsCalled(word).some((known) => known.kind === kind);
}

/** As `isNamedBy`, but with any word for the kind. `jobs/a` may be a namespace's, so this is only for reading. */
export function mayMean(object: string | undefined, text: string): boolean {
  if (object === undefined || !object.toLowerCase().endsWith(text.slice(text.lastIndexOf('/') + 1).toLowerCase()))
    return false;
  const [word = '', ...rest] = text.split('/');
  const kind = object.split('/')[0]!;
  return (
    isNamedBy(object, text) ||
    (rest.length > 0 && isWordFor(kind, word) && isNamedBy(object, [kind, ...rest].join('/')))
  );
}
