import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { CompleteMultipartUploadCommand, CreateMultipartUploadCommand, UploadPartCommand } from '@aws-sdk/client-s3';
import { ReceiveMessageCommand, SendMessageCommand } from '@aws-sdk/client-sqs';
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { zipSync } from 'fflate';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { connect } from '../../cli/deployed/connect.ts';
import { examine } from '../../cli/doctor/examine.ts';
import { serveDeployed } from '../../cli/worker/serve-deployed.ts';
import { openBucket } from '../../core/aws/bucket.ts';
import { queueDepth } from '../../core/aws/queue-depth.ts';
import { Hookline, loadProject } from '../../infra/index.ts';
import { deploymentFrom } from '../../infra/outputs.ts';
import { FunctionProbe } from '../../watcher/probe/function-probe.ts';
import { startCli } from '../cli/run-cli.ts';
import { hookline } from '../operate/support.ts';
import { createProject } from '../support/project.ts';
import { story } from '../support/story.ts';
import { arn, OPERATOR } from './support/account.ts';
import { resourcesOf } from './support/assembly.ts';
import { startEksSite } from './support/eks-site.ts';
import { isAllowed, isTrusted } from './support/iam.ts';
import { answerProbe, markAvailable, probeRequest, runPod } from './support/pod.ts';
import { deniedCalls, during } from './support/scenario.ts';
import { CUSTOM } from './support/stack.ts';
import { synthesizeStack, testApp } from './support/synth.ts';

// One function's life on Lambda, then in an EKS cluster, then in another.
const step = story();
const STACK = 'Hookline-prod';
const MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
const SECRET_ARN = arn('secretsmanager', 'secret:api-AbCdEf');
const ADMIN = {
  ClusterName: 'prod',
  PrincipalArn: OPERATOR,
  AccessPolicies: [{ PolicyArn: '/AmazonEKSClusterAdminPolicy' }],
};

const job = (placement = '') => `
  import { existsSync } from 'node:fs';
  import { setTimeout as sleep } from 'node:timers/promises';
  import { defineHandler } from 'hookline';
  export default defineHandler({
    on: { maps: { watch: { apiVersion: 'v1', kind: 'ConfigMap' }, labels: 'job', events: ['added'] } },
    rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create', 'patch'], namespaces: ['results'] }],
    retry: { attempts: 2 },
    ${placement}
    async run({ data: { object: { metadata: { name, labels }, data } } }, { kube, log, metrics }) {
      log.info('started ' + name, { token: process.env.API_TOKEN });
      while (data?.waitFor && !existsSync(data.waitFor)) await sleep(50);
      const { API_TOKEN: token, REPORTS: reports, NOTE: note } = process.env;
      await kube.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: labels.job }, data: { token, reports, note } });
      metrics.count('Jobs', 3);
    },
  });`;
const IN_CLUSTER = `runOn: 'cluster', timeout: '2h', pod: {
  image: 'registry.example.com/tools:1',
  volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
  volumeMounts: [{ name: 'data', mountPath: '/data' }],
},`;
const HOOK = `#!/bin/bash
if [[ $1 == --config ]]; then echo '{"configVersion": "v1", "onStartup": 1}'; exit; fi
PATH=$(tr : '\\n' <<<"$PATH" | grep /layers/ | paste -sd :) kubectl create configmap from-hook --namespace results
`;
const CONFIG = `export default { hooks: { runOn: 'cluster', timeout: '20m',
  rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['create'], namespaces: ['results'] }] } };`;

let site, cluster, account, stack, project, onLambda, loaded, assembly, deployment, worker;
const pods = [];

beforeAll(async () => {
  project = await createProject({ 'functions/job.ts': job() });
  [site, onLambda] = await Promise.all([startEksSite([ADMIN]), loadProject(project.dir)]);
  ({ cluster, account, stack } = site);
  loaded = onLambda;
  account.secrets.set(SECRET_ARN, JSON.stringify({ token: 'hunter2-hunter2' }));
  const noProfile = { AWS_CONFIG_FILE: devNull, AWS_SHARED_CREDENTIALS_FILE: devNull, AWS_PROFILE: undefined };
  for (const [name, value] of Object.entries({ ...noProfile, ...account.envOf(OPERATOR) })) vi.stubEnv(name, value);
});

