import { once } from 'node:events';
import { chmodSync, existsSync } from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { kubeconfigText } from '../../local/cluster/kubeconfig.ts';
import { DryRunProxy } from '../../local/dry-run/proxy.ts';
import { resourceCallOf, segmentsOf } from '../../core/kube/resource-call.ts';
import { rulesAllow } from '../../local/dry-run/request.ts';
import { createLogger } from '../../core/lib/log.ts';
import { startTestCluster } from '../support/cluster.ts';
import { createProject } from '../support/project.ts';
import { startCli } from './run-cli.ts';

const MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const RBAC = 'rbac.authorization.k8s.io/v1';
const inShop = (name: string) => ({ name, namespace: 'shop' });

const handler = (kubectl: string) => `
  import { execFileSync } from 'node:child_process';
  import { defineHandler } from 'hookline';
  const MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
  const SECRET = { apiVersion: 'v1', kind: 'Secret' };
  const inShop = (name) => ({ name, namespace: 'shop' });
  export default defineHandler({
    on: { maps: { watch: MAP, labels: 'tidy', finalizer: true } },
    rules: [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['*'], namespaces: ['shop'] }],
    async run(event, { kube, log }) {
      const password = atob((await kube.get({ ...SECRET, ...inShop('login') })).data.password);
      await kube.apply({ ...MAP, metadata: inShop('new'), data: { url: 'db://me:' + password + '@db' } });
      await kube.patch({ ...MAP, ...inShop('settings') }, { data: { size: 'large' } });
      await kube.patch({ ...SECRET, ...inShop('login') }, { stringData: { password: 'swordfish-new' } });
      await kube.delete({ ...MAP, ...inShop('old') });
      execFileSync('${kubectl}', ['--cache-dir=', '-n', 'shop', 'delete', 'configmap', 'older', '--wait=false']);
      await kube.create({ ...MAP, metadata: { name: 'stray', namespace: 'default' } }).catch((error) => log.info('got ' + error.status));
    },
  });`;

let cluster, front;
/** Every request that reached the cluster by way of the kubeconfig. */
const audit = [];

beforeAll(async () => {
  cluster = await startTestCluster();
  front = createServer(async (request, response) => {
    const { method, url } = request;
    const body = await buffer(request);
    audit.push({ method, url, body: body.toString() });
    const headers = { ...request.headers, authorization: `Bearer ${cluster.access.user.token}` };
    httpsRequest(cluster.server + url, { method, headers, ca: atob(cluster.caData) }, (answer) => {
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.pipe(response);
    })
      .on('error', () => response.destroy())
      .end(body);
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');

  const { create } = cluster.kube;
  await create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } });
  await create({ ...MAP, metadata: { ...inShop('settings'), labels: { tidy: '' } }, data: { size: 'small' } });
  for (const name of ['old', 'older']) await create({ ...MAP, metadata: inShop(name) });
  await create({ ...SECRET, metadata: inShop('login'), stringData: { user: 'somebody', password: 'swordfish-old' } });
});

afterAll(async () => {
  front?.closeAllConnections();
  front?.close();
  await cluster?.stop();
});

