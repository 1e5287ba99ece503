// The checks that ask AWS and the cluster are tested on a deployment, in test/infra/worker.test.ts.
import { describe, expect, test } from 'vitest';
import { concurrencyVerdict } from '../../cli/doctor/concurrency.ts';
import { oidcVerdict } from '../../cli/doctor/eks.ts';
import { endpointVerdict } from '../../cli/doctor/endpoint.ts';
import { serverVerdict } from '../../cli/doctor/kubeconfigs.ts';
import { readPlan } from '../../cli/doctor/plan.ts';
import { settingsVerdict, setupOf } from '../../cli/doctor/setup.ts';
import { needsRecovery, recoveryVerdict } from '../../cli/doctor/stack-recovery.ts';
import { createProject } from '../support/project.ts';

const OPEN = { endpointPublicAccess: true, publicAccessCidrs: ['0.0.0.0/0'] };
const LISTED = { endpointPublicAccess: true, publicAccessCidrs: ['203.0.113.0/24'] };
const PRIVATE = { endpointPrivateAccess: true, publicAccessCidrs: ['0.0.0.0/0'], clusterSecurityGroupId: 'sg-own' };
test.each([
  [OPEN, undefined, 'ok'],
  [LISTED, undefined, 'failed'],
  [PRIVATE, undefined, 'failed'],
  [OPEN, 'sg-own', 'ok'],
  [LISTED, 'sg-own', 'unknown'],
  [PRIVATE, 'sg-a,sg-own', 'ok'],
  [PRIVATE, 'sg-a', 'unknown'],
])('doctor on the endpoint %j with the groups %s: %s', (resourcesVpcConfig, securityGroups, status) => {
  const network = securityGroups && { subnetIds: ['subnet-1'], securityGroupIds: securityGroups.split(',') };
  expect(endpointVerdict({ name: 'prod', resourcesVpcConfig }, network).status).toBe(status);
});

test.each([
  ['https://127.0.0.1:6443', true, 'failed'],
  ['https://10.1.2.3:6443', false, 'failed'],
  ['https://10.1.2.3:6443', true, 'ok'],
  ['https://api.example.com', false, 'ok'],
])('doctor on the server %s, in a VPC: %s', (server, inVpc, status) => {
  expect(serverVerdict(server, inVpc ? { subnets: 'a', securityGroups: 'b' } : undefined).status).toBe(status);
});

test.each([
  [[10], 10, 10, 'ok'],
  [[10, 2], 10, 10, 'failed'],
  [[100, 100], 1000, 150, 'failed'],
])('concurrency of %j, with a quota of %i of which %i are unreserved: %s', (wanted, quota, unreserved, status) => {
  expect(concurrencyVerdict(wanted, quota, unreserved).status).toBe(status);
});

test.each([
  ['111:oidc-provider/oidc.example.com/id/A', 'ok'],
  ['111:oidc-provider/oidc.example.com/id/B', 'failed'],
  ['222:oidc-provider/oidc.example.com/id/A', 'failed'],
])('the OIDC provider %s: %s', (provider, status) => {
  const cluster = { name: 'prod', identity: { oidc: { issuer: 'https://oidc.example.com/id/A' } } };
  expect(oidcVerdict(cluster, `arn:aws:iam::${provider}`, '111').status).toBe(status);
});

describe('the settings that doctor goes by', () => {
  const context = { cluster: 'prod', subnets: ['subnet-1'], securityGroups: 'sg-1' };
  async function planOf(files, flags = {}) {
    const { dir } = await createProject(files);
    return readPlan({ project: dir, ...flags }, dir);
  }
  // With the byte order mark that some Windows editors add, and that CDK ignores.
  const cdkJson = { 'cdk.json': `\uFEFF${JSON.stringify({ context })}` };

  test('are those of cdk deploy: -c, then cdk.json, then cdk.context.json', async () => {
    const files = { ...cdkJson, 'cdk.context.json': '{"securityGroups": "sg-2", "eks": false}' };
    expect(await planOf(files, { context: { subnets: 'subnet-3,subnet-4' } })).toMatchObject({
      stackName: 'Hookline-prod',
      settings: { eks: false, network: { subnetIds: ['subnet-3', 'subnet-4'], securityGroupIds: ['sg-1'] } },
    });
  });

  test("are a fleet's for that cluster", async () => {
    const clusters = [{ name: 'eu-1', stage: 'a', subnets: ['subnet-e'], securityGroups: ['sg-e'] }];
    const files = { 'cdk.json': '{}', 'hookline.config.ts': `export default ${JSON.stringify({ clusters })}` };
    expect((await planOf(files, { cluster: 'eu-1' })).settings.network.subnetIds).toEqual(['subnet-e']);
  });

  test('do without a broken cdk.json, but not without a deployment or with a bad flag', async () => {
    expect((await planOf({ 'cdk.json': '{' }, { stack: 'Mine' })).fault).toMatch(/Cannot read .*cdk.json/);
    await expect(planOf({})).rejects.toThrow('Say which deployment');
    await expect(planOf(cdkJson, { context: { subnets: 'vpc-1' } })).rejects.toThrow('-c subnets must list ids');
  });

  test("fall back on the stack's, and say so if the two differ", () => {
    const network = { subnets: 'subnet-9', securityGroups: 'sg-9' };
    const deployment = {
      functions: [{ webhookLambda: 'guard' }],
      network,
      watcher: {},
      eksCluster: 'prod',
      watcherCredentials: { type: 'webIdentity' },
    };
    const deployed = { subnetIds: ['subnet-9'], securityGroupIds: ['sg-9'] };
    expect(setupOf('111', { eks: true }, deployment)).toMatchObject({
      invokesLambdas: true,
      network: deployed,
      onEks: true,
      podIdentity: false,
    });
    expect(settingsVerdict(deployed, deployment).status).toBe('ok');
    expect(settingsVerdict({ ...deployed, subnetIds: ['subnet-1'] }, deployment).status).toBe('unknown');
  });
});

