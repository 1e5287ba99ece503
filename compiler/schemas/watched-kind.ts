import * as z from 'zod';
import type { WatchBinding } from '../../core/contract/manifest.ts';
import { BUILT_IN_KINDS, findBuiltInKind, KNOWN_KINDS, type BuiltInKind } from '../../core/kube/built-in-kinds.ts';
import { groupOf, type KindRef } from '../../core/kube/objects.ts';
import { closest } from '../../core/lib/suggest.ts';
import { DNS_LABEL, fields, refuse } from './parts.ts';

export const apiVersionSchema = z.string().regex(/^([a-z0-9]([-a-z0-9.]*[a-z0-9])?\/[a-z][-a-z0-9]*|v1)$/, {
  error: 'must be "v1" or "group/version" in lower case, such as "apps/v1"',
  abort: true,
});

/** The built-in kinds that have a word as their name, plural or short name, in any letter case. */
export function kindsCalled(word: string): BuiltInKind[] {
  return KNOWN_KINDS.filter(({ kind, plural, shortNames }) =>
    [kind.toLowerCase(), plural, ...shortNames].includes(word.toLowerCase()),
  );
}

/** The English plural, as CRD generators form it. */
export function regularPlural(kind: string): string {
  const word = kind.toLowerCase();
  if (/(ss|us|as|x|z|ch|sh)$/.test(word)) return `${word}es`;
  if (/[^aeiou]y$/.test(word)) return `${word.slice(0, -1)}ies`;
  return word.endsWith('s') ? word : `${word}s`;
}

type KindFault = { field: keyof KindRef; message: string };

/** A misspelt built-in kind would wait for ever for a CRD, so it is refused here. */
function kindFault({ apiVersion, kind }: KindRef): KindFault | undefined {
  if (findBuiltInKind({ apiVersion, kind })) return undefined;
  const siblings = BUILT_IN_KINDS.filter((builtIn) => builtIn.apiVersion === apiVersion);
  const namesake = BUILT_IN_KINDS.find((builtIn) => builtIn.kind === kind);
  // A CRD's group must have a dot in it.
  const neverCustom = !groupOf(apiVersion).includes('.');
  const otherVersion = namesake && groupOf(namesake.apiVersion) === groupOf(apiVersion);
  if (namesake && !otherVersion && (neverCustom || siblings.length > 0)) {
    return { field: 'apiVersion', message: `${kind} is not in ${apiVersion}: write "${namesake.apiVersion}"` };
  }

  const siblingKinds = siblings.map((builtIn) => builtIn.kind);
  const meant = kindsCalled(kind).find((builtIn) => siblings.includes(builtIn))?.kind ?? closest(kind, siblingKinds);
  const fault = (message: string): KindFault => ({ field: 'kind', message });
  if (meant) return fault(`${apiVersion} has no kind "${kind}": did you mean "${meant}"?`);
  if (apiVersion === 'v1')
    return fault(`v1 has no kind "${kind}": for a custom resource, write apiVersion as "group/version"`);
  if (/^[A-Z][-A-Za-z0-9]*$/.test(kind)) return undefined;
  return fault(`"${kind}" is not a kind: write it as in the object's YAML, such as "Certificate"`);
}

export const kindShape = {
  apiVersion: apiVersionSchema,
  kind: z.string(),
  plural: z.string().regex(DNS_LABEL, "must be the CRD's spec.names.plural, in lower case").optional(),
};

export function checkingKind<Given extends KindRef>(schema: z.ZodType<Given>): z.ZodType<Given> {
  return schema.superRefine((given, context) => {
    const fault = kindFault(given);
    if (fault) refuse(context, [fault.field], fault.message);
  });
}

export function resourceOf({
  apiVersion,
  kind,
  plural,
}: KindRef & { plural?: string | undefined }): WatchBinding['resource'] {
  return { apiVersion, kind, plural: findBuiltInKind({ apiVersion, kind })?.plural ?? plural ?? regularPlural(kind) };
}

export const watchedKindSchema: z.ZodType<WatchBinding['resource']> = checkingKind(fields(kindShape)).transform(
  resourceOf,
);
