import * as z from 'zod';
import { MAX_LAMBDA_SECONDS } from '../../core/contract/delivery-settings.ts';
import type { FunctionSpec, HookSpec } from '../../core/contract/manifest.ts';
import { MAX_WORKER_SECONDS, WORKER_DIRS, type PodSpec } from '../../core/contract/pod.ts';
import { hasWebhooks } from '../../core/contract/webhook.ts';
import { closest } from '../../core/lib/suggest.ts';
import { DNS_LABEL, fields, isRecord, seconds, wholeNumber, refuse } from './parts.ts';
import { DEFAULT_SETTINGS, type Settings } from './settings.ts';

const WORKER_CONCURRENCY = 3;
const OWN_DIRS = [WORKER_DIRS.files, WORKER_DIRS.work];

const asInPodSpec = z.record(z.string(), z.unknown());
const quantities = z.record(z.string(), z.union([z.string(), z.number()]));
const volumeName = z
  .string()
  .regex(DNS_LABEL, 'is not a volume name: use lower-case letters, digits and "-"')
  .refine((name) => !name.startsWith('hookline-'), 'starts with "hookline-", as Hookline\'s own do: choose another');
const mountPath = z
  .string()
  .startsWith('/', 'must be an absolute path, such as /data')
  .refine(
    (path) => !OWN_DIRS.some((own) => `${path}/`.startsWith(`${own}/`)),
    `is Hookline's own: choose a path outside ${OWN_DIRS.join(' and ')}`,
  );

const podSettingsSchema = fields({
  image: z.string().regex(/^\S+$/, "must be an image's name, such as registry.example.com/tools:1.4").optional(),
  replicas: wholeNumber(1, 100).optional(),
  drain: seconds(0, MAX_WORKER_SECONDS).optional(),
  resources: fields({ requests: quantities.optional(), limits: quantities.optional() }).optional(),
  volumes: z.array(z.looseObject({ name: volumeName })).optional(),
  volumeMounts: z.array(z.looseObject({ name: z.string(), mountPath })).optional(),
  envFrom: z.array(asInPodSpec).optional(),
  nodeSelector: z.record(z.string(), z.string()).optional(),
  tolerations: z.array(asInPodSpec).optional(),
  imagePullSecrets: z.array(fields({ name: z.string() })).optional(),
  priorityClassName: z.string().min(1, 'must name a PriorityClass').optional(),
}).superRefine(({ volumes = [], volumeMounts = [] }, context) => {
  const names = volumes.map(({ name }) => name);
  for (const [index, { name }] of volumeMounts.entries()) {
    if (names.includes(name)) continue;
    const meant = closest(name, names);
    const message = `is not in volumes: ${meant ? `did you mean "${meant}"?` : 'add a volume of that name'}`;
    refuse(context, ['volumeMounts', index, 'name'], message);
  }
});

/** Spread it after `settingsShape`, whose timeout it lengthens, and pass the schema through `checkingPlacement`. */
export const placementShape = {
  runOn: z.enum(['lambda', 'cluster']).optional(),
  pod: podSettingsSchema.optional(),
  timeout: seconds(1, MAX_WORKER_SECONDS).optional(),
};

type Placement = z.output<z.ZodObject<typeof placementShape>>;

/** Adds the faults that depend on `runOn`. */
export function checkingPlacement<Output>(schema: z.ZodType<Output>): z.ZodType<Output> {
  return schema.superRefine((value, context) => checkPlacement(value as Record<string, unknown>, context), {
    when: ({ value }) => isRecord(value),
  });
}

/** The API server waits for a webhook, so one pod must be left while another is replaced. */
const usualReplicas = (hooks: readonly HookSpec[]): number => (hasWebhooks({ hooks }) ? 2 : 1);

/** The part of a function's spec that says where it runs: nothing for Lambda. */
export function placementOf({ runOn, pod = {} }: Placement, hooks: readonly HookSpec[] = []): { pod?: PodSpec } {
  const { replicas = usualReplicas(hooks), drain, ...rest } = pod;
  return runOn === 'cluster' ? { pod: { replicas, drainSeconds: drain, ...rest } } : {};
}

/** A function's own settings win over the project's defaults, and those over Hookline's. */
export function sizeOf(
  own: Omit<Settings, 'retry'> & Placement,
  defaults: Settings,
  hooks: readonly HookSpec[] = [],
): Pick<FunctionSpec, 'memoryMb' | 'maxConcurrency'> {
  // On Lambda an idle lane costs nothing. In the cluster, each one's memory has to fit on a node.
  const usual =
    own.runOn === 'cluster'
      ? WORKER_CONCURRENCY * (own.pod?.replicas ?? usualReplicas(hooks))
      : DEFAULT_SETTINGS.concurrency;
  return {
    memoryMb: own.memory ?? defaults.memory ?? DEFAULT_SETTINGS.memory,
    maxConcurrency: own.concurrency ?? defaults.concurrency ?? usual,
  };
}

function checkPlacement(settings: Record<string, unknown>, context: z.RefinementCtx): void {
  const { runOn = 'lambda', pod, image, timeout, overrides } = settings;
  if (runOn === 'cluster' && image !== undefined) {
    refuse(context, ['image'], 'is built for Lambda: in the cluster, name an image that you have pushed as pod.image');
  }
  if (runOn !== 'lambda') return;
  const checkTimeout = (path: string[], value: unknown): void => {
    if (typeof value === 'number' && value > MAX_LAMBDA_SECONDS && value <= MAX_WORKER_SECONDS)
      refuse(context, path, `is over Lambda's ${MAX_LAMBDA_SECONDS} seconds: shorten it, or set runOn: 'cluster'`);
  };
  checkTimeout(['timeout'], timeout);
  for (const [hook, own] of Object.entries(isRecord(overrides) ? overrides : {})) {
    if (isRecord(own)) checkTimeout(['overrides', hook, 'timeout'], own.timeout);
  }
  if (pod !== undefined) refuse(context, ['pod'], "has no effect on Lambda: set runOn: 'cluster'");
}