afterEach(({ task }) => {
  if (task.result?.state === 'fail') console.error(...pods.map((pod) => pod.log()), deniedCalls(account).slice(0, 5));
});

afterAll(async () => {
  vi.unstubAllEnvs();
  await Promise.all(pods.map((pod) => pod.stop()));
  await site?.stop();
});

const propertiesOf = (type: string) => stack.all(type).map(({ properties }) => properties);
const outputOf = (name: string) => deployment.functions.find((output) => output.name === name);
const applied = (suffix: string) =>
  cluster.kube.get({ ...DEPLOYMENT, namespace: 'hookline', name: `${deployment.prefix}-${suffix}` });
const resultOf = async (name: string) => (await cluster.kube.get({ ...MAP, name, namespace: 'results' }))?.data;
const submit = (name: string, data = {}, namespace = 'results') =>
  cluster.kube.create({ ...MAP, metadata: { name, namespace: 'default', labels: { job: namespace } }, data });

function synth(props, variables = {}) {
  return synthesizeStack(STACK, props, (construct, own) => {
    const reports = new Bucket(own, 'Reports');
    const fn = construct.function('job');
    reports.grantPut(fn);
    fn.addEnvironment('REPORTS', reports.bucketName);
    fn.addEnvironment('NOTE', '"$(HOME)"\\\n');
    for (const [name, value] of Object.entries(variables)) fn.addEnvironment(name, value);
    fn.addSecret('API_TOKEN', Secret.fromSecretCompleteArn(own, 'Api', SECRET_ARN), 'token');
    expect(() => fn.addEnvironment('HOOKLINE_BUCKET', 'x')).toThrow('Hookline or AWS sets it');
    if (fn.runOn === 'cluster') expect(() => fn.lambda).toThrow('runs in the cluster and has no Lambda');
  });
}

async function rollOut() {
  await markAvailable(cluster);
  await answerProbe(cluster);
}

/** `meanwhile` is the cluster's part while the installer waits. */
async function deploy(clusterProps, meanwhile = rollOut) {
  assembly = synth({ project: loaded, cluster: clusterProps });
  deployment = deploymentFrom(STACK, await during(stack.deploy(assembly), meanwhile));
}

/** In parts, since a layer is more than the emulator takes at once. */
async function upload(place, bytes: Uint8Array, partBytes = 5 * 2 ** 20) {
  const { s3 } = account.emulator;
  const { UploadId } = await s3.send(new CreateMultipartUploadCommand(place));
  const Parts = [];
  for (let at = 0; at < bytes.length; at += partBytes) {
    const part = { ...place, UploadId, PartNumber: Parts.length + 1, Body: bytes.subarray(at, at + partBytes) };
    Parts.push({ PartNumber: part.PartNumber, ETag: (await s3.send(new UploadPartCommand(part))).ETag });
  }
  await s3.send(new CompleteMultipartUploadCommand({ ...place, UploadId, MultipartUpload: { Parts } }));
}

/** What `cdk deploy` does with a worker's assets. */
async function publishAssets() {
  for (const { code, layers } of deployment.functions.flatMap((output) => output.worker?.config ?? [])) {
    for (const { bucket: Bucket, key: Key } of [code, ...layers]) {
      const path = assembly.assetPath(Key);
      const isFolder = statSync(path).isDirectory();
      const names = isFolder
        ? readdirSync(path, { recursive: true }).filter((name) => statSync(join(path, name)).isFile())
        : [];
      const files = Object.fromEntries(names.map((name) => [name, readFileSync(join(path, name))]));
      const Body = isFolder ? zipSync(files, { level: 0 }) : readFileSync(path);
      await upload({ Bucket, Key }, Body);
    }
  }
}

/** On EKS it adds what admission does for a ServiceAccount with an association, whose role must trust it. */
async function startPod(suffix: string) {
  const found = await applied(suffix);
  const { serviceAccountName: name } = found.spec.template.spec;
  const env = { AWS_ENDPOINT_URL: account.endpoint };
  const association = propertiesOf('AWS::EKS::PodIdentityAssociation').find(
    ({ ServiceAccount }) => ServiceAccount === name,
  );
  if (association) {
    const tags = {
      'aws:RequestTag/kubernetes-namespace': 'hookline',
      'aws:RequestTag/kubernetes-service-account': name,
    };
    expect(isTrusted(account.trust.get(association.RoleArn), 'pods.eks.amazonaws.com', 'sts:AssumeRole', tags)).toBe(
      true,
    );
    account.podRoles.set(`/${name}`, association.RoleArn);
    env.AWS_CONTAINER_CREDENTIALS_FULL_URI = `${account.endpoint}/${name}`;
  }
  pods.push(await runPod(cluster, found, env));
  return pods.at(-1);
}

