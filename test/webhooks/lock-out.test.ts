// A webhook on everything, that fails closed, and whose listener has gone.
import { once } from 'node:events';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { applySet } from '../../core/cluster-objects/apply.ts';
import { webhookPlanName, webhookServerName } from '../../core/cluster-objects/names.ts';
import { OWNER_LABEL } from '../../core/cluster-objects/objects.ts';
import { accessObjects } from '../../core/cluster-objects/rbac.ts';
import { CONFIGURATION_KINDS, webhookObjects, webhookPlan } from '../../core/cluster-objects/webhooks.ts';
import { manifestOf } from '../../core/contract/manifest.ts';
import { pack } from '../../core/contract/review.ts';
import { createLogger } from '../../core/lib/log.ts';
import { freePort } from '../../local/free-port.ts';
import { Registrar } from '../../webhooks/registrar.ts';
import { WebhookServer } from '../../webhooks/server.ts';
import { startTestCluster, type TestCluster } from '../support/cluster.ts';
import { functionWith, webhook } from './specs.ts';
import { configMap, namespace } from './support.ts';

const EVERYTHING = { apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], operations: ['*'] };
const place = { prefix: 'lock', namespace: 'own', owner: 'lock.watcher' };
const manifest = manifestOf(
  [functionWith('all', [webhook({ rules: [EVERYTHING] }), webhook({ type: 'mutating', rules: [EVERYTHING] })])],
  [],
  ['cni'],
);
const log = createLogger({ write: () => {} });
const stopping = new AbortController();
let cluster: TestCluster;
let registrar: Registrar;
let port: number;
let beforeListening: unknown;

async function startListener() {
  const server = new WebhookServer({
    transport: cluster.transport,
    secret: { namespace: 'own', name: webhookServerName('lock') },
    invoke: () => Promise.resolve({ outcome: 'allowed', body: pack('{"allowed":true}') }),
    log,
  });
  await server.refresh();
  await server.listen(port, '127.0.0.1');
  return server;
}

/** Resolves to whether the webhook was in the way. Whoever it is may do anything in the API groups granted below. */
async function isBlocked(user: string, groups: string[], path: string, object: object) {
  const ca = Buffer.from(cluster.caData, 'base64');
  const headers = {
    Authorization: `Bearer ${cluster.access.user.token as string}`,
    'Content-Type': 'application/json',
    'Impersonate-User': user,
    'Impersonate-Group': ['writers', 'system:authenticated', ...groups],
  };
  const request = https.request(cluster.server + path, { method: 'POST', ca, headers, agent: false });
  const [response] = await once(request.end(JSON.stringify(object)), 'response');
  const answer = await text(response);
  if (response.statusCode === 201) return false;
  expect(answer).toContain('connection refused');
  return true;
}

beforeAll(async () => {
  cluster = await startTestCluster();
  const { kube, transport } = cluster;
  port = await freePort('127.0.0.1');
  for (const name of ['own', 'cni']) await kube.create(namespace(name));
  const apiGroups = ['', 'coordination.k8s.io', 'authentication.k8s.io', 'authorization.k8s.io'];
  const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: 'writers' } } as const;
  await kube.create({ ...rbac, kind: 'ClusterRole', rules: [{ apiGroups, resources: ['*'], verbs: ['create'] }] });
  const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'writers' };
  await kube.create({ ...rbac, kind: 'ClusterRoleBinding', roleRef, subjects: [{ kind: 'Group', name: 'writers' }] });

  const plan = webhookPlan(manifest, { ...place, address: { host: '127.0.0.1', port } });
  await applySet(transport, webhookObjects(plan), place);
  registrar = new Registrar({
    transport,
    plan: { namespace: 'own', name: webhookPlanName('lock') },
    log,
    signal: stopping.signal,
  });
  const status = await registrar.reconcile();
  const [configuration] = await kube.list(CONFIGURATION_KINDS.validating);
  beforeListening = { status: status!.functions, webhooks: configuration!.webhooks!.map(({ name }) => name) };
  const server = await startListener();
  await vi.waitUntil(async () => (await registrar.reconcile())!.functions[0]!.health === 'serving', {
    timeout: 60_000,
  });
  await server.close(0);
});
afterAll(async () => {
  stopping.abort();
  await cluster?.stop();
});

test('nothing is registered before the API server has reached the listener, and no reason shows a path', () => {
  const reason = expect.stringMatching(
    /^The API server cannot reach it: Post "https:\/\/127\.0\.0\.1:\d+": .*refused$/,
  );
  expect(beforeListening).toEqual({
    status: [{ name: 'all', health: 'broken', reason }],
    webhooks: ['check.webhooks.hookline.dev'],
  });
});

