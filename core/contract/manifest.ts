import * as z from 'zod';
import { hashOf } from '../lib/hash.ts';
import { podSchema } from './pod.ts';
import { hasWebhooks, webhookSchema } from './webhook.ts';

export const MANIFEST_VERSION = 1;

const names = z.array(z.string());

export const watchEventSchema = z.enum(['added', 'modified', 'deleted']);

const ruleSchema = z.object({
  apiGroups: names,
  resources: names,
  verbs: names,
  resourceNames: names.optional(),
  /** Absent means the whole cluster. */
  namespaces: names.optional(),
});

const bindingSchema = z.object({
  /** Unique in its hook. */
  name: z.string(),
  /** A lane that any binding of the function may share, in place of the hook's. */
  queue: z.string().optional(),
  /** A failed run is logged, and neither retried nor dead-lettered. */
  allowFailure: z.boolean().optional(),
});

const resourceSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  /** What RBAC is written for. The watcher still finds the resource by discovery. */
  plural: z.string(),
  /** `kind` may be a plural or a short name, in any letter case, and an empty `apiVersion` means any group. */
  loose: z.boolean().optional(),
});

const watchBindingSchema = bindingSchema.extend({
  type: z.literal('watch'),
  resource: resourceSchema,
  /** What the objects that are already there become: an `added` each (the default), one `synchronized`, or nothing. */
  existing: z.enum(['added', 'synchronized', 'ignored']).optional(),
  events: z.array(watchEventSchema),
  namespaces: names.optional(),
  names: names.optional(),
  // The three selectors are in the API server's text form.
  labels: z.string().optional(),
  fields: z.string().optional(),
  namespaceLabels: z.string().optional(),
  changes: z.string().optional(),
  /** A jq filter. The binding selects only the objects for which it is true. */
  when: z.string().optional(),
  /** A modification may be skipped if a later event of its object follows. */
  coalesce: z.boolean().optional(),
  /**
   * Set on a controller's bindings, whose changes become wake-ups for the objects of its `for` binding. A reference's
   * `names` is a jq filter on such an object.
   */
  wakes: z.object({ role: z.enum(['for', 'owns', 'references']), names: z.string().optional() }).optional(),
  /** Holds each object until the hook has handled its deletion. */
  finalizer: z.boolean().optional(),
  /** Its events carry only the object's identity and labels, as those of a Secret do. */
  identityOnly: z.boolean().optional(),
});

const scheduleBindingSchema = bindingSchema.extend({
  type: z.literal('schedule'),
  schedule: z.string(),
  timeZone: z.string().optional(),
  /** For `@every`: ticks come at an offset that follows from the cluster's identity, so a fleet never ticks as one. */
  splayed: z.boolean().optional(),
});

const startupBindingSchema = bindingSchema.extend({ type: z.literal('startup') });

const eventBridgeBindingSchema = bindingSchema.extend({
  type: z.literal('eventBridge'),
  pattern: z.record(z.string(), z.unknown()),
  /** A name or an ARN. Absent means the account's default bus. */
  bus: z.string().optional(),
});

const retryPolicySchema = z.object({
  attempts: z.number(),
  firstDelaySeconds: z.number(),
  maxDelaySeconds: z.number(),
});

/** One piece of user code with its bindings. A handler is the only hook of its function. */
const hookSchema = z.object({
  name: z.string(),
  /** Path from the project folder, with forward slashes. */
  file: z.string(),
  revision: z.string(),
  lane: z.enum(['object', 'single']),
  /** Keeps its objects' and schedules' lanes apart from those of the function's other hooks. */
  lanePrefix: z.string().optional(),
  /** The subject of all its events, if the objects that it watches serve only to wake it. */
  subject: z.string().optional(),
  timeoutSeconds: z.number(),
  retry: retryPolicySchema,
  bindings: z.array(
    z.discriminatedUnion('type', [
      watchBindingSchema,
      scheduleBindingSchema,
      startupBindingSchema,
      eventBridgeBindingSchema,
    ]),
  ),
  /** Absent if it has none. */
  webhooks: z.array(webhookSchema).optional(),
});

