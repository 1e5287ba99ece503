import { setTimeout as sleep } from 'node:timers/promises';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { clientSettings } from '../../core/aws/settings.ts';
import { addToSet, applySet, FIELD_MANAGER } from '../../core/cluster-objects/apply.ts';
import { accessOwner, watcherDeploymentName, watcherOwner, webhookPlanName } from '../../core/cluster-objects/names.ts';
import { createKube } from '../../core/kube/client.ts';
import { kubeconfigFileCredentials } from '../../core/kube/kubeconfig.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { awaitProbes } from '../../infra/installer/probe.ts';
import { awaitRollouts } from '../../infra/installer/rollout.ts';
import { awaitWebhooks, handOverWebhooks } from '../../infra/installer/webhooks.ts';
import { workloadNames, type Deployment } from '../../infra/outputs.ts';
import { readUserKubeconfig } from '../../local/cluster/user-kubeconfig.ts';
import { withProgress } from '../progress.ts';
import { oneLine } from '../terminal.ts';
import { copyAccessKeys, patchKeyDigests, withKeyDigest } from './access-keys.ts';
import { clusterEntry, isLoopback } from './cluster-entry.ts';
import { clusterObjects, deployedManifest } from './cluster-objects.ts';
import { SECRET, type Clients } from './credentials.ts';
import { readDeployment } from './stack.ts';
import { overlapSeconds, storeKubeconfig } from './tokens.ts';

export interface ConnectOptions {
  readonly stackName: string;
  readonly projectDir: string;
  readonly kubeconfig: string;
  readonly server: string | undefined;
  readonly credentialsOnly: boolean;
  readonly rotateTokens?: boolean;
  /** How long to wait for the pods, and again for the probes and the webhooks. Without it, none is waited for. */
  readonly timeoutMs?: number | undefined;
}

type Pause = (ms: number) => Promise<void>;

/** Does for any cluster what the stack does for EKS, in the same order. Running it again changes only what differs. */
export async function connect(options: ConnectOptions, pause: Pause = sleep): Promise<void> {
  const deployment = await readDeployment(options.stackName);
  const { name, prefix, namespace, region, functions, eksCluster } = deployment;
  if (eksCluster !== undefined) {
    throw new UserError(`The stack ${name} connects itself to EKS. For another cluster, deploy with -c eks=false`);
  }
  const lambdas = functions.filter(({ worker }) => !worker);
  const objects = options.credentialsOnly
    ? undefined
    : await withProgress('Building the project', () => clusterObjects(options.projectDir, deployment));
  await readUserKubeconfig(options.kubeconfig);

  const credentials = kubeconfigFileCredentials(options.kubeconfig);
  const transport = new KubeTransport(credentials);
  const kube = createKube(transport, { fieldManager: FIELD_MANAGER });
  const clients = { deployment, kube, secrets: new SecretsManagerClient({ ...clientSettings(), region }) };
  try {
    const access = await credentials.access();
    const cluster = clusterEntry(access, options.server);
    console.log(oneLine(`Connecting the stack ${name} to the cluster at ${access.server}`));
    if (objects) await addToSet(transport, objects.access, { owner: accessOwner(prefix) });
    const oldTokens: string[] = [];
    for (const output of lambdas) {
      const { changed, superseded } = await storeKubeconfig(clients, output, cluster, options.rotateTokens);
      oldTokens.push(...superseded);
      console.log(`${output.name}: kubeconfig ${changed ? 'stored' : 'unchanged'}`);
    }
    if (lambdas.length > 0 && isLoopback(cluster.server)) {
      console.error(oneLine(`warning: Lambda cannot reach ${cluster.server}. Run this again with --server URL`));
    }
    const digests = await copyAccessKeys(clients);
    const workloads = objects?.watcher.map((object) => withKeyDigest(object, digests));
    const { timeoutMs } = options;
    const owner = watcherOwner(prefix);
    if (workloads && timeoutMs !== undefined) {
      await handOverWebhooks(transport, workloads, { owner, signal: AbortSignal.timeout(timeoutMs) });
    }
    if (workloads) await applySet(transport, workloads, { owner });
    else await patchKeyDigests(clients, digests);

    if (timeoutMs !== undefined) await verifyDelivery(transport, deployment, timeoutMs);
    // Only now, since the old pods needed their rights until they were replaced.
    if (objects) await applySet(transport, objects.access, { owner: accessOwner(prefix) });
    if (oldTokens.length > 0) await retireTokens(clients, oldTokens, pause);
    const follow = `kubectl -n ${namespace} rollout status deployment/${watcherDeploymentName(prefix)}`;
    console.log(timeoutMs === undefined ? `Connected. Follow the watcher with: ${follow}` : 'Connected.');
  } catch (cause) {
    throw new UserError(oneLine(messageOf(cause)), { cause });
  } finally {
    transport.close();
  }
}

async function retireTokens(clients: Clients, names: readonly string[], pause: Pause): Promise<void> {
  const seconds = overlapSeconds(await deployedManifest(clients.kube, clients.deployment));
  console.log(
    `Revoking the old tokens in ${seconds} s, when no run needs them. If you stop now, the next connect does it.`,
  );
  await withProgress('Waiting', () => pause(seconds * 1000));
  for (const name of names) await clients.kube.delete({ ...SECRET, namespace: clients.deployment.namespace, name });
  console.log('The old tokens are revoked.');
}

/** Waits for the pods, for a probe through each function's queue, and for the webhooks. Each may take `timeoutMs`. */
async function verifyDelivery(transport: KubeTransport, deployment: Deployment, timeoutMs: number): Promise<void> {
  const { prefix, namespace, revision, functions } = deployment;
  const places = workloadNames(deployment).map((name) => ({ name, namespace }));
  await withProgress('Waiting for the pods', () => awaitRollouts(transport, places, AbortSignal.timeout(timeoutMs)));
  const options = { revision, timeoutSeconds: timeoutMs / 1000 };
  const busy = await withProgress("Sending a probe through each function's queue", () =>
    awaitProbes(transport, places[0]!, AbortSignal.timeout(timeoutMs), options),
  );
  for (const { name } of functions) {
    if (busy.includes(name))
      console.error(`warning: ${name} is busy with other events, and has not answered its probe`);
    else console.log(`${name}: probe answered`);
  }
  const plan = { name: webhookPlanName(prefix), namespace };
  const inForce = await withProgress('Waiting for the webhooks', () =>
    awaitWebhooks(transport, plan, AbortSignal.timeout(timeoutMs)),
  );
  for (const { name, health, reason } of inForce) {
    if (health === 'waiting') console.error(oneLine(`warning: a webhook of ${name} is waiting: ${reason}`));
    else console.log(`${name}: webhooks in force`);
  }
}
