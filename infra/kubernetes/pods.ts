// What the pods of the watcher and of the workers have in common.
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import { proxyVariables, type ProxySettings } from '../proxy.ts';

type Metadata = PlainObject['metadata'];

/** The digest is that of the index, which covers x86-64 and arm64. */
export const DEFAULT_IMAGE =
  'public.ecr.aws/docker/library/node:24.19.0-bookworm-slim@sha256:a9f5f7c91a432850b2a8a7797adf5eadb6c733ceed61167806cee7ea7fbc29df';
/** The user `node` of that image. */
const USER_ID = 1000;

/** An update then needs no room for an extra pod, and no volume that two pods can mount. */
const STOP_FIRST = { maxSurge: 0, maxUnavailable: 1 };
export const START_FIRST = { maxSurge: 1, maxUnavailable: 0 };

/** A Deployment whose pods have its own labels. */
export function deploymentOf(
  metadata: Metadata,
  replicas: number,
  annotations: object,
  spec: object,
  rollingUpdate = STOP_FIRST,
): PlainObject {
  const { labels } = metadata;
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata,
    spec: {
      replicas,
      strategy: { type: 'RollingUpdate', rollingUpdate },
      // Long enough for a pod that crashes, or replaces itself, never to count as available.
      minReadySeconds: 20,
      // An older revision names ConfigMaps that are gone.
      revisionHistoryLimit: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels, annotations }, spec },
    },
  };
}

/** For the pods that have the budget's own labels. One that is broken anyway must not block the drain of a node. */
export function disruptionBudget(metadata: Metadata): PlainObject {
  const selector = { matchLabels: metadata.labels };
  const spec = { maxUnavailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow', selector };
  return { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata, spec };
}

/** An affinity. It is only preferred, so that a cluster with one node runs every replica. */
export function preferOtherNodes(matchLabels: object): object {
  const labelSelector = { matchLabels };
  const preferredDuringSchedulingIgnoredDuringExecution = [
    { weight: 100, podAffinityTerm: { labelSelector, topologyKey: 'kubernetes.io/hostname' } },
    { weight: 50, podAffinityTerm: { labelSelector, topologyKey: 'topology.kubernetes.io/zone' } },
  ];
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution } };
}

export const RESTRICTED_POD = {
  // A Service named hookline would otherwise add HOOKLINE_ variables of its own.
  enableServiceLinks: false,
  securityContext: {
    runAsNonRoot: true,
    runAsUser: USER_ID,
    runAsGroup: USER_ID,
    fsGroup: USER_ID,
    seccompProfile: { type: 'RuntimeDefault' },
  },
} as const;

export const RESTRICTED_CONTAINER = {
  securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  terminationMessagePolicy: 'FallbackToLogsOnError',
} as const;

/** A pod far above its request is the first that a node evicts, so the request is half of the limit. */
export function defaultResources(limitMb: number): object {
  return { requests: { cpu: '100m', memory: `${Math.ceil(limitMb / 2)}Mi` }, limits: { memory: `${limitMb}Mi` } };
}

/** The API server's Service, whose address the kubelet fills in, other Services, and the Pod Identity agent. */
const IN_CLUSTER_HOSTS = ['$(KUBERNETES_SERVICE_HOST)', '.svc', '.cluster.local', '169.254.170.23', 'fd00:ec2::23'];

export function variables(own: Readonly<Record<string, string>>, region: string, proxy?: ProxySettings): object[] {
  // Without its own credentials a pod must fail, not borrow the node's.
  const aws = { AWS_REGION: region, AWS_EC2_METADATA_DISABLED: 'true' };
  const all = { ...own, ...aws, ...proxyVariables(proxy, IN_CLUSTER_HOSTS) };
  return Object.entries(all).map(([name, value]) => ({ name, value }));
}

const START_WAIT_SECONDS = 60;

/**
 * A startup probe that waits, since the kubelet records a warning for each probe that fails, even the first.
 * `isUp` is a JavaScript expression, which may await.
 */
export function waitingStartupProbe(isUp: string, argument: string): object {
  const script = `setTimeout(() => { console.log('Not ready yet: see the log'); process.exit(1); }, ${START_WAIT_SECONDS * 1000});
(async function check() { if (${isUp}) process.exit(0); setTimeout(check, 250); })();`;
  const exec = { command: ['node', '-e', script, argument] };
  return { exec, timeoutSeconds: START_WAIT_SECONDS + 15, periodSeconds: 2, failureThreshold: 4 };
}

/** A startup probe that waits for a URL on the pod's own loopback. Its own agent bypasses any proxy. */
export function waitingForAnswer(scheme: 'http' | 'https', port: number, path: string): object {
  // The listener's certificate names its Service, and like the kubelet's own probes, this does not check it.
  const agent = scheme === 'http' ? 'new http.Agent()' : 'new https.Agent({ rejectUnauthorized: false })';
  const answersOk = `await new Promise((resolve) => ${scheme}
  .get(process.argv[1], { agent: ${agent} }, (answer) => resolve(answer.resume().statusCode === 200))
  .on('error', () => resolve(false)))`;
  return waitingStartupProbe(answersOk, `${scheme}://127.0.0.1:${port}${path}`);
}

export const configMapSources = (configMaps: readonly PlainObject[]): object[] =>
  configMaps.map(({ metadata }) => ({ configMap: { name: metadata.name } }));

/** A volume with the files of the ConfigMaps, and one more file that holds an annotation of the pod. */
export function filesVolume(
  name: string,
  configMaps: readonly PlainObject[],
  path: string,
  annotation: string,
): object {
  const downwardAPI = { items: [{ path, fieldRef: { fieldPath: `metadata.annotations['${annotation}']` } }] };
  return { name, projected: { sources: [...configMapSources(configMaps), { downwardAPI }] } };
}

/** An ingress rule that opens a port to the pods of some namespaces, or by default of all. */
export function openToPods(port: number, values: readonly string[] | undefined): object {
  const selector = values ? { matchExpressions: [{ key: 'kubernetes.io/metadata.name', operator: 'In', values }] } : {};
  return { from: [{ namespaceSelector: selector }], ports: [{ port }] };
}

/**
 * Denies ingress to the pods that have the policy's own labels, except by the rules. The kubelet's probes still pass.
 * Egress stays as the cluster has it: a NetworkPolicy cannot name AWS's endpoints, and a rule that allowed every
 * address would undo an administrator's default deny.
 */
export function ingressPolicy(metadata: Metadata, rules: readonly object[]): PlainObject {
  const ingress = rules.length > 0 ? rules : undefined;
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata,
    spec: { podSelector: { matchLabels: metadata.labels }, policyTypes: ['Ingress'], ingress },
  };
}
