// Global hooks, modules and charts, under seeded changes to watched objects and to the operator's ConfigMap.
import fc from 'fast-check';
import { yamlDocuments } from '../../core/lib/yaml/read.ts';
import { hook as script } from '../hooks/support.ts';
import { configMap, namespace } from '../support/objects.ts';
import { CONFIG_MAP, configMapChanges, oneOf, put, sample } from './changes.ts';
import { PEER_NAMESPACE } from './peer.ts';
import { EVERY_RIGHT, groupedBy, objectsIn, type Recorded, type Scenario, type Step } from './scenario.ts';
import { inNamespaces } from './shell-events.ts';

const OPERATOR_CONFIG = { ...CONFIG_MAP, namespace: PEER_NAMESPACE, name: 'addon-operator' };

const CONFIG_KEY = `ConfigMap/${PEER_NAMESPACE}/${OPERATOR_CONFIG.name}`;

const record = (name: string): string =>
  `jq -c --slurpfile values "$VALUES_PATH" --slurpfile config "$CONFIG_VALUES_PATH" '.[] | {hook: "${name}", context: ., values: $values[0], config: $config[0]}' "$BINDING_CONTEXT_PATH" >"$RECORDS.$$"
flock "$RECORDS" cat "$RECORDS.$$" >>"$RECORDS"`;
const hook = (path: string, config: object, body = '') => ({
  [`modules/${path}`]: script({ configVersion: 'v1', ...config }, `${record(path)}\n${body}`),
});
/** Sets a value to what a jq filter makes of the last binding context. */
const sets = (path: string, filter: string, file = 'VALUES_JSON_PATCH_PATH'): string =>
  `jq -c '[{op: "add", path: "${path}", value: (.[-1] | ${filter})}]' "$BINDING_CONTEXT_PATH" >"$${file}"`;

/** A chart that shows the values that it gets. */
const chart = (folder: string, name: string) => ({
  [`modules/${folder}/Chart.yaml`]: `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`,
  [`modules/${folder}/.helmignore`]: 'hooks\n',
  [`modules/${folder}/templates/values.yaml`]: `apiVersion: v1
kind: ConfigMap
metadata: { name: ${name} }
data:
  release: {{ printf "%s/%s" .Release.Namespace .Release.Name }}
  values: {{ toJson .Values | quote }}
`,
});

const watch = (namespace: string) => ({
  name: 'maps',
  kind: 'ConfigMap',
  ...inNamespaces(namespace),
  jqFilter: '{name: .metadata.name, size: .data.size}',
  keepFullObjectsInMemory: false,
  includeSnapshotsFrom: ['maps'],
});

const FILES = {
  'modules/values.yaml':
    'global: { region: north, tier: gold }\nwebShopEnabled: true\nreportsEnabled: true\nsdkEnabled: true\nwebShop: { from: root, limits: { cpu: 1 } }\n',
  ...hook('global-hooks/start.sh', { onStartup: 1 }, sets('/global/started', 'true')),
  ...hook('global-hooks/around.sh', { beforeAll: 1, afterAll: 1 }),
  ...hook('global-hooks/count.sh', { kubernetes: [watch('two')] }, sets('/global/count', '.snapshots.maps | length')),

  ...chart('010-web-shop', 'web-shop'),
  'modules/010-web-shop/values.yaml': 'webShop: { from: module, limits: { memory: 2 }, list: [a, b], internal: {} }\n',
  'modules/010-web-shop/openapi/config-values.yaml': `type: object
additionalProperties: true
properties:
  replicas: { type: integer, default: 2 }
  tls: { type: object, default: {}, properties: { mode: { type: string, default: auto } } }
`,
  ...hook('010-web-shop/hooks/b-first.sh', { onStartup: 0, beforeHelm: 0 }),
  ...hook('010-web-shop/hooks/a-second.sh', { onStartup: 1, beforeHelm: 2, afterHelm: 1, afterDeleteHelm: 1 }),
  ...hook(
    '010-web-shop/hooks/password.sh',
    { onStartup: 2 },
    sets('/webShop/password', '"made once"', 'CONFIG_VALUES_JSON_PATCH_PATH'),
  ),
  ...hook(
    '010-web-shop/hooks/maps.sh',
    { beforeHelm: 1, kubernetes: [watch('one')] },
    sets('/webShop/internal/maps', '[.snapshots.maps[].filterResult]'),
  ),

  ...chart('020-reports', 'reports'),
  'modules/020-reports/enabled': `#!/usr/bin/env bash
jq '.global.enabledModules | index("web-shop") != null' "$VALUES_PATH" >"$MODULE_ENABLED_RESULT"
`,
  ...hook(
    '020-reports/hooks/note.sh',
    { afterHelm: 1, afterDeleteHelm: 1 },
    `jq -c '{operation: "CreateOrUpdate", object: {apiVersion: "v1", kind: "ConfigMap", metadata: {namespace: "out", name: "note"}, data: {after: .[0].binding}}}' "$BINDING_CONTEXT_PATH" >"$KUBERNETES_PATCH_PATH"`,
  ),
};

