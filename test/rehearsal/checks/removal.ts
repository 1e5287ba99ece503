import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ListFunctionsCommand } from '@aws-sdk/client-lambda';
import { ListObjectsV2Command } from '@aws-sdk/client-s3';
import { shell } from '../commands.ts';
import type { Deployment } from '../deployment.ts';
import { CHECKOUT } from '../install/release.ts';
import { until } from '../until.ts';
import { depth, queueUrls } from './queues.ts';

const KINDS = {
  v1: ['ConfigMap', 'ServiceAccount', 'Service'],
  'admissionregistration.k8s.io/v1': ['MutatingWebhookConfiguration', 'ValidatingWebhookConfiguration'],
  'apps/v1': ['Deployment'],
  'policy/v1': ['PodDisruptionBudget'],
  'networking.k8s.io/v1': ['NetworkPolicy'],
  'rbac.authorization.k8s.io/v1': ['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'],
};

/** What the cluster holds under the names of a deployment, as `Kind/name`. */
export async function clusterObjects({ world }: Deployment, prefix: string): Promise<string[]> {
  const found: string[] = [];
  for (const [apiVersion, kinds] of Object.entries(KINDS)) {
    for (const kind of kinds) {
      const objects = await world.cluster.kube.list({ apiVersion, kind });
      found.push(...objects.flatMap(({ metadata: { name } }) => (name.startsWith(prefix) ? `${kind}/${name}` : [])));
    }
  }
  return found;
}

export async function rolesOfLambdas({ world }: Deployment): Promise<string[]> {
  const { Functions = [] } = await world.aws.lambda.send(new ListFunctionsCommand());
  return Functions.map(({ Role }) => Role!);
}

/** Destroys the stack. Its queues and its bucket stay, its Lambdas go, and on EKS so do its objects in the cluster. */
export async function expectCleanDestroy(deployment: Deployment, leftovers: readonly string[] = []): Promise<void> {
  const outputs = await deployment.outputs();
  const ownLambdas = async (): Promise<string[]> =>
    (await rolesOfLambdas(deployment)).filter((role) => outputs.functions.some(({ roleArn }) => roleArn === role));
  assert.notDeepEqual(await ownLambdas(), []);
  assert.notDeepEqual(await clusterObjects(deployment, outputs.prefix), []);

  await deployment.destroy();
  assert.deepEqual(await ownLambdas(), []);
  for (const url of Object.values(queueUrls(outputs))) await depth(deployment, url);
  const saved = await deployment.world.aws.s3.send(
    new ListObjectsV2Command({ Bucket: outputs.bucket, Prefix: 'checkpoints/' }),
  );
  assert.ok(saved.KeyCount, 'The bucket has lost its checkpoints');
  if (outputs.eksCluster) await expectNothingInCluster(deployment, outputs.prefix, leftovers);
}

export async function expectNothingInCluster(
  deployment: Deployment,
  prefix: string,
  leftovers: readonly string[] = [],
): Promise<void> {
  assert.deepEqual(await clusterObjects(deployment, prefix), leftovers);
  await until('the Pods have ended', async () => {
    assert.equal((await deployment.pods('watcher')).length + (await deployment.pods('worker')).length, 0);
  });
}

/** Runs the commands that docs/deployment.md gives for a cluster outside EKS. */
export async function removeByHand({ world }: Deployment, prefix: string): Promise<void> {
  await shell(world, (await deletionIn('docs/deployment.md')).replaceAll('PREFIX', prefix));
}

/** Runs the runbook's command that deletes every webhook configuration. */
export async function unblockByHand({ world }: Deployment): Promise<void> {
  await shell(world, await deletionIn('docs/runbook.md'));
}

async function deletionIn(page: string): Promise<string> {
  const text = await readFile(join(CHECKOUT, page), 'utf8');
  const command = /^kubectl delete validatingwebhookconfigurations,[^`]+/m.exec(text)?.[0];
  assert.ok(command, `${page} has no such command`);
  return command;
}
