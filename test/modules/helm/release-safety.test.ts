import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createKube } from '../../../core/kube/client.ts';
import { KubeError } from '../../../core/kube/errors.ts';
import {
  acceptRemovals,
  applyCrds,
  areCrdsKept,
  convergeRelease,
  isReleaseKept,
  uninstallRelease,
} from '../../../engines/addons/helm/index.ts';
import { editRecord, readHistory, readRecord } from '../../../engines/addons/helm/history.ts';
import { planRelease, planUninstall } from '../../../engines/addons/helm/plan.ts';
import { startTestCluster, type TestCluster } from '../../support/cluster.ts';
import { configMap, helmRig, inNamespace, NAMESPACE, type HelmRig } from './support.ts';

let cluster: TestCluster;
let rig: HelmRig;
beforeAll(async () => {
  cluster = await startTestCluster();
  rig = await helmRig(cluster);
});
afterAll(() => cluster?.stop());

const context = (changes = {}) => ({ ...rig.context, store: { namespace: 'store', configMap: 'values' }, ...changes });
const converge = (release, values = {}) => convergeRelease({ ...release, values }, context());
const as = (fieldManager: string) => createKube(cluster.transport, { fieldManager });
const map = (name: string, namespace = NAMESPACE) => ({ apiVersion: 'v1', kind: 'ConfigMap', name, namespace });
const space = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', name });
const definition = (name: string) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  name,
});
const get = (ref) => cluster.kube.get(ref);
const isThere = async (ref) => (await get(ref))?.metadata.deletionTimestamp === undefined && !!(await get(ref));
const object = ({ apiVersion, kind, ...metadata }, rest = {}) => ({ apiVersion, kind, metadata, ...rest });
const yaml = (...objects: object[]) => objects.map((each) => `---\n${JSON.stringify(each)}\n`).join('');
const when = (value: string, text: string) => `{{ if .Values.${value} }}\n${text}\n{{ end }}\n`;
const hook = (ref, events: string, rest = {}, annotations = {}) =>
  yaml(object({ ...ref, annotations: { 'helm.sh/hook': events, ...annotations } }, rest));
const chart = (name: string, ...templates: string[]) => rig.release(name, { 'templates/all.yaml': templates.join('') });
const version = (name: string, storage = true, properties?: object) => {
  const openAPIV3Schema = { type: 'object', properties, 'x-kubernetes-preserve-unknown-fields': true };
  return { name, served: true, storage, schema: { openAPIV3Schema } };
};
const crd = (group: string, versions: object[] = [version('v1')], names = {}, metadata = {}) =>
  object(
    { ...definition(`things.${group}`), ...metadata },
    { spec: { group, scope: 'Namespaced', names: { kind: 'Thing', plural: 'things', ...names }, versions } },
  );
const thing = (apiVersion: string, name: string) => inNamespace(apiVersion, 'Thing', name);
const deployment = (name: string, spec = {}, label = name, container = {}) => {
  const containers = [{ name: 'app', image: 'app:1', ...container }];
  const template = { metadata: { labels: { app: label } }, spec: { containers } };
  return object(inNamespace('apps/v1', 'Deployment', name), {
    spec: { selector: { matchLabels: { app: label } }, template, ...spec },
  });
};

