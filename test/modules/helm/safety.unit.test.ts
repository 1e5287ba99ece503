import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { KubeError } from '../../../core/kube/errors.ts';
import { isPartOf, removals } from '../../../engines/addons/helm/compare.ts';
import { firstOccupant } from '../../../engines/addons/helm/contents.ts';
import { editManifest } from '../../../engines/addons/helm/edit-manifest.ts';
import { isMadeByHelm, withCededValues } from '../../../engines/addons/helm/field-owners.ts';
import { prunedField } from '../../../engines/addons/helm/pruning.ts';
import { isImmutableError, safePropagation } from '../../../engines/addons/helm/recreate.ts';
import { revisionsInForce } from '../../../engines/addons/helm/release-state.ts';
import { isSameButForChance, isSameRendering } from '../../../engines/addons/helm/same-rendering.ts';
import { subchartCrds } from '../../../engines/addons/helm/subchart-crds.ts';
import { signKubectl } from '../../../engines/shell/run/signed-kubectl.ts';
import { createProject } from '../../support/project.ts';

const release = { name: 'web', namespace: 'hookline', owner: 'prod' };
const object = (kind: string, rest = {}, metadata = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'web', ...metadata },
  ...rest,
});

test.each([
  ['superseded deployed failed failed', 'deployed failed failed'],
  ['superseded superseded failed', 'superseded failed'],
  ['failed failed', 'failed failed'],
  ['superseded uninstalled', ''],
  ['deployed failed uninstalling', 'deployed failed uninstalling'],
])('of the revisions "%s", "%s" may have objects', (all, inForce) => {
  const history = all.split(' ').map((status) => ({ status }));
  expect(
    revisionsInForce(history)
      .map(({ status }) => status)
      .join(' '),
  ).toBe(inForce);
});

test('a namespace is empty but for what goes anyway, what that owns, and what every namespace has', () => {
  const item = (kind: string, name: string, ...owners: string[]) =>
    object(kind, {}, { name, uid: name, ownerReferences: owners.map((uid) => ({ uid })) });
  const contents = [
    item('Deployment', 'app'),
    item('ReplicaSet', 'set', 'app'),
    item('Pod', 'pod', 'set'),
    item('ServiceAccount', 'default'),
    item('Event', 'started'),
  ];
  const occupant = (...more) => firstOccupant([...contents, ...more], new Set(['app']))?.metadata.name;
  expect(occupant()).toBeUndefined();
  expect(occupant(item('PersistentVolumeClaim', 'data'))).toBe('data');
  expect(occupant(item('Secret', 'shared', 'app', 'elsewhere'))).toBe('shared');
  expect(occupant(item('Secret', 'a', 'b'), item('Secret', 'b', 'a'))).toBe('a');
});

test('a stored manifest is edited without touching its other documents', () => {
  const text = (name: string) =>
    `---\n# Source: ${name}.yaml\napiVersion: v1 # as typed\nkind: A\nmetadata: {name: ${name}}\n`;
  const edit = (each) => ({ one: undefined, two: { ...each, apiVersion: 'v2' }, twofold: each })[each.metadata.name];
  expect(editManifest(['one', 'two', 'twofold', 'four'].map(text).join(''), ['one', 'two'], edit)).toBe(
    `---\n# Source: two.yaml\n{"apiVersion":"v2","kind":"A","metadata":{"name":"two"}}\n${text('twofold')}${text('four')}`,
  );
});

test.each([
  [{ a: 1, b: { c: 1, d: 1 } }, { a: 2, b: { c: 1 } }, { b: { d: null } }],
  [{ labels: { a: '1' }, empty: null }, {}, { labels: { a: null } }],
  [{ env: [{ name: 'a' }, { name: 'b' }] }, { env: [{ name: 'b' }] }, { env: [{ name: 'b' }] }],
  [{ env: [{ name: 'b', value: 1 }] }, { env: [{ name: 'a' }, { name: 'b', value: 2 }] }, undefined],
])('from %j to %j, %j is taken away', (from, to, patch) => expect(removals(from, to)).toEqual(patch));