const configures = (data: object, known?: Step['known']): Step => ({
  name: `configure ${JSON.stringify(data)}`,
  change: async (kube) => void (await kube.patch(OPERATOR_CONFIG, { data })),
  known,
});

let edits = 0;
/** It edits the module's section too, or addon-operator would not act on the flag. */
const switches = (module: string, isOn: boolean): Step =>
  configures({ [`${module}Enabled`]: `${isOn}`, [module]: `password: made once\nedit: ${++edits}` });

const changes = fc.oneof(
  {
    weight: 2,
    arbitrary: fc.tuple(oneOf('webShop', 'reports'), oneOf(true, true, false)).map((each) => switches(...each)),
  },
  { weight: 4, arbitrary: configMapChanges(['one', 'one', 'two']) },
  {
    weight: 3,
    arbitrary: oneOf(
      { global: 'region: south' },
      { global: 'region: east\nzones: [1, 2]' },
      { webShop: 'password: made once\nreplicas: 3' },
      { webShop: 'password: made once\nlimits: { cpu: 4 }\nlist: [c]\ntls: { mode: none }' },
      { reports: 'daily: yes' },
      { reports: 'daily: no\nat: 0600' },
    ).map((data) => configures(data)),
  },
);

const START: Step = {
  name: 'start',
  known: [{ words: "A hook's config patch during startup", at: /^010-web-shop > (8|9|10|11)$/, isOccasional: true }],
};

const EDGE_CASES = [
  switches('webShop', true),
  switches('reports', true),
  configures({ webShop: 'password: made once\nlimits: null\nlist: []\nhalf: 0.5' }),
  configures({ webShop: 'password: made once\nday: 2026-01-02' }, [
    { words: 'A bare date in the ConfigMap', at: /> day$|^ConfigMap\/operator\/web-shop > data > values$/ },
  ]),
  configures({ webShop: 'password: made once\nreplicas: 5' }),
  switches('reports', false),
  switches('reports', true),
  switches('webShop', false),
  switches('webShop', true),
  configures({ reports: null }),
  // From here on, the two have different modules on.
  configures({ reportsEnabled: 'false' }, [
    {
      words: "An edit of the ConfigMap changes only a module's flag",
      at: /^(global-hooks|\d+-[-\w]+|ConfigMap\/operator\/reports|ConfigMap\/out\/note > .*)$/,
    },
  ]),
];

/** Runs are compared in order for the global hooks and for each module. */
function runsByScope(lines: readonly Recorded[]) {
  return groupedBy(lines, ({ hook: path }) => path.split('/')[0]!);
}

export function addonModules(seed: number, count: number, sdkHooks: string | undefined): Scenario {
  return {
    files: { ...FILES, ...(sdkHooks && chart('030-sdk', 'sdk')) },
    programs: sdkHooks ? { 'modules/030-sdk/hooks/batch': sdkHooks } : {},
    settings: (env) => ({
      modules: { env, rules: EVERY_RIGHT, namespace: PEER_NAMESPACE, configMap: OPERATOR_CONFIG.name },
    }),
    async prepare(kube) {
      for (const name of [PEER_NAMESPACE, 'one', 'two', 'out']) await kube.create(namespace(name));
      // addon-operator cannot patch a section that is missing.
      const sections = { global: 'region: west', webShop: 'replicas: 1', reports: 'daily: false', sdk: 'size: 1' };
      await kube.create(configMap(PEER_NAMESPACE, OPERATOR_CONFIG.name, sections));
      await put(configMap('one', 'a', { size: '1' })).change!(kube);
    },
    steps: [START, ...sample(changes, seed, count), ...EDGE_CASES],
    known: [
      { words: '`global.enabledModules`', at: /^\d+-.* > values > global > enabledModules$/ },
      { words: 'a ConfigMap whose name ends in `.outbox`', at: /^ConfigMap\/.*\.outbox$/ },
    ],
    async objects(kube) {
      const objects = await objectsIn(kube, [CONFIG_MAP], [PEER_NAMESPACE, 'out']);
      // A section means the same in any order of its keys.
      const sections = Object.entries(objects[CONFIG_KEY]!.data).map(([key, text]) => [key, [...yamlDocuments(text)]]);
      return { ...objects, [CONFIG_KEY]: Object.fromEntries(sections) };
    },
    subjects: runsByScope,
  };
}
