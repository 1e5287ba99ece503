import * as z from 'zod';
import { structuredSelector } from '../../../compiler/schemas/bindings.ts';
import { fields, parsedAt, parsedBy, refuse } from '../../../compiler/schemas/parts.ts';
import { apiVersionSchema } from '../../../compiler/schemas/watched-kind.ts';
import { MAX_DELAY_SECONDS } from '../../../core/contract/outcomes.ts';
import { fieldSelectorText } from '../../../core/kube/selectors.ts';
import { parseDurationMs } from '../../../core/lib/duration.ts';
import type { Rate } from '../common/catalog.ts';
import * as parts from './config-parts.ts';
import { webhooksShape } from './config-webhooks.ts';
import { resourceOf } from './kinds.ts';

const EVENTS = { Added: 'added', Modified: 'modified', Deleted: 'deleted' } as const;
const eventList = z.array(z.enum(['Added', 'Modified', 'Deleted'])).optional();

const common = {
  name: parts.optionalText,
  queue: parts.optionalText,
  group: parts.optionalText,
  allowFailure: z.boolean().optional(),
  includeSnapshotsFrom: z.array(z.string()).optional(),
};

const schedule = fields({ ...common, crontab: parts.crontab }).transform(({ crontab, ...rest }): parts.Draft => ({
  type: 'schedule',
  schedule: crontab,
  ...rest,
}));

/** Also takes the bare list that shell-operator's manual shows. */
function nameSelector(names: z.ZodType<string[] | undefined>): z.ZodType<string[] | undefined> {
  return z
    .preprocess(
      (value) => (Array.isArray(value) ? { matchNames: value } : value),
      fields({ matchNames: names.optional() }),
    )
    .transform(({ matchNames }) => matchNames);
}

const fieldSelector = fields({
  matchExpressions: z.array(
    fields({ field: z.string(), operator: z.enum(['=', '==', 'Equals', '!=', 'NotEquals']), value: z.string() }),
  ),
}).transform(
  parsedBy(({ matchExpressions }) => {
    const terms = matchExpressions.map(({ field, operator, value }) => {
      return `${field}${/^[!N]/.test(operator) ? '!=' : '='}${value.replace(/[\\,=]/g, '\\$&')}`;
    });
    return fieldSelectorText(terms.join(','));
  }),
);

const kubernetes = fields({
  ...common,
  kind: z.string(),
  apiVersion: parts.optionalText.pipe(apiVersionSchema.optional()),
  executeHookOnEvent: eventList,
  watchEvent: eventList,
  executeHookOnSynchronization: z.boolean().optional(),
  keepFullObjectsInMemory: z.boolean().optional(),
  jqFilter: parts.optionalFilter,
  nameSelector: nameSelector(parts.objectNames).optional(),
  labelSelector: structuredSelector.optional(),
  fieldSelector: fieldSelector.optional(),
  namespace: fields({
    nameSelector: nameSelector(parts.namespaceNames).optional(),
    labelSelector: structuredSelector.optional(),
  }).optional(),
  waitForSynchronization: z.boolean().optional(),
  resynchronizationPeriod: z.string().optional(),
}).transform((written, context): parts.Draft => {
  const { name, queue, group, allowFailure, includeSnapshotsFrom, namespace = {} } = written;
  const events = written.executeHookOnEvent ?? written.watchEvent;
  if (written.nameSelector && /(^|,)metadata\.name!?=/.test(written.fieldSelector ?? '')) {
    const message = 'has metadata.name, and so has nameSelector: keep one of them';
    refuse(context, ['fieldSelector'], message);
  }
  const watch = {
    resource: parsedAt(context, ['kind'], () => resourceOf(written.kind, written.apiVersion)),
    existing: written.executeHookOnSynchronization === false ? ('ignored' as const) : ('synchronized' as const),
    events: events ? [...new Set(events)].map((each) => EVENTS[each]) : Object.values(EVENTS),
    namespaces: namespace.labelSelector ? undefined : namespace.nameSelector,
    namespaceLabels: namespace.labelSelector,
    names: written.nameSelector,
    labels: written.labelSelector,
    fields: written.fieldSelector,
    changes: written.jqFilter,
  };
  const notes = {
    'namespace.nameSelector':
      namespace.labelSelector && namespace.nameSelector && 'is ignored beside labelSelector, as in shell-operator',
    waitForSynchronization:
      written.waitForSynchronization === false && 'has no effect: Synchronization always comes first',
    resynchronizationPeriod: written.resynchronizationPeriod && 'has no effect, here or in shell-operator',
  };
  const keepObjects = written.keepFullObjectsInMemory !== false;
  return { type: 'watch', name, queue, group, allowFailure, includeSnapshotsFrom, watch, keepObjects, notes };
});

const settings = fields({
  executionMinInterval: z
    // To shell-operator, an interval that is not positive means no limit.
    .preprocess((value) => (/^(0$|-\d)/.test(String(value)) ? '0s' : value), z.string())
    .transform(parsedBy(parseDurationMs))
    .refine(
      (ms) => ms <= MAX_DELAY_SECONDS * 1000,
      `is over ${MAX_DELAY_SECONDS / 3600}h, the longest an event can wait`,
    )
    .optional(),
  executionBurst: parts.integer.refine((burst) => burst >= 0, 'must not be negative').optional(),
}).transform(({ executionMinInterval: intervalMs, executionBurst }): Rate | undefined =>
  intervalMs ? { intervalMs, burst: executionBurst || 1 } : undefined,
);

export const v1Schema = fields({
  configVersion: z.literal('v1'),
  onStartup: parts.integer.optional(),
  schedule: z.array(schedule).optional(),
  kubernetes: z.array(kubernetes).optional(),
  ...webhooksShape,
  settings: settings.optional(),
});
