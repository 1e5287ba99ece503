import type { Cluster } from '@aws-sdk/client-eks';
import type { NetworkProps } from '../../../infra/constructs/props.ts';
import { failed, ok, unknown, worst, type Verdict } from '../finding.ts';
import type { Setup } from '../setup.ts';
import { ANYWHERE, contains } from './addresses.ts';
import { egressOf, linkOf } from './routes.ts';
import { connectionVerdict, outboundVerdict } from './security-groups.ts';
import { responseVerdict, servicesVerdict } from './services.ts';
import type { Source, Vpc } from './vpc.ts';

/** These include what the installer calls. The tokens for EKS are signed without a call to STS. */
const SERVICES_ON_EKS = ['s3', 'sqs', 'eks', 'cloudformation'];
const SERVICES_ELSEWHERE = ['s3', 'sqs', 'secretsmanager'];
const ECR_IMAGE = /^\d{12}\.dkr\.ecr\./;

const sourcesOf = ({ subnetIds, securityGroupIds: groupIds }: NetworkProps): Source[] =>
  subnetIds.map((subnetId) => ({ subnetId, groupIds }));

/** Lambda takes subnets and groups of one VPC. */
export function idsVerdict(vpc: Vpc | undefined, { subnetIds, securityGroupIds }: NetworkProps): Verdict {
  const fix = 'Give subnets and security groups of one VPC, in the account and region of the stack.';
  if (!vpc) return failed(`This account and region have no subnet ${subnetIds.join(' or ')}`, fix);
  const known = [...vpc.subnets.map(({ SubnetId }) => SubnetId), ...vpc.groups.map(({ GroupId }) => GroupId)];
  const others = [...subnetIds, ...securityGroupIds].filter((id) => !known.includes(id));
  return others.length > 0 ? failed(`${vpc.id} has no ${others.join(' and no ')}`, fix) : ok('');
}

/** Lambda may run in any of the subnets, so each must pass. */
export function lambdasVerdict(vpc: Vpc, network: NetworkProps, onEks: boolean): Verdict {
  const services = onEks ? SERVICES_ON_EKS : SERVICES_ELSEWHERE;
  const verdicts = sourcesOf(network).flatMap((source) => [
    servicesVerdict(vpc, source, services),
    ...(onEks ? [responseVerdict(vpc, source)] : []),
  ]);
  return worst(verdicts, `Each of the Lambdas' subnets has a way to ${services.join(', ')}`);
}

export function nodesVerdict(
  vpc: Vpc,
  nodes: readonly Source[],
  podIdentity: boolean,
  image: string,
  invokesLambdas = false,
): Verdict {
  const registry = ECR_IMAGE.test(image) ? ['ecr.api', 'ecr.dkr'] : [];
  const services = [
    's3',
    'sqs',
    'monitoring',
    podIdentity ? 'eks-auth' : 'sts',
    ...registry,
    ...(invokesLambdas ? ['lambda'] : []),
  ];
  if (nodes.length === 0) {
    const fix = `Check that the nodes' subnets have a NAT gateway, or a VPC endpoint for each of: ${services.join(', ')}.`;
    return unknown('The cluster has no running EC2 node or Fargate profile that you can see', fix);
  }
  const verdicts = nodes.map((node) => servicesVerdict(vpc, node, services));
  const isCutOff = nodes.some((node) => egressOf(vpc, node).to === 'nowhere');
  if (isCutOff && image.startsWith('public.ecr.aws/')) {
    const fix = 'Unless the nodes use a mirror, copy the image to your own ECR and deploy with -c image.';
    verdicts.push(unknown("The nodes have no route to the watcher's image at public.ecr.aws", fix));
  }
  return worst(verdicts, `Each of the nodes' subnets has a way to ${services.join(', ')}`);
}

export function apiServerVerdict(vpc: Vpc, network: NetworkProps, cluster: Cluster): Verdict {
  const verdicts = sourcesOf(network).map((source) => apiServerFrom(vpc, source, cluster));
  return worst(verdicts, "Each of the Lambdas' subnets has a way to the API server");
}

function apiServerFrom(vpc: Vpc, source: Source, cluster: Cluster): Verdict {
  const { vpcId, endpointPrivateAccess, endpointPublicAccess, ...config } = cluster.resourcesVpcConfig ?? {};
  const { clusterSecurityGroupId, securityGroupIds = [], subnetIds = [] } = config;
  const groupIds = [clusterSecurityGroupId ?? [], securityGroupIds].flat();
  // Inside its VPC the name then leads to the private endpoint, even if there is a public one too.
  if (endpointPrivateAccess && vpcId === vpc.id) {
    return connectionVerdict(vpc, source, { name: 'the API server', groupIds, subnetIds });
  }
  if (endpointPublicAccess) return publicEndpointFrom(vpc, source, cluster);
  const link = linkOf(vpc, source.subnetId);
  const detail = `The endpoint is private to ${vpcId}, and ${source.subnetId} is in ${vpc.id}`;
  if (link === undefined) return failed(detail, `Use private subnets of ${vpcId}.`);
  const fix = `Check that ${link} leads there, and that ${groupIds.join(' or ')} admits the subnet on port 443.`;
  return unknown(detail, fix);
}

function publicEndpointFrom(vpc: Vpc, source: Source, { name, resourcesVpcConfig: config = {} }: Cluster): Verdict {
  const { vpcId, publicAccessCidrs: ranges = [ANYWHERE] } = config;
  const usePrivate =
    `allow private access, and use subnets of ${vpcId}:\n` +
    `aws eks update-cluster-config --name ${name} --resources-vpc-config endpointPrivateAccess=true`;
  const egress = egressOf(vpc, source);
  if (egress.to !== 'internet') {
    const detail = `${source.subnetId} needs the public endpoint, but ${egress.why}`;
    return (egress.to === 'nowhere' ? failed : unknown)(detail, `Use subnets with a NAT gateway. Or ${usePrivate}`);
  }
  const refused = egress.addresses.filter((address) => !ranges.some((range) => contains(range, address)));
  if (refused.length === 0) return outboundVerdict(vpc, source);
  return failed(
    `The endpoint is open only to ${ranges.join(', ')}, and the NAT gateway has ${refused.join(', ')}`,
    `Add that to the cluster's publicAccessCidrs. Or ${usePrivate}`,
  );
}

/** Turns a failure into `unknown` where a proxy may carry the calls, or a shared VPC may hide its gateways. */
export function softenIfUncertain(verdict: Verdict, vpc: Vpc, { account, hasProxy }: Setup): Verdict {
  if (verdict.status !== 'failed') return verdict;
  const owner = vpc.subnets.find(({ OwnerId = account }) => OwnerId !== account)?.OwnerId;
  const caveat = hasProxy
    ? 'Calls that go through the proxy do not need this. The proxy is not checked.'
    : owner && `The VPC is shared by the account ${owner}, whose gateways and endpoints may be hidden from you.`;
  return caveat ? unknown(verdict.detail, `${caveat}\n${verdict.fix}`) : verdict;
}
