import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { createProgram } from '../../../cli/main.ts';
import { formatFault } from '../../../compiler/faults.ts';
import { modulesRevision } from '../../../engines/addons/common/status.ts';
import { ensureHelm } from '../../../local/programs/helm.ts';
import { checkProject } from '../../../project/index.ts';
import { startTestPipeline } from '../../support/pipeline.ts';
import { createProject, type Files, type TestProject } from '../../support/project.ts';
import { pack } from './pack.ts';
import { LOGIN, startRepository } from './repository.ts';

const RBAC = 'apiVersion: rbac.authorization.k8s.io/v1';
const SMALL = { 'templates/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n' };
const SHOP = {
  'values.yaml': 'greeting: hello\nservice: false\nreadPods: false\n',
  'values.schema.json': '{"properties": {"global": {"additionalProperties": false}, "greeting": {"type": "string"}}}',
  'templates/all.yaml': `apiVersion: v1
kind: ConfigMap
metadata: { name: shop }
data: { greeting: {{ .Values.greeting }}, home: {{ .Release.Namespace }} }
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: setup
  annotations:
    helm.sh/hook: pre-install
---
${RBAC}
kind: ClusterRole
metadata: { name: shop }
rules:
  - { apiGroups: [''], resources: [nodes{{ if .Values.readPods }}, pods{{ end }}], verbs: [list] }
---
${RBAC}
kind: RoleBinding
metadata: { name: shop, namespace: kube-public }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:auth-delegator' }
{{- if .Values.service }}
---
apiVersion: v1
kind: Service
metadata: { name: shop }
spec: { ports: [{ port: 80 }] }
{{- end }}
`,
  'crds/till.yaml': `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: { name: tills.shop.test }
spec:
  group: shop.test
  scope: Namespaced
  names: { kind: Till, plural: tills }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object } } }]
`,
  'charts/till-1.0.0.tgz': pack('till', {
    'Chart.yaml': 'apiVersion: v2\nname: till\nversion: 1.0.0\n',
    'templates/till.yaml':
      'apiVersion: shop.test/v1\nkind: Till\nmetadata: { name: {{ .Values.name | default "a" }} }\n',
  }),
};

let repository: Awaited<ReturnType<typeof startRepository>>;
let home: TestProject;
let open: string;

beforeAll(async () => {
  vi.stubEnv('PATH', [dirname(await ensureHelm()), process.env.PATH].join(delimiter));
  [repository, home] = await Promise.all([startRepository(), createProject()]);
  open = `http://${repository.host}/open`;
  for (const name of ['HELM_CONFIG_HOME', 'HELM_CACHE_HOME', 'HELM_DATA_HOME', 'DOCKER_CONFIG'])
    vi.stubEnv(name, home.dir);
  repository.publish('shop', '1.0.0', SHOP);
  for (const version of ['1.9.0', '1.10.0', '2.0.0-rc.1']) repository.publish('small', version, SMALL);
});
afterAll(() => Promise.all([repository?.stop(), home?.remove()]));

/** With a cache of charts of its own. */
async function newProject(files: Files = {}) {
  const project = await createProject(files);
  const usualCache = process.env.XDG_CACHE_HOME;
  vi.stubEnv('XDG_CACHE_HOME', join(project.dir, 'cache'));
  const restoreCache = () => void vi.stubEnv('XDG_CACHE_HOME', usualCache);
  onTestFinished(() => project.remove().then(restoreCache));
  return {
    ...project,
    read: (path: string) => readFile(join(project.dir, 'modules', path), 'utf8'),
    warnings: async () => (await checkProject(project.dir)).warnings.map(formatFault),
    async modules(...args: string[]) {
      const log = vi.spyOn(console, 'log').mockImplementation(() => {});
      try {
        await createProgram().parseAsync(['modules', ...args, '--project', project.dir], { from: 'user' });
        return log.mock.calls.join('\n');
      } finally {
        log.mockRestore();
      }
    },
  };
}

const declared = (name: string, version: string, from = open) =>
  `chart: { repository: "${from}", name: ${name}, version: ${version} }\n`;

