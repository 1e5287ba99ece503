import { describe, expect, test } from 'vitest';
import { formatFault } from '../../compiler/faults.ts';
import { rulesToRead } from '../../engines/shell/build/hook-spec.ts';
import { parseConfig } from '../../engines/shell/build/parse-config.ts';
import { rulesInFiles } from '../../engines/shell/build/rbac-files.ts';
import { v1 } from './support.ts';

const parse = (config) => parseConfig('h', typeof config === 'string' ? config : JSON.stringify(config));
const watching = (...kubernetes) => v1({ kubernetes: kubernetes.map((binding) => ({ kind: 'Pod', ...binding })) });
const firstOf = async (config) => (await parse(config)).config.bindings[0];

describe('--config', () => {
  test.each([
    [
      'indented YAML',
      '  configVersion: v1\n  kubernetes:\n  - kind: Pod # all\n    allowFailure: yes\n    jqFilter: .\n',
    ],
    [
      'CRLF and a BOM',
      '\uFEFF---\r\nconfigVersion: v1\r\nkubernetes:\r\n- {kind: po, allowFailure: On, jqFilter: .}\r\n',
    ],
    ['CR alone', '# pods\rconfigVersion: v1\rkubernetes: [{kind: Pod, allowFailure: true, jqFilter: .}]\r'],
    [
      'tabs and commas',
      '{\n\t"configVersion":\t"v1",\n\t"kubernetes": [{"kind":"PODS","allowFailure":true,"jqFilter":".",},],\n}',
    ],
    [
      'a repeated key and a second document',
      'configVersion: v1\nschedule:\nkubernetes: [{kind: x, kind: pod, allowFailure: y, jqFilter: .}]\n---\nother: 1',
    ],
  ])('reads %s', async (_, text) => {
    const resource = { apiVersion: 'v1', kind: 'Pod', plural: 'pods' };
    expect(await firstOf(text)).toMatchObject({
      name: 'kubernetes',
      allowFailure: true,
      watch: { resource, changes: '.' },
    });
  });

  test.each([
    ['Starting up\n{"onStartup": 1}', '--config: prints "Starting up" before its configuration'],
    ['Starting up\nconfigVersion: v1\nonStartup: 1', '--config: prints "Starting up" before its configuration'],
    ['INFO: starting\n{"onStartup": 1}', '--config: prints "INFO: starting" before its configuration'],
    ['{"onStartup": 1', '--config: prints neither JSON nor YAML'],
    ['configVersion:\u00A0v1\nonStartup: 1', 'no-break space'],
    ['hello', '--config: does not print an object'],
    [v1({}), '--config: has no binding'],
    [{ configVersion: 'v0', onStartup: 1 }, 'configVersion: must be "v1"'],
    [{ kubernetes: [] }, 'configVersion: is missing'],
    [v1({ onKubernetesEvent: [] }), 'onKubernetesEvent: is the old form'],
    [{ kubernetesMutating: [] }, 'configVersion: is missing: kubernetesMutating needs'],
    [v1({ onStartup: 1.5 }), 'onStartup: must be a whole number'],
    [v1({ schedule: [{ crontab: '* * *' }] }), 'schedule[0].crontab: "* * *" is not a schedule'],
    [v1({ schedule: [{ crontab: '*/0 * * * *' }] }), 'schedule[0].crontab:'],
    [v1({ settings: { executionMinInterval: 'soon' } }), 'settings.executionMinInterval: "soon" is not a duration'],
    [watching({ jqfilter: '.a' }), 'kubernetes[0].jqfilter: is not a field: did you mean jqFilter?'],
    [watching({ jqFilter: '.a |' }), 'kubernetes[0].jqFilter: is not a jq filter'],
    [watching({ kind: undefined }), 'kubernetes[0].kind: is missing'],
    [watching({ kind: 'deployments.apps' }), 'with its group in apiVersion'],
    [watching({ kind: 'Deployment', apiVersion: 'v1' }), 'it is in apps/v1'],
    [watching({ executeHookOnEvent: ['added'] }), 'executeHookOnEvent[0]: must be "Added"'],
    [watching({ includeSnapshotsFrom: ['pod'] }, { name: 'pods' }), 'did you mean "pods"?'],
    [watching({ includeSnapshotsFrom: ['kubernetes'] }, {}), '2 kubernetes bindings are named'],
    [watching({ labelSelector: { app: 'web' } }), 'labelSelector.app: is not a field'],
    [watching({ labelSelector: { matchLabels: { on: true } } }), 'matchLabels.on: must be text: put it in quotes'],
    [watching({ labelSelector: { matchLabels: { app: null } } }), 'matchLabels.app: must be text'],
    [watching({ labelSelector: { matchExpressions: [{ key: 'a', operator: 'In' }] } }), 'needs values'],
    [
      watching({
        nameSelector: ['a'],
        fieldSelector: { matchExpressions: [{ field: 'metadata.name', operator: '!=', value: 'b' }] },
      }),
      'fieldSelector: has metadata.name',
    ],
    [{ onKubernetesEvent: [{ kind: 'pod', event: ['create'] }] }, 'onKubernetesEvent[0].event[0]: must be "add"'],
  ])('refuses %j with one message', async (config, message) => {
    const { faults } = await parse(config).catch((error) => error);
    expect(faults.map(formatFault)).toEqual([expect.stringContaining(message)]);
  });

  test.each([
    [
      { onKubernetesEvent: [{ kind: 'pod', selektor: {} }] },
      'selektor: is not a field, and is ignored: did you mean selector?',
    ],
    [{ onKubernetesEvent: [{}] }, 'kind: is missing, so nothing is watched'],
    [watching({ kind: 'Deploymnet' }), 'did you mean "Deployment"?'],
    [watching({ kind: 'crt' }), 'if "crt" is a short name'],
    [watching({ kind: 'Node', namespace: { nameSelector: ['a'] } }), 'the namespace selector is ignored'],
    [
      watching({ namespace: { nameSelector: ['a'], labelSelector: { matchLabels: { a: 'b' } } } }),
      'is ignored beside labelSelector',
    ],
    [watching({ resynchronizationPeriod: '1h' }), 'has no effect'],
    [watching({ waitForSynchronization: false }), 'has no effect'],
  ])('warns of %j', async (config, message) => {
    expect((await parse(config)).warnings.map(formatFault)).toEqual([expect.stringContaining(message)]);
  });

  test.each(['0 0 ? * MON-fri', '5/15 * * * * *', 'TZ=Europe/Oslo 0 3 1 jan,Jul *', '@midnight', '@every 1h30m'])(
    'takes the crontab %s',
    async (crontab) => expect(await firstOf({ schedule: [{ crontab }] })).toMatchObject({ schedule: crontab }),
  );

  test('keys are unique, and survive a binding for another kind', async () => {
    const keys = async (...bindings) => (await parse(watching(...bindings))).config.bindings.map(({ key }) => key);
    expect(await keys({}, {}, { name: 'onStartup' })).toEqual(['pods', 'pods#2', 'onStartup#2']);
    expect(await keys({ kind: 'svc' }, {})).toEqual(['services', 'pods']);
  });

  test("a group's bindings, schedules too, include each other", async () => {
    const config = {
      ...watching({ name: 'a', group: 'g' }, { name: 'b' }),
      schedule: [{ crontab: '@daily', group: 'g', includeSnapshotsFrom: ['b'] }],
    };
    expect((await parse(config)).config.bindings.map(({ snapshots }) => snapshots)).toEqual([['a'], [], ['a', 'b']]);
  });

  test('each setting has a default', async () => {
    expect((await parse(v1({ settings: { executionMinInterval: '1.5s' } }))).config.rate).toEqual({
      intervalMs: 1500,
      burst: 1,
    });
    expect((await parse(v1({ settings: { executionBurst: 3 } }))).config.rate).toBeUndefined();
  });

  test.each([
    [{ kind: 'deploy' }, { apiGroups: ['apps'], resources: ['deployments'], verbs: ['get', 'list'] }],
    [
      { kind: 'Policy', apiVersion: 'example.com/v1' },
      { apiGroups: ['example.com'], resources: ['policies'] },
    ],
    [
      { kind: 'pol', apiVersion: 'example.com/v1' },
      { apiGroups: ['example.com'], resources: ['*'] },
    ],
    [{ kind: 'policies' }, { apiGroups: ['*'], resources: ['policies'] }],
    [
      { kind: 'secret', nameSelector: ['a'], namespace: { nameSelector: ['b'] } },
      { resourceNames: ['a'], namespaces: ['b'] },
    ],
  ])('lets the function read %j', async (binding, rule) => {
    expect(rulesToRead(await firstOf(watching(binding)))).toMatchObject([rule]);
  });
});

