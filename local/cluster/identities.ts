import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../core/lib/errors.ts';
import { hasStatus } from '../../core/kube/errors.ts';
import type { Kube } from '../../core/kube/kube.ts';
import type { Manifest } from '../../core/contract/manifest.ts';
import { applySet } from '../../core/cluster-objects/apply.ts';
import {
  functionServiceAccountName,
  watcherLeaseName,
  watcherServiceAccountName,
} from '../../core/cluster-objects/names.ts';
import { OWNER_LABEL } from '../../core/cluster-objects/objects.ts';
import { accessObjects } from '../../core/cluster-objects/rbac.ts';
import { UserError } from '../../core/lib/user-error.ts';
import type { PipelineContext } from '../pipeline-types.ts';
import type { ClusterConnection } from './connection.ts';
import { TokenFiles } from './tokens.ts';

const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' } as const;
const REMOVAL_MS = 30_000;

/** How the watcher and each function get into the cluster. */
export interface ClusterIdentities {
  readonly namespace: string;
  readonly watcherKubeconfig: string;
  readonly functionKubeconfig: (name: string) => string;
  /** Grants the rights that the manifest asks for, and writes the kubeconfigs. */
  readonly apply: (manifest: Manifest) => Promise<void>;
  /** Deletes the watcher's Lease, so that a new watcher need not wait for it to expire. Returns `NAMESPACE/NAME`. */
  readonly vacateLease: () => Promise<string>;
  readonly remove: () => Promise<void>;
}

/** ServiceAccounts with the roles that a deployment would have. Nothing is written to the cluster before `apply`. */
export async function serviceAccountIdentities(
  cluster: ClusterConnection,
  { deployment, workDir, log }: PipelineContext,
): Promise<ClusterIdentities> {
  const { kube, transport } = cluster;
  const namespace = await explained(chooseNamespace(kube, deployment));
  const tokens = new TokenFiles({ cluster, namespace, dir: workDir, log });
  /** The objects last applied, each as JSON. It is empty during an apply, and after one that failed. */
  let applied: readonly string[] | undefined;

  return {
    namespace,
    watcherKubeconfig: tokens.pathOf(watcherServiceAccountName(deployment)),
    functionKubeconfig: (name) => tokens.pathOf(functionServiceAccountName(deployment, name)),

    async apply(manifest) {
      const objects = accessObjects(manifest, { prefix: deployment, namespace, functionSubject: 'ServiceAccount' });
      const texts = objects.map((object) => JSON.stringify(object));
      if (isDeepStrictEqual(texts, applied)) return;
      const before = new Set(applied);
      const inPlace = new Set(objects.filter((_, index) => before.has(texts[index]!)));
      applied = [];
      // After a failure, an account may have been deleted with its token still on file.
      if (before.size === 0) await tokens.issue([]);
      const accounts = objects.filter(({ kind }) => kind === 'ServiceAccount').map(({ metadata }) => metadata.name);
      const metadata = { name: namespace, labels: { [OWNER_LABEL]: deployment } };
      await explained(kube.apply({ ...NAMESPACE, metadata }));
      await explained(applySet(transport, objects, { owner: deployment, inPlace }));
      await explained(tokens.issue(accounts));
      applied = texts;
    },

    async vacateLease() {
      const name = watcherLeaseName(deployment);
      await explained(kube.delete({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace, name }));
      return `${namespace}/${name}`;
    },

    async remove() {
      tokens.stop();
      if (cluster.isThrowAway || applied === undefined) return;
      try {
        await applySet(transport, [], { owner: deployment, signal: AbortSignal.timeout(REMOVAL_MS) });
        await kube.delete({ ...NAMESPACE, name: namespace });
      } catch (error) {
        const message = `objects labelled ${OWNER_LABEL}=${deployment} may be left in the cluster`;
        log.warn(message, { reason: messageOf(error) });
      }
    },
  };
}

/** The previous `dev`'s namespace may still be terminating, and then it accepts no new objects. */
async function chooseNamespace(kube: Kube, deployment: string): Promise<string> {
  const existing = await kube.list({ ...NAMESPACE, labels: `${OWNER_LABEL}=${deployment}` });
  const usable = existing.find(({ metadata }) => !metadata.deletionTimestamp);
  if (usable) return usable.metadata.name;
  const taken = new Set(existing.map(({ metadata }) => metadata.name));
  let name = deployment;
  for (let count = 2; taken.has(name); count++) name = `${deployment}-${count}`;
  return name;
}

async function explained<Result>(step: Promise<Result>): Promise<Result> {
  try {
    return await step;
  } catch (error) {
    const forbidden = hasStatus(error, 403) || (error instanceof Error && hasStatus(error.cause, 403));
    const advice = forbidden ? '\ndev must be allowed to create a namespace, ServiceAccounts, tokens and roles.' : '';
    throw new UserError(
      `Cannot set up the ${hasStatus((error as Error).cause, 422) ? 'project' : 'roles'} in the cluster: ${messageOf(error)}${advice}`,
      { cause: error },
    );
  }
}
