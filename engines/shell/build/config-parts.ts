import * as z from 'zod';
import { jqFilter } from '../../../compiler/schemas/bindings.ts';
import { namespaceName, objectName, parsedBy } from '../../../compiler/schemas/parts.ts';
import { parseSchedule } from '../../../core/contract/schedule.ts';
import type { BindingBase, KubernetesBinding, WebhookBinding } from '../common/catalog.ts';

/** Warnings, by field. */
export type Notes = Readonly<Record<string, string | false | undefined>>;

/** A binding as one version's schema leaves it: not yet tied to the hook's other bindings. */
export type Draft = Omit<BindingBase, 'key' | 'name' | 'snapshots'> & {
  readonly name?: string | undefined;
  readonly includeSnapshotsFrom?: readonly string[] | undefined;
  readonly notes?: Notes;
} & (
    | Pick<KubernetesBinding, 'type' | 'watch' | 'keepObjects'>
    | { readonly type: 'schedule'; readonly schedule: string }
    | { readonly type: 'nothing' }
  );

export type WebhookDraft = Omit<WebhookBinding, 'field' | 'snapshots'> &
  Pick<Draft, 'group' | 'includeSnapshotsFrom' | 'notes'>;

/** shell-operator is written in Go, where an empty string means that a field is absent. */
export const optionalText = z
  .string()
  .transform((text) => text || undefined)
  .optional();

export const integer = z.number().refine(Number.isInteger, 'must be a whole number');

export const crontab = z.string().transform(
  parsedBy((text) => {
    parseSchedule(text);
    return text.trim();
  }),
);

export const optionalFilter = z
  .string()
  .transform((filter) => filter.trim() || undefined)
  .pipe(jqFilter.optional())
  .optional();

/** An empty list is no restriction. */
function nameList(name: z.ZodType<string>): z.ZodType<string[] | undefined> {
  return z.array(name).transform((names) => (names.length > 0 ? [...new Set(names)] : undefined));
}

export const objectNames = nameList(objectName);
export const namespaceNames = nameList(namespaceName);