describe("a release deletes nothing that is another's", () => {
  test('when it is upgraded or uninstalled', async () => {
    const everything = (prefix: string) =>
      yaml(
        ...['own', 'shared'].flatMap((name) => [object(space(`${prefix}-${name}`)), crd(`${name}.${prefix}.test`)]),
        object(map('inside', `${prefix}-own`)),
        ...['moved', 'marked', 'plain'].map((name) => object(map(`${prefix}-${name}`))),
      );
    const home = yaml(object(space('store')), object(space(NAMESPACE)), object(map('values', 'store')));
    const release = await chart('owner', when('all', everything('dropped')), everything('last'), home);
    await converge(release, { all: true });
    for (const prefix of ['dropped', 'last']) {
      await cluster.kube.create(object(map('guest', `${prefix}-shared`)));
      await cluster.kube.create(object(thing(`shared.${prefix}.test/v1`, 'guest')));
      const mark = (name, annotations) => cluster.kube.patch(map(`${prefix}-${name}`), { metadata: { annotations } });
      await mark('moved', { 'meta.helm.sh/release-name': 'heir' });
      await mark('marked', { 'helm.sh/resource-policy': 'keep' });
    }
    const survivors = async (prefix: string) => {
      const refs = [
        ...['own', 'shared'].flatMap((name) => [
          space(`${prefix}-${name}`),
          definition(`things.${name}.${prefix}.test`),
        ]),
        ...['moved', 'marked', 'plain'].map((name) => map(`${prefix}-${name}`)),
      ];
      const there = await Promise.all(refs.map(isThere));
      return refs.filter((_, index) => there[index]).map(({ name }) => name.replace(prefix, '*'));
    };
    const spared = ['*-shared', 'things.shared.*.test', '*-moved', '*-marked'];

    await cluster.kube.patch(map('last-moved'), {
      metadata: { annotations: { 'meta.helm.sh/release-name': 'owner' } },
    });
    await converge(release);
    expect(await survivors('dropped')).toEqual(spared);
    expect(rig.logs.join()).toContain(
      'does not delete Namespace/dropped-shared: ConfigMap/dropped-shared/guest would be deleted with it',
    );

    await cluster.kube.patch(map('last-moved'), { metadata: { annotations: { 'meta.helm.sh/release-name': 'heir' } } });
    const planned = (await planUninstall(release, context())).changes.map(({ ref }) => ref.name);
    expect(planned.sort()).toEqual(['inside', 'last-own', 'last-plain', 'things.own.last.test']);
    await uninstallRelease(release, context());
    expect(await survivors('last')).toEqual(spared);
    expect([await isThere(space('store')), await isThere(map('values', 'store'))]).toEqual([true, true]);

    // What was left behind is free for another chart, but the store is not.
    const heir = await chart(
      'next',
      yaml(object(space('last-shared'))),
      when('greedy', yaml(object(map('values', 'store')))),
    );
    await expect(converge(heir, { greedy: true })).rejects.toThrow("ConfigMap/store/values is Hookline's own");
    expect((await converge(heir)).outcome).toBe('installed');
  });

  test('through a Helm hook', async () => {
    await cluster.kube.create(object(space('busy')));
    await cluster.kube.create(object(map('guest', 'busy')));
    const release = await chart(
      'hooked',
      when('early', hook(space('busy'), 'pre-install')),
      when(
        'passing',
        hook(map('guest', 'busy'), 'pre-install', {}, { 'helm.sh/hook-delete-policy': 'hook-succeeded' }),
      ),
      hook(space('busy'), 'post-delete'),
    );
    await expect(converge(release, { early: true })).rejects.toThrow(
      'for which Namespace/busy would be deleted, but ConfigMap/busy/guest would be deleted with it',
    );
    await expect(converge(release, { passing: true })).rejects.toThrow('already exists');
    await converge(release);
    await uninstallRelease(release, context());
    expect([await isThere(space('busy')), await isThere(map('guest', 'busy'))]).toEqual([true, true]);
  });
});

