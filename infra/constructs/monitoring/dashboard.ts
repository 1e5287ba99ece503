import {
  AlarmStatusWidget,
  GraphWidget,
  TextWidget,
  type Alarm,
  type IMetric,
  type IWidget,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import {
  MODULE_METRICS,
  MODULE_PROBLEMS_METRIC,
  WEBHOOKS_BROKEN_METRIC,
  type WatcherMetric,
} from '../../../core/contract/telemetry.ts';
import type { HooklineFunction } from '../props.ts';
import type { AlarmContext } from './alarms.ts';
import { byHook, ownMetric, reviewsByFunction } from './metrics.ts';

export interface DashboardContent {
  readonly alarms: Alarm[];
  readonly hasModules: boolean;
  readonly hasWebhooks: boolean;
  readonly deadLetterQueue: IQueue;
  readonly functions: ReadonlyMap<string, HooklineFunction>;
}

const FULL_WIDTH = 24;

/** By row. */
export function dashboardWidgets({ deployment, runbook }: AlarmContext, content: DashboardContent): IWidget[][] {
  const { alarms, deadLetterQueue, functions } = content;
  const graph = (title: string, left: IMetric[], right: IMetric[] = []): IWidget =>
    new GraphWidget({ title, left, right, width: FULL_WIDTH / 3, leftYAxis: { min: 0 }, rightYAxis: { min: 0 } });
  const watcher = (statistic: string, ...names: WatcherMetric[]): IMetric[] =>
    names.map((name) => ownMetric(deployment, name, { statistic }));
  const byFunction = (title: string, metricOf: (parts: HooklineFunction, label: string) => IMetric | []): IWidget[] => {
    const metrics = [...functions].flatMap(([name, parts]) => metricOf(parts, name));
    return metrics.length === 0 ? [] : [graph(title, metrics)];
  };
  const commands = ['status', 'dlq list'].map((command) => `\`npx hookline ${command} --stack ${deployment}\``);
  const markdown = `${commands.join(' and ')} say more. Runbook: ${runbook}`;
  const moduleCounts = Object.values(MODULE_METRICS).map((name) => ownMetric(deployment, name, { statistic: 'Sum' }));
  const moduleProblems = ownMetric(deployment, MODULE_PROBLEMS_METRIC, { statistic: 'Maximum' });
  const reviews = [
    graph(
      'Review duration by function (p99, ms)',
      [reviewsByFunction(deployment, 'ReviewDuration', 'p99')],
      [ownMetric(deployment, 'Reviews', { statistic: 'Sum' })],
    ),
    graph(
      'Denials by function',
      [reviewsByFunction(deployment, 'ReviewDenials', 'Sum')],
      [ownMetric(deployment, 'ReviewsNotEnforced', { statistic: 'Sum' })],
    ),
    graph(
      'Failed reviews by function',
      [reviewsByFunction(deployment, 'ReviewFailures', 'Sum')],
      [ownMetric(deployment, WEBHOOKS_BROKEN_METRIC, { statistic: 'Maximum' })],
    ),
  ];

  const rows = [
    [new TextWidget({ markdown, width: FULL_WIDTH, height: 1 })],
    [new AlarmStatusWidget({ title: 'Alarms of the deployment', alarms, width: FULL_WIDTH, height: 3 })],
    [
      graph(
        'Dead-letter queue',
        [deadLetterQueue.metricApproximateNumberOfMessagesVisible({ label: 'Messages' })],
        [deadLetterQueue.metricApproximateAgeOfOldestMessage({ label: 'Oldest, in seconds' })],
      ),
      graph('Dead letters by hook', [byHook(deployment, 'DeadLetters', 'Sum')]),
      graph('Errors by hook', [byHook(deployment, 'Errors', 'Sum')]),
    ],
    [
      graph('Runs by hook', [byHook(deployment, 'Runs', 'Sum')]),
      graph('Retries by hook', [byHook(deployment, 'Retries', 'Sum')]),
      graph('Duration by hook (p95, ms)', [byHook(deployment, 'Duration', 'p95')]),
    ],
    [
      graph('Delay from event to run by hook (p95, ms)', [byHook(deployment, 'Delay', 'p95')]),
      graph('Watcher: events', watcher('Sum', 'EventsSent', 'EventsFiltered'), watcher('Maximum', 'EventsUnsent')),
      graph(
        'Watcher: health',
        watcher('Maximum', 'WatchesBroken', 'WatchesWaiting', 'QueuesRefusing', 'HooksLooping', 'CheckpointsFailing'),
        watcher('Sum', 'Heartbeat'),
      ),
    ],
    [
      ...byFunction('Waiting events', ({ queue }, label) => queue.metricApproximateNumberOfMessagesVisible({ label })),
      ...byFunction('Oldest event (s)', ({ queue }, label) => queue.metricApproximateAgeOfOldestMessage({ label })),
      ...byFunction('Lambda throttles', (parts, label) =>
        parts.runOn === 'lambda' ? parts.lambda.metricThrottles({ label }) : [],
      ),
    ],
    content.hasWebhooks ? reviews : [],
    content.hasModules ? [graph('Modules', moduleCounts, [moduleProblems])] : [],
  ];
  return rows.filter((row) => row.length > 0);
}
