import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { installCondaPackages } from '../../../local/programs/conda.ts';
import { createKube } from '../../../core/kube/client.ts';
import {
  applyCrds,
  convergeRelease,
  describeDrift,
  hasRelease,
  isReleaseKept,
  listOwnReleases,
  uninstallRelease,
} from '../../../engines/addons/helm/index.ts';
import { planRelease } from '../../../engines/addons/helm/plan.ts';
import { measureHookline, measureLoop } from '../../bench/modules/measure.ts';
import { report } from '../../bench/modules/report.ts';
import { SHORT } from '../../bench/modules/workload.ts';
import { startTestCluster, type TestCluster } from '../../support/cluster.ts';
import { configMap, helmRig, inNamespace, NAMESPACE, type HelmRig } from './support.ts';

let cluster: TestCluster;
let rig: HelmRig;
beforeAll(async () => {
  cluster = await startTestCluster();
  rig = await helmRig(cluster);
});
afterAll(() => cluster?.stop());

const converge = (release, changes = {}) => convergeRelease(release, { ...rig.context, ...changes });
const as = (fieldManager: string) => createKube(cluster.transport, { fieldManager });
const map = (name: string) => inNamespace('v1', 'ConfigMap', name);
const dataOf = async (name: string) => (await cluster.kube.get(map(name)))?.data;
const CHART_YAML = 'apiVersion: v2\nname: other-name\nversion: 1.0.0\n';

/** What charts do that the API server spells otherwise, fills in, or leaves to controllers. */
const WEB = `
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, creationTimestamp: null }
spec:
  replicas: 2
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web }, annotations: }
    spec:
      hostNetwork: false
      volumes: [{ name: v, configMap: { name: web, defaultMode: 0644 } }]
      containers:
        - name: web
          image: web:1
          args: []
          env: [{ name: A, value: "" }]
          resources: { requests: { cpu: 0.5, memory: 1024Mi } }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec: { selector: { app: web }, ports: [{ name: http, port: 80 }], misspelt: true }
---
apiVersion: v1
kind: Secret
metadata: { name: web }
stringData: { password: {{ .Values.password | quote }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: web, namespace: ignored }
aggregationRule: { clusterRoleSelectors: [{ matchLabels: { web: "true" } }] }
rules: []
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: { name: web }
webhooks:
  - { name: web.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: { caBundle: Cg==, service: { name: web, namespace: default } } }
---
apiVersion: batch/v1
kind: Job
metadata: { name: web }
spec:
  ttlSecondsAfterFinished: 1
  template: { spec: { restartPolicy: Never, containers: [{ name: once, image: once:1 }] } }
---
${configMap('web', 'greeting: {{ .Values.greeting | toJson }}')}`;

