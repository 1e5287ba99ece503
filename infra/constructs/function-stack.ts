import { Duration, NestedStack, Tags } from 'aws-cdk-lib';
import type { Role } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { CfnPermission, type Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { LogGroup } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Secret, type ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { IQueue, Queue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { attemptsPrefix, eventsPrefix, markersPrefix } from '../../core/contract/bucket-layout.ts';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import type { FunctionEnvironment } from '../../core/contract/environment.ts';
import { functionRevision, REVISION_TAG } from '../../core/contract/function-revision.ts';
import { hasInbox, isController } from '../../core/contract/inbox.ts';
import type { FunctionSpec } from '../../core/contract/manifest.ts';
import { referenceVariable } from '../../core/contract/secret-variables.ts';
import { variableNameFault, type UserVariables } from '../../core/contract/user-variables.ts';
import { hasWebhooks } from '../../core/contract/webhook.ts';
import { hashOf } from '../../core/lib/hash.ts';
import { FUNCTION_TAG, type FunctionOutput } from '../outputs.ts';
import type { ClusterLink } from './cluster-link.ts';
import {
  allow,
  allowKey,
  allowObjects,
  allowReadingMarkers,
  allowReadingPauses,
  allowReadingSecret,
  allowRetryNotes,
  allowStore,
} from './grants.ts';
import { hooksPackaging } from './hooks-lambda.ts';
import { lambdaHost, workerHost, type Host } from './hosts.ts';
import { createInbox } from './inbox.ts';
import type { HooklineFunction, HooklineProps } from './props.ts';
import { admitSenders } from './senders.ts';
import { retainedQueue } from './storage.ts';

export interface FunctionStackProps extends Omit<HooklineProps, 'cluster'> {
  readonly deploymentName: string;
  readonly bucket: IBucket;
  readonly deadLetterQueue: IQueue;
  readonly cluster: ClusterLink;
  readonly key: IKey | undefined;
  readonly senderRoleArn: string;
}

/** The event source mapping polls as the function's role, and so does a worker. */
const POLLING_ACTIONS = ['sqs:ReceiveMessage', 'sqs:DeleteMessage', 'sqs:GetQueueAttributes'];

/** CloudFormation derives the names of the resources from this, so it is short and starts with the function's. */
export function functionLogicalId(name: string): string {
  const words = name.split('-').map((word) => word.charAt(0).toUpperCase() + word.slice(1));
  return words.join('') + hashOf(name).slice(0, 8).toUpperCase();
}

/** A stack per function keeps the parent within its quotas, and adding one function never moves another. */
export class FunctionStack extends NestedStack implements HooklineFunction {
  readonly spec: FunctionSpec;
  readonly runOn: HooklineFunction['runOn'];
  readonly role: Role;
  readonly grantPrincipal: Role;
  readonly queue: Queue;
  readonly logGroup: LogGroup;
  readonly output: FunctionOutput;
  readonly #host: Host;

  constructor(scope: Construct, spec: FunctionSpec, props: FunctionStackProps) {
    const { project, bucket, deadLetterQueue, cluster, key, senderRoleArn } = props;
    const { name } = spec;
    const description = `Hookline function ${name}`;
    super(scope, name, { description });
    this.nestedStackResource!.overrideLogicalId(`Fn${functionLogicalId(name)}`);
    Tags.of(this).add(FUNCTION_TAG, name);

    const { visibilitySeconds, maxReceiveCount } = deliverySettings(spec);
    const queue = retainedQueue(this, 'Queue', key, {
      visibilityTimeout: Duration.seconds(visibilitySeconds),
      deadLetterQueue: { queue: deadLetterQueue, maxReceiveCount },
    });
    // Revisions have no order, so running code reads this tag to learn whether a deploy has replaced it.
    Tags.of(queue).add(REVISION_TAG, functionRevision(spec));
    const senders = { deployment: props.deploymentName, watcherArn: cluster.watcherArn, senderRoleArn };
    admitSenders(queue, senders);
    const inbox = hasInbox(spec) ? createInbox(this, spec, key, senders) : undefined;
    const reportsTo = isController(spec) ? inbox : undefined;

    const tools = project.hookTools.get(name);
    const packaging = tools && hooksPackaging(this, tools);
    const hostProps = { ...props, spec, description, codeDir: project.build.functionDirs[name]!, packaging, queue };
    const host = (this.#host = spec.pod ? workerHost(this, spec.pod, hostProps) : lambdaHost(this, hostProps));
    const { role, logGroup } = host;
    allow(role, [...POLLING_ACTIONS, 'sqs:ChangeMessageVisibility', 'sqs:ListQueueTags'], queue.queueArn);
    allow(role, ['sqs:SendMessage'], deadLetterQueue.queueArn);
    allowObjects(role, bucket, { read: eventsPrefix(name), write: [markersPrefix(name), attemptsPrefix(name)] });
    allowRetryNotes(role, bucket, name);
    allowReadingPauses(role, bucket);
    allowKey(role, key);
    if (spec.readsMarkers) allowReadingMarkers(role, bucket, name);
    if (spec.usesStore) allowStore(role, bucket, name);
    if (reportsTo) allow(role, ['sqs:SendMessage'], reportsTo.queueArn);

    const environment: Partial<FunctionEnvironment> = {
      HOOKLINE_DEPLOYMENT: props.deploymentName,
      HOOKLINE_BUCKET: bucket.bucketName,
      HOOKLINE_QUEUE_URL: queue.queueUrl,
      HOOKLINE_DLQ_URL: deadLetterQueue.queueUrl,
      ...(reportsTo && { HOOKLINE_INBOX_URL: reportsTo.queueUrl }),
      ...(props.identity && { HOOKLINE_CLUSTER: JSON.stringify(props.identity) }),
    };
    for (const [variable, value] of Object.entries(environment)) host.setVariable(variable, value);

    const webhookLambda = hasWebhooks(spec) ? this.#serveWebhooks(name, props) : undefined;

    this.spec = spec;
    this.runOn = spec.pod ? 'cluster' : 'lambda';
    this.role = this.grantPrincipal = role;
    this.queue = queue;
    this.logGroup = logGroup;
    const own = { queueUrl: queue.queueUrl, logGroup: logGroup.logGroupName, roleArn: role.roleArn };
    this.output = {
      name,
      ...own,
      ...(inbox && { inboxUrl: inbox.queueUrl }),
      concurrency: spec.maxConcurrency,
      ...(webhookLambda && { webhookLambda }),
      ...host.output,
    };
    this.#addVariables(project.build.config.environment?.[name] ?? {});
  }

  get lambda(): Lambda {
    if (this.#host.lambda) return this.#host.lambda;
    throw new Error(
      `The function ${this.spec.name} runs in the cluster and has no Lambda. ` +
        'Grant rights to the function itself, and call its addEnvironment and addSecret',
    );
  }

  addEnvironment(name: string, value: string): void {
    this.#checkName(name);
    if (typeof value !== 'string') throw new Error(`The variable ${name} of ${this.spec.name} must be given text`);
    this.#host.setVariable(name, value);
  }

  addSecret(variable: string, secret: ISecret, field?: string): void {
    this.#checkName(variable);
    allowReadingSecret(this.role, secret);
    // Secrets Manager may not find a secret by an ARN that lacks its suffix.
    const secretId = secret.secretFullArn ?? secret.secretName;
    this.#host.setVariable(...referenceVariable({ variable, secretId, field }));
  }

  /** Returns the name of the Lambda that the listeners invoke, if there is one. */
  #serveWebhooks(name: string, { cluster, project, bucket, key }: FunctionStackProps): string | undefined {
    const functionName = this.#host.lambda?.functionName;
    // The right is in the Lambda's own policy. It then lasts until a deploy's clean-up, as an old registration may.
    if (functionName) {
      const permission = { functionName, action: 'lambda:InvokeFunction', principal: cluster.watcherArn };
      new CfnPermission(this, 'Listeners', permission);
    }
    cluster.retireWebhooks?.(this, { name, lambda: functionName, codeDir: project.retirementDir, bucket, key });
    return functionName;
  }

  #addVariables(variables: UserVariables): void {
    for (const [name, value] of Object.entries(variables)) {
      if (typeof value === 'string') this.addEnvironment(name, value);
      else this.addSecret(name, importSecret(this, `Secret${name}`, value.secret), value.field);
    }
  }

  #checkName(name: string): void {
    const fault = variableNameFault(name);
    if (fault) throw new Error(`${JSON.stringify(name)} cannot be a variable of ${this.spec.name}: ${fault}`);
  }
}

function importSecret(scope: Construct, id: string, nameOrArn: string): ISecret {
  return nameOrArn.startsWith('arn:')
    ? Secret.fromSecretCompleteArn(scope, id, nameOrArn)
    : Secret.fromSecretNameV2(scope, id, nameOrArn);
}
