import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { BUILT_IN_KINDS } from '../../core/kube/built-in-kinds.ts';
import { createKube } from '../../core/kube/client.ts';
import { Discovery } from '../../core/kube/discovery.ts';
import { kubeconfigFileCredentials, kubeconfigTextCredentials } from '../../core/kube/kubeconfig.ts';
import { apiPath } from '../../core/kube/paths.ts';
import { labelSelectorText, matchesLabels } from '../../core/kube/selectors.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import { startTestCluster, type TestCluster } from '../support/cluster.ts';
import { answerWithStatus, startFaultProxy } from '../support/fault-proxy.ts';
import { configMap, installCrd, namespace } from '../support/objects.ts';

let cluster: TestCluster;
let kube: TestCluster['kube'];
beforeAll(async () => void ({ kube } = cluster = await startTestCluster()));
afterAll(() => cluster.stop());

test('fields keep their wire names in both directions', async () => {
  const spec = { podSelector: {}, ingress: [{ from: [{ ipBlock: { cidr: '192.0.2.0/24' } }] }] };
  const policy = {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { namespace: 'default', name: 'p' },
  };
  await kube.apply({ ...policy, spec });
  expect(await kube.get(policy)).toMatchObject({ spec, metadata: { creationTimestamp: expect.any(String) } });
});

test('many requests under one signal print no warning', async () => {
  const warn = vi.spyOn(process, 'emitWarning');
  onTestFinished(() => warn.mockRestore());
  const { signal } = new AbortController();
  await Promise.all(Array.from({ length: 20 }, () => cluster.transport.json({ path: '/version', signal })));
  expect(warn).not.toHaveBeenCalled();
});

test('an object that was read can be applied again, unless it has changed since', async () => {
  const read = await kube.apply(configMap('default', 'again', { a: '1' }));
  expect((await kube.apply({ ...read, data: { a: '2' } })).data).toEqual({ a: '2' });
  await expect(kube.apply(read)).rejects.toMatchObject({ status: 409, reason: 'Conflict' });
});

test("apply takes over another manager's field only when forced", async () => {
  const other = createKube(cluster.transport, { fieldManager: 'other' });
  await other.apply(configMap('default', 'shared', { a: '1', b: '1' }));
  await expect(kube.apply(configMap('default', 'shared', { a: '2' }), { force: false })).rejects.toMatchObject({
    status: 409,
  });
  expect((await kube.apply(configMap('default', 'shared', { a: '2' }))).data).toEqual({ a: '2', b: '1' });
});

test('create, the three patches and delete', async () => {
  const map = await kube.create(configMap('default', 'patched', { a: '1', b: '1' }));
  await expect(kube.create(configMap('default', 'patched'))).rejects.toMatchObject({ reason: 'AlreadyExists' });
  expect((await kube.patch(map, { data: { a: null } })).data).toEqual({ b: '1' });
  expect((await kube.patch(map, [{ op: 'move', from: '/data/b', path: '/data/c' }])).data).toEqual({ c: '1' });
  expect((await kube.patch(map, { data: { $patch: 'replace', d: '1' } }, { strategic: true })).data).toEqual({
    d: '1',
  });
  await expect(kube.patch(map, { dtaa: {} })).rejects.toThrow('unknown field "dtaa"');
  await expect(kube.delete(map, { preconditions: { uid: 'another' } })).rejects.toMatchObject({ status: 409 });
  expect([await kube.delete(map), await kube.delete(map), await kube.get(map)]).toEqual([true, false, undefined]);
});

test('a custom kind is found once it is installed, and its status can be written', async () => {
  const gadget = { apiVersion: 'example.com/v1', kind: 'Gadget', metadata: { namespace: 'default', name: 'g' } };
  await expect(kube.get(gadget)).rejects.toThrow('install its CustomResourceDefinition');
  await installCrd(kube, 'Gadget', 'gadgetry');
  await kube.apply({ ...gadget, spec: { size: 1 } });
  await kube.applyStatus({ ...gadget, status: { phase: 'Ready' } });
  expect(await kube.patchStatus(gadget, { count: 2 })).toMatchObject({
    spec: { size: 1 },
    status: { phase: 'Ready', count: 2 },
  });
});

test('a custom kind that comes back with the other scope is addressed by that', async () => {
  const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name: 'movers.example.com' };
  const admin = createKube(cluster.transport, { fieldManager: 'admin' });
  for (const namespace of ['default', undefined, 'default']) {
    await installCrd(
      createKube(cluster.transport, { fieldManager: 'admin' }),
      'Mover',
      'movers',
      namespace ? 'Namespaced' : 'Cluster',
    );
    const mover = { apiVersion: 'example.com/v1', kind: 'Mover', metadata: { namespace, name: 'm' } };
    await expect.poll(() => kube.apply(mover).then(({ metadata }) => metadata.namespace)).toBe(namespace);
    await admin.delete(crd);
    await expect.poll(() => admin.get(crd)).toBeUndefined();
  }
});

test('a custom kind that comes back with another plural is found by each verb, with no needless discovery', async () => {
  const admin = () => createKube(cluster.transport, { fieldManager: 'admin' });
  const kind = { apiVersion: 'example.com/v1', kind: 'Octopus' };
  // A cluster-wide kind may be given a namespace, which is ignored.
  const octopus = { ...kind, metadata: { namespace: 'default', name: 'o' } };
  const paths: string[] = [];
  const noting = {
    json: (request) => (paths.push(request.path), cluster.transport.json(request)),
    open: (request) => cluster.transport.open(request),
  };
  const warm = Array.from({ length: 5 }, () => createKube(noting, { fieldManager: 'warm' }));
  await installCrd(admin(), 'Octopus', 'octopi', 'Cluster');
  for (const each of [...warm, ...warm]) expect(await each.get(octopus)).toBeUndefined();
  expect(paths.filter((path) => path === '/apis/example.com/v1')).toHaveLength(warm.length);

  const crd = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', name: 'octopi.example.com' };
  await admin().delete(crd);
  await expect.poll(() => admin().get(crd)).toBeUndefined();
  await installCrd(admin(), 'Octopus', 'octopuses', 'Cluster');
  await warm[0].create(octopus);
  expect(await warm[1].get(octopus)).toBeDefined();
  expect(await warm[2].list(kind)).toHaveLength(1);
  expect(await warm[3].patch(octopus, { arms: 8 })).toMatchObject({ arms: 8 });
  expect(await warm[4].delete(octopus)).toBe(true);
});

