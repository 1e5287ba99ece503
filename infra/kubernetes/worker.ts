import * as z from 'zod';
import {
  functionServiceAccountName,
  webhookServerName,
  workerDeploymentName,
} from '../../core/cluster-objects/names.ts';
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import type { FunctionSpec, Manifest } from '../../core/contract/manifest.ts';
import { WORKER_DIRS, type PodSpec } from '../../core/contract/pod.ts';
import { hasWebhooks } from '../../core/contract/webhook.ts';
import {
  READY_FILE,
  WORKER_VERSION,
  WORKER_WAIT_SECONDS,
  workerConfigSchema,
  type WorkerConfig,
  type WorkerEnvironment,
} from '../../core/contract/worker.ts';
import { LAUNCHER_FILE } from './config-maps.ts';
import {
  certificatesVariable,
  LISTENER_GRACE_SECONDS,
  LISTENER_INGRESS,
  LISTENING_CONTAINER,
  listenerService,
} from './listener.ts';
import { podCredentialsSchema, workerCredentials } from './pod-credentials.ts';
import {
  DEFAULT_IMAGE,
  defaultResources,
  deploymentOf,
  disruptionBudget,
  filesVolume,
  ingressPolicy,
  preferOtherNodes,
  RESTRICTED_CONTAINER,
  RESTRICTED_POD,
  START_FIRST,
  variables,
  waitingStartupProbe,
} from './pods.ts';
import type { WatcherPlacement } from './watcher.ts';

export const FUNCTION_LABEL = 'hookline.dev/function';

const CONFIG_FILE = 'worker.json';
const CONFIG_ANNOTATION = 'hookline.dev/worker';
const RUN_DIR = `${WORKER_DIRS.work}/run`;
/** For the worker's own process, and for unpacking a layer. */
const OWN_MEMORY_MB = 384;
/** The time after the drain for the last receive to end and the last metrics to be sent. */
const CLOSING_SECONDS = WORKER_WAIT_SECONDS + 20;

/** A worker's configuration and credentials, which only the stack knows. Under CDK they hold tokens. */
export const workerPlacementSchema = z.object({ config: workerConfigSchema, credentials: podCredentialsSchema });
export type WorkerPlacement = z.infer<typeof workerPlacementSchema>;

/** The part of a worker's configuration that follows from the project. */
export function workerLimits(spec: FunctionSpec, pod: PodSpec): Omit<WorkerConfig, 'code' | 'layers' | 'environment'> {
  const timeoutSeconds = deliverySettings(spec).lambdaTimeoutSeconds;
  return {
    version: WORKER_VERSION,
    function: spec.name,
    concurrency: Math.ceil(spec.maxConcurrency / pod.replicas),
    memoryMb: spec.memoryMb,
    timeoutSeconds,
    // The receive that is under way may still bring an event.
    drainSeconds: pod.drainSeconds ?? timeoutSeconds + WORKER_WAIT_SECONDS,
  };
}

/** A Deployment and its NetworkPolicy for each function that runs in the cluster, and what its webhooks need. */
export function workerDeployments(
  { functions }: Manifest,
  placement: WatcherPlacement,
  configMaps: readonly PlainObject[],
): PlainObject[] {
  const { prefix, namespace } = placement;
  return functions.flatMap((spec) => {
    const { name, pod } = spec;
    const worker = placement.functions.find((output) => output.name === name)?.worker;
    if (!pod || !worker) return [];
    const labels = {
      'app.kubernetes.io/name': 'hookline-worker',
      'app.kubernetes.io/instance': prefix,
      [FUNCTION_LABEL]: name,
    };
    const metadata = { name: workerDeploymentName(prefix, name), namespace, labels };
    // The pod reads this as a file, since Kubernetes would expand `$(NAME)` in a variable. A change replaces the pod.
    const annotations = { [CONFIG_ANNOTATION]: JSON.stringify(worker.config) };
    const server = hasWebhooks(spec) ? webhookServerName(prefix, name) : undefined;
    const pods = podSpec(
      { ...pod, resources: pod.resources ?? resourcesOf(spec, worker.config) },
      worker,
      placement,
      configMaps,
      server,
    );
    if (!server) return [ingressPolicy(metadata, []), deploymentOf(metadata, pod.replicas, annotations, pods)];
    // The API server waits for these pods, so one must be ready at every moment.
    return [
      ingressPolicy(metadata, [LISTENER_INGRESS]),
      disruptionBudget(metadata),
      listenerService({ ...metadata, name: server }),
      deploymentOf(metadata, pod.replicas, annotations, { ...pods, affinity: preferOtherNodes(labels) }, START_FIRST),
    ];
  });
}