test('one command installs a chart in its namespace, with its own values and with the rights that it works out', async () => {
  const dev = await startTestPipeline({});
  onTestFinished(dev.stop);
  const project = await newProject({
    'mine.yaml': '\uFEFF---\r\n# Ours\r\ngreeting: welcome\r\ntill:\r\n  name: front\r\n',
    'modules/values.yaml': 'global: { unknownToTheChart: true }',
  });
  await project.modules(
    'add',
    'shop',
    '--repository',
    open,
    '--version',
    '1.0.0',
    '--values',
    join(project.dir, 'mine.yaml'),
  );
  expect(await project.warnings()).toEqual([]);
  expect(await project.read('shop/rbac.yaml')).not.toMatch(/\*|escalate/);

  const files = [
    'values.yaml',
    ...['hookline.yaml', 'hookline.lock', 'values.yaml', 'rbac.yaml'].map((file) => `shop/${file}`),
  ];
  const written = await Promise.all(files.map(async (file) => [`modules/${file}`, await project.read(file)]));
  repository.requests.length = 0;
  const values = `${await project.read('values.yaml')}shop: { service: true }\n`;
  await dev.update({ ...Object.fromEntries(written), 'modules/values.yaml': values });
  const inShop = (kind: string, name: string, apiVersion = 'v1') =>
    dev.kube.get({ apiVersion, kind, namespace: 'shop', name });
  await expect.poll(() => inShop('Service', 'shop')).toBeDefined();
  await dev.settle();
  expect((await inShop('ConfigMap', 'shop')).data).toEqual({ greeting: 'welcome', home: 'shop' });
  expect([await inShop('Till', 'front', 'shop.test/v1'), await inShop('ServiceAccount', 'setup')]).not.toContain(
    undefined,
  );
  expect(repository.requests).toEqual([]);
});

test('check names the rights that other values take, and update writes them', async () => {
  const project = await newProject();
  await project.modules('add', 'shop', '--repository', `${open}/`);
  await project.write({ 'modules/shop/values.yaml': 'shop: { readPods: true, greting: hi }\nservice: true' });
  expect(await project.warnings()).toEqual([
    "modules/shop/values.yaml: service: is ignored: put the chart's values under shop",
    'modules/shop/values.yaml: shop.greting: is ignored, since the chart has no such value: did you mean greeting?',
    'modules/shop: its chart needs list on pods: run "hookline modules update shop", or add rules to its rbac.yaml',
  ]);
  await project.write({ 'modules/shop/values.yaml': 'shop: { readPods: true }' });
  await project.modules('update', 'shop');
  expect(await project.warnings()).toEqual([]);
  await project.write({ 'modules/shop/values.yaml': 'shop: { greeting: 7 }' });
  expect(await project.warnings()).toEqual([expect.stringMatching(/does not render .*greeting.*string/)]);
});