describe('a release goes on once its chart and values are right', () => {
  test('after a first install that failed half way, without losing what that made', async () => {
    const secret = inNamespace('v1', 'Secret', 'first-token');
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'first' };
    const release = await chart(
      'first',
      hook(secret, 'pre-install', {}, { 'helm.sh/hook-delete-policy': 'hook-failed' }),
      hook(map('{{ .Values.seed }}'), 'post-install'),
      hook(map('first-backup'), 'pre-upgrade'),
      yaml(object(map('first'), { data: { '{{ .Values.key }}': 'set' } })),
      when('stray', yaml(object(map('first-stray')))),
      yaml(object({ ...role, namespace: '{{ .Values.key }}' })),
    );
    await expect(converge(release, { seed: 'Bad_Name', key: 'wrong', stray: true })).rejects.toThrow('Bad_Name');
    const uids = () => Promise.all([map('first'), role].map(async (ref) => (await get(ref)).metadata.uid));
    const before = await uids();
    expect(await converge(release, { seed: 'first-seed', key: 'right' })).toMatchObject({ outcome: 'installed' });
    expect([await uids(), (await get(map('first'))).data]).toEqual([before, { right: 'set' }]);
    const others = ['seed', 'backup', 'stray'].map((name) => isThere(map(`first-${name}`)));
    expect(await Promise.all(others)).toEqual([true, false, false]);
  });

  test('after its kinds have gone, changed their version or stopped answering', async () => {
    const [gone, moved] = [crd('gone.test'), crd('moved.test', [version('v1', false), version('v2')])];
    for (const each of [gone, moved]) await cluster.kube.create(each);
    const old = [thing('gone.test/v1', 'a'), thing('moved.test/v1', 'stays'), thing('moved.test/v1', 'goes')];
    const release = await chart(
      'kinds',
      when('old', yaml(...old.map((ref) => object(ref)))),
      // Helm alone cannot install a CRD along with an object of its kind.
      when('new', yaml(object(thing('moved.test/v2', 'stays')), crd('own.test'), object(thing('own.test/v1', 'b')))),
    );
    await expect.poll(() => get(old[1]).then(() => true)).toBe(true);
    await converge(release, { old: true });
    const [last] = await readHistory(release, rig.context);
    const manifest = (await readRecord(last!, rig.context)).manifest + yaml(object(thing('down.test/v1', 'c')));
    await editRecord(last!, { manifest }, rig.context);

    const service = { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', name: 'v1.down.test' };
    const spec = { group: 'down.test', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 };
    await cluster.kube.create(object(service, { spec: { ...spec, service: { name: 'none', namespace: NAMESPACE } } }));
    try {
      await cluster.kube.delete(gone);
      await cluster.kube.patch(moved, [{ op: 'replace', path: '/spec/versions/0/served', value: false }]);
      const statusOf = (path: string) => cluster.transport.json({ path }).catch((error) => error.status);
      const paths = ['gone', 'moved', 'down'].map((group) => `/apis/${group}.test/v1`);
      await expect.poll(() => Promise.all(paths.map(statusOf))).toEqual([404, 404, 503]);
      expect((await converge(release, { new: true })).outcome).toBe('upgraded');
    } finally {
      await cluster.kube.delete(service);
    }
    const refs = [thing('moved.test/v2', 'stays'), thing('moved.test/v2', 'goes'), thing('own.test/v1', 'b')];
    expect(await Promise.all(refs.map(isThere))).toEqual([true, false, true]);
  });

  test('after a change to immutable fields, unless data would be lost', async () => {
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'a', image: 'a:{{ .Values.v }}' }] } };
    const resources = { requests: { storage: '1Gi' } };
    const claim = inNamespace('v1', 'PersistentVolumeClaim', 'fixed');
    const release = await chart(
      'fixed',
      yaml(
        deployment('fixed', {}, '{{ .Values.v }}'),
        deployment('rolled', { strategy: { type: '{{ .Values.strategy }}' } }),
        object(inNamespace('batch/v1', 'Job', 'fixed'), { spec: { template } }),
        object(map('fixed'), { immutable: true, data: { v: '{{ .Values.v }}' } }),
        object(claim, { spec: { accessModes: ['ReadWriteOnce'], resources, storageClassName: '{{ .Values.class }}' } }),
      ),
    );
    await converge(release, { v: 'one', class: 'a', strategy: 'RollingUpdate' });
    const uids = () => Promise.all([claim, deployment('rolled')].map(async (ref) => (await get(ref)).metadata.uid));
    const before = await uids();
    const values = { v: 'two', class: 'a', strategy: 'Recreate' };
    expect((await converge(release, values)).outcome).toBe('upgraded');
    expect((await get(deployment('fixed'))).spec.selector).toEqual({ matchLabels: { app: 'two' } });
    expect((await get(inNamespace('batch/v1', 'Job', 'fixed'))).spec.template.spec.containers[0].image).toBe('a:two');

    await cluster.kube.delete(map('fixed'));
    await cluster.kube.create(object(map('fixed'), { immutable: true, data: { v: 'mine' } }));
    expect([(await converge(release, values)).outcome, (await get(map('fixed'))).data]).toEqual([
      'repaired',
      { v: 'two' },
    ]);

    expect(await uids()).toEqual(before);

    // A claim is made again only until it is bound. No controller is here to take its finalizer off.
    await cluster.kube.patch(claim, { metadata: { finalizers: null } });
    await converge(release, { ...values, class: 'b' });
    await cluster.kube.patch(claim, { spec: { volumeName: 'fixed' } });
    await expect(converge(release, { ...values, class: 'c' })).rejects.toThrow(
      'PersistentVolumeClaim/default/fixed cannot be changed in place',
    );
    expect([(await get(claim)).spec.storageClassName, await isThere(claim)]).toEqual(['b', true]);
  });

  test('but not at the price of a password that an immutable Secret holds', async () => {
    const secret = inNamespace('v1', 'Secret', 'sealed');
    const stringData = { user: '{{ .Values.user }}', password: '{{ randAlphaNum 20 }}' };
    const release = await chart('sealed', yaml(object(secret, { immutable: true, stringData })));
    await converge(release, { user: 'a' });
    const { data } = await get(secret);
    await expect(converge(release, { user: 'b' })).rejects.toThrow('Secret/default/sealed cannot be changed in place');
    expect((await get(secret)).data).toEqual(data);
    await cluster.kube.patch(secret, { metadata: { annotations: { 'hookline.dev/recreate': 'true' } } });
    await converge(release, { user: 'b' });
    expect((await get(secret)).data.user).toBe(btoa('b'));
  });

  test('while its own aggregated API is down', async () => {
    const service = { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService', name: 'v1.served.test' };
    const spec = { group: 'served.test', version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 };
    const user = thing('served.test/v1', 'user');
    const release = await chart(
      'api',
      yaml(object(service, { spec: { ...spec, service: { name: 'none', namespace: NAMESPACE } } }), object(user)),
      yaml(object(map('backend'), { data: { image: '{{ .Values.image }}' } })),
    );
    try {
      for (const image of ['broken', 'right']) {
        await expect(converge(release, { image })).rejects.toThrow(/^Thing\/default\/user: /);
        expect((await get(map('backend'))).data).toEqual({ image });
      }
      // A CRD stands in for the backend that comes up.
      await cluster.kube.patch(service, { spec: { service: null } });
      await cluster.kube.patch(service, { metadata: { annotations: { 'hookline.dev/ignore-edits': 'true' } } });
      await cluster.kube.create(crd('served.test'));
      await expect.poll(() => converge(release, { image: 'right' }).catch(String)).toMatchObject({ revision: 2 });
      expect(await isThere(user)).toBe(true);
    } finally {
      await cluster.kube.delete(service);
    }
  });

  test('after an uninstall that was stopped half way, without losing what is left', async () => {
    const release = await chart(
      'half',
      yaml(object(map('half-gone')), object(map('half-left'))),
      hook(map('half-seed'), 'post-install'),
    );
    await converge(release);
    const { uid } = (await get(map('half-left'))).metadata;
    await editRecord((await readHistory(release, rig.context))[0]!, { status: 'uninstalling' }, rig.context);
    for (const name of ['half-gone', 'half-seed']) await cluster.kube.delete(map(name));
    expect((await converge(release)).outcome).toBe('installed');
    const now = [
      (await get(map('half-left'))).metadata.uid,
      await isThere(map('half-gone')),
      await isThere(map('half-seed')),
    ];
    expect(now).toEqual([uid, true, true]);
  });

  test('after its own webhook has broken, or objects that its hook needs have gone', async () => {
    const rules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] }];
    const webhook = { name: 'own.hookline.test', sideEffects: 'None', admissionReviewVersions: ['v1'], rules };
    const scope = { objectSelector: { matchLabels: { guarded: 'yes' } } };
    const clientConfig = { service: { name: 'none', namespace: NAMESPACE } };
    const ref = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration', name: 'own' };
    const guarded = object({ ...map('guarded'), labels: { guarded: 'yes' } });
    const account = inNamespace('v1', 'ServiceAccount', 'migrator');
    const migration = `{{ if .Values.migrate }}${hook(map('{{ if lookup `v1` `ServiceAccount` `default` `migrator` }}fine{{ else }}No_Account{{ end }}'), 'pre-upgrade')}{{ end }}`;
    const release = await chart(
      'gate',
      yaml(object(account)),
      when('broken', yaml(object(ref, { webhooks: [{ ...webhook, ...scope, clientConfig }] }))),
      when('fixed', yaml(guarded)),
      migration,
    );
    await converge(release, { broken: true });
    const dryRun = createKube(cluster.transport, { fieldManager: 'test', dryRun: true });
    await expect.poll(() => dryRun.create(guarded).catch(String)).toContain('failed calling webhook');
    await expect
      .poll(() => converge(release, { fixed: true }).catch(String))
      .toMatchObject({ revision: expect.any(Number) });
    expect([await isThere(guarded), await isThere(ref)]).toEqual([true, false]);

    await cluster.kube.delete(account);
    expect((await converge(release, { migrate: true })).outcome).toBe('upgraded');
  });

  test('after a pre-delete hook has failed, or its record is damaged', async () => {
    const release = await chart(
      'stuck',
      configMap('stuck'),
      yaml(object(map('stuck-gone'))),
      hook(map('{{ .Values.name }}'), 'pre-delete'),
    );
    await converge(release, { name: 'Bad_Name' });
    const { uid } = (await get(map('stuck'))).metadata;
    await expect(uninstallRelease(release, context())).rejects.toThrow('Bad_Name');
    expect(await rig.statuses('stuck')).toEqual(['uninstalling']);
    await cluster.kube.delete(map('stuck-gone'));
    expect((await converge(release, { name: 'goodbye' })).outcome).toBe('upgraded');

    await cluster.kube.patch(inNamespace('v1', 'Secret', 'sh.helm.release.v1.stuck.v2'), {
      stringData: { release: '?' },
    });
    expect((await converge(release, { name: 'goodbye' })).outcome).toBe('upgraded');
    expect((await get(map('stuck'))).metadata.uid).toBe(uid);
    await uninstallRelease(release, context());
    expect([await isThere(map('goodbye')), await isThere(map('stuck'))]).toEqual([true, false]);
  });
});

