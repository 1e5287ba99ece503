// Reading a VPC through the SDK is tested on moto, in test/operate/stack.test.ts.
import { describe, expect, test } from 'vitest';
import {
  apiServerVerdict,
  idsVerdict,
  lambdasVerdict,
  nodesVerdict,
  softenIfUncertain,
} from '../../cli/doctor/network/verdicts.ts';

const ALL = { IpProtocol: '-1', IpRanges: [{ CidrIp: '0.0.0.0/0' }] };
const https = (peer, port = 443) => ({
  IpProtocol: 'tcp',
  FromPort: port,
  ToPort: port,
  ...(peer.startsWith('sg-') && { UserIdGroupPairs: [{ GroupId: peer }] }),
  ...(peer.startsWith('pl-') && { PrefixListIds: [{ PrefixListId: peer }] }),
  ...(peer.includes('/') && { IpRanges: [{ CidrIp: peer }] }),
});
const byDefault = (target) => ({ DestinationCidrBlock: '0.0.0.0/0', State: 'active', ...target });
const [NAT, IGW] = [byDefault({ NatGatewayId: 'nat-1' }), byDefault({ GatewayId: 'igw-1' })];
const PEERING = { DestinationCidrBlock: '10.9.0.0/16', VpcPeeringConnectionId: 'pcx-1' };
const endpoint = (service, more = {}) => ({
  VpcEndpointId: `vpce-${service}`,
  ServiceName: `com.amazonaws.eu-west-1.${service}`,
  State: 'available',
  ...(service === 's3'
    ? { VpcEndpointType: 'Gateway', RouteTableIds: ['rtb-own'] }
    : {
        VpcEndpointType: 'Interface',
        PrivateDnsEnabled: true,
        Groups: [{ GroupId: 'sg-vpce' }],
        SubnetIds: ['subnet-a'],
      }),
  ...more,
});
const endpointsFor = (...services) => services.map((service) => endpoint(service));
const ON_EKS = endpointsFor('s3', 'sqs', 'eks', 'cloudformation');

/** The Lambdas are in subnet-a and sg-fn. subnet-public has the main route table, and the NAT gateway. */
function vpcWith({ routes = [NAT], main = [IGW], nat = {}, endpoints = [], egress = [ALL], admits = {} } = {}) {
  const local = { DestinationCidrBlock: '10.0.0.0/16', GatewayId: 'local' };
  const ingress = {
    'sg-fn': [],
    'sg-vpce': [https('10.0.0.0/16')],
    'sg-eks': [https('sg-eks')],
    'sg-more': [],
    ...admits,
  };
  const addresses = [{ PublicIp: '203.0.113.7' }];
  return {
    id: 'vpc-1',
    subnets: [
      { SubnetId: 'subnet-a', CidrBlock: '10.0.1.0/24', OwnerId: '111' },
      { SubnetId: 'subnet-public', CidrBlock: '10.0.2.0/24', OwnerId: '111' },
    ],
    routeTables: [
      { RouteTableId: 'rtb-main', Associations: [{ Main: true }], Routes: [local, ...main] },
      { RouteTableId: 'rtb-own', Associations: [{ SubnetId: 'subnet-a' }], Routes: [local, ...routes] },
    ],
    natGateways: [
      { NatGatewayId: 'nat-1', State: 'available', SubnetId: 'subnet-public', NatGatewayAddresses: addresses, ...nat },
    ],
    endpoints,
    groups: Object.entries(ingress).map(([GroupId, IpPermissions]) => ({
      GroupId,
      IpPermissions,
      IpPermissionsEgress: egress,
    })),
  };
}
const NETWORK = { subnetIds: ['subnet-a'], securityGroupIds: ['sg-fn'] };
const line = ({ status, detail }) => `${status}: ${detail}`;

