import { accessOwner, DEFAULT_NAMESPACE, watcherOwner } from '../../core/cluster-objects/names.ts';
import { ownedBy, OWNER_LABEL, type PlainObject } from '../../core/cluster-objects/objects.ts';
import { manifestSchema, type Manifest } from '../../core/contract/manifest.ts';
import { hasWebhooks } from '../../core/contract/webhook.ts';
import type { Kube } from '../../core/kube/kube.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { MANIFEST_FILE } from '../../infra/kubernetes/config-maps.ts';
import { withLambdas } from '../../infra/kubernetes/plan-lambdas.ts';
import type { WatcherPlacement } from '../../infra/kubernetes/watcher.ts';
import { workerLimits } from '../../infra/kubernetes/worker.ts';
import { deploymentAccess, workloads } from '../../infra/kubernetes/workloads.ts';
import type { Deployment } from '../../infra/outputs.ts';
import { packPodPrograms } from '../../infra/pod-programs.ts';
import { checkProject } from '../../project/index.ts';

export interface ClusterObjects {
  readonly access: readonly PlainObject[];
  /** This set holds the workers too. */
  readonly watcher: readonly PlainObject[];
}

export const PLACEHOLDER = 'NOT-DEPLOYED';

/** What a deployment needs in its cluster; without one, a preview. */
export async function clusterObjects(projectDir: string, deployment: Deployment | undefined): Promise<ClusterObjects> {
  const { manifest } = await checkProject(projectDir);
  if (deployment && deployment.revision !== manifest.revision) {
    throw new UserError(
      `The project in ${projectDir} is not the one that the stack ${deployment.name} runs, so its watcher would ` +
        'not match the functions.\nRun cdk deploy first, or give --project the files that were deployed.',
    );
  }
  const placement = deployment ?? previewPlacement(manifest);
  const { files, lambdas, controllers } = workloads(manifest, await packPodPrograms(manifest), placement);
  const watcher = [...withLambdas(files, lambdas), ...controllers()];
  return {
    access: deploymentAccess(manifest, placement).map((object) => ownedBy(accessOwner(placement.prefix), object)),
    watcher: watcher.map((object) => ownedBy(watcherOwner(placement.prefix), object)),
  };
}

function previewPlacement({ functions }: Manifest): WatcherPlacement {
  const credentials = { type: 'accessKey', secretArn: PLACEHOLDER } as const;
  const assets = { code: { bucket: PLACEHOLDER, key: PLACEHOLDER }, layers: [], environment: {} };
  return {
    name: PLACEHOLDER,
    prefix: 'hookline-preview',
    namespace: DEFAULT_NAMESPACE,
    region: PLACEHOLDER,
    bucket: PLACEHOLDER,
    deadLetterQueueUrl: PLACEHOLDER,
    watcher: {},
    watcherCredentials: credentials,
    functions: functions.map((spec) => ({
      name: spec.name,
      queueUrl: PLACEHOLDER,
      webhookLambda: !spec.pod && hasWebhooks(spec) ? PLACEHOLDER : undefined,
      worker: spec.pod && { credentials, config: { ...workerLimits(spec, spec.pod), ...assets } },
    })),
  };
}

/** The manifest of the stack's revision, if the cluster has it. */
export async function deployedManifest(kube: Kube, deployment: Deployment): Promise<Manifest | undefined> {
  const { prefix, namespace, revision } = deployment;
  const labels = `${OWNER_LABEL}=${watcherOwner(prefix)}`;
  return (await kube.list({ apiVersion: 'v1', kind: 'ConfigMap', namespace, labels }))
    .flatMap(({ data }) => data?.[MANIFEST_FILE] ?? [])
    .map((text) => manifestSchema.parse(JSON.parse(text)))
    .find((manifest) => manifest.revision === revision);
}
