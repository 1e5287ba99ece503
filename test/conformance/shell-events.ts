// Bindings of every shape, and patch files, under seeded changes.
import fc from 'fast-check';
import { hook as script } from '../hooks/support.ts';
import { configMap, namespace } from '../support/objects.ts';
import { CONFIG_MAP, configMapChanges, installWidgets, oneOf, put, remove, sample, WIDGET } from './changes.ts';
import { EVERY_RIGHT, groupedBy, objectsIn, type Recorded, type Scenario, type Step } from './scenario.ts';

export const record = (name: string): string =>
  `jq -c '.[] | {hook: "${name}", context: .}' "$BINDING_CONTEXT_PATH" >"$RECORDS.$$"; flock "$RECORDS" cat "$RECORDS.$$" >>"$RECORDS"`;
export const recorder = (name: string, config: object, body = '') => ({
  [`hooks/${name}`]: script({ configVersion: 'v1', ...config }, `${record(name)}\n${body}`),
});
export const inNamespaces = (...matchNames: string[]) => ({ namespace: { nameSelector: { matchNames } } });
export const hooksSettings: Scenario['settings'] = (env) => ({ hooks: { env, rules: EVERY_RIGHT } });

/** Contexts are compared in order for each binding. Of a group's, only the last counts, since both sides may skip some. */
export function contextsByBinding(lines: readonly Recorded[]) {
  const groups = groupedBy(lines, ({ hook, context }) =>
    context.binding === 'onStartup' ? 'onStartup' : `${hook} ${context.groupName ?? context.binding}`,
  );
  return Object.fromEntries(
    Object.entries(groups).map(([subject, runs]) => {
      const { context } = runs.at(-1)!;
      return [subject, context.groupName ? { ...context, binding: typeof context.binding } : runs];
    }),
  );
}

const maps = { kind: 'ConfigMap', ...inNamespaces('one', 'two') };
const FILES = {
  ...recorder('start-b', { onStartup: 2 }),
  ...recorder('start-c', { onStartup: -3 }),
  ...recorder('sub/start-a', { onStartup: 0 }),
  ...recorder('ticks', {
    schedule: [{ name: 'often', crontab: '@every 4s', includeSnapshotsFrom: ['home'] }],
    kubernetes: [
      {
        name: 'home',
        kind: 'ns',
        nameSelector: { matchNames: ['one'] },
        executeHookOnEvent: [],
        executeHookOnSynchronization: false,
      },
    ],
  }),
  ...recorder('plain', { kubernetes: [maps] }),
  ...recorder('filters', {
    kubernetes: [
      { name: 'scalar', ...maps, jqFilter: '.data.size | tonumber' },
      { name: 'several', ...maps, jqFilter: '.data.size, .metadata.labels', keepFullObjectsInMemory: false },
      { name: 'sometimes none', ...maps, jqFilter: '.data.note // empty', includeSnapshotsFrom: ['sometimes none'] },
      { name: 'nothing kept', ...maps, keepFullObjectsInMemory: false, executeHookOnEvent: ['Added', 'Deleted'] },
    ],
  }),
  ...recorder('selectors', {
    kubernetes: [
      {
        name: 'labels',
        ...maps,
        kind: 'cm',
        labelSelector: {
          matchLabels: { tier: 'gold' },
          matchExpressions: [{ key: 'hidden', operator: 'DoesNotExist' }],
        },
      },
      {
        name: 'not in',
        ...maps,
        labelSelector: { matchExpressions: [{ key: 'tier', operator: 'NotIn', values: ['tin'] }] },
        executeHookOnSynchronization: false,
      },
      { name: 'names', ...maps, kind: 'configmaps', nameSelector: { matchNames: ['c', 'a'] }, queue: 'other' },
      {
        name: 'fields',
        ...maps,
        fieldSelector: { matchExpressions: [{ field: 'metadata.name', operator: '!=', value: 'b' }] },
        watchEvent: ['Modified'],
      },
      { name: 'namespace labels', kind: 'ConfigMap', namespace: { labelSelector: { matchLabels: { team: 'shop' } } } },
    ],
  }),
  ...recorder('group', {
    kubernetes: [
      { name: 'maps', ...maps, group: 'stock', jqFilter: '.data' },
      { name: 'widgets', ...WIDGET, ...inNamespaces('one'), group: 'stock' },
    ],
  }),
  ...recorder('widgets', { kubernetes: [{ name: 'specs', kind: 'wd', ...inNamespaces('one'), jqFilter: '.spec' }] }),
  ...recorder('secrets', { kubernetes: [{ kind: 'Secret', ...inNamespaces('one') }] }),
  ...recorder('odd', {
    kubernetes: [
      {
        name: 'sizes',
        kind: 'ConfigMap',
        ...inNamespaces('odd'),
        jqFilter: '.data.size | tonumber',
        includeSnapshotsFrom: ['sizes'],
      },
    ],
  }),
  ...recorder(
    'writer',
    {
      kubernetes: [
        {
          kind: 'ConfigMap',
          ...inNamespaces('requests'),
          executeHookOnEvent: ['Added'],
          executeHookOnSynchronization: false,
          allowFailure: true,
        },
      ],
    },
    `jq -j '.[0].object.data.patch // ""' "$BINDING_CONTEXT_PATH" >"$KUBERNETES_PATCH_PATH"
jq -j '.[0].object.data.metrics // ""' "$BINDING_CONTEXT_PATH" >"$METRICS_PATH"
exit "$(jq -r '.[0].object.data.status // 0' "$BINDING_CONTEXT_PATH")"`,
  ),
};
FILES['hooks/ticks'] = FILES['hooks/ticks']!.replace(
  'set -euo',
  'mkdir "$RECORDS.ticked" 2>/dev/null || exit 0\nset -euo',
);