describe('with the listener gone', () => {
  const named = (more: object = {}) => ({ metadata: { generateName: 'a-', ...more } });
  const pod = { ...named(), spec: { containers: [{ name: 'a', image: 'a' }] } };
  const account = (where: string) => [`system:serviceaccount:${where}:a`, [`system:serviceaccounts:${where}`]] as const;
  const kubelet = ['system:node:a', ['system:nodes']] as const;
  const person = ['someone', []] as const;
  const inside = (where: string, resource: string) => `/api/v1/namespaces/${where}/${resource}`;

  test.for([
    ["Hookline's own Pods", account('kube-system'), inside('own', 'pods'), pod],
    ['Pods of kube-system', account('kube-system'), inside('kube-system', 'pods'), pod],
    ['Pods of an exempt namespace', person, inside('cni', 'pods'), pod],
    ['a Lease anywhere', person, '/apis/coordination.k8s.io/v1/namespaces/default/leases', named()],
    ['a kubelet that joins', kubelet, '/api/v1/nodes', named()],
    ["a controller's cluster-scoped object", account('kube-system'), '/api/v1/nodes', named()],
    ["an exempt namespace's controller", account('cni'), '/api/v1/nodes', named()],
    ["the registrar's cluster-scoped object", ['system:serviceaccount:own:lock-watcher', []], '/api/v1/nodes', named()],
    ['a token review', kubelet, '/apis/authentication.k8s.io/v1/tokenreviews', { spec: { token: 'a' } }],
    [
      'an access review',
      person,
      '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
      { spec: { resourceAttributes: { verb: 'get' } } },
    ],
    ['the API server itself', ['system:apiserver', []], inside('default', 'configmaps'), named()],
  ] as const)('%s is not blocked', async ([, [user, groups], path, object]) => {
    expect(await isBlocked(user, [...groups], path, object)).toBe(false);
  });

  test.for([
    ["a person's object", person, inside('default', 'configmaps'), named()],
    ["a person's Node", person, '/api/v1/nodes', named()],
    ["a function's cluster-scoped object", account('own'), '/api/v1/nodes', named()],
    ["a person's Namespace", person, '/api/v1/namespaces', named()],
    ["a Pod that a controller makes for a person's workload", account('kube-system'), inside('default', 'pods'), pod],
    [
      "an object with a deploy's label",
      person,
      inside('default', 'configmaps'),
      named({ labels: { [OWNER_LABEL]: 'lock' } }),
    ],
    [
      "an object with a deploy's field manager",
      person,
      `${inside('default', 'configmaps')}?fieldManager=hookline`,
      named(),
    ],
  ] as const)('%s is still refused', async ([, [user, groups], path, object]) => {
    expect(await isBlocked(user, [...groups], path, object)).toBe(true);
  });

  test('a deploy can grant rights in a new namespace, and take them away', async () => {
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'], namespaces: ['fresh'] }];
    const other = manifestOf([{ ...functionWith('fixed', []), rules }]);
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      namespace: 'fresh',
      name: 'lock:fn:fixed',
    };
    await applySet(cluster.transport, accessObjects(other, { ...place, functionSubject: 'ServiceAccount' }), {
      owner: 'lock',
    });
    expect(await cluster.kube.get(role)).toBeDefined();
    await applySet(cluster.transport, [], { owner: 'lock' });
    expect(await cluster.kube.get(role)).toBeUndefined();
  });

  test('the registrar leaves the webhooks in, and a new listener serves them with the same certificate', async () => {
    const write = () => cluster.kube.apply(configMap('default', 'after'));
    expect((await registrar.reconcile())!.functions).toMatchObject([{ health: 'broken' }]);
    await expect(write()).rejects.toThrow('connection refused');
    const server = await startListener();
    await write().finally(() => server.close(0));
  });
});

test("the registrar's rights name their objects, and a project without webhooks has none", () => {
  const rulesOf = (project: typeof manifest) =>
    accessObjects(project, { ...place, functionSubject: 'Group' })
      .flatMap(({ rules = [] }) => rules as { resources: string[]; resourceNames?: string[] }[])
      .filter(({ resources }) => /webhook|secrets|customresource/.test(resources.join()));
  const verbs = ['get', 'patch'];
  expect(rulesOf(manifest)).toMatchObject([
    { resources: ['validatingwebhookconfigurations'], verbs, resourceNames: ['lock.all'] },
    { resources: ['mutatingwebhookconfigurations'], verbs, resourceNames: ['lock.all'] },
    { resources: ['secrets'], verbs, resourceNames: ['lock-webhooks'] },
  ]);
  expect(rulesOf(manifestOf([functionWith('plain', [])]))).toEqual([]);
});