test('a release is upgraded for what its hooks would do, and not for its revision, chance or the time', async () => {
  const data = {
    revision: '{{ .Release.Revision }} {{ .Release.IsInstall }}',
    conf: 'seen={{ len (lookup `v1` `Namespace` `` `default`) }}\ntoken={{ randAlphaNum 20 }}\n',
    time: '{{ now | unixEpoch }}',
  };
  const migration = hook(map('migration'), 'pre-install,pre-upgrade', { data: { schema: '{{ .Values.schema }}' } });
  const steady = yaml(object(map('steady'), { data }));
  const release = await rig.release('steady', {
    'Chart.yaml': 'apiVersion: v2\nname: steady\nversion: 1.0.0\n',
    'templates/all.yaml': steady + migration + hook(map('test-{{ randAlpha 9 | lower }}'), 'test'),
  });
  await rig.byHand('install', 'steady', release.chartDir, '--set=schema=one');
  const adopted = { ...release, adopt: true };
  expect(await converge(adopted, { schema: 'one' })).toMatchObject({ revision: 1 });

  await rig.release('steady', { 'templates/all.yaml': steady.replace(/\\ntoken=[^\\]*/, '') + migration });
  const plan = await planRelease({ ...release, values: { schema: 'two' } }, context());
  expect(plan.changes.map(({ ref }) => ref.name)).toContain('migration');
  expect(await converge(release, { schema: 'two' })).toMatchObject({ outcome: 'upgraded', revision: 2 });
  expect((await get(map('migration'))).data).toEqual({ schema: 'two' });
  expect(await converge(release, { schema: 'two' })).toMatchObject({ outcome: 'kept', revision: 2 });
});

