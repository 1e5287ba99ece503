// A deploy writes the plan into a ConfigMap. The registrar makes it true, and writes its status beside it.
import * as z from 'zod';
import { hashOf } from '../lib/hash.ts';
import { readStored } from '../lib/stored-json.ts';
import { webhookSchema } from './webhook.ts';

export const WEBHOOK_PLAN_VERSION = 1;
export const PLAN_KEY = 'plan.json';
export const STATUS_KEY = 'status.json';
/** A copy of the status in the bucket, for `hookline status`. */
export const WEBHOOK_STATUS_KEY = 'status/webhooks.json';
/** EKS's usual security groups let the control plane reach this port of a Pod. */
export const LISTENER_PORT = 9443;
/** How long a listener goes on serving after SIGTERM, while the Service stops sending to it. */
export const LISTENER_DRAIN_SECONDS = 10;

const addressSchema = z.union([
  /** A Service in the plan's namespace, with port 443. */
  z.object({ service: z.string() }),
  z.object({ host: z.string(), port: z.number() }),
]);

const plannedFunctionSchema = z.object({
  name: z.string(),
  /** The name of its server. */
  server: z.string(),
  /** The name of its Lambda, if it has one. */
  lambda: z.string().optional(),
  /** How many reviews each listener gives it at once. */
  concurrency: z.number(),
  webhooks: z.array(webhookSchema),
});

export const webhookPlanSchema = z.object({
  version: z.literal(WEBHOOK_PLAN_VERSION),
  prefix: z.string(),
  /** The set of objects that the plan belongs to. */
  owner: z.string(),
  namespace: z.string(),
  /** Besides Hookline's own and the control plane's. */
  exemptNamespaces: z.array(z.string()),
  /** A server is a group of listeners with one address. Its name is that of the Secret with its certificates. */
  servers: z.record(z.string(), addressSchema),
  functions: z.array(plannedFunctionSchema),
  /** Set for `dev` in a cluster that others use: only this user's requests are reviewed. */
  onlyForUser: z.string().optional(),
});

export const webhookStatusSchema = z.object({
  version: z.literal(WEBHOOK_PLAN_VERSION),
  /** The hash of the plan's text, as `planRevision` gives it. */
  plan: z.string(),
  functions: z.array(
    z.object({
      name: z.string(),
      /**
       * - `serving`: its webhooks are in force, and the API server has lately reached its code;
       * - `waiting`: the same, but a CRD that it converts is not there yet;
       * - `removed`: someone has deleted a configuration, which stays deleted until the next deploy;
       * - `starting` and `broken`: see the reason.
       */
      health: z.enum(['starting', 'serving', 'waiting', 'removed', 'broken']),
      reason: z.string().optional(),
    }),
  ),
});

export const planRevision = (text: string): string => hashOf(text).slice(0, 16);

/** Takes the files of the plan's ConfigMap. Undefined until a registrar has reported on this very plan. */
export function currentStatus(files: Readonly<Record<string, string>>): WebhookStatus | undefined {
  const status = readStored(webhookStatusSchema, files[STATUS_KEY]);
  return status?.plan === planRevision(files[PLAN_KEY] ?? '') ? status : undefined;
}

export const isInForce = ({ health }: { readonly health: WebhookHealth['health'] | 'unknown' }): boolean =>
  health === 'serving' || health === 'waiting';

export type WebhookPlan = z.infer<typeof webhookPlanSchema>;
export type PlannedFunction = z.infer<typeof plannedFunctionSchema>;
export type ServerAddress = z.infer<typeof addressSchema>;
export type WebhookStatus = z.infer<typeof webhookStatusSchema>;
export type WebhookHealth = WebhookStatus['functions'][number];
