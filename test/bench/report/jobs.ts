import { median } from '../results.ts';
import { API_VERBS } from '../rig/operator.ts';
import { spread, table, typical, type Read, type Series, type Unit } from './figures.ts';
import { ratio, type Row } from './rows.ts';

const NAMES = {
  hookline: 'Hookline',
  combined: 'Hookline, `combineContexts`',
  'shell-operator': 'shell-operator',
  'shell-operator-lean': 'shell-operator, `keepFullObjectsInMemory: false`',
  kopf: 'kopf',
};
const PEERS = ['shell-operator', 'shell-operator-lean', 'kopf'] as const;
const TIMED_JOBS = {
  'job-burst': 'Burst',
  'job-snapshot': 'Snapshot',
  'job-waiting': 'Waiting',
  'job-controller': 'Controller',
};

export function jobRows(read: Read): Row[] {
  const size = (name: string, quantity = 'objects') => typical(read(name, quantity, 'all'));
  const pair = (name: string, quantity: string, peer: string, subject = 'hookline') => ({
    ours: read(name, quantity, subject),
    beside: [peer, read(name, quantity, peer)] as const,
  });
  const hookTime = (name: string, subject?: string) => pair(name, 'seconds', 'shell-operator', subject);
  const bothWays = (rowOf: (setting: string, subject: string) => Row) => [
    rowOf('default settings', 'hookline'),
    rowOf('`combineContexts`', 'combined'),
  ];
  const burst = `Burst: a Bash hook on ${size('job-burst')} changed Pods`;
  const snapshot = `Snapshot: ${size('job-snapshot', 'changes')} changes among ${size('job-snapshot')} Pods`;
  const memory = `Memory: the peak in the cluster with ${size('job-memory')} Pods`;
  const peakOf = (subject: string) => read('job-memory', 'peakBytes', subject);
  const [smallest = 'kopf'] = PEERS.filter((peer) => peakOf(peer).length > 0).sort(
    (a, b) => median(peakOf(a)) - median(peakOf(b)),
  );

  return [
    ...bothWays((setting, subject) => ratio(`${burst}, ${setting}`, 's', 1, hookTime('job-burst', subject))),
    ...bothWays((setting, subject) => ratio(`${snapshot}, ${setting}`, 's', 2, hookTime('job-snapshot', subject))),
    ...bothWays((setting, subject) => ({
      work: `Snapshot: full lists, ${setting}`,
      unit: '',
      ...pair('job-snapshot', 'fullLists', 'shell-operator', subject),
      limit: 3,
    })),
    ratio("Waiting: the burst with a 50 ms call for each Pod, `lane: 'object'`", 's', 0.2, hookTime('job-waiting')),
    ratio(
      `Controller: ${size('job-controller')} Websites until all are Ready`,
      's',
      0.5,
      pair('job-controller', 'seconds', 'kopf'),
    ),
    ratio('Controller: API requests', '', 1, pair('job-controller', 'apiRequests', 'kopf')),
    ratio(
      'Controller: API requests until none follow, without the Lease',
      '',
      undefined,
      pair('job-controller', 'requestsUntilQuiet', 'kopf'),
    ),
    ratio(memory, 'MB', 0.2, { ours: peakOf('hookline'), beside: [NAMES[smallest], peakOf(smallest)] }),
    { work: `${memory}, as an absolute figure`, unit: 'MB', ours: peakOf('hookline'), limit: 120e6 },
  ];
}

/** One row for each operator that did each job. */
function tableByOperator(read: Read, head: readonly string[], cellsOf: (of: (quantity: string) => Series) => string[]) {
  const rows = Object.entries(TIMED_JOBS).flatMap(([job, title]) =>
    Object.entries(NAMES)
      .filter(([subject]) => read(job, 'seconds', subject).length > 0)
      .map(([subject, name]) => [title, name, ...cellsOf((quantity) => read(job, quantity, subject))]),
  );
  return table(['Job', 'Operator', ...head], rows);
}

const unlessNone = (series: Series, unit: Unit = '') => (median(series) > 0 ? typical(series, unit) : '');

export function jobCpuTable(read: Read) {
  const parts = {
    residentCpuSeconds: 'CPU: watcher or operator',
    functionsCpuSeconds: 'CPU: functions and hooks',
    pollerCpuSeconds: "CPU: Lambda's stand-in",
    rigCpuSeconds: 'CPU: emulator and load',
  };
  return tableByOperator(read, ['Time', ...Object.values(parts)], (of) => [
    spread(of('seconds'), 's'),
    ...Object.keys(parts).map((quantity) => unlessNone(of(quantity), 's')),
  ]);
}

export function jobRequestsTable(read: Read) {
  const head = ['Runs', 'API requests', 'By verb', 'Full lists', 'Calls to SQS and S3'];
  return tableByOperator(read, head, (of) => [
    unlessNone(of('runs')),
    typical(of('apiRequests')),
    API_VERBS.filter((verb) => median(of(`${verb}Requests`)) > 0)
      .map((verb) => `${typical(of(`${verb}Requests`))} ${verb}`)
      .join(', '),
    typical(of('fullLists')),
    unlessNone(of('awsRequests')),
  ]);
}

export function jobMemoryTable(read: Read) {
  const rows = (['hookline', ...PEERS] as const).map((subject) => [
    NAMES[subject],
    ...['peakBytes', 'residentBytes'].map((quantity) => typical(read('job-memory', quantity, subject), 'MB')),
    typical(read('job-memory', 'residentCpuSeconds', subject), 's'),
  ]);
  return table(['Operator', 'Peak', 'At the end', 'CPU since its start'], rows);
}
