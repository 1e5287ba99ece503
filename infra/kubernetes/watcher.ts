import {
  watcherDeploymentName,
  watcherLeaseName,
  watcherServiceAccountName,
  webhookServerName,
} from '../../core/cluster-objects/names.ts';
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import type { WatcherEnvironment } from '../../core/contract/environment.ts';
import { inboxKey } from '../../core/contract/inbox.ts';
import type { ProbeEnvironment } from '../../core/contract/probe.ts';
import type { TelemetryEnvironment } from '../../core/contract/telemetry.ts';
import type { DeploymentOutput, FunctionOutput } from '../outputs.ts';
import { LAUNCHER_FILE, MANIFEST_FILE } from './config-maps.ts';
import {
  listenerContainer,
  LISTENER_GRACE_SECONDS,
  LISTENER_INGRESS,
  listenerService,
  listenerVolume,
} from './listener.ts';
import { podCredentials } from './pod-credentials.ts';
import {
  DEFAULT_IMAGE,
  defaultResources,
  deploymentOf,
  disruptionBudget,
  filesVolume,
  ingressPolicy,
  openToPods,
  preferOtherNodes,
  RESTRICTED_CONTAINER,
  RESTRICTED_POD,
  variables,
  waitingForAnswer,
} from './pods.ts';

export const WATCHER_APP = 'hookline-watcher';

/** The holder of the Lease watches, and the other stands by. */
const REPLICAS = 2;
const DEFAULT_MEMORY_MB = 512;
const FILES_DIR = '/opt/hookline';
const HTTP_PORT = 8080;
const QUEUES_FILE = 'queues.json';
const QUEUES_ANNOTATION = 'hookline.dev/queues';

/** The parts of a deployment that its pods need. Under CDK, the region, the bucket and the URLs are tokens. */
export interface WatcherPlacement extends Omit<DeploymentOutput, 'version' | 'revision'> {
  readonly functions: readonly Pick<FunctionOutput, 'name' | 'queueUrl' | 'inboxUrl' | 'worker' | 'webhookLambda'>[];
}

/** The watcher's Deployment, with its NetworkPolicy and its PodDisruptionBudget. `listener` is the code of that container. */
export function watcherWorkload(
  placement: WatcherPlacement,
  configMaps: readonly PlainObject[],
  listener?: readonly PlainObject[],
): PlainObject[] {
  const { prefix, namespace, watcher, functions } = placement;
  const labels = { 'app.kubernetes.io/name': WATCHER_APP, 'app.kubernetes.io/instance': prefix };
  const metadata = { name: watcherDeploymentName(prefix), namespace, labels };
  const urls = functions.flatMap(
    ({ name, queueUrl, inboxUrl }) =>
      [
        [name, queueUrl],
        [inboxKey(name), inboxUrl],
      ] as const,
  );
  const annotations = {
    'prometheus.io/scrape': 'true',
    'prometheus.io/port': String(HTTP_PORT),
    ...(listener && { 'kubectl.kubernetes.io/default-container': 'watcher' }),
    // The URLs are in the pod template, so that a new one replaces the pods.
    [QUEUES_ANNOTATION]: JSON.stringify(Object.fromEntries(urls)),
  };
  return [
    ingressPolicy(metadata, [openToPods(HTTP_PORT, watcher.metricsFrom), ...(listener ? [LISTENER_INGRESS] : [])]),
    disruptionBudget(metadata),
    ...(listener ? [listenerService({ ...metadata, name: webhookServerName(prefix) })] : []),
    deploymentOf(metadata, REPLICAS, annotations, podSpec(placement, labels, configMaps, listener)),
  ];
}

function podSpec(
  placement: WatcherPlacement,
  labels: object,
  configMaps: readonly PlainObject[],
  listener: readonly PlainObject[] | undefined,
): object {
  const { image = DEFAULT_IMAGE, memoryMb = DEFAULT_MEMORY_MB, nodeSelector, ...settings } = placement.watcher;
  const credentials = podCredentials(placement.prefix, placement.watcherCredentials);
  const container = {
    name: 'watcher',
    image,
    // Left to itself, V8 sizes the young generation by the machine, at up to half of the watcher's memory.
    command: ['node', '--max-semi-space-size=4', `${FILES_DIR}/${LAUNCHER_FILE}`, '/tmp/watcher'],
    env: [...plainVariables(placement), ...credentials.env],
    ports: [{ name: 'http', containerPort: HTTP_PORT }],
    startupProbe: waitingForAnswer('http', HTTP_PORT, '/readyz'),
    // A long list can keep the process busy for seconds, and a restart would only begin it again.
    livenessProbe: { httpGet: { path: '/healthz', port: 'http' }, timeoutSeconds: 5, failureThreshold: 6 },
    readinessProbe: { httpGet: { path: '/readyz', port: 'http' }, timeoutSeconds: 5, periodSeconds: 5 },
    volumeMounts: [
      { name: 'files', mountPath: FILES_DIR, readOnly: true },
      { name: 'tmp', mountPath: '/tmp' },
      ...credentials.volumeMounts,
    ],
    resources: defaultResources(memoryMb),
    ...RESTRICTED_CONTAINER,
  };
  return {
    serviceAccountName: watcherServiceAccountName(placement.prefix),
    ...RESTRICTED_POD,
    nodeSelector: { 'kubernetes.io/os': 'linux', ...nodeSelector },
    tolerations: settings.tolerations,
    priorityClassName: settings.priorityClassName,
    imagePullSecrets: settings.imagePullSecrets,
    affinity: preferOtherNodes(labels),
    terminationGracePeriodSeconds: listener && LISTENER_GRACE_SECONDS,
    containers: [container, ...(listener ? [listenerContainer(placement, image, credentials)] : [])],
    volumes: [
      filesVolume('files', configMaps, QUEUES_FILE, QUEUES_ANNOTATION),
      { name: 'tmp', emptyDir: { sizeLimit: '64Mi' } },
      ...credentials.volumes,
      ...(listener ? [listenerVolume(listener)] : []),
    ],
  };
}

function plainVariables(placement: WatcherPlacement): object[] {
  const { name, prefix, namespace, bucket, region, deadLetterQueueUrl, proxy } = placement;
  const own: WatcherEnvironment & TelemetryEnvironment & ProbeEnvironment = {
    HOOKLINE_DEPLOYMENT: name,
    HOOKLINE_BUCKET: bucket,
    HOOKLINE_LEASE: `${namespace}/${watcherLeaseName(prefix)}`,
    HOOKLINE_MANIFEST: `${FILES_DIR}/${MANIFEST_FILE}`,
    HOOKLINE_QUEUES: `${FILES_DIR}/${QUEUES_FILE}`,
    HOOKLINE_HTTP_PORT: String(HTTP_PORT),
    HOOKLINE_CLOUDWATCH: 'true',
    HOOKLINE_PROBES: 'true',
    HOOKLINE_DLQ_URL: deadLetterQueueUrl,
  };
  // glibc would keep a pool of freed memory for each of Node's threads.
  return variables({ ...own, MALLOC_ARENA_MAX: '1' }, region, proxy);
}