describe('RBAC files', () => {
  const RULE = { apiGroups: [''], resources: ['pods'], verbs: ['get'] };
  const role = (kind, metadata = {}, rule = {}) => ({
    kind,
    metadata: { name: 'r', ...metadata },
    rules: [{ ...RULE, ...rule }],
  });
  const binding = (kind, roleKind, metadata = {}, name = 'r') => ({
    kind,
    metadata: { name: 'b', ...metadata },
    roleRef: { kind: roleKind, name },
  });
  const read = (...documents) => {
    const text = documents.map((each) => (typeof each === 'string' ? each : JSON.stringify(each))).join('\n---\n');
    return rulesInFiles([{ file: 'f', content: Buffer.from(text) }], 'home');
  };

  test.each([
    [[role('ClusterRole')], undefined],
    [[{ kind: 'List', items: [role('ClusterRole'), binding('ClusterRoleBinding', 'ClusterRole')] }], undefined],
    [
      [role('ClusterRole'), ...['a', 'b'].map((namespace) => binding('RoleBinding', 'ClusterRole', { namespace }))],
      ['a', 'b'],
    ],
    [[role('Role', { namespace: 'a' }), { kind: 'Deployment' }, ''], ['a']],
    [[role('Role'), binding('RoleBinding', 'Role')], ['home']],
  ])('grants %j where Kubernetes would', async (documents, namespaces) => {
    expect(await read(...documents)).toEqual({ rules: [{ ...RULE, namespaces }], warnings: [] });
  });

  test.each([
    [binding('ClusterRoleBinding', 'ClusterRole', {}, 'cluster-admin'), 1, 'lets every hook do anything'],
    [{ kind: 'ServiceAccount' }, 0, 'grants nothing'],
    [role('ClusterRole', {}, { verbs: ['gett'] }), 1, 'did you mean "get"?'],
    [
      role('ClusterRole', {}, { resources: undefined, nonResourceURLs: ['/metrics'] }),
      0,
      'nonResourceURLs are not supported',
    ],
  ])('warns of %j', async (document, length, message) => {
    const { rules, warnings } = await read(document);
    expect([rules.length, warnings.map(formatFault)]).toEqual([length, [expect.stringContaining(message)]]);
  });

  test.each([
    [role('ClusterRole', {}, { resourceName: ['a'] }), 'f: ClusterRole/r rules[0].resourceName: is not a field'],
    [role('Clusterrole'), 'kind: must be "Role" or "ClusterRole"'],
    [binding('RoleBinding', 'ClusterRole', {}, 'edit'), 'the ClusterRole "edit" is in no RBAC file here'],
    ['kind: Role\nmetadata:\n  name: {{ .Release.Name }}', 'is a template'],
    ['kind: [', 'is not YAML'],
    ['```yaml\nkind: Role\n```', 'is wrapped in a Markdown fence'],
    [[RULE], 'has a document without a kind'],
  ])('refuses %j', async (document, message) => {
    await expect(read(document)).rejects.toThrow(message);
  });
});

