// Which configurations each side accepts.
import { parseConfig } from '../../engines/shell/build/parse-config.ts';
import { startThrowAwayCluster } from '../../local/cluster/throw-away.ts';
import { hook as script } from '../hooks/support.ts';
import { differences } from './compare.ts';
import { startPeer } from './peer.ts';
import { writeProject, type StepResult } from './side-by-side.ts';

const v1 = (rest: string): string => `configVersion: v1\n${rest}`;
const cron = (crontab: string): string => v1(`schedule: [{crontab: "${crontab}"}]`);
const pods = (rest: string): string => v1(`kubernetes: [{kind: Pod, ${rest}}]`);
const filter = (jq: string): string => pods(`jqFilter: ${JSON.stringify(jq)}`);
const EMPTY = 'Empty lists and selectors, and keys without a value';

/** Each is a configuration, and the migration page's words if only one side accepts it. */
export const CONFIGS: readonly (readonly [config: string, words?: string])[] = [
  [v1('onStartup: -1')],
  [v1('onStartup: 1.0')],
  [v1('onStartup: 1.5')],
  [v1('onStartup: "1"')],
  [v1('onStartup: 0x10')],
  [v1('onStartup: 1\nonStartup: 2')],
  [v1('onStartup: 1\nother: 1')],
  [v1('')],
  ['configVersion: v0\nonStartup: 1'],
  ['{"configVersion": "v1", "onStartup": 1,}'],
  ['{"onStartup": 1}'],
  [v1('settings: {executionMinInterval: 3s, executionBurst: 1}')],
  [v1('onStartup: 1\nsettings: {executionMinInterval: 3s}'), '`settings` with only one key'],
  [v1('onStartup: 1\nsettings: {executionMinInterval: 24h, executionBurst: 1}'), 'at most 11 hours'],
  [v1('onStartup: 1\nsettings: {executionMinInterval: -1s, executionBurst: 1}')],
  [v1('onStartup: 1\nschedule: []'), EMPTY],
  [v1('onStartup: 1\nschedule:'), EMPTY],
  ...[
    '*/90 * * * *',
    '0 0 */40 */20 */9',
    '5/10 ? * * *',
    '0 0 1 JAN-mar Mon,fri',
    '0 0 0 * * *',
    '@every 1h30m',
    '@midnight',
    'TZ=Europe/Oslo @daily',
    '*-5 * * * *',
    '1,,2 * * * *',
    '05 00 * * *',
    '+5 * * * *',
  ].map((text) => [cron(text)] as const),
  ...['60 * * * *', '5-1 * * * *', '* * * *', '@reboot'].map((text) => [cron(text)] as const),
  ...['0 0 L * *', '0 0 * * 1#2', 'CRON_TZ=UTC @daily'].map(
    (text) => [cron(text), '`L`, `#` or `CRON_TZ=` in a crontab'] as const,
  ),
  [cron('0 0 * * 7'), 'Weekday 7 in a crontab'],
  [cron('@every 100ms'), '`@every` under 1 s'],
  [cron('0 0 30 2 *'), 'a crontab whose date never comes'],
  [pods('allowFailure: yes')],
  [pods('allowFailure: "true"')],
  [pods('name: 5')],
  [pods('name: "", queue: "", group: "", jqFilter: "", apiVersion: ""')],
  [pods('executeHookOnEvent: [added]')],
  [pods('executeHookOnEvent: [], watchEvent: [Added]')],
  [pods('includeSnapshotsFrom: [absent]')],
  [pods('includeSnapshotsFrom: [kubernetes]')],
  [pods('includeSnapshotsFrom: []'), EMPTY],
  [pods('nameSelector: {matchNames: []}')],
  [pods('nameSelector: {}'), EMPTY],
  [pods('nameSelector: [a]'), '`nameSelector: [a]`'],
  [
    pods(
      'nameSelector: {matchNames: [a]}, fieldSelector: {matchExpressions: [{field: metadata.name, operator: "=", value: a}]}',
    ),
  ],
  [pods('labelSelector: {}'), EMPTY],
  [pods('labelSelector: {matchLabels: {}}')],
  [pods('labelSelector: {matchLabels: {a: ""}}')],
  [pods('labelSelector: {matchLabels: {a: 1}}')],
  [pods('labelSelector: {matchLabels: {a: "not valid"}}')],
  [pods('labelSelector: {matchExpressions: [{key: a, operator: In}]}')],
  [pods('labelSelector: {matchExpressions: [{key: a, operator: Exists, values: []}]}')],
  [pods('fieldSelector: {matchExpressions: []}')],
  [pods('fieldSelector: {matchExpressions: [{field: spec.nodeName, operator: Equals, value: ""}]}')],
  [pods('namespace: {}'), EMPTY],
  [pods('namespace: {nameSelector: {matchNames: [""]}}'), 'An empty name in a selector'],
  [pods('namespace: {labelSelector: {matchLabels: {}}}')],
  [pods('resynchronizationPeriod: 1h, waitForSynchronization: false')],
  [v1('kubernetes: [{kind: MutatingAdmissionPolicy, apiVersion: admissionregistration.k8s.io/v1}]')],
  [v1('kubernetes: [{kind: Deployment, apiVersion: v1}]'), 'A built-in kind with the wrong `apiVersion`'],
  [v1('kubernetes: [{name: a}]')],
  [filter('.a |')],
  [filter('unknown')],
  [filter('.a.[0]?.b // "x" # comment')],
  [filter('.a | ltrimstr("x") | ascii_downcase | @base64d | trim | abs | toarray')],
  [filter('.a | @urid')],
  [filter('add(.[])')],
  [filter('keys_unsorted'), 'functions that gojq lacks'],
  [filter('$ENV.HOME, env.HOME, now')],
  ['{"onKubernetesEvent": [{"kind": "Pod", "event": ["add"], "other": 1}]}'],
  ['{"onKubernetesEvent": [{"kind": "Pod", "event": ["Added"]}]}'],
  ['{"schedule": [{"crontab": "@daily"}]}'],
];

export async function* compareLoading(program: string): AsyncGenerator<StepResult> {
  const cluster = await startThrowAwayCluster({ controllers: false });
  try {
    for (const [config, words] of CONFIGS) {
      const project = await writeProject({ 'hooks/hook': script(config, '') });
      const peer = await startPeer(program, project.dir, cluster.kubeconfigPath);
      const peerLoads = await peer.loads().finally(peer.stop).finally(project.remove);
      const loads = await parseConfig('hook', config).then(Boolean, () => false);
      const step = { name: JSON.stringify(config), known: words ? [{ words, at: /^loads$/ }] : [] };
      yield { step, found: differences({ loads: peerLoads }, { loads }), recorded: 1 };
    }
  } finally {
    await cluster.stop();
  }
}