test('one release is installed, kept, repaired, upgraded and uninstalled', async () => {
  const deployment = inNamespace('apps/v1', 'Deployment', 'web');
  const service = inNamespace('v1', 'Service', 'web');
  const values = { password: 'correct-horse', greeting: 'hello: {world} "é" \u{1F600}' };

  // It is installed without a Chart.yaml, and its values are in no command line.
  const files = { 'templates/all.yaml': WEB, 'hooks/huge': 'x'.repeat(6e6) };
  const web = { ...(await rig.release('web', files, values)), owner: 'web-only' };
  expect(await converge(web)).toEqual({ outcome: 'installed', revision: 1, drift: [] });
  expect(await dataOf('web')).toEqual({ greeting: values.greeting });
  expect((await cluster.kube.get(service))!.metadata.labels).toMatchObject({ heritage: 'addon-operator' });
  expect([...(await rig.calls()), ...rig.logs].join()).not.toContain('correct-horse');
  expect(rig.logs.map((line) => JSON.parse(line).msg)).toContain('helm upgrade: unknown field "spec.misspelt"');

  // It is kept without Helm, whatever defaults and controllers add, and whatever the values' order.
  const controller = as('kube-controller-manager');
  await controller.patch(deployment, { spec: { replicas: 7 } }, { subresource: 'scale' });
  await controller.patch(deployment, { metadata: { annotations: { revision: '1' } } });
  const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
  await controller.patch({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'web' }, { rules });
  await as('injector').patch(
    { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration', name: 'web' },
    [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: 'Y2E=' }],
  );
  const sidecar = { name: 'sidecar', image: 'mesh:1' };
  await as('mesh').patch(deployment, [{ op: 'add', path: '/spec/template/spec/containers/-', value: sidecar }]);
  await as('kubectl-rollout').patch(deployment, { spec: { template: { metadata: { annotations: { at: 'now' } } } } });
  await as('kubectl-label').patch(service, { metadata: { labels: { team: 'a' } } });
  await cluster.kube.delete(inNamespace('batch/v1', 'Job', 'web'));

  const calls = await rig.calls();
  const reordered = { ...web, values: { greeting: values.greeting, password: values.password } };
  expect(await converge(reordered)).toEqual({ outcome: 'kept', revision: 1, drift: [] });
  expect(await isReleaseKept(web, rig.context)).toBe(true);
  expect(await rig.calls()).toEqual(calls);

  // It gets back what was deleted, edited or added by hand, with no new revision.
  await cluster.kube.delete(map('web'));
  const person = as('kubectl-edit');
  await person.patch(service, [{ op: 'replace', path: '/spec/ports/0/port', value: 81 }]);
  await person.patch(inNamespace('v1', 'Secret', 'web'), { stringData: { password: 'guessed', mine: 'stays' } });
  await person.patch(deployment, { spec: { replicas: 0 } }, { subresource: 'scale' });
  await person.patch(deployment, [
    { op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'web:2' },
    { op: 'add', path: '/spec/template/spec/containers/0/env/-', value: { name: 'DEBUG', value: '1' } },
  ]);
  expect(await isReleaseKept(web, rig.context)).toBe(false);
  const plan = await planRelease(web, rig.context);
  expect([plan.action, plan.changes.length, await dataOf('web')]).toEqual(['repair', 4, undefined]);

  const { outcome, drift } = await converge(web);
  expect([outcome, ...drift.map(describeDrift)]).toEqual([
    'repaired',
    'Secret/default/web was edited (data.password)',
    'ConfigMap/default/web was missing',
    'Service/default/web was edited (spec.ports[0].port)',
    'Deployment/default/web was edited (spec.replicas, spec.template.spec.containers[0].image, spec.template.spec.containers[0].env)',
  ]);
  expect((await cluster.kube.get(deployment))!.spec).toMatchObject({
    replicas: 2,
    template: { spec: { containers: [{ image: 'web:1', env: [{ name: 'A' }] }, { name: 'sidecar' }] } },
  });
  expect((await cluster.kube.get(service))!.spec!.ports).toMatchObject([{ port: 80 }]);
  const { data } = (await cluster.kube.get(inNamespace('v1', 'Secret', 'web')))!;
  expect(data).toEqual({ password: btoa('correct-horse'), mine: btoa('stays') });
  expect([(await converge(web)).outcome, await rig.statuses('web')]).toEqual(['kept', ['deployed']]);

  // It keeps an edit that is marked to stay.
  const mark = (value) => ({ annotations: { 'hookline.dev/ignore-edits': value } });
  await as('kubectl-edit').patch(map('web'), { metadata: mark('true'), data: { greeting: 'mine' } });
  expect((await converge(web)).outcome).toBe('kept');
  await as('kubectl-edit').patch(map('web'), { metadata: mark(null) });
  expect((await converge(web)).outcome).toBe('repaired');

  // It is rendered once for a value that it does not use, and upgraded for one that it does.
  const unused = { ...web, values: { ...values, unused: '\u007f\u0085\u2028' } };
  expect((await converge(unused)).outcome).toBe('kept');
  expect(await isReleaseKept(unused, rig.context)).toBe(true);
  expect(await converge({ ...web, values: { ...values, greeting: 'hi' } })).toMatchObject({ outcome: 'upgraded' });
  expect([await dataOf('web'), await rig.statuses('web')]).toEqual([{ greeting: 'hi' }, ['superseded', 'deployed']]);

  // It is uninstalled.
  expect(await listOwnReleases(web, rig.context)).toEqual(['web']);
  expect([await uninstallRelease(web, rig.context), await uninstallRelease(web, rig.context)]).toEqual([true, false]);
  expect([await cluster.kube.get(deployment), await hasRelease(web, rig.context)]).toEqual([undefined, false]);
});

test('a chart that uses lookup follows the cluster, and its random parts cause no upgrade', async () => {
  const templates = {
    'templates/seen.yaml': configMap('seen', 'a: "{{ not (empty (lookup "v1" "ConfigMap" "default" "sought")) }}"'),
    'templates/random.yaml': configMap('random', 'a: "{{ randAlphaNum 20 }}"'),
  };
  const release = await rig.release('looker', templates);
  await converge(release);
  expect([(await converge(release)).outcome, await isReleaseKept(release, rig.context)]).toEqual(['kept', false]);
  await cluster.kube.create({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'sought', namespace: NAMESPACE },
  });
  expect([(await converge(release)).outcome, await dataOf('seen')]).toEqual(['upgraded', { a: 'true' }]);
});