test('a chart with random parts is not upgraded for a new kind in the cluster, or for the label of an older Hookline', async () => {
  const data = {
    kube: '{{ .Capabilities.KubeVersion.Major }}',
    key: '{{ randAlphaNum 20 }}',
    at: '{{ now | unixEpoch | b64enc }}',
  };
  const release = await chart('able', yaml(object(map('able'), { data })));
  await converge(release);
  const [first] = await readHistory(release, rig.context);
  await editRecord(first!, { inputs: 'digestOfOtherKinds' }, rig.context);
  expect(await converge(release)).toMatchObject({ outcome: 'kept', revision: 1 });
  await cluster.kube.create(crd('able.test'));
  await expect.poll(() => isReleaseKept(release, context())).toBe(false);
  expect(await converge(release)).toMatchObject({ outcome: 'kept', revision: 1 });
});

test('a chart that looks its own objects up is upgraded only when someone has edited them', async () => {
  const count = '{{ dig `data` `count` 0 (lookup `v1` `ConfigMap` `default` `counter`) | add1 }}';
  const once = yaml(object(inNamespace('v1', 'Secret', 'once'), { stringData: { key: '{{ randAlphaNum 20 }}' } }));
  const release = await chart(
    'mirror',
    yaml(object(map('counter'), { data: { count } })),
    `{{ if not (lookup "v1" "Secret" "default" "once") }}\n${once}{{ end }}`,
  );
  await converge(release);
  expect(await converge(release)).toMatchObject({ outcome: 'kept', revision: 1 });
  await cluster.kube.patch(map('counter'), { data: { count: '7' } });
  expect((await planRelease(release, context())).action).toBe('upgrade');
});

