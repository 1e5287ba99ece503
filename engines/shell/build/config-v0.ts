import * as z from 'zod';
import { structuredSelector } from '../../../compiler/schemas/bindings.ts';
import { fields, objectName, parsedAt, isRecord } from '../../../compiler/schemas/parts.ts';
import { closest } from '../../../core/lib/suggest.ts';
import { bareAsText } from '../../../core/lib/yaml/scalars.ts';
import * as parts from './config-parts.ts';
import { resourceOf } from './kinds.ts';

const EVENTS = { add: 'added', update: 'modified', delete: 'deleted' } as const;

/** Gives keys the letter case of `names`, since v0 ignores it. */
function respelled(value: unknown, names: readonly string[]): unknown {
  if (!isRecord(value)) return value;
  const spell = (key: string): string => names.find((name) => name.toLowerCase() === key.toLowerCase()) ?? key;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [spell(key), item]));
}

/** Go makes text of a bare number or boolean wherever it wants text, which is in all but two fields. */
function withText(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withText);
  if (!isRecord(value)) return bareAsText(value);
  const read = ([key, each]: [string, unknown]): [string, unknown] => {
    if (/^matchLabels$/i.test(key) && isRecord(each)) {
      return [key, Object.fromEntries(Object.entries(each).map(([label, text]) => [label, bareAsText(text)]))];
    }
    return [key, /^(allowFailure|any)$/i.test(key) ? each : withText(each)];
  };
  return Object.fromEntries(Object.entries(value).map(read));
}

/** v0 ignores unknown keys. They are returned as warnings, since a misspelt selector selects everything. */
function item<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape>> & { notes: Record<string, string> }> {
  const known = Object.keys(shape);
  const noteOn = (key: string): [string, string] => {
    const meant = closest(key, known);
    return [key, `is not a field, and is ignored${meant ? `: did you mean ${meant}?` : ''}`];
  };
  return z
    .preprocess((value) => respelled(withText(value), known), z.looseObject(shape))
    .transform((value) => {
      const unknown = Object.keys(value).filter((key) => !known.includes(key));
      return { ...value, notes: Object.fromEntries(unknown.map(noteOn)) };
    });
}

/** The first tutorials wrote `operation` for `operator`. */
function withOperators(written: unknown): unknown {
  const selector = respelled(written, ['matchLabels', 'matchExpressions']);
  if (!isRecord(selector) || !Array.isArray(selector.matchExpressions)) return selector;
  const matchExpressions = selector.matchExpressions.map((each: unknown) => {
    const expression = respelled(each, ['key', 'operator', 'operation', 'values']);
    if (!isRecord(expression)) return expression;
    const { operation, ...rest } = expression;
    return { operator: operation, ...rest };
  });
  return { ...selector, matchExpressions };
}

const common = { name: parts.optionalText, allowFailure: z.boolean().optional() };

const schedule = item({ ...common, crontab: parts.crontab }).transform(
  ({ name, allowFailure, crontab, notes }): parts.Draft => ({
    type: 'schedule',
    schedule: crontab,
    ...{ name, allowFailure, notes },
  }),
);

const onKubernetesEvent = item({
  ...common,
  kind: parts.optionalText,
  event: z.array(z.enum(['add', 'update', 'delete'])).optional(),
  selector: z.preprocess(withOperators, structuredSelector).optional(),
  objectName: parts.optionalText.pipe(objectName.optional()),
  namespaceSelector: z
    .preprocess(
      (value) => respelled(value, ['matchNames', 'any']),
      fields({ matchNames: parts.namespaceNames.optional(), any: z.boolean().optional() }),
    )
    .optional(),
  jqFilter: parts.optionalFilter,
}).transform((written, context): parts.Draft => {
  const { name, allowFailure, kind, event, namespaceSelector, notes } = written;
  if (!kind) return { type: 'nothing', notes: { ...notes, kind: 'is missing, so nothing is watched' } };
  const watch = {
    resource: parsedAt(context, ['kind'], () => resourceOf(kind)),
    existing: 'ignored' as const,
    events: event ? [...new Set(event)].map((each) => EVENTS[each]) : Object.values(EVENTS),
    namespaces: namespaceSelector?.any ? undefined : namespaceSelector?.matchNames,
    names: written.objectName ? [written.objectName] : undefined,
    labels: written.selector,
    changes: written.jqFilter,
  };
  return { type: 'watch', name, allowFailure, watch, keepObjects: false, notes };
});

export const v0Schema = fields({
  onStartup: parts.integer.optional(),
  schedule: z.array(schedule).optional(),
  onKubernetesEvent: z.array(onKubernetesEvent).optional(),
});
