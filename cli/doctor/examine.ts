import { EKSClient, type Cluster } from '@aws-sdk/client-eks';
import { GetCallerIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { clientSettings } from '../../core/aws/settings.ts';
import { FIELD_MANAGER } from '../../core/cluster-objects/apply.ts';
import { createKube } from '../../core/kube/client.ts';
import type { Credentials } from '../../core/kube/credentials.ts';
import { eksCredentials } from '../../core/kube/eks.ts';
import { kubeconfigFileCredentials } from '../../core/kube/kubeconfig.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import { messageOf } from '../../core/lib/errors.ts';
import type { Deployment } from '../../infra/outputs.ts';
import { checkConcurrency } from './concurrency.ts';
import {
  checkAccessEntries,
  checkAgent,
  checkAssociations,
  clusterVerdict,
  describeCluster,
  oidcVerdict,
} from './eks.ts';
import { endpointVerdict } from './endpoint.ts';
import { Checklist, failed, ok, unknown, type Finding, type Verdict } from './finding.ts';
import { checkPods, checkRbac } from './in-cluster.ts';
import { ANSWER_MS, checkKubeconfigs, serverVerdict } from './kubeconfigs.ts';
import type { Plan } from './plan.ts';
import { settingsVerdict, setupOf } from './setup.ts';
import { checkStack } from './stack.ts';
import { checkDevLeftovers, checkWebhooks } from './webhooks.ts';

export interface ExamineOptions {
  readonly stackName: string;
  /** Lets a cluster be checked before its first deploy. */
  readonly clusterName: string | undefined;
  readonly kubeconfig: string | undefined;
  readonly plan?: Plan;
}

/** EC2's client is large, and is loaded only if there is a VPC to read. */
const networkChecks = (): Promise<typeof import('./network/examine.ts')> => import('./network/examine.ts');

/** Runs doctor's checks. They only read, and those that an earlier fault rules out are left out. */
export async function examine(options: ExamineOptions, list = new Checklist()): Promise<Finding[]> {
  const { stackName, clusterName, kubeconfig, plan } = options;
  const account = await checkCredentials(list);
  if (account === undefined) return list.findings;

  const deployment = await checkStack(list, stackName);
  const setup = setupOf(account, plan?.settings, deployment);
  await checkPlan(list, plan, deployment);
  if (deployment && !setup.onEks) await checkExternal(list, deployment);

  const eks = new EKSClient(clientSettings());
  const eksName = setup.onEks ? (deployment?.eksCluster ?? clusterName) : undefined;
  const cluster = eksName === undefined ? undefined : await checkCluster(list, eks, eksName);
  if (setup.network) await (await networkChecks()).checkLambdas(list, setup, cluster);
  else if (cluster) list.add('endpoint', endpointVerdict(cluster));
  if (cluster?.resourcesVpcConfig?.vpcId) await (await networkChecks()).checkNodes(list, eks, cluster, setup);
  const provider = plan?.settings.oidcProviderArn;
  if (cluster && provider) list.add('oidc-provider', oidcVerdict(cluster, provider, account));
  if (cluster && deployment) await checkIdentities(list, eks, cluster.name!, deployment);
  if (!deployment && !cluster) return list.findings;

  const credentials = kubeconfig ? kubeconfigFileCredentials(kubeconfig) : cluster && (await asCaller(eks, cluster));
  const transport = await checkClusterAccess(list, credentials);
  const kube = transport && createKube(transport, { fieldManager: FIELD_MANAGER });
  if (cluster && setup.podIdentity) {
    await list.run('pod-identity-agent', 'eks:DescribeAddon', checkAgent(eks, cluster, kube));
  }
  if (deployment && kube) {
    const toReview = "the rights to list the namespace's ConfigMaps and to create SubjectAccessReviews";
    await list.run('rbac', toReview, checkRbac(kube, transport, deployment));
    await list.run('pods', "the right to read the namespace's Deployments and Pods", checkPods(kube, deployment));
    await list.run('webhooks', "the right to read the namespace's ConfigMaps", checkWebhooks(kube, deployment));
  }
  if (kube) await list.run('dev-webhooks', 'the right to list webhook configurations', checkDevLeftovers(kube));
  transport?.close();
  return list.findings;
}

/** Returns the caller's account. */
async function checkCredentials(list: Checklist): Promise<string | undefined> {
  const sts = new STSClient(clientSettings());
  const region = await sts.config.region().catch(() => undefined);
  if (!region) {
    const fix = "Set AWS_REGION to the deployment's region, or AWS_PROFILE to a profile that names it.";
    return void list.add('credentials', failed('No AWS region is set', fix));
  }
  try {
    const { Arn = '' } = await sts.send(new GetCallerIdentityCommand());
    list.add('credentials', ok(`${Arn} in ${region}`));
    return Arn.split(':')[4];
  } catch (error) {
    const fix = "Sign in, as with aws sso login, and set AWS_PROFILE to a profile for the deployment's account.";
    return void list.add('credentials', failed(messageOf(error), fix));
  }
}

async function checkPlan(list: Checklist, plan: Plan | undefined, deployment: Deployment | undefined): Promise<void> {
  const settings = plan?.fault
    ? unknown(`The project's settings are left out: ${plan.fault}`, 'Correct that, or give the settings with -c.')
    : settingsVerdict(plan?.settings.network, deployment);
  list.add('settings', settings);
  if (!deployment && !plan) return;
  await list.run('concurrency', 'lambda:GetAccountSettings', checkConcurrency(deployment, plan?.projectDir));
}

async function checkExternal(list: Checklist, deployment: Deployment): Promise<void> {
  const needs = "secretsmanager:GetSecretValue on the stack's secrets";
  const checked = await list.read('kubeconfigs', needs, checkKubeconfigs(deployment), ({ verdict }) => verdict);
  if (checked?.server) list.add('endpoint', serverVerdict(checked.server, deployment.network));
}

/** Returns the cluster if it has an API server. */
async function checkCluster(list: Checklist, eks: EKSClient, name: string): Promise<Cluster | undefined> {
  const judge = (found: Cluster | undefined): Verdict => clusterVerdict(name, found);
  const cluster = await list.read('eks-cluster', 'eks:DescribeCluster', describeCluster(eks, name), judge);
  return cluster?.endpoint ? cluster : undefined;
}

async function checkIdentities(list: Checklist, eks: EKSClient, name: string, deployment: Deployment): Promise<void> {
  await list.run('access-entries', 'eks:DescribeAccessEntry', checkAccessEntries(eks, name, deployment));
  if (deployment.watcherCredentials.type !== 'podIdentity') return;
  const associations = checkAssociations(eks, name, deployment);
  await list.run('pod-identity-associations', 'eks:ListPodIdentityAssociations', associations);
}

/** Signs in to EKS as whoever runs the command. */
async function asCaller({ config }: EKSClient, described: Cluster): Promise<Credentials> {
  const { name, endpoint, certificateAuthority } = described;
  const identity = { region: await config.region(), ...(await config.credentials()) };
  const cluster = { name: name!, endpoint: endpoint!, certificateAuthority: certificateAuthority?.data ?? '' };
  return eksCredentials(cluster, () => identity);
}

async function checkClusterAccess(list: Checklist, credentials?: Credentials): Promise<KubeTransport | undefined> {
  const fix = "Give --kubeconfig FILE, an administrator's, on a machine that can reach the cluster.";
  const transport = credentials && new KubeTransport(credentials);
  try {
    if (!transport) throw new Error('There are no credentials for the cluster');
    await transport.json({ path: '/api', idleTimeoutMs: ANSWER_MS });
    list.add('cluster-access', ok(`You can use ${(await credentials.access()).server}`));
    return transport;
  } catch (error) {
    transport?.close();
    list.add('cluster-access', unknown(`${messageOf(error)}, so RBAC and the pods are not checked`, fix));
    return undefined;
  }
}