describe('a stack that is stuck', () => {
  /** Oldest first, as `ID STATUS REASON`. */
  function verdictOf(lines, more = {}) {
    const events = lines.toReversed().map((line) => {
      const [id, ResourceStatus, ...reason] = line.split(' ');
      const isNested = id.startsWith('Fn');
      return {
        StackId: 'stack',
        LogicalResourceId: id,
        PhysicalResourceId: isNested ? `arn:aws:cloudformation:r:1:stack/S-${id}-X/0` : id,
        ResourceType: isNested ? 'AWS::CloudFormation::Stack' : 'Custom::HooklineObjects',
        ResourceStatus,
        ResourceStatusReason: reason.join(' '),
      };
    });
    return recoveryVerdict({ StackName: 'S', StackStatus: events[0].ResourceStatus, ...more }, events);
  }
  const failedCreate = [
    'stack CREATE_IN_PROGRESS',
    'Topic CREATE_FAILED Resource creation cancelled',
    'Access CREATE_FAILED No answer',
    'stack ROLLBACK_IN_PROGRESS',
  ];

  test('is told from one that a deploy can update', () => {
    const stuck = ['ROLLBACK_COMPLETE', 'ROLLBACK_FAILED', 'UPDATE_ROLLBACK_FAILED', 'DELETE_FAILED'];
    expect([...stuck, 'UPDATE_ROLLBACK_COMPLETE', 'UPDATE_IN_PROGRESS'].filter(needsRecovery)).toEqual(stuck);
  });

  test('ROLLBACK_COMPLETE: the cause is named, and protection must go first', () => {
    const { detail, fix } = verdictOf([...failedCreate, 'stack ROLLBACK_COMPLETE'], {
      EnableTerminationProtection: true,
    });
    expect(detail).toBe('The stack S is ROLLBACK_COMPLETE. Access failed first: No answer');
    expect(fix).toContain('--stack-name S --no-enable-termination-protection');
  });

  test('ROLLBACK_FAILED: a plain delete comes first, since only DELETE_FAILED can retain', () => {
    const { fix } = verdictOf([...failedCreate, 'Access DELETE_FAILED', 'stack ROLLBACK_FAILED']);
    expect(fix.split('\n').filter((line) => line.startsWith('aws'))).toEqual([
      'aws cloudformation delete-stack --stack-name S',
      'aws cloudformation delete-stack --stack-name S --retain-resources Access',
    ]);
  });

  test('DELETE_FAILED: what went at a second try is not retained', () => {
    const lines = ['stack DELETE_IN_PROGRESS', 'Role DELETE_FAILED', 'Role DELETE_COMPLETE', 'Watcher DELETE_FAILED'];
    expect(verdictOf([...lines, 'stack DELETE_FAILED']).fix).toContain('--retain-resources Watcher\n');
  });

  test('UPDATE_ROLLBACK_FAILED: only what failed in the rollback is skipped, and nothing is deleted', () => {
    const update = ['stack UPDATE_IN_PROGRESS', 'Access UPDATE_FAILED', 'stack UPDATE_ROLLBACK_IN_PROGRESS'];
    const { fix } = verdictOf([
      ...update,
      'Watcher UPDATE_FAILED',
      'FnA UPDATE_FAILED',
      'stack UPDATE_ROLLBACK_FAILED',
    ]);
    expect(fix).toContain('continue-update-rollback --stack-name S --resources-to-skip Watcher S-FnA-X.LOGICAL_ID\n');
    expect(fix).not.toContain('delete-stack');
  });
});
