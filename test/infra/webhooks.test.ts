// What a deploy puts in the cluster for webhooks. The rehearsal runs these objects on a real node.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { applySet } from '../../core/cluster-objects/apply.ts';
import { watcherOwner } from '../../core/cluster-objects/names.ts';
import { PLAN_KEY, planRevision, STATUS_KEY } from '../../core/contract/webhook-plan.ts';
import { awaitWebhooks, handOverWebhooks } from '../../infra/installer/webhooks.ts';
import { withLambdas } from '../../infra/kubernetes/plan-lambdas.ts';
import { workerLimits } from '../../infra/kubernetes/worker.ts';
import { deploymentAccess, workloads } from '../../infra/kubernetes/workloads.ts';
import { startTestCluster } from '../support/cluster.ts';

const namespace = 'guarded';
const owner = watcherOwner('p');
const PLAN = { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'p-webhooks' };
const credentials = { type: 'webIdentity', roleArn: 'role' };
let cluster;

beforeAll(async () => {
  cluster = await startTestCluster();
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await cluster.kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace, labels } });
});
afterAll(() => cluster?.stop());

function spec(name: string, { inCluster = false, hasWebhooks = true } = {}) {
  const webhook = {
    type: 'validating',
    name: 'a.b.c',
    rules: [],
    failurePolicy: 'Fail',
    sideEffects: 'None',
    timeoutSeconds: 10,
  };
  const hooks = [{ timeoutSeconds: 10, bindings: [], ...(hasWebhooks && { webhooks: [webhook] }) }];
  return { name, memoryMb: 128, maxConcurrency: 2, rules: [], hooks, ...(inCluster && { pod: { replicas: 1 } }) };
}

async function objectsOf(...functions) {
  const outputs = functions.map((each) => ({
    name: each.name,
    queueUrl: 'queue',
    webhookLambda: each.pod ? undefined : `Lambda-${each.name}`,
    worker: each.pod && { credentials, config: { ...workerLimits(each, each.pod), layers: [] } },
  }));
  const placement = { prefix: 'p', namespace, watcher: {}, watcherCredentials: credentials, functions: outputs };
  await applySet(cluster.transport, deploymentAccess({ functions }, placement), { owner: 'p' });
  const code = Buffer.from('code');
  const listener = functions.some(({ hooks }) => hooks[0].webhooks) ? code : undefined;
  const { files, lambdas, controllers } = workloads(
    { functions },
    { watcher: code, worker: code, listener },
    placement,
  );
  return [...withLambdas(files, lambdas), ...controllers()];
}

const deploy = async (...functions) => applySet(cluster.transport, await objectsOf(...functions), { owner });
const list = (apiVersion: string, kind: string) =>
  cluster.kube.list({ apiVersion, kind, labels: `hookline.dev/owner=${owner}` });
const names = async (apiVersion: string, kind: string) =>
  (await list(apiVersion, kind)).map(({ metadata }) => metadata.name);

/** The registrar's part. */
async function report(health: object) {
  const text = (await cluster.kube.get(PLAN)).data[PLAN_KEY];
  const functions = JSON.parse(text).functions.map(({ name }) => ({ name, ...health }));
  await cluster.kube.patch(PLAN, {
    data: { [STATUS_KEY]: JSON.stringify({ version: 1, plan: planRevision(text), functions }) },
  });
}

test('each Service leads to a listener in restricted pods, which a rollout never leaves without one', async () => {
  await deploy(spec('a'), spec('b', { inCluster: true }), spec('plain', { inCluster: true, hasWebhooks: false }));
  const [deployments, services] = [await list('apps/v1', 'Deployment'), await list('v1', 'Service')];
  const policies = await list('networking.k8s.io/v1', 'NetworkPolicy');
  expect(services.map(({ metadata }) => metadata.name)).toEqual(['p-webhooks', 'p-wh-b']);
  expect(await names('policy/v1', 'PodDisruptionBudget')).toEqual(['p-fn-b', 'p-watcher']);

  for (const service of services) {
    const selected = deployments.filter(({ metadata: { labels } }) =>
      Object.entries(service.spec.selector).every(([key, value]) => labels[key] === value),
    );
    expect(selected).toHaveLength(1);
    const { template, replicas, strategy } = selected[0].spec;
    await cluster.kube.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { namespace, generateName: 'pod-' },
      spec: template.spec,
    });
    const [{ port, targetPort }] = service.spec.ports;
    const listener = template.spec.containers.find(({ ports }) => ports.some(({ name }) => name === targetPort));
    expect([port, listener.ports[0].containerPort]).toEqual([443, 9443]);
    expect(listener.env).toContainEqual({
      name: 'HOOKLINE_WEBHOOK_SECRET',
      value: `${namespace}/${service.metadata.name}`,
    });
    expect(replicas - strategy.rollingUpdate.maxUnavailable).toBeGreaterThan(0);
    expect(template.spec.terminationGracePeriodSeconds).toBeGreaterThan(10 + 30);
    const policy = policies.find(({ metadata }) => metadata.name === selected[0].metadata.name);
    expect(policy.spec.ingress).toContainEqual({ ports: [{ port: 9443, protocol: 'TCP' }] });
  }
  expect(policies.find(({ metadata }) => metadata.name === 'p-fn-plain').spec.ingress).toBeUndefined();
  const { functions } = JSON.parse((await cluster.kube.get(PLAN)).data[PLAN_KEY]);
  expect(functions.map(({ server, lambda }) => [server, lambda])).toEqual([
    ['p-webhooks', 'Lambda-a'],
    ['p-wh-b', undefined],
  ]);
});

test('with the last webhook goes all that served it, and a deploy has nothing to wait for', async () => {
  await deploy(spec('a'), spec('b', { inCluster: true }));
  await deploy(spec('a', { hasWebhooks: false }));
  expect([...(await names('v1', 'Service')), ...(await names('v1', 'Secret'))]).toEqual([]);
  expect(await names('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration')).toEqual([]);
  const [watcher] = await list('apps/v1', 'Deployment');
  expect(watcher.spec.template.spec.containers.map(({ name }) => name)).toEqual(['watcher']);
  expect(await awaitWebhooks(cluster.transport, PLAN, AbortSignal.timeout(30_000))).toEqual([]);
});

test('the workers of a function that moves to Lambda stay until the registrar has switched over', async () => {
  await deploy(spec('b', { inCluster: true }));
  await report({ health: 'serving' });
  let isHandedOver = false;
  const options = { owner, signal: AbortSignal.timeout(60_000) };
  const handingOver = handOverWebhooks(cluster.transport, await objectsOf(spec('b')), options).then(
    () => (isHandedOver = true),
  );
  await expect.poll(async () => (await cluster.kube.get(PLAN)).data[PLAN_KEY]).toContain('Lambda-b');
  expect(await names('apps/v1', 'Deployment')).toContain('p-fn-b');
  expect(isHandedOver).toBe(false);
  await report({ health: 'serving' });
  await handingOver;
});
