import { EC2Client } from '@aws-sdk/client-ec2';
import type { Cluster, EKSClient } from '@aws-sdk/client-eks';
import { clientSettings } from '../../../core/aws/settings.ts';
import { endpointVerdict } from '../endpoint.ts';
import { Checklist, unknown, type Verdict } from '../finding.ts';
import type { Setup } from '../setup.ts';
import { apiServerVerdict, idsVerdict, lambdasVerdict, nodesVerdict, softenIfUncertain } from './verdicts.ts';
import { readNodes, readVpcOf, type Vpc } from './vpc.ts';

const TO_READ_VPC =
  'ec2:DescribeSubnets, DescribeRouteTables, DescribeNatGateways, DescribeVpcEndpoints and DescribeSecurityGroups';

/** Whether the Lambdas, if they are in a VPC, can reach AWS, and on EKS the API server. */
export async function checkLambdas(list: Checklist, setup: Setup, cluster?: Cluster): Promise<void> {
  const network = setup.network!;
  const isRight = (vpc: Vpc | undefined): vpc is Vpc => idsVerdict(vpc, network).status === 'ok';
  const reading = readVpcOf(new EC2Client(clientSettings()), network.subnetIds);
  const vpc = await list.read('network', TO_READ_VPC, reading, (found) =>
    isRight(found)
      ? softenIfUncertain(lambdasVerdict(found, network, setup.onEks), found, setup)
      : idsVerdict(found, network),
  );
  if (!cluster) return;
  if (isRight(vpc)) list.add('endpoint', softenIfUncertain(apiServerVerdict(vpc, network, cluster), vpc, setup));
  else list.add('endpoint', endpointVerdict(cluster, network));
}

/** Whether the cluster's nodes can reach AWS and the watcher's image. */
export function checkNodes(list: Checklist, eks: EKSClient, cluster: Cluster, setup: Setup): Promise<void> {
  async function check(): Promise<Verdict> {
    const ec2 = new EC2Client(clientSettings());
    const vpc = await readVpcOf(ec2, cluster.resourcesVpcConfig?.subnetIds ?? []);
    if (!vpc) return unknown("You cannot see the cluster's subnets", `This check needs ${TO_READ_VPC}.`);
    const nodes = await readNodes(ec2, eks, cluster);
    return softenIfUncertain(
      nodesVerdict(vpc, nodes, setup.podIdentity, setup.image, setup.invokesLambdas),
      vpc,
      setup,
    );
  }
  return list.run('nodes', `${TO_READ_VPC}, ec2:DescribeInstances, and to list and describe Fargate profiles`, check());
}
