import { isModule, type Scope } from './definition.ts';
import { isList, isMap, mapValues, own, pathText, type Values } from './json.ts';
import { nameOf } from './names.ts';
import { configSectionOf, sectionOf, type ValuesInputs } from './values.ts';

export const MASK = '***';

/** Shorter ones would be found all over a log. */
const MIN_SEARCHED_LENGTH = 6;
const SECRET_WORD =
  /pass(word|wd|phrase)|secret|token|credential|(api|access|private|license)key|(^|-)(pass|pwd?|dsn|salt|dockercfg|dockerconfigjson)(-|$)|-key$/;
/** `secretName` and `tokenTtl` are about a secret, and are none. */
const ABOUT_A_SECRET =
  /-(names?|namespace|ref|path|file|ttl|length|type)$|^existing-|pull-secrets$|(topology|public|label)-key$/;
const NAMES_A_HASH = /(^|-)(tag|digest|commit|revision|sha\d*|checksum|version|id)$/;
const SECRET_TEXT = /PRIVATE KEY-----|:\/\/[^\s/:@]*:[^\s/@]+@|^eyJ[\w-]+\.[\w-]+\.|^\$(2[aby]|apr1|[156])\$/;

/** Texts in a scope's values, global ones included, that are to be kept out of logs and diffs. */
export function secretsIn(inputs: ValuesInputs, scope: Scope): string[] {
  const found = new Set<string>();
  for (const one of isModule(scope) ? [inputs.set.global, scope] : [scope]) {
    for (const values of [sectionOf(inputs, one), configSectionOf(inputs, one)]) {
      replaceSecrets(inputs, one, values, (secret) => found.add(String(secret)));
    }
  }
  return [...found].filter((secret) => secret.length >= MIN_SEARCHED_LENGTH);
}

/** A scope's values with each secret masked, also where it is repeated under another name. */
export function maskedSectionOf(inputs: ValuesInputs, scope: Scope): Values {
  const secrets = secretsIn(inputs, scope);
  const repeats = (text: string): boolean => secrets.some((secret) => text.includes(secret));
  return replaceSecrets(inputs, scope, sectionOf(inputs, scope), () => MASK, repeats);
}

/** Mixed letters and digits in one long word, as a generated password or key has. */
function looksGenerated(text: string): boolean {
  if (!/^[A-Za-z0-9+/_-]{16,}={0,2}$/.test(text)) return false;
  const isHex = /^[\da-f]+$/i.test(text);
  return isHex || /^(?=.*\d)[a-z\d]+$/i.test(text) || (/[a-z][A-Z]/.test(text) && /\d/.test(text));
}

/** Whether a text gives itself away as a secret, under a name that does not. */
export function looksSecret(text: string, key: string): boolean {
  return SECRET_TEXT.test(text) || (looksGenerated(text) && !NAMES_A_HASH.test(nameOf(key)));
}

export function isSecretName(key: string): boolean {
  const words = nameOf(key).replace(/[_. ]/g, '-');
  return SECRET_WORD.test(words) && !ABOUT_A_SECRET.test(words);
}

function replaceSecrets(
  { facts }: ValuesInputs,
  scope: Scope,
  section: Values,
  replace: (secret: string | number | bigint) => unknown,
  isAlsoSecret: (text: string) => boolean = () => false,
): Values {
  function visit(value: unknown, path: readonly string[], schemas: readonly Values[], isBelowSecret: boolean): unknown {
    const declared = schemas.map((schema) => (schema.format === 'password' ? true : schema['x-secret']));
    if (declared.includes(false)) return value;
    const isTagged = !isModule(scope) && own(facts.tags, pathText(path))?.includes('secret') === true;
    const isSecret = isBelowSecret || isTagged || declared.includes(true);
    if (isList(value)) {
      const items = schemas.map((schema) => schema.items).filter(isMap);
      return value.map((item) => visit(item, path, items, isSecret));
    }
    if (isMap(value)) {
      // As in a container's `env`.
      const isNamedSecret = typeof value.name === 'string' && isSecretName(value.name);
      return mapValues(value, (inner, key) => {
        const named = isSecretName(key) || (isNamedSecret && key === 'value');
        const isReference = typeof inner === 'string' && /^(name|namespace)$/.test(key) && !declared.includes(true);
        return visit(inner, [...path, key], schemasOf(schemas, key), (isSecret && !isReference) || named);
      });
    }
    if (typeof value === 'number' || typeof value === 'bigint') return isSecret ? replace(value) : value;
    if (typeof value !== 'string' || value === '') return value;
    return isSecret || looksSecret(value, path.at(-1)!) || isAlsoSecret(value) ? replace(value) : value;
  }
  return visit(section, [], [scope.schemas.config, scope.schemas.values].filter(isMap), false) as Values;
}

function schemasOf(parents: readonly Values[], key: string): Values[] {
  const described = parents.map(
    ({ properties, additionalProperties }) =>
      (isMap(properties) ? own(properties, key) : undefined) ?? additionalProperties,
  );
  return described.filter(isMap);
}