test('check renders a packed subchart to find the rights that it needs', async () => {
  const chart = (name: string) => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`;
  const unused = '{{ if .Values.never }}\napiVersion: v1\nkind: Service\n{{ end }}';
  const project = await newProject({
    'modules/wrap/Chart.yaml': chart('wrap'),
    'modules/wrap/charts/in.tgz': pack('in', {
      'Chart.yaml': chart('in'),
      'templates/a.yaml': 'apiVersion: apps/v1\nkind: {{ "Deployment" }}\nmetadata: { name: a }\n',
      'templates/b.yaml': unused,
    }) as never,
  });
  expect(await project.warnings()).toEqual([
    expect.stringContaining('its chart needs get, create, patch, delete on deployments.apps in hookline: add rules'),
  ]);
});

test('the first build writes the lock, later ones fetch nothing, and a replaced archive is refused', async () => {
  const digest = repository.publish('moving', '1.0.0', SMALL);
  const project = await newProject({ 'modules/a/hookline.yaml': declared('moving', '1.0.0') });
  const revision = async () => modulesRevision((await checkProject(project.dir)).manifest);
  const first = await revision();
  expect(await project.read('a/hookline.lock')).toContain(
    `\nlockVersion: 1\nrepository: ${open}\nname: moving\nversion: 1.0.0\ndigest: ${digest}\n`,
  );
  repository.publish('moving', '1.0.0', { ...SMALL, 'templates/more.txt': '' });
  repository.requests.length = 0;
  expect([await revision(), repository.requests]).toEqual([first, []]);
  await rm(join(project.dir, 'cache'), { recursive: true });
  await expect(revision()).rejects.toThrow(/^modules.a.hookline.yaml: chart: moving 1.0.0 from .* now has the digest/);
});

test('a hookline.yaml is enough: the first build writes the rights too, unless the project grants them', async () => {
  const files = { 'modules/a/hookline.yaml': declared('small', '1.9.0'), 'modules/values.yaml': 'aEnabled: true' };
  const project = await newProject(files);
  const [first, second] = [await checkProject(project.dir), await checkProject(project.dir)];
  expect(first.warnings.map(formatFault)).toEqual([expect.stringMatching(/^modules.a.rbac.yaml: has been written/)]);
  expect([second.warnings, second.manifest]).toEqual([[], first.manifest]);

  await project.write({ 'modules/rbac.yaml': await project.read('a/rbac.yaml') });
  await rm(join(project.dir, 'modules/a/rbac.yaml'));
  expect(await project.warnings()).toEqual([]);
});

test('a name may start with an order, which is no part of its flag, its chart or its namespace', async () => {
  const project = await newProject();
  await project.modules('add', '010-small', '--repository', open);
  expect(await project.read('values.yaml')).toBe('smallEnabled: true\n');
  expect(await project.read('010-small/hookline.yaml')).toContain('\nnamespace: small\n');
});

test('a lock of the first format is honoured', async () => {
  const fixture = await readFile(new URL('../../fixtures/formats/chart-lock-v1.yaml', import.meta.url), 'utf8');
  const project = await newProject({
    'modules/a/hookline.yaml': declared('small', '1.9.0'),
    'modules/a/hookline.lock': fixture.replace('https://charts.example.com', open),
  });
  await expect(project.warnings()).rejects.toThrow('and not the one in modules/a/hookline.lock');
});

test("a private index and a private registry take their logins from Helm's configuration", async () => {
  const [index, registry] = [`http://${repository.host}/private`, `oci://${repository.host}/charts`];
  const project = await newProject();
  const add = (name: string, from: string) => project.modules('add', name, '--chart', 'small', '--repository', from);
  await expect(add('a', index)).rejects.toThrow('log in with "helm repo add"');
  await expect(add('b', registry)).rejects.toThrow('log in with "helm registry login"');
  expect(existsSync(join(project.dir, 'modules'))).toBe(false);

  const auth = btoa(`${LOGIN.username}:${LOGIN.password}`);
  await home.write({
    'repositories.yaml': JSON.stringify({ repositories: [{ name: 'ours', url: `${index}/`, ...LOGIN }] }),
    'registry/config.json': JSON.stringify({ auths: { [repository.host]: { auth } } }),
  });
  expect(await add('a', index)).toContain('small 1.10.0');
  expect(await add('b', registry)).toContain('small 1.10.0');
  expect(await project.read('values.yaml')).toBe('aEnabled: true\nbEnabled: true\n');
  repository.publish('tagged', 'v1.0.0', SMALL);
  expect(await project.modules('add', 'tagged', '--repository', registry, '--version', '1.0.0')).toContain('v1.0.0');

  // Helm lists none of the tags with a "v".
  for (const version of ['0.9.0', 'v1.2.0', 'v2.0.0', 'v3.0.0-rc.1']) repository.publish('tagged', version, SMALL);
  expect(await project.modules('update', 'tagged', '--version', 'v0.9.0')).toContain('tagged 0.9.0');
  expect(await project.modules('update', 'tagged', '--version', '^1')).toContain('tagged v1.2.0');
  expect(await project.modules('outdated')).toMatch(/LATEST\ntagged +tagged +v1.2.0 +v2.0.0\n\n/);
});

test('outdated lists newer versions, and update moves to one', async () => {
  const project = await newProject({
    'modules/010-old/hookline.yaml': `# Ours\n${declared('small', '1.9.0')}`,
    'modules/ahead/hookline.yaml': declared('small', '2.0.0-rc.1'),
  });
  expect(await project.modules('outdated')).toMatch(/LATEST\nold +small +1.9.0 +1.10.0\n\n/);
  await project.modules('update', 'old', '--version', '^1.9');
  expect(await project.read('010-old/hookline.yaml')).toMatch(/^# Ours\n.*version: 1.10.0/);
  expect(await project.modules('outdated')).toBe('Every published chart is up to date.');
});