describe('kinds newer than the table', () => {
  test.each(['MutatingAdmissionPolicy', 'mutatingadmissionpolicies'])(
    '%s is left to discovery, with no warning',
    async (kind) => {
      const { config, warnings } = await parse(watching({ kind }));
      expect([config.bindings[0].watch.resource, warnings]).toEqual([
        { apiVersion: '', kind, plural: 'mutatingadmissionpolicies', loose: true },
        [],
      ]);
    },
  );

  test('an unknown kind in a built-in group is waited for, with a warning', async () => {
    const { warnings } = await parse(watching({ kind: 'Gang', apiVersion: 'batch/v2' }));
    expect(warnings.map(formatFault)).toEqual([expect.stringContaining('knows no "Gang" in batch/v2')]);
    await expect(parse(watching({ kind: 'Gang', apiVersion: 'bunch/v1' }))).rejects.toThrow('check both');
  });
});

test('v0 takes a bare number or boolean for text', async () => {
  const text = `onKubernetesEvent:
- {kind: Pod, name: 12345, objectName: 2024, allowFailure: yes, selector: {matchLabels: {any: true, release: 2}},
  namespaceSelector: {matchNames: [7], any: false}}`;
  expect(await firstOf(text)).toMatchObject({
    name: '12345',
    allowFailure: true,
    watch: { names: ['2024'], labels: 'any=true,release=2', namespaces: ['7'] },
  });
});

test('an empty nameSelector and a negative interval restrict nothing', async () => {
  const { config } = await parse({ ...watching({ nameSelector: {} }), settings: { executionMinInterval: '-1s' } });
  expect([config.bindings[0].watch.names, config.rate]).toEqual([undefined, undefined]);
});