test.each([
  [{ list: [{ a: 1 }] }, true],
  [{ list: [{ a: 2 }] }, false],
  [{ other: 1 }, false],
])('%j is what is left after a removal: %s', (part, isLeft) => {
  expect(isPartOf(part, { key: 1, list: [{ b: 1 }, { a: 1, c: 1 }] })).toBe(isLeft);
});

test.each([
  [
    { spec: { size: 1, items: [{ name: 'a' }], labels: { any: 'a' }, free: { a: { b: 1 } } }, status: { a: 1 } },
    undefined,
  ],
  [{ spec: { mode: 'fast', limits: { cpu: 1 } } }, undefined],
  [{ spec: { mode: 'slow' } }, 'spec.mode'],
  [{ spec: { limits: { cpu: 2 } } }, 'spec.limits.cpu'],
  [{ spec: { items: [{ name: 'a' }, { colour: 'red' }] } }, 'spec.items[1].colour'],
])("in a CRD's next version, %j loses %s", (fields, path) => {
  const schema = (properties: object) => ({ properties: { spec: { properties } } });
  const before = schema({ mode: { default: 'fast' }, limits: { default: {}, properties: { cpu: { default: 1 } } } });
  const after = schema({
    size: {},
    items: { items: { properties: { name: {} } } },
    labels: { additionalProperties: { type: 'string' } },
    free: { 'x-kubernetes-preserve-unknown-fields': true },
  });
  expect(prunedField(object('Thing', fields), before, after)).toBe(path);
});

describe('two renderings', () => {
  const rendering = (data: object, hooks: object[] = [], metadata = {}) => ({
    objects: [object('ConfigMap', { data }, metadata)],
    hooks,
  });
  const job = (events: string[], image: string) => ({
    events,
    path: 'job.yaml',
    manifest: JSON.stringify({ apiVersion: 'batch/v1', kind: 'Job', metadata: { generateName: 'job-' }, image }),
  });

  test.each([
    ['pre-upgrade', false],
    ['pre-delete', false],
    ['post-install', true],
    ['test', true],
  ])('whose %s hook differs are the same: %s', (event, isSame) => {
    expect(isSameRendering(rendering({}, [job([event], 'a')]), rendering({}, [job([event], 'b')]), release)).toBe(
      isSame,
    );
  });

  test("are the same with and without addon-operator's label", () => {
    expect(isSameRendering(rendering({}, [], { labels: { heritage: 'addon-operator' } }), rendering({}), release)).toBe(
      true,
    );
  });

  test.each([
    [{ key: 'x', seen: '1' }, { key: 'y', seen: '1' }, { key: 'z', seen: '1' }, true],
    [{ key: 'x', seen: '0' }, { key: 'y', seen: '1' }, { key: 'z', seen: '1' }, false],
    [{ seen: '1' }, { key: 'y', seen: '1' }, { key: 'z', seen: '1' }, false],
    [{ conf: 'key=x\nseen=0' }, { conf: 'key=y\nseen=1' }, { conf: 'key=z\nseen=1' }, false],
    [{ pem: 'x\nx\nx' }, { pem: 'y\ny' }, { pem: 'z\nz' }, true],
    [{ at: '2030-01-01T10:00' }, { at: '2030-01-02T11:30' }, { at: '2030-01-02T11:30' }, true],
    [{ at: '1900000000' }, { at: '1900000500' }, { at: '1900000500' }, true],
  ])('%j, then %j and %j, differ only by chance or the clock: %s', (stored, first, second, isSame) => {
    expect(isSameButForChance(rendering(stored), [rendering(first), rendering(second)], release, true)).toBe(isSame);
  });
});

