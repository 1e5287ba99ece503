import { expect, test } from 'vitest';
import { formatFault } from '../../../compiler/faults.ts';
import { customKindsOf } from '../../../engines/addons/build/charts/chart-contents.ts';
import { isGranted, needsOfObjects } from '../../../engines/addons/build/charts/needs.ts';
import { isNewer } from '../../../engines/addons/build/charts/source.ts';
import { enabledModulesWarnings, independentModules } from '../../../engines/addons/build/global-readers.ts';
import { checkedSectionOf, withPatches } from '../../../engines/addons/common/values.ts';
import { unpackChart } from '../../../engines/addons/helm/chart-files.ts';
import { whatItLacks } from '../../../engines/addons/helm/readiness.ts';
import { noteWriters, withoutLeftBehind } from '../../../engines/addons/run/removed-hooks.ts';
import { faultsOf, inputsFor, read, SCRIPT } from '../values/support.ts';
import { pack } from './pack.ts';

const chart = (name: string) => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`;
const warningsOf = async (files: Parameters<typeof read>[0]) => (await read(files)).warnings.map(formatFault);

test.each([
  ['{ repository: "https://a.test", name: a, version: 1.16 }', 'chart.version: must be one whole version'],
  ['{ repository: "https://a.test", name: a, version: ^1.0.0 }', 'chart.version: must be one whole version'],
  ['{ repository: "https://a.test", name: a }', 'chart.version: is missing'],
  ['{ repository: jetstack, name: a, version: 1.0.0 }', 'chart.repository: must be a URL'],
  ['{ repository: "https://ada:secret@a.test", name: a, version: 1.0.0 }', 'chart.repository: holds a login'],
  ['{ repository: "https://a.test", name: --help, version: 1.0.0 }', 'chart.name: must be the bare name'],
  ['{ path: ../b }', 'chart.path: must name a folder'],
  ['{ path: chart, name: a }', 'chart.name: cannot go with path'],
  ['{ path: chart }', 'chart: modules/a/chart has no Chart.yaml'],
])('chart: %s is refused', async (source, message) => {
  expect(await faultsOf({ 'a/hookline.yaml': `chart: ${source}` })).toEqual([expect.stringContaining(message)]);
});

test('an archive that is no chart, or that reaches outside its folder, is refused', () => {
  expect(() => unpackChart(Buffer.from('<html>'))).toThrow('not a gzipped archive');
  expect(() => unpackChart(pack('a', { 'values.yaml': '' }))).toThrow('no Chart.yaml');
  expect(() => unpackChart(pack('a', { 'Chart.yaml': '', 'x/../../b': '' }))).toThrow("outside the chart's folder");
});

test('a chart.yaml in lower case is ignored beside templates, and refused where it would be the whole chart', async () => {
  const said = ['modules/a/chart.yaml: is not read under this name: rename it to Chart.yaml'];
  expect(await warningsOf({ 'a/chart.yaml': chart('a'), 'a/templates/a.yaml': '' })).toEqual(said);
  expect(await faultsOf({ 'a/chart.yaml': chart('a') })).toEqual(said);
});

test.each([
  ['a plain chart', { 'my-app/templates/a.yaml': '{{ .Values.size }}' }, true],
  ['a wrapper', { 'my-app/charts/a.tgz': pack('my-app', { 'Chart.yaml': chart('my-app') }) }, true],
  ['a chart that reads them', { 'my-app/templates/a.yaml': '{{ .Values.size }}{{ .Values.myApp.size }}' }, false],
  ['a chart that shows all values', { 'my-app/templates/a.yaml': '{{ .Values.a }}{{ toYaml .Values }}' }, false],
  ['a module with hooks', { 'my-app/templates/a.yaml': '{{ .Values.size }}', 'my-app/hooks/a': SCRIPT }, false],
  [
    'a wrapper with an alias',
    {
      'my-app/Chart.yaml': `${chart('a')}dependencies: [{ name: b, alias: myApp }]`,
      'my-app/charts/b/Chart.yaml': chart('b'),
    },
    false,
  ],
])("a module's values, given to %s", async (_, files, areIgnored) => {
  const warnings = await warningsOf({ 'values.yaml': 'myApp: { size: 1 }', 'my-app/Chart.yaml': chart('a'), ...files });
  expect(warnings).toEqual(areIgnored ? [expect.stringContaining('modules/values.yaml: myApp: is ignored')] : []);
});

test('the CRDs of packed subcharts are found, however they are indented', async () => {
  const crd = (plural: string, gap: string) =>
    `kind: CustomResourceDefinition\nmetadata: { name: ${plural}.a.test }\nspec:\n${gap}group: a.test\n${gap}names:\n${gap + gap}kind: A\n${gap + gap}plural: ${plural}\n`;
  const inner = pack('c', { 'Chart.yaml': chart('c'), 'crds/wide.yaml': crd('wides', ' '.repeat(6)) });
  const { set, files } = await read({
    'a/Chart.yaml': chart('a'),
    'a/charts/b.tgz': pack('b', { 'Chart.yaml': chart('b'), 'crds/a.yaml': crd('as', '  '), 'charts/c.tgz': inner }),
  });
  expect(customKindsOf(set.modules[0]!, files).map(({ name }) => name)).toEqual(['as.a.test', 'wides.a.test']);
});

test('a role that grants a URL takes escalate and bind, and any other takes its own rights', () => {
  const apiVersion = 'rbac.authorization.k8s.io/v1';
  const toManage = { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'create', 'patch', 'delete'] };
  const lacking = (rule: object, verbs: string[] = []) =>
    needsOfObjects(
      [
        { apiVersion, kind: 'ClusterRole', metadata: { name: 'a' }, rules: [rule] },
        {
          apiVersion,
          kind: 'ClusterRoleBinding',
          metadata: { name: 'a' },
          roleRef: { kind: 'ClusterRole', name: 'a' },
        },
      ],
      'home',
      [],
    )
      .filter((need) => !isGranted(need, [{ ...toManage, verbs: [...toManage.verbs, ...verbs] }]))
      .map(({ verb, resource }) => `${verb} ${resource}`);
  const pods = { apiGroups: [''], resources: ['pods'], verbs: ['list'] };
  expect(lacking({ nonResourceURLs: ['/metrics'], verbs: ['get'] })).toEqual([
    'escalate clusterroles',
    'bind clusterroles',
  ]);
  expect([lacking(pods), lacking(pods, ['escalate', 'bind'])]).toEqual([['list pods'], []]);
});

test.each([
  ['1.10.0', '1.9.0', true],
  ['v1.2.0', '1.2.0', false],
  ['2.0.0', '2.0.0-rc.1', true],
  ['2.0.0', '2.0.0+a-b', false],
  ['1.9.0', '2.0.0-rc.1', false],
])('%s is newer than %s: %s', (release, than, expected) => {
  expect(isNewer(release, than)).toBe(expected);
});

const condition = (type: string) => ({ conditions: [{ type, status: 'True' }] });

test.each([
  [
    'Deployment',
    { replicas: 2 },
    { replicas: 2, updatedReplicas: 1, availableReplicas: 2 },
    'has 1 of 2 Pods up to date',
  ],
  [
    'Deployment',
    { replicas: 1 },
    { replicas: 2, updatedReplicas: 1, availableReplicas: 1 },
    'still has 1 of its old Pods',
  ],
  ['Deployment', { replicas: 0 }, {}, undefined],
  ['StatefulSet', { replicas: 2 }, { updatedReplicas: 2, readyReplicas: 1 }, 'has 1 of 2 Pods ready'],
  ['StatefulSet', { replicas: 2, updateStrategy: { type: 'OnDelete' } }, { readyReplicas: 2 }, undefined],
  [
    'StatefulSet',
    { replicas: 2, updateStrategy: { rollingUpdate: { partition: 1 } } },
    { readyReplicas: 2, updatedReplicas: 1 },
    undefined,
  ],
  ['DaemonSet', {}, { desiredNumberScheduled: 3, updatedNumberScheduled: 3 }, 'has 0 of 3 Pods available'],
  ['Job', {}, {}, 'has not finished'],
  ['Job', {}, condition('Failed'), 'has failed'],
  ['Job', {}, condition('Complete'), undefined],
  ['Pod', {}, condition('Initialized'), 'is not ready'],
  ['Pod', {}, condition('Ready'), undefined],
])('a %s with %j and %j', (kind, spec, status, lack) => {
  const apiVersion = { Job: 'batch/v1', Pod: 'v1' }[kind] ?? 'apps/v1';
  expect(whatItLacks({ apiVersion, kind, metadata: { name: 'a' }, spec, status })).toBe(lack);
});

test('a module depends on the global hooks if it reads their values, or they name its flag', async () => {
  const { set, files } = await read({
    'global-hooks/find*': '#!/bin/sh\necho /flaggedEnabled',
    'alone/templates/a.yaml': '{{ .Values.alone.size }}',
    'flagged/templates/a.yaml': '',
    'reader/templates/a.yaml': '{{ .Values.global.enabledModules }}',
    'shower/templates/a.yaml': '{{ .Values | toJson }}',
    'plain/hookline.yaml': 'chart: { path: chart }',
    'plain/chart/Chart.yaml': chart('a'),
    'plain/chart/templates/a.yaml': '{{ .Values.global.image }}',
  });
  expect(independentModules(set, files, new Map())).toEqual(['alone', 'plain']);
  expect(enabledModulesWarnings(set, files)).toMatchObject([{ file: 'modules/reader/templates/a.yaml' }]);
});

test('a stored value stays while any hook that wrote it does, or if its writer is not known', async () => {
  const { inputs, named } = await inputsFor({ 'app/hooks/stays': SCRIPT });
  const add = (path: string, value: unknown) => ({ op: 'add', path: `/app/${path}`, value }) as const;
  let record = { patches: [add('old', 1)], shelved: [], writers: undefined };
  for (const [hook, operation] of [
    ['gone', add('internal', { plain: 1 })],
    ['stays', add('internal/own', 2)],
    ['stays', add('shared', 3)],
    ['gone', add('shared', 3)],
    ['stays', add('taken', 4)],
    ['gone', add('taken', 5)],
  ]) {
    const patches = [...record.patches.filter(({ path }) => path !== operation.path), operation];
    record = { ...record, patches, writers: noteWriters(record, `hooks/${hook}`, [operation], patches) };
  }
  const scope = named('app');
  const { patches } = withoutLeftBehind(withPatches(inputs, scope, record.patches), scope, record.writers);
  expect(checkedSectionOf(withPatches(inputs, scope, patches), scope)).toEqual({
    old: 1,
    internal: { own: 2 },
    shared: 3,
  });
});