test("a field is no longer put back once the module's hooks have removed it again", async () => {
  const release = await chart('trim', yaml(object(map('trim'), { data: { hook: 'a', person: 'a' } })));
  const edit = (data: object) => as('kubectl-patch').patch(map('trim'), { data });
  await converge(release);
  for (const data of [{ hook: 'b' }, { hook: null }]) {
    await edit(data);
    const { outcome, drift } = await converge(release);
    expect(outcome).toBe('repaired');
    await edit(data);
    await acceptRemovals(release, drift, context());
  }
  expect((await converge(release)).outcome).toBe('kept');
  await edit({ person: null });
  expect((await converge(release)).outcome).toBe('repaired');
});

test("an upgrade keeps an autoscaler's replicas, and a repair keeps what the project's own hooks have set", async () => {
  const app = deployment('scaled', { replicas: 2 }, 'scaled', { image: 'app:{{ .Values.tag }}' });
  const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'scaled' };
  const scaler = object(inNamespace('autoscaling/v2', 'HorizontalPodAutoscaler', 'scaled'), {
    spec: { maxReplicas: 9, scaleTargetRef },
  });
  const note = hook(map('scaled-note'), 'post-upgrade', { data: { tag: '{{ .Values.tag }}' } });
  const release = await chart('scaled', yaml(app), note, when('auto', yaml(scaler)));
  await converge(release, { tag: 1, auto: true });
  await as('kube-controller-manager').patch(app, { spec: { replicas: 7 } }, { subresource: 'scale' });
  const writes: object[] = [];
  await convergeRelease(
    { ...release, values: { tag: 2, auto: true } },
    context({ onWrite: (each) => writes.push(each) }),
  );
  expect(writes).toMatchObject([
    { verb: 'helm upgrade', ref: { kind: 'Deployment' }, fields: ['spec.template.spec.containers[0].image'] },
  ]);
  const { metadata, spec } = await get(app);
  expect([spec.replicas, spec.template.spec.containers[0].image]).toEqual([7, 'app:2']);
  expect((await get(map('scaled-note'))).data).toEqual({ tag: '2' });

  const patch = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'mirror/app:2' }] as const;
  await as('hookline-scaled/hooks/mirror').patch(app, patch);
  expect((await converge(release, { tag: 2, auto: true, unused: 1 })).outcome).toBe('kept');
  expect((await get(app)).metadata.generation).toBe(metadata.generation + 1);

  await converge(release, { tag: 2 });
  expect((await get(app)).spec.replicas).toBe(2);
});