describe("the Lambdas' way to AWS", () => {
  const policy = (Resource) => ({ PolicyDocument: JSON.stringify({ Statement: [{ Effect: 'Allow', Resource }] }) });
  const withS3 = (more) => ({ routes: [], endpoints: [endpoint('s3', more), ...ON_EKS.slice(1)] });
  test.each([
    ['a NAT gateway', {}, /^ok/],
    ['a regional NAT gateway', { nat: { SubnetId: undefined }, main: [] }, /^ok/],
    ['a public subnet', { routes: [IGW] }, /^failed: subnet-a is public/],
    ['a public subnet with every endpoint', { routes: [IGW], endpoints: ON_EKS }, /^ok/],
    ['no route', { routes: [] }, /^failed.*endpoint for s3, sqs, eks, cloudformation$/],
    ['a route to a deleted gateway', { routes: [{ ...NAT, State: 'blackhole' }] }, /^failed.*no route/],
    ['a NAT gateway that failed', { nat: { State: 'failed' } }, /^failed.*nat-1, which is failed/],
    ['a NAT gateway in a private subnet', { main: [] }, /^failed.*whose own subnet/],
    ['a private NAT gateway', { nat: { ConnectivityType: 'private' } }, /^unknown/],
    ['a transit gateway', { routes: [byDefault({ TransitGatewayId: 'tgw-1' })] }, /^unknown.*tgw-1/],
    ['every endpoint', { routes: [], endpoints: ON_EKS }, /^ok/],
    [
      'eks-auth in place of eks',
      { routes: [], endpoints: endpointsFor('s3', 'sqs', 'eks-auth', 'cloudformation') },
      /^failed.*for eks$/,
    ],
    ['a gateway endpoint in another table', withS3({ RouteTableIds: ['rtb-main'] }), /^failed.*for s3$/],
    ['an endpoint that is not available', withS3({ State: 'pending' }), /^failed.*for s3$/],
    ['an endpoint without private DNS', withS3({ VpcEndpointType: 'Interface', RouteTableIds: [] }), /^unknown/],
    ['an S3 endpoint for every bucket', withS3(policy('*')), /^ok/],
    ['an S3 endpoint for some buckets', withS3(policy('arn:aws:s3:::mine/*')), /^unknown.*answering CloudFormation/],
    [
      'a closed endpoint beside a NAT gateway',
      { endpoints: ON_EKS, admits: { 'sg-vpce': [] } },
      /^failed: the sqs endpoint/,
    ],
    ['a group that lets nothing out', { egress: [] }, /^failed: sg-fn does not allow connections out/],
    ['a group that allows only the VPC', { egress: [https('10.0.0.0/16')] }, /^failed/],
    ['a group that allows only the endpoints', { endpoints: ON_EKS, egress: [https('sg-vpce'), https('pl-1')] }, /^ok/],
  ])('with %s', (_, parts, expected) => {
    expect(line(lambdasVerdict(vpcWith(parts), NETWORK, true))).toMatch(expected);
  });

  test('one public subnet among them is enough to fail, also if it is public by the main table', () => {
    const verdict = lambdasVerdict(vpcWith(), { ...NETWORK, subnetIds: ['subnet-a', 'subnet-public'] }, true);
    expect(line(verdict)).toMatch(/^failed: subnet-public is public/);
  });

  test('outside EKS they need Secrets Manager', () => {
    const verdict = lambdasVerdict(vpcWith({ routes: [], endpoints: ON_EKS }), NETWORK, false);
    expect(line(verdict)).toMatch(/^failed.*for secretsmanager$/);
  });

  test('ids that are not in the VPC are named', () => {
    const network = { subnetIds: ['subnet-a', 'subnet-x'], securityGroupIds: ['sg-x'] };
    expect(line(idsVerdict(vpcWith(), network))).toBe('failed: vpc-1 has no subnet-x and no sg-x');
    expect([idsVerdict(undefined, NETWORK).status, idsVerdict(vpcWith(), NETWORK).status]).toEqual(['failed', 'ok']);
  });

  test.each([
    ['111', false, 'failed'],
    ['111', true, 'unknown'],
    ['222', false, 'unknown'],
  ])('no route, seen from the account %s, with a proxy: %s, is %s', (account, hasProxy, status) => {
    const vpc = vpcWith({ routes: [] });
    expect(softenIfUncertain(lambdasVerdict(vpc, NETWORK, true), vpc, { account, hasProxy }).status).toBe(status);
  });
});

