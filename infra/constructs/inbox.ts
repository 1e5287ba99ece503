import { Duration, Validations } from 'aws-cdk-lib';
import { CfnRule } from 'aws-cdk-lib/aws-events';
import { ArnPrincipal, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { bindingsOfType } from '../../core/contract/binding-types.ts';
import { INBOX_VERSION, INBOX_VISIBILITY_SECONDS } from '../../core/contract/inbox.ts';
import type { EventBridgeBinding, FunctionSpec } from '../../core/contract/manifest.ts';
import { hashOf } from '../../core/lib/hash.ts';
import { admit, admitDeploymentOnly, type Senders } from './senders.ts';
import { queueSettings } from './storage.ts';

/** The queue through which a controller's reports and EventBridge's events reach the watcher, with a rule for each binding. */
export function createInbox(scope: Construct, spec: FunctionSpec, key: IKey | undefined, senders: Senders): Queue {
  const inbox = new Queue(scope, 'Inbox', {
    visibilityTimeout: Duration.seconds(INBOX_VISIBILITY_SECONDS),
    ...queueSettings(key),
  });
  Validations.of(inbox).acknowledge({
    id: 'AwsSolutions-SQS3',
    reason: "The watcher passes each event on to the function's queue, which has a dead-letter queue.",
  });
  admit(inbox, new ArnPrincipal(senders.watcherArn), ['sqs:ReceiveMessage', 'sqs:DeleteMessage']);
  admit(inbox, new ArnPrincipal(senders.senderRoleArn), ['sqs:SendMessage']);
  admitDeploymentOnly(inbox, senders.deployment);

  const bindings = spec.hooks.flatMap((hook) => bindingsOfType('eventBridge', hook.bindings));
  const ruleArns = bindings.map((binding) => createRule(scope, binding, inbox).attrArn);
  if (ruleArns.length > 0) {
    admit(inbox, new ServicePrincipal('events.amazonaws.com'), ['sqs:SendMessage'], {
      ArnEquals: { 'aws:SourceArn': ruleArns },
    });
  }
  return inbox;
}

function createRule(scope: Construct, { name, pattern, bus }: EventBridgeBinding, inbox: Queue): CfnRule {
  // A binding's name has no quote or angle bracket in it. EventBridge puts the whole event in place of the variable.
  const inputTemplate = `{"version":${INBOX_VERSION},"type":"awsEvent","binding":"${name}","event":<aws.events.event.json>}`;
  return new CfnRule(scope, `Rule${hashOf(name).slice(0, 8)}`, {
    eventBusName: bus,
    eventPattern: pattern,
    targets: [{ id: 'Inbox', arn: inbox.queueArn, inputTransformer: { inputTemplate } }],
  });
}
