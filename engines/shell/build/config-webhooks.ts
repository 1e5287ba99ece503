// The three webhook bindings of configVersion v1. The API server would refuse most of these faults, but only at a deploy.
import * as z from 'zod';
import { structuredSelector } from '../../../compiler/schemas/bindings.ts';
import { fields, listOf, refuse, wholeNumber } from '../../../compiler/schemas/parts.ts';
import { kindsCalled, regularPlural } from '../../../compiler/schemas/watched-kind.ts';
import { DEFAULT_WEBHOOK_SECONDS, MAX_WEBHOOK_SECONDS, type AdmissionWebhook } from '../../../core/contract/webhook.ts';
import { groupOf } from '../../../core/kube/objects.ts';
import { optionalText, type Notes, type WebhookDraft } from './config-parts.ts';

const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const THREE_LABELS = new RegExp(`^(?=.{1,253}$)${LABEL}(\\.${LABEL}){2,}$`);
const VERSION = new RegExp(`^(${LABEL}(\\.${LABEL})*/)?${LABEL}$`);

const common = { group: optionalText, includeSnapshotsFrom: z.array(z.string()).optional() };

function ruleList<Item extends string>(
  item: z.ZodType<Item>,
  covers: (wildcard: string, other: string) => boolean = (wildcard) => wildcard === '*',
): z.ZodType<Item[]> {
  return listOf(item, 'name at least one, or write ["*"]').superRefine((items, context) => {
    for (const other of items) {
      const wildcard = items.find((each) => each !== other && covers(each, other));
      if (wildcard) refuse(context, [], `has "${wildcard}", which covers "${other}": keep one of them`);
    }
  });
}

/** `*` leaves out subresources, so it may stand beside `pods/exec`. */
function coversResource(wildcard: string, other: string): boolean {
  const [resource, subresource] = wildcard.split('/');
  const [otherResource, otherSubresource] = other.split('/');
  if (wildcard === '*/*') return true;
  if (subresource === undefined || otherSubresource === undefined) return wildcard === '*' && !other.includes('/');
  return [otherResource, '*'].includes(resource) && [otherSubresource, '*'].includes(subresource);
}

const resource = z.string().superRefine((name, context) => {
  if (/^(\*|[a-z0-9][-a-z0-9]*)(\/(\*|[a-z0-9][-a-z0-9]*))?$/.test(name)) return;
  const meant = /^\w+$/.test(name) ? (kindsCalled(name)[0]?.plural ?? regularPlural(name)) : 'deployments';
  refuse(context, [], `is not a resource: write a plural in lower case, such as "${meant}", without its group`);
});

const rule = fields({
  apiGroups: ruleList(z.string().regex(/^(\*|[-a-z0-9.]*)$/, 'is not a group: write one such as "apps", or "" for v1')),
  apiVersions: ruleList(z.string().regex(/^(\*|[-a-z0-9]+)$/, 'is not a version: write one such as "v1", or "*"')),
  resources: ruleList(resource, coversResource),
  operations: ruleList(z.enum(['CREATE', 'UPDATE', 'DELETE', 'CONNECT', '*'])),
  scope: z.enum(['Cluster', 'Namespaced', '*']).optional(),
});

/** Their names and number are checked for the whole project. */
const matchConditions = z.array(z.object({ name: z.string(), expression: z.string() }));

/** A policy that silently matches nothing is worse than one that fails. */
function ruleNotes(rules: AdmissionWebhook['rules']): Notes {
  if (rules.length === 0) return { rules: 'is missing, so nothing is reviewed' };
  const notes = rules.flatMap(({ apiGroups, resources }, index) => {
    const core = apiGroups.find((group) => group === 'core' || group === 'v1');
    const misnamed = resources.flatMap((written) => {
      const name = written.split('/')[0]!;
      const called = kindsCalled(name);
      const inGroups = called.filter(({ apiVersion }) => apiGroups.includes(groupOf(apiVersion)));
      if (inGroups.some(({ plural }) => plural === name)) return [];
      if (inGroups[0]) return [`"${name}" matches nothing: write "${inGroups[0].plural}"`];
      // A CRD's group has a dot in it, and its plural may be that of a built-in kind.
      const isElsewhere = called[0] && !core && !apiGroups.some((group) => /[.*]/.test(group));
      return isElsewhere ? [`"${name}" matches nothing: its group is "${groupOf(called[0]!.apiVersion)}"`] : [];
    });
    return [
      [`rules[${index}].apiGroups`, core && `"${core}" matches nothing: write "" for the core group`],
      [`rules[${index}].resources`, misnamed[0]],
    ] as const;
  });
  return Object.fromEntries(notes);
}

const admission = (type: AdmissionWebhook['type']): z.ZodType<WebhookDraft> =>
  fields({
    ...common,
    name: z.string().regex(THREE_LABELS, 'must be a lower-case DNS name with two dots or more, such as team.shop.test'),
    rules: z.array(rule).optional(),
    labelSelector: structuredSelector.optional(),
    namespace: fields({ labelSelector: structuredSelector.optional() }).optional(),
    matchConditions: matchConditions.optional(),
    failurePolicy: z.enum(['Fail', 'Ignore']).optional(),
    sideEffects: z.enum(['None', 'NoneOnDryRun']).optional(),
    timeoutSeconds: z
      .number()
      .pipe(wholeNumber(1, MAX_WEBHOOK_SECONDS) as z.ZodType<number, number>)
      .optional(),
  }).transform(({ name, group, includeSnapshotsFrom, rules = [], ...written }): WebhookDraft => {
    const webhook: AdmissionWebhook = {
      type,
      name,
      rules,
      labels: written.labelSelector,
      namespaceLabels: written.namespace?.labelSelector,
      matchConditions: written.matchConditions?.length ? written.matchConditions : undefined,
      failurePolicy: written.failurePolicy ?? 'Fail',
      sideEffects: written.sideEffects ?? 'None',
      timeoutSeconds: written.timeoutSeconds ?? DEFAULT_WEBHOOK_SECONDS,
    };
    return { name, webhook, conversions: [], group, includeSnapshotsFrom, notes: ruleNotes(rules) };
  });

const version = z.string().regex(VERSION, 'is not a version: write one such as v2 or shop.test/v2');

const conversion = fields({
  ...common,
  name: z.string().regex(/^\P{Cc}+$/u, 'must be one line of text'),
  crdName: z.string().regex(THREE_LABELS, "must be a CRD's name, which is its plural and group, as in carts.shop.test"),
  conversions: z
    .array(
      fields({ fromVersion: version, toVersion: version }).superRefine(({ fromVersion, toVersion }, context) => {
        if (fromVersion === toVersion) refuse(context, ['toVersion'], 'is the same as fromVersion: change one of them');
      }),
    )
    .min(1, 'is empty: add a fromVersion and a toVersion'),
}).transform(({ crdName, ...rest }): WebhookDraft => ({ webhook: { type: 'conversion', name: crdName }, ...rest }));

export const webhooksShape = {
  kubernetesValidating: z.array(admission('validating')).optional(),
  kubernetesMutating: z.array(admission('mutating')).optional(),
  kubernetesCustomResourceConversion: z.array(conversion).optional(),
};