describe("the Lambdas' way to the API server", () => {
  const PRIVATE = { endpointPrivateAccess: true };
  const open = (range) => ({ endpointPublicAccess: true, publicAccessCidrs: [range] });
  const admitting = (rule, group = 'sg-eks') => ({ admits: { [group]: [rule] } });
  function verdictOf(access, parts) {
    const own = {
      vpcId: 'vpc-1',
      clusterSecurityGroupId: 'sg-eks',
      securityGroupIds: ['sg-more'],
      subnetIds: ['subnet-a'],
    };
    return apiServerVerdict(vpcWith(parts), NETWORK, { name: 'prod', resourcesVpcConfig: { ...own, ...access } });
  }
  test.each([
    ['a group that is not admitted', PRIVATE, {}, 'failed'],
    ['the same, with a public endpoint too', { ...PRIVATE, ...open('0.0.0.0/0') }, {}, 'failed'],
    ['an admitted group', PRIVATE, admitting(https('sg-fn')), 'ok'],
    ["a group that the cluster's added group admits", PRIVATE, admitting(https('sg-fn'), 'sg-more'), 'ok'],
    ['a group admitted on another port', PRIVATE, admitting(https('sg-fn', 80)), 'failed'],
    ['an admitted range', PRIVATE, admitting(https('10.0.0.0/16')), 'ok'],
    ['half of the subnet', PRIVATE, admitting(https('10.0.1.0/25')), 'unknown'],
    ['another range', PRIVATE, admitting(https('10.0.2.0/24')), 'failed'],
    ['an admitted group that lets nothing out', PRIVATE, { ...admitting(https('sg-fn')), egress: [] }, 'failed'],
    ['another VPC', { ...PRIVATE, vpcId: 'vpc-2' }, {}, 'failed'],
    ['a peered VPC', { ...PRIVATE, vpcId: 'vpc-2' }, { routes: [NAT, PEERING] }, 'unknown'],
    ['a public endpoint and a NAT gateway', open('0.0.0.0/0'), {}, 'ok'],
    ['a public endpoint and a public subnet', open('0.0.0.0/0'), { routes: [IGW], endpoints: ON_EKS }, 'failed'],
    ["a list with the NAT gateway's address", open('203.0.113.0/24'), {}, 'ok'],
    ['a list without it', open('198.51.100.0/24'), {}, 'failed'],
  ])('with %s', (_, access, parts, status) => {
    expect(verdictOf(access, parts).status).toBe(status);
  });

  test('the fix admits the group', () => {
    expect(verdictOf(PRIVATE, {}).fix).toBe(
      'aws ec2 authorize-security-group-ingress --group-id sg-eks --protocol tcp --port 443 --source-group sg-fn',
    );
  });
});

describe("the nodes' way to AWS", () => {
  const node = { subnetId: 'subnet-a', groupIds: ['sg-eks'] };
  const isolated = (...more) => ({ routes: [], endpoints: endpointsFor('s3', 'sqs', 'monitoring', ...more) });
  const [OWN, ECR] = ['registry.example.com/node', '111111111111.dkr.ecr.eu-west-1.amazonaws.com/node'];
  test.each([
    ['a public address', { routes: [IGW] }, [{ ...node, hasPublicAddress: true }], true, OWN, /^ok/],
    ['no public address', { routes: [IGW] }, [node], true, OWN, /^failed/],
    ['Pod Identity and no eks-auth', isolated('sts'), [node], true, OWN, /^failed.*for eks-auth$/],
    ['Pod Identity and eks-auth', isolated('eks-auth'), [node], true, OWN, /^ok/],
    ['web identity and no STS', isolated('eks-auth'), [node], false, OWN, /^failed.*for sts$/],
    ['an image in ECR', isolated('sts'), [node], false, ECR, /^failed.*for ecr.api, ecr.dkr$/],
    ['an image in ECR Public', isolated('sts'), [node], false, 'public.ecr.aws/node', /^unknown.*public.ecr.aws/],
    ['no node', {}, [], true, OWN, /^unknown/],
  ])('with %s', (_, parts, nodes, podIdentity, image, expected) => {
    expect(line(nodesVerdict(vpcWith(parts), nodes, podIdentity, image))).toMatch(expected);
  });

  test('includes Lambda if the stack has webhooks there', () => {
    expect(line(nodesVerdict(vpcWith(isolated('sts')), [node], false, OWN, true))).toMatch(/^failed.*for lambda$/);
    expect(line(nodesVerdict(vpcWith(isolated('sts', 'lambda')), [node], false, OWN, true))).toMatch(/^ok/);
  });
});
