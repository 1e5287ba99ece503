// What a pod needs in order to serve webhooks: the watcher's in a container of its own, and a worker's in its one.
import { webhookPlanName, webhookServerName } from '../../core/cluster-objects/names.ts';
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import type { ListenerEnvironment } from '../../core/contract/environment.ts';
import { LISTENER_DRAIN_SECONDS, LISTENER_PORT } from '../../core/contract/webhook-plan.ts';
import { MAX_WEBHOOK_SECONDS } from '../../core/contract/webhook.ts';
import type { DeploymentOutput } from '../outputs.ts';
import { LAUNCHER_FILE } from './config-maps.ts';
import type { PodAdditions } from './pod-credentials.ts';
import { configMapSources, RESTRICTED_CONTAINER, variables, waitingForAnswer } from './pods.ts';

/** The drain, the longest review that can begin at its end, and the last metrics. */
export const LISTENER_GRACE_SECONDS = LISTENER_DRAIN_SECONDS + MAX_WEBHOOK_SECONDS + 5;
/** The API server is no pod, and its addresses are not known, so this rule admits every source. */
export const LISTENER_INGRESS = { ports: [{ port: LISTENER_PORT }] };

const PORT_NAME = 'webhooks';
const FILES_DIR = '/opt/hookline';
const VOLUME = 'listener';
const READY_PATH = '/readyz';
const ANSWERS = { httpGet: { scheme: 'HTTPS', path: READY_PATH, port: PORT_NAME }, timeoutSeconds: 5 };

export const LISTENING_CONTAINER = {
  ports: [{ name: PORT_NAME, containerPort: LISTENER_PORT }],
  readinessProbe: { ...ANSWERS, periodSeconds: 5 },
};

/** For the pods that have its own labels. It names their port, so an older pod with no listener is no endpoint. */
export function listenerService(metadata: PlainObject['metadata']): PlainObject {
  const spec = { selector: metadata.labels, ports: [{ name: 'https', port: 443, targetPort: PORT_NAME }] };
  return { apiVersion: 'v1', kind: 'Service', metadata, spec };
}

export function certificatesVariable(
  namespace: string,
  server: string,
): Pick<ListenerEnvironment, 'HOOKLINE_WEBHOOK_SECRET'> {
  return { HOOKLINE_WEBHOOK_SECRET: `${namespace}/${server}` };
}

export function listenerVolume(configMaps: readonly PlainObject[]): object {
  return { name: VOLUME, projected: { sources: configMapSources(configMaps) } };
}

type Placement = Pick<DeploymentOutput, 'name' | 'prefix' | 'namespace' | 'bucket' | 'region' | 'proxy' | 'eksCluster'>;

/** It has its own process and its own share of the CPU, so that a long list in the watcher delays no review. */
export function listenerContainer(placement: Placement, image: string, credentials: PodAdditions): object {
  const { name, prefix, namespace, bucket, region, proxy, eksCluster } = placement;
  const own: ListenerEnvironment = {
    HOOKLINE_DEPLOYMENT: name,
    HOOKLINE_BUCKET: bucket,
    HOOKLINE_WEBHOOK_PLAN: `${namespace}/${webhookPlanName(prefix)}`,
    ...certificatesVariable(namespace, webhookServerName(prefix)),
    ...(eksCluster === undefined && { HOOKLINE_WEBHOOK_RETIREMENT: 'true' }),
  };
  return {
    name: 'listener',
    image,
    command: ['node', `${FILES_DIR}/${LAUNCHER_FILE}`, '/tmp/listener'],
    env: [...variables({ ...own }, region, proxy), ...credentials.env],
    ...LISTENING_CONTAINER,
    startupProbe: waitingForAnswer('https', LISTENER_PORT, READY_PATH),
    livenessProbe: { ...ANSWERS, failureThreshold: 6 },
    volumeMounts: [
      { name: VOLUME, mountPath: FILES_DIR, readOnly: true },
      { name: 'tmp', mountPath: '/tmp' },
      ...credentials.volumeMounts,
    ],
    // The limit leaves room for the conversion of a long list.
    resources: { requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } },
    ...RESTRICTED_CONTAINER,
  };
}