async function deadLetters(found = []) {
  const receive = { QueueUrl: deployment.deadLetterQueueUrl, MessageAttributeNames: ['All'], VisibilityTimeout: 600 };
  const { Messages = [] } = await account.emulator.sqs.send(new ReceiveMessageCommand(receive));
  found.push(...Messages.map(({ MessageAttributes }) => JSON.parse(MessageAttributes.failure.StringValue)));
  return found;
}

async function doctor(kubeconfig?: string) {
  const findings = await examine({ stackName: STACK, clusterName: 'prod', kubeconfig });
  return Object.fromEntries(findings.map(({ check, ...verdict }) => [check, verdict]));
}
const notOk = (findings) => Object.keys(findings).filter((check) => findings[check].status !== 'ok');

function expectedResult() {
  const reports = stack.all('AWS::S3::Bucket').find(({ path }) => path.startsWith('Reports')).attributes.Ref;
  return { token: 'hunter2-hunter2', reports, note: '"$(HOME)"\\\n' };
}

describe('synthesis', () => {
  test("a deploy that changes only a function's variable calls the installer, and one that changes nothing does not", () => {
    const watcherIn = ({ parent }) => resourcesOf(parent, CUSTOM).find(({ id }) => id.includes('Watcher')).Properties;
    const props = { project: onLambda, cluster: { type: 'eks', name: 'prod' } };
    const first = watcherIn(synth(props));
    expect(watcherIn(synth(props))).toEqual(first);
    expect(watcherIn(synth(props, { MORE: 'yes' }))).not.toEqual(first);
  });

  test("a secret under the app's own key makes no cycle, and one known by name is found with any suffix", () => {
    const own = new Stack(testApp(), STACK);
    const fn = new Hookline(own, 'Hookline', { project: onLambda, cluster: { type: 'external' } }).function('job');
    fn.addSecret('KEYED', new Secret(own, 'Keyed', { encryptionKey: new Key(own, 'Key') }));
    fn.addSecret('NAMED', Secret.fromSecretNameV2(own, 'Named', 'prod/api'));
    // It throws on a cycle.
    expect(JSON.stringify(Template.fromStack(own).findResources('AWS::KMS::Key'))).not.toContain('FnJob');
    const rights = JSON.stringify(own.resolve(fn.role.node.findChild('DefaultPolicy').document));
    expect(rights).toMatch(/"kms:Decrypt".*"kms:ViaService".*:secret:prod\/api-\?{6}"/);
  });
});

describe('on Lambda', () => {
  step('doctor checks the cluster before the first deploy, and names the fixes', async () => {
    const resourcesVpcConfig = { endpointPrivateAccess: true, subnetIds: ['subnet-1'], clusterSecurityGroupId: 'sg-1' };
    const accessConfig = { authenticationMode: 'CONFIG_MAP' };
    Object.assign(account.clusters.get('prod'), { name: 'prod', resourcesVpcConfig, accessConfig });
    const findings = await doctor();
    expect(notOk(findings)).toEqual(['stack', 'eks-cluster', 'endpoint', 'pod-identity-agent']);
    expect(findings['eks-cluster'].fix).toContain('authenticationMode=API_AND_CONFIG_MAP');
    expect(findings.endpoint.fix).toContain('-c subnets=subnet-1 -c securityGroups=sg-1');
    expect(findings['pod-identity-agent'].fix).toContain('aws eks create-addon --cluster-name prod');
  });

  step("a function has the app's variables and secret, which its log hides", async () => {
    await deploy({ type: 'eks', name: 'prod' });
    await startPod('watcher');
    await submit('on-lambda');
    const logs = [];
    await expect
      .poll(async () => (logs.push(...(await stack.poll())), resultOf('on-lambda')))
      .toEqual(expectedResult());
    expect(logs.join()).toContain('"token":"***"');
    expect(logs.join()).not.toContain('hunter2');
  });

  step('a deploy over a stalled rollout waits for the pods, and then for its probes', async () => {
    const { properties, attributes } = stack.all(CUSTOM).find(({ path }) => path.includes('Watcher'));
    const { metadata } = await cluster.kube.patchStatus(await applied('watcher'), { availableReplicas: 1 });
    const LateObjects = properties.LateObjects.replace('"minReadySeconds":20', '"minReadySeconds":21');
    let response;
    void stack.callInstaller('Update', { ...properties, LateObjects }, attributes.Ref).then((r) => (response = r));
    const slowly = { timeout: 100_000, interval: 300 };
    await vi.waitUntil(async () => (await applied('watcher')).metadata.generation > metadata.generation, slowly);
    await markAvailable(cluster);
    await vi.waitUntil(() => response ?? probeRequest(cluster), slowly);
    expect(response).toBeUndefined();
    await vi.waitUntil(async () => (await stack.poll(), response), slowly);
    expect(response.Status).toBe('SUCCESS');
  });

  step('doctor finds what was lost after the deploy, and passes once each is back', async () => {
    const { prefix } = deployment;
    const resourcesVpcConfig = { endpointPublicAccess: true, publicAccessCidrs: ['0.0.0.0/0'] };
    Object.assign(account.clusters.get('prod'), { resourcesVpcConfig, accessConfig: { authenticationMode: 'API' } });
    const ref = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'RoleBinding',
      namespace: 'results',
      name: `${prefix}:fn:job`,
    };
    const { roleRef, subjects } = await cluster.kube.get(ref);
    await cluster.kube.delete(ref);
    await cluster.kube.patchStatus(await applied('watcher'), { availableReplicas: 1 });
    await expect
      .poll(async () => notOk(await doctor()))
      .toEqual(['access-entries', 'pod-identity-associations', 'pod-identity-agent', 'rbac', 'pods']);

    const { code, stdout, stderr } = await hookline('doctor', '--cluster', 'prod');
    expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
    expect(stdout).toContain(
      'failed  rbac: job cannot create configmaps in results; job cannot patch configmaps in results\n',
    );
    expect(stdout).toContain(
      `create-access-entry --cluster-name prod --principal-arn ${outputOf('job').roleArn} --kubernetes-groups ${prefix}:fn:job\n`,
    );
    expect(stdout).toContain('has 1 of 2 pods available');
    expect(stdout).toMatch(/\n6 ok, 5 failed, 0 unknown\n$/);

    const answer = (path: string, body: object) => account.eksAnswers.set(`/clusters/prod/${path}`, body);
    for (const { PrincipalArn, KubernetesGroups: kubernetesGroups } of propertiesOf('AWS::EKS::AccessEntry')) {
      answer(`access-entries/${PrincipalArn}`, { accessEntry: { kubernetesGroups } });
    }
    for (const { Namespace, ServiceAccount } of propertiesOf('AWS::EKS::PodIdentityAssociation')) {
      answer(`pod-identity-associations?namespace=${Namespace}&serviceAccount=${ServiceAccount}`, {
        associations: [{}],
      });
    }
    answer('addons/eks-pod-identity-agent', { addon: { status: 'ACTIVE' } });
    const { name, namespace, ...kind } = ref;
    await cluster.kube.create({ ...kind, metadata: { name, namespace }, roleRef, subjects });
    await rollOut();
    await expect.poll(async () => notOk(await doctor())).toEqual([]);
  });

  step('doctor stops at credentials that AWS refuses', async () => {
    const key = process.env.AWS_ACCESS_KEY_ID;
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'EXPIRED');
    const findings = await doctor().finally(() => vi.stubEnv('AWS_ACCESS_KEY_ID', key));
    expect(findings).toEqual({
      credentials: {
        status: 'failed',
        detail: expect.stringContaining('invalid'),
        fix: expect.stringContaining('AWS_PROFILE'),
      },
    });
  });
});

