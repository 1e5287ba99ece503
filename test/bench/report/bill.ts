import { PAUSE_POLL_MS } from '../../../core/contract/pause.ts';
import { DEFAULT_SETTINGS } from '../../../compiler/schemas/settings.ts';
import { DEFAULT_MODULE_SETTINGS } from '../../../engines/addons/common/settings.ts';
import { median, type Results } from '../results.ts';
import { digits, NOT_MEASURED, readerOf, table } from './figures.ts';

/** In dollars: us-east-1's list prices. */
const PRICE = {
  sqsRequest: 0.5e-6,
  invocation: 0.2e-6,
  gbSecond: 0.0000166667,
  s3Write: 0.005e-3,
  s3Read: 0.0004e-3,
  logByte: 0.5e-9,
  metric: 0.3,
  metricCall: 0.01e-3,
  alarm: 0.1,
  dashboard: 3,
  kmsKey: 1,
};

const HOURS = 730;
/** Lambda keeps five long polls of 20 s open on a queue. */
const POLLS_PER_HOUR = 5 * 180;
/** Each of the two watcher Pods polls the list of paused hooks. */
const PAUSE_READS_PER_HOUR = (2 * 3_600_000) / PAUSE_POLL_MS.aws;
/** By the metrics that they read. */
const ALARMS = { deployment: 10, function: 2 };
/** Runs, Duration and Delay: for each hook that runs, and once for the deployment. */
const RUN_METRICS = 3;
/** A busy watcher adds EventsSent and EventsFiltered, and now and then EventsUnsent, to its Heartbeat. */
const WATCHER_METRICS = { idle: 1, busy: 4 };
const MAX_CHECKPOINTS_PER_HOUR = 1200;
/** Lambda's own START, END and REPORT lines. */
const PLATFORM_LOG_BYTES = 350;
/** The handler's own work, such as a call or two to the API server. */
const HANDLER_MS = 50;

const QUEUE_AND_ALARMS = HOURS * POLLS_PER_HOUR * PRICE.sqsRequest + ALARMS.function * PRICE.alarm;
const dollars = (amount: number) => (Number.isFinite(amount) ? `$${amount.toFixed(2)}` : NOT_MEASURED);

/** A month of one handler, by item. Events are spread evenly, so each travels alone: the dearest way. */
export function monthlyBill(results: Results, events: number) {
  const { measured, perRun } = usageIn(results);
  const perHour = (pattern: RegExp) =>
    Object.entries(results.cases.idle?.requestsPerHour ?? { none: [NaN] })
      .filter(([operation]) => operation === 'none' || pattern.test(operation))
      .reduce((sum, [, [count]]) => sum + count!, 0);
  const checkpoints = Math.min(perHour(/^S3 PUT checkpoints/) + events / HOURS, MAX_CHECKPOINTS_PER_HOUR);
  const metrics = events > 0 ? WATCHER_METRICS.busy + 2 * RUN_METRICS : WATCHER_METRICS.idle;
  const gbSeconds = ((measured('latency', 'runMs') + HANDLER_MS) / 1000) * (DEFAULT_SETTINGS.memory / 1024);
  return {
    "SQS: Lambda's polls, and each event's requests": HOURS * POLLS_PER_HOUR * PRICE.sqsRequest + events * perRun.sqs,
    Lambda: events * (PRICE.invocation + gbSeconds * PRICE.gbSecond),
    'S3: status and checkpoints': HOURS * (perHour(/^S3 PUT status/) + checkpoints) * PRICE.s3Write,
    'S3: the list of paused hooks': HOURS * PAUSE_READS_PER_HOUR * PRICE.s3Read,
    Logs: events * perRun.logs,
    'Metrics, and the calls that write them': metrics * PRICE.metric + HOURS * perHour(/^PutMetric/) * PRICE.metricCall,
    Alarms: (ALARMS.deployment + ALARMS.function) * PRICE.alarm,
    Dashboard: PRICE.dashboard,
    "The key of the alarms' topic": PRICE.kmsKey,
  };
}

/** What the `modules` function adds to a month, when it finds nothing to do at each converge. */
function modulesBill(results: Results) {
  const { measured, perRun } = usageIn(results);
  const of = (quantity: string) => measured('converge', quantity);
  const gbSeconds = (of('runMs') / 1000) * (of('memoryMb') / 1024);
  // Each run is taken to cause a checkpoint and a status.
  const perConverge =
    gbSeconds * PRICE.gbSecond + of('runs') * (PRICE.invocation + perRun.sqs + perRun.logs + 2 * PRICE.s3Write);
  const converges = (HOURS * 3600) / DEFAULT_MODULE_SETTINGS.convergeSeconds;
  return QUEUE_AND_ALARMS + converges * perConverge + (of('hooks') + 1) * RUN_METRICS * PRICE.metric;
}

function usageIn(results: Results) {
  const measured = (name: string, quantity: string) => median(readerOf(results)(name, quantity)) ?? NaN;
  const perRun = {
    sqs: measured('latency', 'sqsRequests') * PRICE.sqsRequest,
    logs: (measured('latency', 'logBytes') + PLATFORM_LOG_BYTES) * PRICE.logByte,
  };
  return { measured, perRun };
}

export function billSentence(results: Results) {
  const total = (events: number) =>
    dollars(Object.values(monthlyBill(results, events)).reduce((sum, item) => sum + item));
  return `At list prices, one handler costs ${total(0)} a month when idle, and ${total(10_000_000)} a month at 10 million events.`;
}

export function billSection(results: Results) {
  const { measured } = usageIn(results);
  const figure = (name: string, quantity: string) => digits(measured(name, quantity));
  const bills = [0, 100_000, 10_000_000].map((events) => monthlyBill(results, events));
  const items = Object.keys(bills[0]!) as (keyof (typeof bills)[number])[];
  const totals = bills.map((bill) => Object.values(bill).reduce((sum, amount) => sum + amount));
  const rows = [
    ...items.map((item) => [item, ...bills.map((bill) => dollars(bill[item]))]),
    ['**Total**', ...totals.map((total) => `**${dollars(total)}**`)],
  ];
  return `${table(['A month, with one handler', 'Idle', '100,000 events', '10 million events'], rows)}

- Each further handler adds ${dollars(QUEUE_AND_ALARMS)} while it is idle, and ${dollars(RUN_METRICS * PRICE.metric)} for metrics if it runs every hour.
- ${figure('converge', 'modules')} modules add ${dollars(modulesBill(results))} to an idle month, of which ${dollars((measured('converge', 'hooks') + 1) * RUN_METRICS * PRICE.metric)} is metrics. Every 5 minutes, a converge that finds nothing to do runs for ${figure('converge', 'runMs')} ms.
- The idle watcher's requests are measured. So is what each event takes: ${figure('latency', 'sqsRequests')} SQS requests, ${figure('latency', 'runMs')} ms in the runtime and ${figure('latency', 'logBytes')} bytes of log.
- The rest is assumed. The handler works for ${HANDLER_MS} ms at ${DEFAULT_SETTINGS.memory} MB, on a warm Lambda that is as fast as this machine. Lambda keeps five long polls open on each queue, and adds ${PLATFORM_LOG_BYTES} bytes of its own log to each run.`;
}
