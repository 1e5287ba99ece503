// The webhooks of a hook, as the manifest holds them. The API server calls a webhook and waits for its answer.
import * as z from 'zod';

/** The API server waits no longer for an admission webhook, and exactly this long for a conversion. */
export const MAX_WEBHOOK_SECONDS = 30;
export const DEFAULT_WEBHOOK_SECONDS = 10;

const names = z.array(z.string());

/** Fields without a comment are as in a ValidatingWebhookConfiguration. */
const admissionWebhookSchema = z.object({
  type: z.enum(['validating', 'mutating']),
  /** A DNS name of three labels or more, unique among its function's webhooks of that type. */
  name: z.string(),
  rules: z.array(
    z.object({
      apiGroups: names,
      apiVersions: names,
      resources: names,
      operations: names,
      scope: z.string().optional(),
    }),
  ),
  // The two selectors are in the API server's text form.
  labels: z.string().optional(),
  namespaceLabels: z.string().optional(),
  namespaces: names.optional(),
  matchConditions: z.array(z.object({ name: z.string(), expression: z.string() })).optional(),
  failurePolicy: z.enum(['Fail', 'Ignore']),
  sideEffects: z.enum(['None', 'NoneOnDryRun']),
  timeoutSeconds: z.number(),
  reinvocationPolicy: z.enum(['Never', 'IfNeeded']).optional(),
});

const conversionWebhookSchema = z.object({
  type: z.literal('conversion'),
  /** The CRD's. Several hooks may name one CRD, but they must belong to one function. */
  name: z.string(),
  /** In a plan, for a kind from `defineResource`: the versions besides the stored one that this code converts. */
  versions: names.optional(),
});

export const webhookSchema = z.discriminatedUnion('type', [admissionWebhookSchema, conversionWebhookSchema]);

export type AdmissionWebhook = z.infer<typeof admissionWebhookSchema>;
export type ConversionWebhook = z.infer<typeof conversionWebhookSchema>;
export type Webhook = AdmissionWebhook | ConversionWebhook;

interface WithHooks {
  readonly hooks: readonly { readonly webhooks?: readonly Webhook[] | undefined }[];
}

/** A function's webhooks by hook and then by declaration, which is the order in which the mutating ones run. */
export const webhooksOf = ({ hooks }: WithHooks): Webhook[] => hooks.flatMap(({ webhooks = [] }) => webhooks);

export const hasWebhooks = (spec: WithHooks): boolean => webhooksOf(spec).length > 0;

export const isAdmission = (webhook: Webhook): webhook is AdmissionWebhook => webhook.type !== 'conversion';

/** One line for `check` and `dev`. */
export function describeWebhook(webhook: Webhook): string {
  if (!isAdmission(webhook)) return `convert ${webhook.name}`;
  const { type, rules, namespaces, labels, namespaceLabels, failurePolicy, matchConditions } = webhook;
  const targets = rules.map(({ operations, resources }) => `${operations.join().toLowerCase()} ${resources.join()}`);
  const conditions = matchConditions?.map(({ name }) => name);
  const limits = Object.entries({ namespaces, labels, namespaceLabels, matchConditions: conditions, failurePolicy });
  const given = limits.flatMap(([key, value]) => (value ? `${key}: ${String(value)}` : []));
  return `${type === 'mutating' ? 'mutate' : 'validate'} ${targets.join('; ') || 'nothing'} (${given.join('; ')})`;
}