/** What an engine declares about its functions. The dispatcher acts on these, and never on a function's `kind`. */
const traitsSchema = z.object({
  /** It starts executables, so it gets jq and kubectl, runs on x86-64, and may write to the cluster as kubectl. */
  runsPrograms: z.boolean().optional(),
  /** It gets Helm as well. */
  usesHelm: z.boolean().optional(),
  /** It may read its own markers in the bucket. Every function may write them. */
  readsMarkers: z.boolean().optional(),
  /** Its code may use `context.store` or `context.once`, so it gets a prefix of the bucket. */
  usesStore: z.boolean().optional(),
  /**
   * Its hooks work together from stored state, and an event only wakes them. So they are run all together or not at
   * all, a request to run needs no object, and an event whose binding is gone can be skipped. The function's
   * name stands for its first hook.
   */
  converges: z.boolean().optional(),
});

/** Manifests of the first release have no traits. These are what their kinds meant. */
const FIRST_RELEASE_TRAITS = new Map<string, FunctionTraits>([
  ['hooks', { runsPrograms: true, readsMarkers: true }],
  ['modules', { runsPrograms: true, usesHelm: true, readsMarkers: true, converges: true }],
]);

/** One queue, one Lambda or Deployment, one IAM role and one Kubernetes role. */
const functionSchema = z.object({
  /** A DNS label of at most 40 characters. */
  name: z.string(),
  /** The engine that built it. */
  kind: z.string(),
  ...traitsSchema.shape,
  /** Present if it runs in the cluster rather than on Lambda. */
  pod: podSchema.optional(),
  memoryMb: z.number(),
  maxConcurrency: z.number(),
  /** The user's rules, and those that the runtime needs on their behalf. */
  rules: z.array(ruleSchema),
  /** Their startup bindings run in this order. */
  hooks: z.array(hookSchema),
});

const crdSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.object({ name: z.string(), annotations: z.record(z.string(), z.string()).optional() }),
});

export const manifestSchema = z.object({
  version: z.literal(MANIFEST_VERSION),
  revision: z.string(),
  functions: z.array(
    functionSchema.transform((spec): FunctionSpec => ({ ...FIRST_RELEASE_TRAITS.get(spec.kind), ...spec })),
  ),
  /** The CustomResourceDefinitions of the kinds from `defineResource`. */
  crds: z.array(crdSchema).optional(),
  /** The namespaces that no webhook reviews, besides Hookline's own and the control plane's. */
  exemptNamespaces: names.optional(),
});

export function manifestOf(functions: FunctionSpec[], crds: Crd[] = [], exempt: string[] = []): Manifest {
  const exemptNamespaces = functions.some(hasWebhooks) ? exempt : [];
  // Traits follow from the other fields. Leaving them out keeps a project's revision the same in every release.
  const withoutTraits = functions.map((spec) =>
    Object.fromEntries(Object.entries(spec).filter(([key]) => !(key in traitsSchema.shape))),
  );
  const revision = hashOf(JSON.stringify([...withoutTraits, ...crds, ...exemptNamespaces])).slice(0, 16);
  return {
    version: MANIFEST_VERSION,
    revision,
    functions,
    ...(crds.length > 0 && { crds }),
    ...(exemptNamespaces.length > 0 && { exemptNamespaces }),
  };
}

export type Manifest = z.infer<typeof manifestSchema>;
export type FunctionSpec = z.infer<typeof functionSchema>;
export type FunctionTraits = z.infer<typeof traitsSchema>;
export type HookSpec = z.infer<typeof hookSchema>;
export type RetryPolicy = z.infer<typeof retryPolicySchema>;
export type Rule = z.infer<typeof ruleSchema>;
export type Binding = HookSpec['bindings'][number];
export type WatchBinding = z.infer<typeof watchBindingSchema>;
export type ScheduleBinding = z.infer<typeof scheduleBindingSchema>;
export type WatchEventName = z.infer<typeof watchEventSchema>;
export type EventBridgeBinding = z.infer<typeof eventBridgeBindingSchema>;
export type Crd = z.infer<typeof crdSchema>;