describe('a CRD', () => {
  async function apply(module: string, wanted: object, changes = {}) {
    await rig.folder.write({ [`${module}.yaml`]: JSON.stringify(wanted) });
    const files = [join(rig.folder.dir, `${module}.yaml`)];
    const drift = await applyCrds(files, context(changes), module);
    expect(await areCrdsKept(files, context(changes), module)).toBe(true);
    return drift.flatMap(({ fields }) => fields);
  }

  test("loses what its file has lost, keeps what others have set, and stays one module's", async () => {
    const ref = definition('things.edited.test');
    const size = { type: 'integer', 'x-doc-example': 1 };
    const first = [version('v1', true, { size: { ...size, maximum: 5 } })];
    await apply('a', crd('edited.test', first, { shortNames: ['th'] }, { labels: { old: 'yes' } }));
    const clientConfig = { service: { name: 'convert', namespace: NAMESPACE } };
    const conversion = { strategy: 'Webhook', webhook: { clientConfig, conversionReviewVersions: ['v1'] } };
    await as('operator').patch(ref, { metadata: { labels: { theirs: 'yes' } }, spec: { conversion } });

    expect(await apply('a', crd('edited.test', [version('v1', true, { size })]))).toEqual([
      'metadata.labels.old',
      'spec.names.shortNames',
      'spec.versions[0].schema.openAPIV3Schema.properties.size.maximum',
    ]);
    expect(await get(ref)).toMatchObject({ metadata: { labels: { theirs: 'yes' } }, spec: { conversion } });

    const other = crd('edited.test', [version('v1', true, {})]);
    expect(await apply('b', other, { shipsCrd: async () => true })).toEqual([]);
    expect(rig.logs.at(-1)).toContain('is left to the module a');
    expect(await apply('b', other, { shipsCrd: async () => false })).toHaveLength(1);
    await as('operator').patch(ref, { spec: { conversion: null } });
  });

  test('loses a stored version once its objects have been stored again', async () => {
    const ref = definition('things.stored.test');
    await apply('c', crd('stored.test', [version('v1')]));
    await cluster.kube.create(object(thing('stored.test/v1', 'old'), { size: 3 }));
    const next = crd('stored.test', [version('v2')]);
    const state = async () => {
      const { spec, status } = await get(ref);
      return [spec.versions.map(({ name, served }) => `${name} ${served}`), status.storedVersions];
    };

    const narrow = { ...version('v2'), schema: { openAPIV3Schema: { type: 'object' } } };
    await expect(apply('c', crd('stored.test', [narrow]))).rejects.toThrow(
      'without v1, Thing/default/old would lose size',
    );

    // As without the right to list the objects.
    const transport = {
      json: (request) => cluster.transport.json(request),
      open: () => Promise.reject(new KubeError({ code: 403, message: 'no' })),
    };
    await apply('c', next, { transport });
    expect(await state()).toEqual([
      ['v2 true', 'v1 false'],
      ['v1', 'v2'],
    ]);
    expect(rig.logs.at(-1)).toContain('v1 stays in it, unserved');

    await apply('c', next);
    expect(await state()).toEqual([['v2 true'], ['v2']]);
    expect(await get(thing('stored.test/v2', 'old'))).toMatchObject({ size: 3 });
  });

  test('of a subchart is installed before the objects of its kind, and takes nothing from a newer one', async () => {
    const newer = crd('newer.test', [version('v1', false), version('v2')]);
    await cluster.kube.create(newer);
    const release = await rig.release('parent', {
      'charts/sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
      'charts/sub/crds/thing.json': JSON.stringify(crd('sub.test')),
      'charts/sub/crds/older.json': JSON.stringify(crd('newer.test')),
      'templates/thing.yaml': yaml(object(thing('sub.test/v1', 'first'))),
    });
    expect((await planRelease(release, context())).changes).toHaveLength(2);
    await converge(release);
    expect(await isThere(thing('sub.test/v1', 'first'))).toBe(true);
    await converge(release);
    expect((await get(newer)).spec.versions).toHaveLength(2);
  });
});