let requests = 0;
/** Has the hook `writer` write these files. */
function writes(data: { patch?: string; metrics?: string; status?: string }, known?: Step['known']): Step {
  return { ...put(configMap('requests', `request-${++requests}`, data)), name: `write ${JSON.stringify(data)}`, known };
}
const json = (...items: object[]): string => items.map((item) => JSON.stringify(item)).join('\n');
const widget = (namespace: string, name: string, spec: object) => ({ ...WIDGET, metadata: { namespace, name }, spec });
const target = (name: string) => ({ kind: 'Widget', namespace: 'out', name });

const name = oneOf('p', 'q');
const spec = fc.record(
  { size: oneOf(0, 7, 1.5), tags: oneOf([], ['a', 'b']), deep: oneOf({ on: true }, {}) },
  { requiredKeys: [] },
);
const options = fc.record({ ignoreMissingObject: fc.boolean(), subresource: oneOf('status') }, { requiredKeys: [] });
const patch = oneOf(
  { operation: 'MergePatch', mergePatch: { spec: { size: null, deep: { more: 1 } }, status: { phase: 'merged' } } },
  { operation: 'MergePatch', mergePatch: 'spec: {tags: [c]}' },
  { operation: 'JSONPatch', jsonPatch: [{ op: 'add', path: '/spec/tags/-', value: 'z' }] },
  { operation: 'JSONPatch', jsonPatch: '[{"op": "replace", "path": "/spec/size", "value": 9}]' },
  { operation: 'JQPatch', jqFilter: '.spec.size += 1 | .status.phase = "filtered"' },
  { operation: 'JQPatch', jqFilter: 'del(.spec.deep)' },
);
const operation = fc.oneof(
  fc.record({
    operation: oneOf('Create', 'CreateIfNotExists', 'CreateOrUpdate'),
    object: fc.tuple(name, spec).map((each) => widget('out', ...each)),
  }),
  fc.tuple(name, patch, options).map(([at, ...rest]) => Object.assign(target(at), ...rest)),
  fc.tuple(name, patch).map(([at, own]) => ({ ...target(at), ...own })),
  name.map((at) => ({ operation: 'DeleteInBackground', ...target(at) })),
);
const changes = fc.oneof(
  { weight: 5, arbitrary: configMapChanges(['one', 'two']) },
  { weight: 1, arbitrary: fc.tuple(name, spec).map((each) => put(widget('one', ...each))) },
  {
    weight: 3,
    arbitrary: fc.array(operation, { minLength: 1, maxLength: 3 }).map((items) => writes({ patch: json(...items) })),
  },
);

const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'one', name: 's' } };
const created = (at: string) => ({ operation: 'Create', object: widget('out', at, { size: 1, tags: ['a'] }) });
/** Takes both sides back to the same objects, after a step in which they differ. */
const forget = (at: string): Step => remove({ ...WIDGET, namespace: 'out', name: at });