describe('an upgrade', () => {
  const scaler = object('HorizontalPodAutoscaler', { spec: { scaleTargetRef: { kind: 'Deployment', name: 'web' } } });
  const app = (replicas?: number, metadata = {}) => object('Deployment', { spec: { replicas } }, metadata);

  test.each([
    ["the chart's autoscaler", 2, 2, [scaler], [scaler], 'hpa', 7],
    ["the chart's autoscaler and another number", 2, 3, [scaler], [scaler], 'hpa', 7],
    ['a new autoscaler in place of the number', 7, undefined, [], [scaler], 'helm', 7],
    ['an autoscaler that the chart has dropped', 2, 2, [scaler], [], 'hpa', 2],
    ["someone else's autoscaler", 2, 2, [], [], 'hpa', 7],
    ["someone else's autoscaler and another number", 2, 3, [], [], 'hpa', 3],
    ['a person who has scaled it', 2, 2, [scaler], [scaler], 'kubectl', 2],
  ])('of 7 replicas with %s', (_, old, coming, from, to, manager, expected) => {
    const fieldsV1 = { 'f:spec': { 'f:replicas': {} } };
    const live = app(7, {
      managedFields: [{ manager, fieldsV1, subresource: manager === 'helm' ? undefined : 'scale' }],
    });
    expect(withCededValues(app(coming), live, { before: app(old), from, to }).spec).toEqual({ replicas: expected });
  });

  test('keeps an injected CA and aggregated rules', () => {
    const kept = (wanted: object, live: object) =>
      withCededValues(object('A', wanted), object('A', live), { before: undefined, from: [], to: [] });
    const webhooks = (...bundles: string[][]) => ({
      webhooks: bundles.map(([name, caBundle]) => ({ name, caBundle })),
    });
    expect(kept(webhooks(['a', 'Cg=='], ['b', 'own']), webhooks(['b', 'old'], ['a', 'ca']))).toMatchObject(
      webhooks(['a', 'ca'], ['b', 'own']),
    );
    expect(kept({ aggregationRule: {}, rules: [] }, { aggregationRule: {}, rules: [1] }).rules).toEqual([1]);
  });
});

describe('an object with an immutable field', () => {
  const set = (selector: string, whenDeleted: string, replicas: number) =>
    object('StatefulSet', {
      spec: { selector, persistentVolumeClaimRetentionPolicy: { whenDeleted } },
      status: { replicas },
    });
  const marked = (value: string) => ({ annotations: { 'hookline.dev/recreate': value } });
  const pending = { status: { phase: 'Pending' } };
  const edited = { managedFields: [{ manager: 'operator', fieldsV1: { 'f:data': {} } }] };

  test.each([
    ['a Deployment', object('Deployment'), 'Background'],
    ['a Deployment that is marked', object('Deployment', {}, marked('false')), undefined],
    ['a claim', object('PersistentVolumeClaim'), undefined],
    ['a claim that waits for a volume', object('PersistentVolumeClaim', pending), 'Background'],
    [
      'one that names its volume',
      object('PersistentVolumeClaim', { ...pending, spec: { volumeName: 'a' } }),
      undefined,
    ],
    ['a claim that is marked', object('PersistentVolumeClaim', {}, marked('true')), 'Background'],
    ['a namespace that is marked', object('Namespace', {}, marked('true')), undefined],
    ['a custom resource', object('Service', { apiVersion: 'serving.knative.dev/v1' }), undefined],
    ['a load balancer', object('Service', { spec: { type: 'LoadBalancer' } }), undefined],
    ["a Secret with another's key", object('Secret', { data: { theirs: '' } }, edited), undefined],
    ['a running StatefulSet', set('same', 'Retain', 2), 'Orphan'],
    ['a StatefulSet with another selector', set('old', 'Retain', 2), 'Background'],
    ['such a one that owns its claims', set('old', 'Delete', 2), undefined],
  ])('is replaced, or not, if it is %s', (_, live, propagation) => {
    expect(safePropagation(object(live.kind, { spec: { selector: 'same' } }), live)).toBe(propagation);
  });

  test.each([
    ['helm', true],
    ['addon-operator', true],
    ['kubectl-replace', false],
  ])('that %s has made is as a webhook wants it: %s', (manager, isKept) => {
    const fieldsV1 = { 'f:metadata': { 'f:annotations': { 'f:meta.helm.sh/release-name': {} } } };
    expect(isMadeByHelm(object('Job', {}, { managedFields: [{ manager, fieldsV1 }] }))).toBe(isKept);
  });

  test('is not one whose update a policy refuses', () => {
    const message = `deployments.apps "web" is forbidden: ValidatingAdmissionPolicy 'a' denied request: it is immutable`;
    expect(isImmutableError(new KubeError({ code: 422, message }))).toBe(false);
  });
});