describe('moved into an EKS cluster', () => {
  step('the deploy keeps the queue and the role, and replaces a pod that got no Pod Identity', async () => {
    await submit('waiting');
    const before = { output: outputOf('job'), template: Object.values(assembly.nested)[0] };
    await project.write({ 'functions/job.ts': job(IN_CLUSTER), 'hookline.config.ts': CONFIG, 'hooks/boot.sh': HOOK });
    chmodSync(join(project.dir, 'hooks/boot.sh'), 0o755);
    loaded = await loadProject(project.dir);
    let early;
    await deploy({ type: 'eks', name: 'prod' }, async () => {
      const found = await applied('fn-job');
      if (found && !early) pods.push((early = await runPod(cluster, found, { AWS_ENDPOINT_URL: account.endpoint })));
      if (early && !(await cluster.kube.get(early.ref))) await rollOut();
    });
    expect(await early.exited).toBe(1);
    expect(early.log()).toContain('before its EKS Pod Identity association took effect');

    const { queueUrl, roleArn, logGroup } = before.output;
    expect(outputOf('job')).toMatchObject({ queueUrl, roleArn, logGroup });
    const [queue] = resourcesOf(before.template, 'AWS::SQS::Queue');
    const now = Object.entries(assembly.nested).find(([id]) => id.startsWith('FnJob'))[1];
    expect(now.Resources[queue.id].Properties).toEqual({
      ...queue.Properties,
      VisibilityTimeout: 930,
      Tags: expect.any(Array),
    });
    // The old Lambda runs until the cleanup.
    expect(isTrusted(account.trust.get(roleArn), 'lambda.amazonaws.com', 'sts:AssumeRole', {})).toBe(true);
    expect(JSON.stringify(assembly.nested)).not.toContain('AWS::Lambda::');
    expect(
      isAllowed(account.statements(), {
        principal: roleArn,
        action: 's3:PutObject',
        resource: `arn:aws:s3:::${expectedResult().reports}/a`,
      }),
    ).toBe(true);
  });

  step('its pod runs the event that waited, with the same variables and secret', async () => {
    await publishAssets();
    worker = await startPod('fn-job');
    const {
      containers: [container],
      volumes,
      terminationGracePeriodSeconds,
    } = (await applied('fn-job')).spec.template.spec;
    // At its first try, since the kubelet records a warning for any that fails.
    expect(await worker.passes(container.startupProbe)).toBe(true);
    await expect.poll(() => resultOf('waiting')).toEqual(expectedResult());
    expect(container.image).toBe('registry.example.com/tools:1');
    expect(container.volumeMounts).toContainEqual({ name: 'data', mountPath: '/data' });
    expect(volumes).toContainEqual({ name: 'data', persistentVolumeClaim: { claimName: 'data' } });
    expect(terminationGracePeriodSeconds).toBeGreaterThan(7200);
    expect(worker.log()).not.toContain('hunter2');
  });

  step("it answers a deploy's probe, which is no run", async () => {
    const route = { deployment: STACK, queueUrls: { job: outputOf('job').queueUrl }, sqs: account.emulator.sqs };
    const spec = loaded.build.manifest.functions.find(({ name }) => name === 'job');
    const probe = new FunctionProbe(spec, { ...route, bucket: openBucket(deployment.bucket, account.emulator.s3) });
    await expect.poll(() => probe.advance()).toEqual({ function: 'job', state: 'passed' });
  });

  step('it is held to its rules, retried and dead-lettered', async () => {
    await submit('refused', {}, 'kube-system');
    const found = [];
    await expect
      .poll(() => deadLetters(found))
      .toMatchObject([{ function: 'job', cause: 'attemptsExhausted', attempts: 2 }]);
    expect(found[0].error.message).toMatch(/serviceaccount:hookline:.*\.fn\.job" cannot patch/);
  });

  step('on SIGTERM it finishes the run in hand, and its metrics and log reach CloudWatch', async () => {
    const waitFor = worker.path('/data/go');
    await submit('slow', { waitFor });
    await expect.poll(worker.log).toContain('started slow');
    worker.terminate();
    await expect.poll(worker.log).toContain('worker draining');
    expect(await resultOf('slow')).toBeUndefined();
    writeFileSync(waitFor, '');
    expect(await worker.exited).toBe(0);
    expect(await resultOf('slow')).toEqual(expectedResult());
    expect(await queueDepth(account.emulator.sqs, outputOf('job').queueUrl)).toMatchObject({ waiting: 0, inFlight: 0 });

    const sum = (namespace: string, name: string) =>
      account.metrics
        .flatMap(({ Namespace, MetricData }) => (Namespace === namespace ? MetricData : []))
        .filter(({ MetricName, Dimensions }) => MetricName === name && Dimensions.some(({ Value }) => Value === 'job'))
        .flatMap(({ Values, Counts }) => Values.map((value, index) => value * Counts[index]))
        .reduce((total, part) => total + part, 0);
    const counts = ['Runs', 'Errors', 'Retries', 'DeadLetters'].map((name) => sum('Hookline', name));
    expect([...counts, sum('Hookline/Hooks', 'Jobs')]).toEqual([4, 2, 1, 1, 6]);
    expect(account.logLines.at(-1)).toMatch(/run finished.*slow/);
    expect(deniedCalls(account)).toEqual([]);
  });

  step("a hook gets the layer's kubectl, and its own ServiceAccount", async () => {
    pods[0].terminate();
    await pods[0].exited;
    await Promise.all([startPod('watcher'), startPod('fn-hooks')]);
    await expect
      .poll(() => cluster.kube.get({ ...MAP, name: 'from-hook', namespace: 'results' }), { timeout: 60_000 })
      .toBeDefined();
    expect(deniedCalls(account)).toEqual([]);
  });
});

describe('in a cluster outside EKS', () => {
  step('doctor says to connect; then the pod assumes the same role with a key that can do nothing else', async () => {
    await Promise.all(pods.map((pod) => pod.stop()));
    const { roleArn } = outputOf('job');
    await deploy({ type: 'external' }, async () => {});
    expect((await doctor(cluster.kubeconfigPath)).rbac).toMatchObject({
      status: 'failed',
      fix: expect.stringContaining('hookline connect'),
    });
    expect(notOk(await doctor())).toEqual(['cluster-access']);

    const said = vi.spyOn(console, 'log').mockImplementation(() => {});
    await connect({
      stackName: STACK,
      projectDir: project.dir,
      kubeconfig: cluster.kubeconfigPath,
      credentialsOnly: false,
    }).finally(() => said.mockRestore());
    account.calls.length = 0;
    await startPod('fn-job');
    const message = { MessageBody: 'no event', MessageGroupId: 'a', MessageDeduplicationId: 'a' };
    await account.emulator.sqs.send(new SendMessageCommand({ QueueUrl: outputOf('job').queueUrl, ...message }));
    const found = [];
    await expect.poll(() => deadLetters(found)).toMatchObject([{ cause: 'undeliverable' }]);
    expect(new Set(account.calls.map(({ principal }) => principal))).toEqual(new Set([roleArn]));
    expect(deniedCalls(account)).toEqual([]);
    // Killed, it would leave a receive open that hides the next test's message.
    pods.at(-1).terminate();
    await pods.at(-1).exited;
  });

  step('hookline worker starts the same function from the stack, and names those that it has', async () => {
    const options = { stackName: STACK, kubeconfig: cluster.kubeconfigPath, signal: AbortSignal.abort() };
    await expect(serveDeployed('jobs', options)).rejects.toThrow(/no function "jobs".* Did you mean job\?$/);
    account.secrets.set(SECRET_ARN, 'hunter2-hunter2');
    const printed = vi.spyOn(process.stdout, 'write').mockImplementation(() => true);
    await expect(serveDeployed('job', options)).rejects.toThrow('The function job does not load');
    const log = printed.mock.calls.join();
    printed.mockRestore();
    expect(log).toContain('Cannot set API_TOKEN from the secret');
    expect(log).not.toContain('hunter2');

    account.secrets.set(SECRET_ARN, JSON.stringify({ token: 'hunter2-hunter2' }));
    const { queueUrl: QueueUrl } = outputOf('job');
    const message = { MessageBody: 'no event', MessageGroupId: 'b', MessageDeduplicationId: 'b' };
    await account.emulator.sqs.send(new SendMessageCommand({ QueueUrl, ...message }));
    const args = ['worker', 'job', '--cluster', 'prod', '--kubeconfig', cluster.kubeconfigPath];
    const byHand = startCli(args);
    await byHand.printed(/"outcome":"deadLetter"/);
    expect(await deadLetters()).toMatchObject([{ function: 'job', cause: 'undeliverable' }]);
    byHand.pressCtrlC();
    expect(await byHand.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('worker stopped') });
  });
});