const EDGE_CASES: Step[] = [
  put({ ...secret, stringData: { key: 'first value' } }),
  put({ ...secret, stringData: { key: 'second value' } }),
  {
    ...remove({ ...secret, ...secret.metadata }),
    known: [
      { words: 'A `Deleted` event has no `data`', at: /^secrets .* object > (data|type|metadata > managedFields)$/ },
    ],
  },
  put(configMap('three', 'waiting', { size: '1' })),
  {
    ...put(namespace('three', { team: 'shop' })),
    known: [{ words: 'A namespace joins or leaves a selector', at: /^selectors namespace labels$/ }],
  },
  put(configMap('three', 'waiting', { size: '2' })),
  {
    ...put(namespace('three')),
    known: [{ words: 'A namespace joins or leaves a selector', at: /^selectors namespace labels$/ }],
  },
  put(configMap('odd', 'bad', { size: 'large' })),
  put(configMap('odd', 'good', { size: '1' })),
  put(configMap('odd', 'bad', { size: '5' })),
  put(configMap('odd', 'bad', { size: 'large' })),
  {
    ...put(configMap('odd', 'good', { size: '2' })),
    known: [{ words: 'A jq error on a changed object', at: /^odd .* snapshots > sizes/ }],
  },
  {
    ...remove({ ...CONFIG_MAP, namespace: 'odd', name: 'bad' }),
    known: [{ words: 'A jq error on `Deleted`', at: /^odd sizes$/ }],
  },

  writes(
    {
      patch:
        'operation: Create\nobject:\n  apiVersion: example.com/v1\n  kind: Widget\n  metadata: {namespace: out, name: yaml}\n  spec: {mode: 0644, on: yes, day: 2020-01-02, e: 1e3, none: ~}',
    },
    [{ words: 'A bare date in a YAML patch file', at: /> day$/ }],
  ),
  forget('yaml'),
  writes({ patch: 'operation: DeleteInBackground\nkind: Node\nname: absent\n---\n' }, [
    { words: 'An empty YAML document in the patch file', at: /^failures$/ },
  ]),
  writes({
    patch: json({
      operation: 'Create',
      object:
        'apiVersion: example.com/v1\nkind: Widget\nmetadata: {namespace: out, name: text}\nspec: {mode: 0644, flag: yes, day: 2020-01-02}',
    }),
  }),
  writes({
    patch: json(
      { operation: 'MergePatch', ...target('text'), mergePatch: 'spec: {merged: off}' },
      { operation: 'JSONPatch', ...target('text'), jsonPatch: '- {op: add, path: /spec/added, value: no}' },
    ),
  }),
  forget('text'),
  writes({ patch: json(created('never'), { operation: 'Upsert' }) }),
  writes({ patch: json({ operation: 'MergePatch', ...target('absent'), mergePatch: { a: 1 } }, created('after')) }),
  writes({ patch: json({ ...created('extra'), comment: 'an unknown key' }) }),
  writes({ patch: JSON.stringify([created('list')]) }),
  writes({ patch: json({ operation: 'MergePatch', ...target('after'), mergePatch: {} }) }),
  writes({ patch: json({ operation: 'JQPatch', ...target('after'), jqFilter: '.spec.size | error' }) }),
  writes({ patch: json({ operation: 'JQPatch', ...target('after'), jqFilter: 'empty' }) }),
  writes({
    patch: json({
      operation: 'MergePatch',
      ...target('after'),
      subresource: '/status',
      mergePatch: { status: { a: 1 } },
    }),
  }),
  writes({
    patch: json({ operation: 'DeleteNonCascading', ...target('extra') }, { operation: 'Delete', ...target('absent') }),
  }),
  writes({ patch: json({ operation: 'DeleteInBackground', kind: 'Gadget', name: 'x' }) }),
  writes({ patch: json(created('unread')), status: '1' }),
  writes(
    {
      patch: json({
        operation: 'MergePatch',
        ...target('after'),
        subresource: 'status',
        ignoreHookError: true,
        mergePatch: { status: { b: 1 } },
      }),
      status: '1',
    },
    [{ words: '`ignoreHookError`', at: /^Widget\/out\/after > status/ }],
  ),
  forget('after'),
  writes(
    {
      patch: json(created('short'), {
        operation: 'JSONPatch',
        ...target('short'),
        jsonPatch: [{ op: 'remove', path: '/spec/size' }],
      }),
    },
    [{ words: 'A `jsonPatch` that starts with `remove`', at: /^(Widget\/out\/short|failures)$/ }],
  ),
  forget('short'),

  ...[
    [{ action: 'expire' }, { name: 'a', set: 1 }],
    [
      { name: 'b', add: 1, labels: { k: 'v' }, group: 'g' },
      { action: 'expire', group: 'g' },
    ],
    [{ name: 'c', action: 'observe', value: 1, buckets: [1, 2] }],
    [{ name: 'd', action: 'multiply', value: 1 }],
    [{ name: 'e', value: 1 }],
    [{ name: 'f', add: 1, labels: { code: 200 } }],
    [{ name: 'g', action: 'set' }],
    [{ name: 'h', action: 'observe', value: 1 }],
    [{ name: 'i', add: 1, set: 1 }],
    [{ action: 'set', value: 1 }],
  ].map((items) => writes({ metrics: json(...items) })),
];

export function shellEvents(seed: number, count: number): Scenario {
  return {
    files: FILES,
    settings: hooksSettings,
    async prepare(kube) {
      for (const each of ['two', 'three', 'odd', 'requests', 'out']) await kube.create(namespace(each));
      await kube.apply(namespace('one', { team: 'shop' }));
      await installWidgets(kube);
      for (const step of sample(configMapChanges(['one', 'two']), seed + 1, 6)) await step.change!(kube);
    },
    steps: [{ name: 'start', awaits: 'ticks' }, ...sample(changes, seed, count), ...EDGE_CASES],
    objects: (kube) => objectsIn(kube, [WIDGET], ['out']),
    subjects: contextsByBinding,
  };
}
