// One stack's life on EKS, with a real watcher. installer.test.ts has the requests that fail.
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, describe, expect } from 'vitest';
import { stackTarget } from '../../cli/operate/stack-target.ts';
import { createS3Client, openBucket } from '../../core/aws/bucket.ts';
import { rereadNotePrefix } from '../../core/contract/reread-note.ts';
import { loadProject } from '../../infra/index.ts';
import { deploymentFrom } from '../../infra/outputs.ts';
import { segmentKey } from '../../watcher/checkpoint/format.ts';
import { sweepNotes } from '../../watcher/publish/note-sweeper.ts';
import { createProject } from '../support/project.ts';
import { story } from '../support/story.ts';
import { ACCOUNT_ID, OPERATOR } from './support/account.ts';
import { startEksSite } from './support/eks-site.ts';
import { isAllowed, isTrusted } from './support/iam.ts';
import { markAvailable, runPod } from './support/pod.ts';
import {
  deniedCalls,
  during,
  expectDeadLettered,
  expectMeasured,
  idleHandler,
  LARGE_TEXT,
  MEASURE,
} from './support/scenario.ts';
import { ISOLATED_SUBNET } from './support/stack.ts';
import { synthesizeStack } from './support/synth.ts';

const STACK = 'Hookline-prod';
const EKS = { type: 'eks', name: 'prod' };
const step = story();
let site, cluster, account, eks, stack, project, loaded, assembly, deployment, pod, successorCa;

beforeAll(async () => {
  project = await createProject({ 'functions/measure.ts': MEASURE, 'functions/old.ts': idleHandler('Service') });
  [site, loaded] = await Promise.all([startEksSite(), loadProject(project.dir)]);
  ({ cluster, account, eks, stack } = site);
});

afterAll(async () => {
  await pod?.stop();
  await site?.stop();
});

const synth = (props = {}) => synthesizeStack(STACK, { project: loaded, cluster: EKS, ...props });

/** What EKS adds to a pod whose ServiceAccount has an association with a role that trusts it. */
function podIdentity({ metadata: { namespace }, spec }) {
  const { serviceAccountName } = spec.template.spec;
  const [{ properties: association }] = stack.all('AWS::EKS::PodIdentityAssociation');
  expect(association).toMatchObject({ ClusterName: 'prod', Namespace: namespace, ServiceAccount: serviceAccountName });
  const tags = {
    'aws:RequestTag/kubernetes-namespace': namespace,
    'aws:RequestTag/kubernetes-service-account': serviceAccountName,
  };
  for (const action of ['sts:AssumeRole', 'sts:TagSession']) {
    expect(isTrusted(account.trust.get(association.RoleArn), 'pods.eks.amazonaws.com', action, tags)).toBe(true);
  }
  account.podRoles.set('/pod-identity', association.RoleArn);
  return { AWS_CONTAINER_CREDENTIALS_FULL_URI: `${account.endpoint}/pod-identity` };
}

/** The Deployment controller's part: replaces the pod once the installer has applied that generation. */
async function rollOut(generation: number, meanwhile) {
  await expect
    .poll(async () => (await site.watcherDeployment())?.metadata.generation, { timeout: 80_000 })
    .toBe(generation);
  const applied = await site.watcherDeployment();
  // The old pod releases its Lease as it ends, so the new one need not wait for that to expire.
  pod?.terminate();
  await pod?.exited;
  // A damaged checkpoint makes the watcher read, set aside and delete, so that those rights are used too.
  const Bucket = applied.spec.template.spec.containers[0].env.find(({ name }) => name === 'HOOKLINE_BUCKET').value;
  await account.emulator.s3.send(new PutObjectCommand({ Bucket, Key: segmentKey(generation * 10, 0), Body: '{' }));
  const injected = JSON.stringify(applied.spec).includes('HOOKLINE_POD_IDENTITY') ? podIdentity(applied) : {};
  pod = await runPod(cluster, applied, { ...injected, AWS_ENDPOINT_URL: account.endpoint });
  // A binding is not listed until its function's startup has run.
  await expect.poll(async () => (await stack.poll(), pod.isReady() || pod.log()), { timeout: 60_000 }).toBe(true);
  await meanwhile();
  await markAvailable(cluster);
}

/** `meanwhile` is called just before the new watcher counts as available. */
async function deploy(props: object, generation: number, meanwhile = async () => {}) {
  assembly = synth(props);
  const deploying = stack.deploy(assembly);
  // The functions must answer the watcher's probes.
  const serving = rollOut(generation, meanwhile).then(() => during(deploying, stack.poll));
  const [outputs] = await Promise.all([deploying, serving]);
  deployment = deploymentFrom(STACK, outputs);
}

