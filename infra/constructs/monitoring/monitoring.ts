import { RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Dashboard, type Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import { PolicyStatement, ServicePrincipal, type IIdentity } from 'aws-cdk-lib/aws-iam';
import { Key, type IKey } from 'aws-cdk-lib/aws-kms';
import { Subscription, SubscriptionProtocol, Topic, type ITopic } from 'aws-cdk-lib/aws-sns';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { STATUS_PREFIX } from '../../../core/contract/saved-status.ts';
import { METRIC_NAMESPACE } from '../../../core/contract/telemetry.ts';
import { hasWebhooks } from '../../../core/contract/webhook.ts';
import type { FunctionStack } from '../function-stack.ts';
import { allow, allowWildcards, statement } from '../grants.ts';
import type { AlarmProps } from '../props.ts';
import { alarmId, deploymentAlarms, functionAlarms, modulesAlarm, webhookAlarms } from './alarms.ts';
import { dashboardWidgets } from './dashboard.ts';

export interface MonitoringProps extends AlarmProps {
  readonly deployment: string;
  /** Tells two constructs of one stack apart, as while one replaces the other. */
  readonly uniqueId: string;
  /** The customer-managed key, if there is one. */
  readonly key: IKey | undefined;
  readonly watcher: IIdentity;
  readonly bucket: IBucket;
  readonly deadLetterQueue: IQueue;
  readonly functions: ReadonlyMap<string, FunctionStack>;
}

const DEFAULT_RUNBOOK = 'docs/runbook.md';

/** The alarms with their topic, the dashboard, and the watcher's rights to report. */
export class Monitoring extends Construct {
  readonly topic: ITopic;
  readonly dashboard: Dashboard;
  readonly heartbeatAlarm: Alarm;

  constructor(scope: Construct, id: string, props: MonitoringProps) {
    super(scope, id);
    const { deployment, uniqueId, deadLetterQueue, functions, email, runbookUrl = DEFAULT_RUNBOOK } = props;
    const topic = (this.topic = props.topic ?? this.#createTopic(props.key));
    if (email !== undefined) {
      new Subscription(this, 'Email', { topic, protocol: SubscriptionProtocol.EMAIL, endpoint: email });
    }

    const context = { deployment, topic, runbook: runbookUrl };
    const alarms = deploymentAlarms(this, context, deadLetterQueue);
    this.heartbeatAlarm = this.node.findChild(alarmId('heartbeat-missing')) as Alarm;
    const modules = [...functions.values()].find(({ spec }) => spec.converges);
    if (modules) alarms.push(modulesAlarm(this, context, modules.spec));
    const webhooks = [...functions.values()].some(({ spec }) => hasWebhooks(spec));
    if (webhooks) alarms.push(...webhookAlarms(this, context));
    for (const stack of functions.values()) functionAlarms(context, stack);
    this.dashboard = new Dashboard(this, 'Dashboard', {
      // An account's dashboards share one list of names across its regions.
      dashboardName: `${deployment}-${Stack.of(this).region}-${uniqueId}`,
      widgets: dashboardWidgets(context, {
        alarms,
        deadLetterQueue,
        functions,
        hasModules: Boolean(modules),
        hasWebhooks: webhooks,
      }),
    });
    this.#letWatcherReport(props);
  }

  #createTopic(key: IKey = this.#createKey()): Topic {
    const topic = new Topic(this, 'Topic', { enforceSSL: true, masterKey: key });
    // The policy that demands TLS replaces the default one, which would have let the account's alarms in.
    topic.addToResourcePolicy(this.#forAlarms(['sns:Publish'], topic.topicArn));
    return topic;
  }

  // CloudWatch cannot publish under the key that AWS manages for SNS.
  #createKey(): Key {
    const key = new Key(this, 'TopicKey', {
      description: "Encrypts the topic of Hookline's alarms",
      enableKeyRotation: true,
      // Nothing that it encrypts outlives the topic.
      removalPolicy: RemovalPolicy.DESTROY,
    });
    key.addToResourcePolicy(this.#forAlarms(['kms:Decrypt', 'kms:GenerateDataKey*'], '*'));
    return key;
  }

  #forAlarms(actions: string[], resource: string): PolicyStatement {
    return new PolicyStatement({
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      actions,
      resources: [resource],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(this).account } },
    });
  }

  #letWatcherReport({ watcher, bucket, deadLetterQueue }: MonitoringProps): void {
    allow(watcher, ['sqs:GetQueueAttributes'], deadLetterQueue.queueArn);
    allowWildcards(watcher, 'Reporting', 'Metrics have no ARN, and the status files share a prefix of the bucket.', [
      statement(['s3:PutObject'], bucket.arnForObjects(`${STATUS_PREFIX}*`)),
      statement(['cloudwatch:GetMetricData'], '*'),
      statement(['cloudwatch:PutMetricData'], '*', { StringEquals: { 'cloudwatch:namespace': METRIC_NAMESPACE } }),
    ]);
  }
}