/** Reviews do not wait for events, so a function that has both can run twice as much at once. */
function resourcesOf(spec: FunctionSpec, { memoryMb, concurrency }: WorkerConfig): PodSpec['resources'] {
  const hasBoth = hasWebhooks(spec) && spec.hooks.some(({ bindings }) => bindings.length > 0);
  return { ...defaultResources(memoryMb * concurrency * (hasBoth ? 2 : 1) + OWN_MEMORY_MB) };
}

function podSpec(
  pod: PodSpec,
  worker: WorkerPlacement,
  { prefix, namespace, region, watcher, proxy }: WatcherPlacement,
  configMaps: readonly PlainObject[],
  server: string | undefined,
): object {
  const { function: name, drainSeconds, layers } = worker.config;
  const { volumes = [], volumeMounts = [], resources } = pod;
  const credentials = workerCredentials(prefix, name, worker.credentials);
  const own: WorkerEnvironment = {
    HOOKLINE_WORKER_CONFIG: `${WORKER_DIRS.files}/${CONFIG_FILE}`,
    HOOKLINE_WORKER_DIR: RUN_DIR,
  };
  const listening = server && certificatesVariable(namespace, server);
  const hasOwnTemp = volumeMounts.some(({ mountPath }) => mountPath === WORKER_DIRS.temp);
  const container = {
    name: 'worker',
    image: pod.image ?? watcher.image ?? DEFAULT_IMAGE,
    command: ['node', `${WORKER_DIRS.files}/${LAUNCHER_FILE}`, `${WORKER_DIRS.work}/program`],
    env: [...variables({ ...own, ...listening, HOME: WORKER_DIRS.temp }, region, proxy), ...credentials.env],
    envFrom: pod.envFrom,
    startupProbe: waitingStartupProbe('fs.existsSync(process.argv[1])', `${RUN_DIR}/${READY_FILE}`),
    ...(server && LISTENING_CONTAINER),
    volumeMounts: [
      { name: 'hookline-files', mountPath: WORKER_DIRS.files, readOnly: true },
      { name: 'hookline-work', mountPath: WORKER_DIRS.work },
      ...(hasOwnTemp ? [] : [{ name: 'hookline-tmp', mountPath: WORKER_DIRS.temp }]),
      ...credentials.volumeMounts,
      ...volumeMounts,
    ],
    resources,
    ...RESTRICTED_CONTAINER,
  };
  // The layers' programs are built for Lambda's default architecture.
  const architecture = layers.length > 0 && { 'kubernetes.io/arch': 'amd64' };
  return {
    serviceAccountName: functionServiceAccountName(prefix, name),
    ...RESTRICTED_POD,
    // The pod's pause process then reaps the processes that hooks leave behind, which Node would not.
    shareProcessNamespace: true,
    terminationGracePeriodSeconds: drainSeconds + CLOSING_SECONDS + (server ? LISTENER_GRACE_SECONDS : 0),
    nodeSelector: { 'kubernetes.io/os': 'linux', ...architecture, ...pod.nodeSelector },
    tolerations: pod.tolerations,
    priorityClassName: pod.priorityClassName,
    imagePullSecrets: pod.imagePullSecrets ?? watcher.imagePullSecrets,
    containers: [container],
    volumes: [
      filesVolume('hookline-files', configMaps, CONFIG_FILE, CONFIG_ANNOTATION),
      { name: 'hookline-work', emptyDir: {} },
      { name: 'hookline-tmp', emptyDir: {} },
      ...credentials.volumes,
      ...volumes,
    ],
  };
}
