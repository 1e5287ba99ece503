import { Duration } from 'aws-cdk-lib';
import {
  Alarm,
  ComparisonOperator,
  MathExpression,
  TreatMissingData,
  type AlarmProps,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { bindingsOfType } from '../../../core/contract/binding-types.ts';
import { RETENTION_SECONDS } from '../../../core/contract/delivery-settings.ts';
import type { FunctionSpec } from '../../../core/contract/manifest.ts';
import { parseSchedule } from '../../../core/contract/schedule.ts';
import {
  LASTING_FAILURE_SECONDS,
  MODULE_PROBLEMS_METRIC,
  STALE_EVENT_SECONDS,
  WEBHOOKS_BROKEN_METRIC,
  type RunbookEntry,
  type WatcherMetric,
} from '../../../core/contract/telemetry.ts';
import type { FunctionStack } from '../function-stack.ts';
import { FIVE_MINUTES, MINUTE, ownMetric } from './metrics.ts';

export interface AlarmContext {
  readonly deployment: string;
  readonly topic: ITopic;
  readonly runbook: string;
}

/** By default an alarm fires when its metric reaches 1 in one period, and missing data is healthy. */
interface AlarmSpec extends Partial<AlarmProps> {
  readonly metric: AlarmProps['metric'];
  readonly entry: RunbookEntry;
  readonly meaning: string;
}

/** The command with which an alarm's entry in the runbook starts, where that is not `status`. */
const FIRST_COMMANDS: Partial<Record<RunbookEntry, string>> = {
  'dead-letters': 'dlq list',
  'dead-letters-expiring': 'dlq list --older-than 9d',
  'hook-failing': 'retries list',
  'error-rate': 'retries list',
  throttles: 'doctor',
  'heartbeat-missing': 'doctor',
  'webhook-failing': 'logs --since 10m',
};

const EXPIRY_WARNING_DAYS = 4;
const ERROR_PERCENT = 25;
/** With fewer failures than this in five minutes, the error rate counts as zero. */
const MIN_ERRORS = 5;

export function deploymentAlarms(scope: Construct, context: AlarmContext, deadLetterQueue: IQueue): Alarm[] {
  const { deployment } = context;
  const watcher = (name: WatcherMetric): Pick<AlarmSpec, 'metric' | 'evaluationPeriods' | 'datapointsToAlarm'> => ({
    metric: ownMetric(deployment, name, { statistic: 'Maximum', period: MINUTE }),
    evaluationPeriods: 3,
    datapointsToAlarm: 2,
  });
  const specs: AlarmSpec[] = [
    {
      entry: 'dead-letters',
      meaning: 'The dead-letter queue is not empty.',
      metric: deadLetterQueue.metricApproximateNumberOfMessagesVisible({ statistic: 'Maximum', period: FIVE_MINUTES }),
    },
    {
      entry: 'dead-letters-expiring',
      meaning: `A dead letter will be lost within ${EXPIRY_WARNING_DAYS} days.`,
      metric: deadLetterQueue.metricApproximateAgeOfOldestMessage({ statistic: 'Maximum', period: FIVE_MINUTES }),
      threshold: RETENTION_SECONDS - EXPIRY_WARNING_DAYS * 86_400,
    },
    {
      entry: 'hook-failing',
      meaning: `An event has been failing for ${LASTING_FAILURE_SECONDS / 60} minutes, and may become a dead letter.`,
      metric: ownMetric(deployment, 'LastingFailures', { statistic: 'Sum', period: MINUTE }),
      // Each failed attempt is one data point, and by default they are up to 5 minutes apart.
      evaluationPeriods: 10,
      datapointsToAlarm: 1,
    },
    {
      entry: 'error-rate',
      meaning: `At least ${ERROR_PERCENT}% of runs have failed for 10 minutes.`,
      metric: new MathExpression({
        // No FILL: it would take a period whose metrics are late for a good one, and could keep the alarm silent.
        expression: `IF(errors >= ${MIN_ERRORS}, 100 * errors / runs, 0)`,
        usingMetrics: {
          errors: ownMetric(deployment, 'Errors', { statistic: 'Sum' }),
          runs: ownMetric(deployment, 'Runs', { statistic: 'Sum' }),
        },
        label: 'Failed runs, in percent',
        period: FIVE_MINUTES,
      }),
      threshold: ERROR_PERCENT,
      evaluationPeriods: 2,
    },
    {
      entry: 'heartbeat-missing',
      meaning: 'No watcher has reported for 3 minutes, so no change may be reaching the handlers.',
      metric: ownMetric(deployment, 'Heartbeat', { statistic: 'Sum', period: MINUTE }),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 3,
      treatMissingData: TreatMissingData.BREACHING,
    },
    { entry: 'watch-broken', meaning: 'A watch cannot be opened.', ...watcher('WatchesBroken') },
    { entry: 'queue-refusing', meaning: "A function's queue refuses events.", ...watcher('QueuesRefusing') },
    { entry: 'hook-looping', meaning: 'A hook keeps triggering itself, and is slowed.', ...watcher('HooksLooping') },
    {
      entry: 'checkpoints-failing',
      meaning: 'The watcher cannot write checkpoints.',
      ...watcher('CheckpointsFailing'),
    },
  ];
  return specs.map((spec) => createAlarm(scope, context, spec));
}

/** SQS and Lambda report by resource, and one alarm can read only ten metrics, so each function has its own. */
export function functionAlarms(context: AlarmContext, stack: FunctionStack): Alarm[] {
  const { spec, queue } = stack;
  // An event grows older while it runs, which in the cluster may be for hours.
  const threshold = STALE_EVENT_SECONDS + (spec.pod ? Math.max(...spec.hooks.map((hook) => hook.timeoutSeconds)) : 0);
  const specs: AlarmSpec[] = [
    {
      entry: 'oldest-message',
      meaning: `An event for ${spec.name} has waited ${Math.floor(threshold / 60)} minutes.`,
      metric: queue.metricApproximateAgeOfOldestMessage({ statistic: 'Maximum', period: FIVE_MINUTES }),
      threshold,
    },
  ];
  if (!spec.pod) {
    specs.push({
      entry: 'throttles',
      meaning: `Lambda is throttling ${spec.name}, which delays its events.`,
      metric: stack.lambda.metricThrottles({ statistic: 'Sum', period: FIVE_MINUTES }),
    });
  }
  return specs.map((own) => createAlarm(stack, context, own));
}

/** The metric is written at each periodic converge, which is the splayed schedule. A period must hold one of those. */
export function modulesAlarm(scope: Construct, context: AlarmContext, { hooks }: FunctionSpec): Alarm {
  const schedules = hooks.flatMap(({ bindings }) => bindingsOfType('schedule', bindings));
  const minutes = Math.ceil(
    parseSchedule(schedules.find(({ splayed }) => splayed)!.schedule)(0) / MINUTE.toMilliseconds(),
  );
  const period = Duration.minutes(Math.max(minutes, FIVE_MINUTES.toMinutes()));
  return createAlarm(scope, context, {
    entry: 'module-failed',
    meaning: "A module or a global hook keeps failing, or the modules' ConfigMap is invalid.",
    metric: ownMetric(context.deployment, MODULE_PROBLEMS_METRIC, { statistic: 'Maximum', period }),
    evaluationPeriods: 3,
    datapointsToAlarm: 2,
  });
}

/** A failing webhook refuses writes or lets them through unchecked, so these ring within minutes. */
export function webhookAlarms(scope: Construct, context: AlarmContext): Alarm[] {
  const sustained = { evaluationPeriods: 5, datapointsToAlarm: 3 };
  const specs: AlarmSpec[] = [
    {
      entry: 'webhook-failing',
      meaning: 'Reviews have failed in 3 of 5 minutes, so their failurePolicy decides.',
      metric: ownMetric(context.deployment, 'ReviewFailures', { statistic: 'Sum', period: MINUTE }),
      ...sustained,
    },
    {
      entry: 'webhook-broken',
      meaning: "The API server cannot reach a function's webhooks, or their configuration has been deleted.",
      metric: ownMetric(context.deployment, WEBHOOKS_BROKEN_METRIC, { statistic: 'Maximum', period: MINUTE }),
      ...sustained,
    },
  ];
  return specs.map((spec) => createAlarm(scope, context, spec));
}

export function alarmId(entry: RunbookEntry): string {
  return `${entry.replace(/(?:^|-)(\w)/g, (_, letter: string) => letter.toUpperCase())}Alarm`;
}

function createAlarm(scope: Construct, context: AlarmContext, { entry, meaning, ...props }: AlarmSpec): Alarm {
  const { deployment, topic, runbook } = context;
  const alarm = new Alarm(scope, alarmId(entry), {
    alarmDescription: `${meaning}\n\nStart with: npx hookline ${FIRST_COMMANDS[entry] ?? 'status'} --stack ${deployment}\n\nRunbook: ${runbook}#${entry}`,
    comparisonOperator: ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
    threshold: 1,
    evaluationPeriods: 1,
    treatMissingData: TreatMissingData.NOT_BREACHING,
    ...props,
  });
  const action = new SnsAction(topic);
  alarm.addAlarmAction(action);
  alarm.addOkAction(action);
  return alarm;
}