/** All that `dev` or the handler would write to, but for what the API server keeps for itself. */
async function versions() {
  const kinds = [
    ...['Namespace', 'ConfigMap', 'Secret', 'ServiceAccount'].map((kind) => ({ apiVersion: 'v1', kind })),
    ...['Role', 'RoleBinding', 'ClusterRole', 'ClusterRoleBinding'].map((kind) => ({ apiVersion: RBAC, kind })),
    { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' },
  ];
  return (await Promise.all(kinds.map((kind) => cluster.kube.list(kind))))
    .flat()
    .filter(({ metadata }) => !(metadata.namespace ?? metadata.name).startsWith('kube-'))
    .map(({ kind, metadata }) => `${kind}/${metadata.name}@${metadata.resourceVersion}`);
}

test('dev --dry-run shows each write as a diff, runs no hook, and leaves the cluster as it was', async () => {
  const server = `http://127.0.0.1:${front.address().port}`;
  const project = await createProject({
    'functions/tidy.ts': handler(cluster.programs.kubectl),
    'hooks/boot.sh': `#!/bin/sh\n[ "$1" = --config ] && echo '{"configVersion":"v1","onStartup":1}' || touch "$RAN"\n`,
    prod: kubeconfigText({ cluster: { server, 'insecure-skip-tls-verify': true }, user: {} }),
  });
  chmodSync(join(project.dir, 'hooks/boot.sh'), 0o755);
  const before = await versions();
  const RAN = join(project.dir, 'ran');
  const dev = startCli(['dev', '--dry-run', '--kubeconfig', 'prod'], { cwd: project.dir, env: { RAN } });
  await dev.printed(/done +tidy\.maps added/);
  await dev.printed(/^ready/m);
  dev.pressCtrlC();
  const { code, stdout } = await dev.ended;

  expect(code).toBe(0);
  expect(stdout).toContain('(dry run: nothing is written)');
  expect(stdout).not.toContain('kubectl --kubeconfig');
  expect(stdout).toContain('hooks/boot.sh: not run');
  expect(stdout).toMatch(/would change ConfigMap\/shop\/settings\n(.*\n)*? {4}\+ {2}finalizers:/);
  expect(stdout).toMatch(/would create ConfigMap\/shop\/new\n(.*\n){2} {4}\+ {2}url: db:\/\/me:\*\*\*@db\n/);
  expect(stdout).toContain('    -  size: small\n    +  size: large\n');
  expect(stdout).toContain('    -  password: "*** (before)"\n    +  password: "*** (after)"\n       user: "***"\n');
  expect(stdout).toContain('would delete ConfigMap/shop/old\n');
  expect(stdout).toContain('would delete ConfigMap/shop/older\n');
  expect(stdout).toContain("cannot create configmaps default: The handler's rules do not let it");
  expect(stdout).toContain('got 403');
  for (const secret of ['swordfish', btoa('swordfish'), 'somebody']) expect(stdout).not.toContain(secret);

  expect(existsSync(RAN)).toBe(false);
  expect(await versions()).toEqual(before);
  const writes = audit.filter(({ method }) => method !== 'GET');
  expect(writes.map(({ method }) => method)).toEqual(['PATCH', 'PATCH', 'PATCH', 'PATCH', 'DELETE', 'DELETE']);
  for (const { url } of writes)
    expect(url).toMatch(/^\/api\/v1\/namespaces\/shop\/(configmaps|secrets)\/.*[?&]dryRun=All/);
  expect(audit.filter(({ url }) => /leases|serviceaccounts|rbac/.test(url))).toEqual([]);
});

test('the proxy keeps any client from writing, and refuses what has no dry run', async () => {
  const service = { namespace: 'shop', name: 'none' };
  const spec = { group: 'extra.example.com', version: 'v1', service, groupPriorityMinimum: 1, versionPriority: 1 };
  const apiService = await cluster.kube.create({
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: 'v1.extra.example.com' },
    spec,
  });
  // An API that never answers would make discovery fail in the other tests.
  onTestFinished(async () => void (await cluster.kube.delete(apiService)));
  const before = await versions();
  const proxy = await DryRunProxy.start(cluster.transport, createLogger({ write() {} }));
  const rules = () => [{ apiGroups: ['*'], resources: ['*'], verbs: ['*'] }];
  const [fn, watcher] = [
    proxy.admit({ type: 'function', name: 'f', rules }),
    proxy.admit({ type: 'watcher', leaseNamespace: 'own' }),
  ];
  async function status(method: string, url: string, body?: object) {
    const request = httpRequest(url, {
      method,
      headers: { 'content-type': 'application/json', 'content-length': JSON.stringify(body)?.length ?? 0 },
    });
    const [answer] = await once(request.end(JSON.stringify(body)), 'response');
    return [answer.statusCode, JSON.parse(await buffer(answer)).message?.split(', since ')[1]]
      .filter(Boolean)
      .join(' ');
  }
  const shop = '/api/v1/namespaces/shop';
  const map = { ...MAP, metadata: { name: 'made' } };
  expect([
    await status('POST', `${fn}${shop}/configmaps?dryRun=`, map),
    await status('DELETE', `${fn}${shop}/configmaps/old`, { dryRun: [] }),
    await status('DELETE', `${fn}${shop}/configmaps`),
    await status('DELETE', `${fn}${shop}`),
    await status('PUT', `${fn}${shop}/configmaps/old`, { ...MAP, metadata: { name: 'old' }, data: { a: 'b' } }),
    await status('GET', `${fn}${shop}/pods/web/exec?command=ls`),
    await status('POST', `${fn}${shop}/serviceaccounts/default/token`, {}),
    await status('POST', `${fn}/apis/extra.example.com/v1/things`, {}),
    await status('POST', `${watcher}${shop}/configmaps`, map),
    await status('GET', `${new URL(fn).origin}${shop}`),
  ]).toEqual([
    ...['201', '200', '200', '200', '200'],
    '403 exec has no dry run',
    '403 token has no dry run',
    '403 extra.example.com is an aggregated API, which may ignore a dry run',
    ...['403', '403'],
  ]);
  await proxy.stop();
  expect(await versions()).toEqual(before);
});

test("the proxy's verdict on rules is the API server's", async () => {
  const rules = [
    { apiGroups: [''], resources: ['configmaps'], verbs: ['get', 'list'], resourceNames: ['a'] },
    { apiGroups: ['apps'], resources: ['*/scale'], verbs: ['*'] },
    { apiGroups: [''], resources: ['namespaces', 'pods'], verbs: ['get', 'list'] },
  ];
  const metadata = inShop('probe');
  await cluster.kube.create({ apiVersion: RBAC, kind: 'Role', metadata, rules });
  await cluster.kube.create({
    apiVersion: RBAC,
    kind: 'RoleBinding',
    metadata,
    roleRef: { kind: 'Role', name: 'probe' },
    subjects: [{ kind: 'User', name: 'probe' }],
  });
  const shop = '/api/v1/namespaces/shop';
  const apps = '/apis/apps/v1/namespaces/shop/deployments/web';
  const paths = [
    shop,
    `${shop}/status`,
    '/api/v1/namespaces',
    '/api/v1/pods',
    `${shop}/pods`,
    `${shop}/pods?watch=true`,
    `${shop}/pods/a/log`,
    `${shop}/configmaps/a`,
    `${shop}/configmaps/b`,
    `${shop}/configmaps`,
    `${shop}/configmaps?fieldSelector=metadata.name%3Da`,
    apps,
    `${apps}/scale`,
  ];
  const own = paths.map((path) => {
    const { pathname, searchParams } = new URL(path, cluster.server);
    const call = resourceCallOf('GET', segmentsOf(pathname), Object.fromEntries(searchParams));
    return rulesAllow(
      rules.map((rule) => ({ ...rule, namespaces: ['shop'] })),
      call,
    );
  });
  async function isAllowed(path: string) {
    const headers = { authorization: `Bearer ${cluster.access.user.token}`, 'impersonate-user': 'probe' };
    const [answer] = await once(
      httpsRequest(cluster.server + path, { headers, ca: atob(cluster.caData) }).end(),
      'response',
    );
    return answer.destroy().statusCode !== 403;
  }
  await expect.poll(() => Promise.all(paths.map(isAllowed))).toEqual(own);
  expect(own.filter(Boolean)).toHaveLength(5);
});