describe('a first deploy', () => {
  step('installs the watcher, though the access entry is slow to take effect', async () => {
    eks.faults.refusals = 2;
    await deploy({}, 1);
    expect(await site.ownedNames()).toEqual(
      expect.arrayContaining([
        'Deployment/P-watcher',
        'PodDisruptionBudget/P-watcher',
        'Role/P:fn:measure',
        'ClusterRole/P:fn:old',
      ]),
    );
  });

  step('carries a change from the cluster through the queue to a function and back', async () => {
    await expectMeasured(cluster, stack, 'small');
    await expectMeasured(cluster, stack, 'large', LARGE_TEXT);
  });

  step('has functions that go on working when EKS rotates the CA', async () => {
    successorCa = await eks.rotateCa();
    await expectMeasured(cluster, stack, 'rotated');
  });

  step('holds a function to its rules, and dead-letters what they refuse', async () => {
    await expectDeadLettered(cluster, stack, account, deployment.deadLetterQueueUrl);
  });

  step('has a watcher that answers its probes, reports to CloudWatch and can be scraped', async () => {
    const [{ livenessProbe, readinessProbe }] = (await site.watcherDeployment()).spec.template.spec.containers;
    for (const { httpGet } of [livenessProbe, readinessProbe]) expect((await pod.get(httpGet)).status).toBe(200);
    await expect.poll(() => account.calls.map(({ action }) => action)).toContain('cloudwatch:PutMetricData');
    const metrics = await (await pod.get({ path: '/metrics', port: 'http' })).text();
    expect(metrics.match(/^hookline_source_up.* 1$/gm)).toHaveLength(2);
    expect(metrics).toMatch(/^hookline_dead_letters\{deployment="Hookline-prod"\} 1$/m);
  });

  step('has a pod that got no Pod Identity delete itself', async () => {
    const early = await runPod(cluster, await site.watcherDeployment(), { AWS_ENDPOINT_URL: account.endpoint });
    try {
      await expect.poll(() => cluster.kube.get(early.ref), { timeout: 60_000 }).toBeUndefined();
    } finally {
      await early.stop();
    }
  });
});

describe('the IAM policies', () => {
  step('allowed every call that was made', () => {
    expect(deniedCalls(account)).toEqual([]);
  });

  step('deny even an administrator a send, unless through the sender role', async () => {
    const { sqs, sender } = stackTarget(deployment, site.accessOf(OPERATOR));
    const { queueUrl } = deployment.functions.find(({ name }) => name === 'measure');
    for (const QueueUrl of [queueUrl, deployment.deadLetterQueueUrl]) {
      const message = { QueueUrl, MessageBody: 'no event', MessageGroupId: 'b', MessageDeduplicationId: 'b' };
      await expect(sqs.send(new SendMessageCommand(message))).rejects.toThrow('AccessDenied');
      expect(await sender.send(new SendMessageCommand(message))).toHaveProperty('MessageId');
    }
  });

  step('let a function ask which revision is deployed, when an event names another', async () => {
    const { queueUrl: QueueUrl } = deployment.functions.find(({ name }) => name === 'measure');
    const MessageAttributes = { revision: { DataType: 'String', StringValue: 'other' } };
    const message = { MessageBody: 'no event', MessageGroupId: 'c', MessageDeduplicationId: 'c', MessageAttributes };
    await account.emulator.sqs.send(new SendMessageCommand({ QueueUrl, ...message }));
    const asked = async () => (await stack.poll(), account.calls.find(({ action }) => action === 'sqs:ListQueueTags'));
    await expect.poll(asked, { timeout: 60_000 }).toMatchObject({ allowed: true });
  });

  step('let the watcher delete the note of a binding that is gone', async () => {
    const [{ properties }] = stack.all('AWS::EKS::PodIdentityAssociation');
    const Key = `${rereadNotePrefix('measure', 'measure', 'gone')}7`;
    await account.emulator.s3.send(new PutObjectCommand({ Bucket: deployment.bucket, Key, Body: '{}' }));
    // The Pod's own first sweep comes only after a minute.
    const bucket = openBucket(
      deployment.bucket,
      createS3Client({ ...site.accessOf(properties.RoleArn), forcePathStyle: true }),
    );
    await sweepNotes({ functions: [] }, { bucket, whenSaved: (saved) => saved() });
    expect(await bucket.list(Key)).toEqual([]);
  });

  step('grant nothing that was not needed', () => {
    const idleRole = site.roleOf('FnOld');
    const idleQueue = stack.all('AWS::SQS::Queue').find(({ path }) => path.startsWith('FnOld')).attributes.Arn;
    const grants = account
      .statements()
      .filter(
        ({ Effect, Principal, Resource }) =>
          Effect === 'Allow' && Principal.AWS[0] !== idleRole && Resource !== idleQueue,
      )
      .flatMap((statement) => [statement.Action].flat().map((Action) => ({ ...statement, Action })))
      // Lambda itself writes the logs.
      .filter(({ Action }) => !Action.startsWith('logs:'));
    expect(grants.length).toBeGreaterThan(10);
    expect(grants.filter((grant) => !account.calls.some((call) => isAllowed([grant], call)))).toEqual([]);
  });

  step('refuse a function that sends to its own queue', async () => {
    const role = site.roleOf('FnMeasure');
    const sqs = new SQSClient(site.accessOf(role));
    const { queueUrl: QueueUrl } = deployment.functions.find(({ name }) => name === 'measure');
    const send = new SendMessageCommand({
      QueueUrl,
      MessageBody: '{}',
      MessageGroupId: 'a',
      MessageDeduplicationId: 'a',
    });
    await expect(sqs.send(send)).rejects.toThrow('AccessDenied');
    expect(deniedCalls(account)).toMatchObject([{ principal: role, action: 'sqs:SendMessage' }]);
    account.calls.length = 0;
  });
});