test('a name stays a name, and never addresses something else', async () => {
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name: 'a b?c#d:é' } };
  await kube.apply(role);
  expect((await kube.get(role))?.metadata.name).toBe('a b?c#d:é');
  for (const name of ['', '..', '../secrets/x', undefined]) {
    await expect(
      kube.delete({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'default', name: name! }),
    ).rejects.toThrow('not a valid name');
  }
  await expect(kube.get({ apiVersion: 'v1', kind: 'ConfigMap', name: 'x' })).rejects.toThrow('lives in a namespace');
  await expect(kube.list({ apiVersion: 'v1', kind: 'configmaps' })).rejects.toThrow('write "ConfigMap"');
});

test('label selectors mean here what they mean to the API server', async () => {
  await kube.apply(namespace('labels'));
  const labelSets: Record<string, string>[] = [
    {},
    { a: '' },
    { a: '1' },
    { a: '2', 'x.io/b': 'y' },
    { a: 'z', constructor: 'y' },
  ];
  for (const [index, labels] of labelSets.entries()) await kube.apply(configMap('labels', `m${index}`, {}, labels));
  const selectors = [
    'a',
    '!a',
    'a=',
    'a == 1',
    'a!=1',
    'a in (2, 1),x.io/b',
    'a notin (1,z)',
    'a in ()',
    'a>1',
    'a<2',
    'constructor',
    '',
  ];
  for (const selector of selectors) {
    const path = '/api/v1/namespaces/labels/configmaps';
    const { items } = await cluster.transport.json<{ items: { metadata: { name: string } }[] }>({
      path,
      query: { labelSelector: selector },
    });
    const expected = items.map(({ metadata }) => metadata.name);
    const listed = await kube.list({ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'labels', labels: selector });
    expect(
      listed.map(({ metadata }) => metadata.name),
      selector,
    ).toEqual(expected);
    expect(
      labelSets.flatMap((labels, index) => (matchesLabels(selector, labels) ? `m${index}` : [])),
      selector,
    ).toEqual(expected);
  }
  const spellings = ['b, a in (1)', { matchLabels: { a: '1' }, matchExpressions: [{ key: 'b', operator: 'Exists' }] }];
  expect(spellings.map(labelSelectorText)).toEqual(['a=1,b', 'a=1,b']);
});

test('the table of built-in kinds agrees with the API server', async () => {
  let compared = 0;
  for (const { apiVersion, kind, plural, namespaced, shortNames } of BUILT_IN_KINDS) {
    const served = await cluster.transport.json<{ resources: { name: string; shortNames?: string[] }[] }>({
      path: apiPath(apiVersion),
    });
    const resource = served.resources.find(({ name }) => name === plural);
    expect({ shortNames: [], ...resource }).toMatchObject({ kind, namespaced, shortNames });
    compared++;
  }
  expect(compared).toBeGreaterThan(50);
});

test('credentials are read again after a 401', async () => {
  const real = kubeconfigFileCredentials(cluster.kubeconfigPath);
  let stale = true;
  const transport = new KubeTransport({
    async access() {
      const { server, options } = await real.access();
      return { server, options: stale ? { ...options, headers: { Authorization: 'Bearer expired' } } : options };
    },
    forget: () => (stale = false),
  });
  onTestFinished(() => transport.close());
  expect(await transport.json({ path: '/api/v1/namespaces/default' })).toMatchObject({ kind: 'Namespace' });
});

test('a kept-alive connection that the other end has dropped is replaced', async () => {
  const proxy = await startFaultProxy(cluster.kubeconfigPath);
  onTestFinished(proxy.stop);
  await proxy.transport.json({ path: '/version' });
  proxy.intercept((_, response) => {
    proxy.intercept();
    return Boolean(response.destroy());
  });
  expect(await proxy.transport.json({ path: '/version' })).toHaveProperty('gitVersion');
  expect(proxy.requests).toHaveLength(3);
});

test('a broken kubeconfig is named, and not quoted', async () => {
  const credentials = kubeconfigTextCredentials('The secret s', async () => 'users:\n- user: {token: hunter2\n  x: [');
  const error = await credentials.access().catch((thrown: Error) => thrown);
  expect(String(error)).toContain('The secret s is not a valid kubeconfig');
  expect(String(error)).not.toContain('hunter2');
});

test('a loose kind is found past a broken group, and is not called missing while a group fails', async () => {
  const proxy = await startFaultProxy(cluster.kubeconfigPath);
  onTestFinished(proxy.stop);
  const resolve = (kind: string, status: number) => {
    proxy.intercept((url, response) => url.pathname === '/apis/batch/v1' && answerWithStatus(response, status));
    return new Discovery(proxy.transport).resolve({ apiVersion: '', kind, loose: true });
  };
  expect(await resolve('DEPLOY', 429)).toMatchObject({ apiVersion: 'apps/v1', kind: 'Deployment' });
  await expect(resolve('cronjob', 429)).rejects.toThrow('does not answer');
  await expect(resolve('absent', 503)).rejects.toThrow('has no kind');
});