test('CRDs are served when applied, come back, and change what a chart with .Capabilities renders', async () => {
  const crd = `# A comment\r
apiVersion: apiextensions.k8s.io/v1\r
kind: CustomResourceDefinition
metadata: { name: widgets.example.com }
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Widget, plural: widgets }
  versions: [{ name: v1, served: true, storage: true, schema: { openAPIV3Schema: { type: object, x-doc-examples: [] } } }]
status: { acceptedNames: { kind: "", plural: "" }, storedVersions: [] }`;
  const release = await rig.release('widgets', {
    'crds/widget.yaml': `\uFEFF${crd}`,
    'crds/wrong.yaml': configMap('wrong'),
    'templates/w.yaml': `{{ if .Capabilities.APIVersions.Has "example.com/v1/Widget" }}
{ apiVersion: example.com/v1, kind: Widget, metadata: { name: w } }
{{ end }}`,
  });
  const apply = (name: string) => applyCrds([join(release.chartDir, 'crds', name)], rig.context);
  await converge(release);
  expect(await isReleaseKept(release, rig.context)).toBe(true);
  expect(await apply('widget.yaml')).toMatchObject([{ kind: 'missing' }]);
  await expect.poll(async () => (await converge(release)).outcome).toBe('upgraded');
  expect(await cluster.kube.get(inNamespace('example.com/v1', 'Widget', 'w'))).toBeDefined();
  expect(await apply('widget.yaml')).toEqual([]);
  const definition = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
  const { spec } = (await cluster.kube.get({ ...definition, name: 'widgets.example.com' }))!;
  expect(spec.versions[0].schema).toEqual({ openAPIV3Schema: { type: 'object' } });
  await cluster.kube.patch({ ...definition, name: 'widgets.example.com' }, [
    { op: 'replace', path: '/spec/versions/0/served', value: false },
  ]);
  expect(await apply('widget.yaml')).toMatchObject([{ fields: ['spec.versions[0].served'] }]);
  await expect(apply('wrong.yaml')).rejects.toThrow('crds/wrong.yaml: it holds a ConfigMap: move that to templates/');
});

test("another's release is neither changed nor removed until it is handed over, and its objects never", async () => {
  const files = { 'Chart.yaml': CHART_YAML, 'templates/a.yaml': configMap('theirs', 'a: "{{ .Values.a }}"') };
  const release = await rig.release('theirs', files, { a: 'ours' });
  await rig.byHand('install', 'theirs', release.chartDir, '--set=a=theirs');
  await expect(converge(release)).rejects.toThrow(/default\/theirs was not installed by Hookline.*kubectl label/);
  expect(await uninstallRelease(release, rig.context)).toBe(false);
  expect(await listOwnReleases(release, rig.context)).not.toContain('theirs');
  const thief = await rig.release('thief', { 'templates/a.yaml': configMap('theirs') });
  await expect(converge(thief)).rejects.toThrow('ConfigMap/default/theirs belongs to the Helm release default/theirs');
  expect(await dataOf('theirs')).toEqual({ a: 'theirs' });

  const record = inNamespace('v1', 'Secret', 'sh.helm.release.v1.theirs.v1');
  await cluster.kube.patch(record, { metadata: { labels: { 'hookline.dev/release-owner': 'ours' } } });
  expect([(await converge(release)).outcome, await dataOf('theirs')]).toEqual(['upgraded', { a: 'ours' }]);
  await expect(converge({ ...release, owner: 'second' })).rejects.toThrow('belongs to the deployment ours');

  await rig.byHand('rollback', 'theirs', '1');
  expect([(await converge(release)).revision, await dataOf('theirs')]).toEqual([4, { a: 'ours' }]);
});

test('an object that belongs to no release is taken over, with a warning', async () => {
  await cluster.kube.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'early', namespace: NAMESPACE } });
  const release = await rig.release('late', { 'templates/a.yaml': configMap('early') });
  expect([(await converge(release)).outcome, await dataOf('early')]).toEqual(['installed', { a: 'b' }]);
  expect(rig.logs.at(-1)).toMatch(/takes over objects.*ConfigMap\/default\/early/);
});