describe('an update', () => {
  step("prunes a removed handler's rights and keeps every queue", async () => {
    const urls = Object.fromEntries(deployment.functions.map(({ name, queueUrl }) => [name, queueUrl]));
    await project.write({ 'functions/old.ts': null, 'functions/new.ts': idleHandler() });
    loaded = await loadProject(project.dir);
    // The old watcher feeds the removed handler until it is replaced.
    await deploy({}, 2, async () => expect(await site.ownedNames()).toContain('ClusterRole/P:fn:old'));

    const names = await site.ownedNames();
    expect(names.filter((name) => name.includes(':fn:old'))).toEqual([]);
    expect(names).toContain('ClusterRole/P:fn:new');
    // The first pod was still there, and keeps its own.
    expect(names.filter((name) => name.startsWith('ConfigMap/P-manifest'))).toHaveLength(2);
    expect(deployment.functions.find(({ name }) => name === 'measure').queueUrl).toBe(urls.measure);
    await expectMeasured(cluster, stack, 'after-update');
    expect(deniedCalls(account)).toEqual([]);
  });

  step("gives functions only the one of a rotation's two CAs that signs", () => {
    const { properties } = stack.all('AWS::Lambda::Function').find(({ path }) => path.startsWith('FnMeasure'));
    expect(properties.Environment.Variables.HOOKLINE_EKS_CA).toBe(successorCa);
  });

  step('that moves the installer to subnets with no route to AWS fails, and is rolled back', async () => {
    const network = { subnetIds: [ISOLATED_SUBNET], securityGroupIds: ['sg-0a1b2c3d'] };
    // The installer keeps 30 s for its answer, so this shows that it really stops in time.
    const deploying = stack.during({ timeoutMs: 33_000 }, () => stack.deploy(synth({ network })));
    await expect(deploying).rejects.toThrow('NAT gateway');
    const functions = stack.all('AWS::Lambda::Function').filter(({ path }) => path.startsWith('Fn'));
    expect(functions.map(({ properties }) => properties.VpcConfig)).toEqual([undefined, undefined]);

    // The same subnets in a first deploy.
    const { properties, attributes } = site.installed('Access');
    const created = await stack.during({ noRetries: true }, () => stack.callInstaller('Create', properties));
    expect(created).toMatchObject({ Status: 'FAILED', Reason: expect.stringContaining('NAT gateway') });
    expect(await stack.callInstaller('Delete', properties, created.PhysicalResourceId)).toMatchObject({
      Status: 'SUCCESS',
    });

    // A rollback succeeds even if the subnets that it goes back to have no route either.
    const status = 'UPDATE_ROLLBACK_IN_PROGRESS';
    const rollBack = () => stack.callInstaller('Update', properties, attributes.Ref);
    expect(await stack.during({ status, noRetries: true }, rollBack)).toMatchObject({ Status: 'SUCCESS' });

    await stack.during({ status }, () => stack.deploy(assembly));
    await expectMeasured(cluster, stack, 'after-rollback');
  });
});

describe('switching to web identity', () => {
  step("keeps the watcher's role and the functions' access entries", async () => {
    const { watcherRoleArn: roleArn } = deployment;
    const oidcProviderArn = `arn:aws:iam::${ACCOUNT_ID}:oidc-provider/kubernetes.default.svc`;
    const { generation } = (await site.watcherDeployment()).metadata;
    await deploy({ cluster: { ...EKS, oidcProviderArn } }, generation + 1);
    expect(deployment.watcherCredentials).toEqual({ type: 'webIdentity', roleArn });
    expect(stack.all('AWS::EKS::PodIdentityAssociation')).toEqual([]);
    await expectMeasured(cluster, stack, 'web-identity');
    expect(await site.ownedNames()).not.toContain('ServiceAccount/P.fn.measure');

    // The old pods still had Pod Identity during the deploy.
    const isTrustedAs = (name: string) =>
      isTrusted(account.trust.get(roleArn), 'pods.eks.amazonaws.com', 'sts:TagSession', {
        'aws:RequestTag/kubernetes-namespace': 'hookline',
        'aws:RequestTag/kubernetes-service-account': name,
      });
    expect([`${deployment.prefix}-watcher`, 'default'].map(isTrustedAs)).toEqual([true, false]);
  });
});

describe('deleting the stack', () => {
  step('removes its objects from the cluster, but no namespace', async () => {
    await stack.destroy();
    expect(await site.ownedNames()).toEqual([]);
    for (const name of ['hookline', 'results']) {
      expect((await cluster.kube.get({ apiVersion: 'v1', kind: 'Namespace', name })).status.phase).toBe('Active');
    }
  });
});