describe("a chart's subcharts", () => {
  const crd = (name: string) => `kind: CustomResourceDefinition\nmetadata: {name: ${name}}\n`;
  const files = {
    'Chart.yaml': `dependencies:
      - { name: a, condition: "missing.enabled,a.enabled" }
      - { name: b, alias: bee, condition: bee.enabled, tags: [extra] }`,
    'crds/own.yaml': crd('own'),
    'charts/a-1.0.0.tgz/Chart.yaml': 'name: a\ndependencies: [{ name: deep, condition: global.deep }]',
    'charts/a-1.0.0.tgz/values.yaml': 'enabled: false',
    'charts/a-1.0.0.tgz/crds/all.YML': `\uFEFF${crd('a')}---\n${crd('own')}`.replaceAll('\n', '\r\n'),
    'charts/a-1.0.0.tgz/charts/deep/Chart.yaml': 'name: deep',
    'charts/a-1.0.0.tgz/charts/deep/crds/more/deep.yaml': crd('deep'),
    'charts/b/Chart.yaml': 'name: b',
    'charts/b/crds/b.yaml': crd('b'),
    'charts/b/crds/README.md': 'Not: a: CRD',
    'charts/unlisted/Chart.yaml': 'name: unlisted',
    'charts/unlisted/crds/c.yaml': crd('c'),
  };
  const buffers = new Map(Object.entries(files).map(([path, text]) => [path, Buffer.from(text)]));

  test.each([
    [{}, 'b c'],
    [{ a: { enabled: true } }, 'a deep b c'],
    [{ a: { enabled: true }, global: { deep: false } }, 'a b c'],
    [{ tags: { extra: false } }, 'c'],
    [{ tags: { extra: false }, bee: { enabled: true } }, 'b c'],
  ])('with %j have the CRDs %s', (values, names) => {
    expect(
      subchartCrds(buffers, values)
        .map(({ metadata }) => metadata.name)
        .join(' '),
    ).toBe(names);
  });
});

test("a hook's kubectl names Hookline as the field manager of its edits", async () => {
  const { dir } = await createProject({ "it's/kubectl": '#!/bin/sh\necho "$*"\n', 'first/.keep': '' });
  chmodSync(join(dir, "it's/kubectl"), 0o755);
  const PATH = [join(dir, "it's"), process.env.PATH].join(delimiter);
  signKubectl({ dir, root: dir, interpreterDir: join(dir, 'first'), toolDirs: [] }, { PATH });
  const run = (line: string) => execFileSync(join(dir, 'first/kubectl'), line.split(' ')).toString().trim();
  const flag = '--field-manager=hookline.kubectl';
  for (const line of [
    '-n get patch deploy a',
    '--context=a -nb set image deploy/a a=b',
    'apply --server-side --force-conflicts',
  ]) {
    expect(run(line)).toBe(`${line} ${flag}`);
  }
  expect(run('set env deploy/a -- A=b')).toBe(`set env deploy/a ${flag} -- A=b`);
  for (const line of [
    '-n patch get pods',
    'exec a -- kubectl patch',
    'apply --server-side',
    'label a --field-manager=me',
  ]) {
    expect(run(line)).toBe(line);
  }
  signKubectl({ dir, root: dir, interpreterDir: join(dir, 'first'), toolDirs: [] }, { PATH }, { signsApplies: false });
  expect(['apply', 'apply --server-side --force-conflicts'].map((line) => run(line).includes(flag))).toEqual([
    true,
    false,
  ]);
});