describe('an upgrade that does not finish', () => {
  // No Pod runs here, so Helm waits for this hook for ever.
  const files = {
    'templates/main.yaml': configMap('{{ .Release.Name }}'),
    'templates/stuck.yaml': `{{ if .Values.stuck }}
${configMap('{{ .Release.Name }}-stray')}
---
apiVersion: v1
kind: Pod
metadata: { name: {{ .Release.Name }}, annotations: { helm.sh/hook: "post-install,post-upgrade" } }
spec: { containers: [{ name: never, image: never:1 }] }
{{ end }}`,
  };
  async function stuck(release, changes = {}) {
    const ending = converge({ ...release, values: { stuck: true } }, changes).catch((error) => error.message);
    await expect.poll(() => cluster.kube.get(inNamespace('v1', 'Pod', release.name))).toBeDefined();
    return { ending, pid: parseInt((await rig.calls()).at(-1)!) };
  }

  test('is recovered after SIGKILL with the old values, and leaves nothing behind', async () => {
    const release = await rig.release('killed', files);
    await converge(release);
    const { ending, pid } = await stuck(release);
    process.kill(pid, 'SIGKILL');
    expect(await ending).toBe('helm upgrade was ended by SIGKILL');
    expect(await rig.statuses('killed')).toEqual(['deployed', 'pending-upgrade']);
    expect(await isReleaseKept(release, rig.context)).toBe(false);
    expect(await converge(release)).toMatchObject({ outcome: 'upgraded', revision: 2 });
    expect([await rig.statuses('killed'), await dataOf('killed-stray')]).toEqual([
      ['superseded', 'deployed'],
      undefined,
    ]);
  });

  test('is stopped in time to be recorded as failed, and the next converge deploys', async () => {
    const release = await rig.release('slow', files);
    const timeIsUp = new AbortController();
    const { ending } = await stuck(release, { signal: timeIsUp.signal });
    timeIsUp.abort();
    expect(await ending).toContain('helm upgrade was stopped, as its time ran out');
    expect(await rig.statuses('slow')).toEqual(['failed']);
    await expect(converge(release, { deadline: Date.now() + 5000 })).rejects.toThrow('its time ran out');
    await converge(release);
    expect([(await rig.statuses('slow')).at(-1), await dataOf('slow-stray')]).toEqual(['deployed', undefined]);
  });
});

test('a chart that does not render is named with its line, and a secret in the message is masked', async () => {
  const release = await rig.release(
    'broken',
    { 'templates/a.yaml': '\n{{ fail .Values.token }}' },
    { token: 'sesame!' },
  );
  rig.context.mask.learn({ apiVersion: 'v1', kind: 'Secret' }, { stringData: release.values });
  await expect(converge(release)).rejects.toThrow(/^helm upgrade failed: .*broken\/templates\/a.yaml:2.*\*\*\*$/);
});

test('Helm 3 installs, renders against the cluster, upgrades and uninstalls', async () => {
  const old = await helmRig(cluster, join(await installCondaPackages(['kubernetes-helm=3.17.1']), 'helm'));
  const text = configMap('old', 'a: "{{ .Values.a }} {{ .Capabilities.KubeVersion.Minor }}"');
  const release = await old.release('old', { 'templates/a.yaml': `${text}misspelt: true\n` });
  const outcomes = [];
  for (const values of [{ a: 1 }, { a: 1, b: 1 }, { a: 2 }]) {
    outcomes.push((await convergeRelease({ ...release, values }, old.context)).outcome);
  }
  expect(outcomes).toEqual(['installed', 'kept', 'upgraded']);
  expect(JSON.parse(old.logs[0]!).msg).toBe('helm upgrade: unknown field "misspelt"');

  // It takes another kind of post-renderer than Helm 4.
  const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'old' };
  const aggregationRule = { clusterRoleSelectors: [{ matchLabels: { old: 'true' } }] };
  const empty = { apiVersion: role.apiVersion, kind: role.kind, metadata: { name: 'old' }, aggregationRule, rules: [] };
  await old.release('old', { 'templates/role.yaml': JSON.stringify(empty) });
  await convergeRelease({ ...release, values: { a: 2 } }, old.context);
  const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
  await as('kube-controller-manager').patch(role, { rules });
  await convergeRelease({ ...release, values: { a: 3 } }, old.context);
  expect((await cluster.kube.get(role))!.rules).toEqual(rules);
  expect([await uninstallRelease(release, old.context), await dataOf('old')]).toEqual([true, undefined]);
});

// Here, to spare it a cluster of its own.
test("the benchmark's two sides install the same objects, and only the loop makes revisions of nothing", async () => {
  const [loop, hookline] = [await measureLoop(cluster, SHORT, 1), await measureHookline(cluster, SHORT, 1)];
  expect([loop.objects, hookline.objects]).toEqual([SHORT.objects, SHORT.objects]);
  expect(report([loop], [hookline])).toContain('| New revisions when nothing changed | 2 | 0 |');
});
