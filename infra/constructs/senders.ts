import { Stack, Tags } from 'aws-cdk-lib';
import {
  AccountRootPrincipal,
  AnyPrincipal,
  ArnPrincipal,
  Effect,
  PolicyStatement,
  Role,
  type Conditions,
  type IPrincipal,
} from 'aws-cdk-lib/aws-iam';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct, IConstruct } from 'constructs';
import { DEPLOYMENT_TAG, SENDER_TAG } from '../outputs.ts';

// Events are not signed, so whoever can send to a queue can make a function act. The queues therefore deny all but
// known senders, even a principal whose own policy allows sqs:* everywhere. Tags identify them, since ARNs would make
// stacks depend on each other.

/** Exempts a role or user from the denial. It still needs the right to send. */
export function markAsSender(identity: IConstruct, deployment: string): void {
  Tags.of(identity).add(SENDER_TAG, deployment);
}

/** The role that `hookline run` and `hookline dlq` assume in order to send. */
export function senderRole(scope: Construct, id: string): Role {
  const { stackName } = Stack.of(scope);
  const description = `For hookline run and hookline dlq on ${stackName}`;
  const role = new Role(scope, id, { description, assumedBy: new AccountRootPrincipal() });
  markAsSender(role, stackName);
  return role;
}

export interface Senders {
  readonly deployment: string;
  readonly watcherArn: string;
  readonly senderRoleArn: string;
}

export function admit(queue: IQueue, principal: IPrincipal, actions: string[], conditions?: Conditions): void {
  const resources = [queue.queueArn];
  queue.addToResourcePolicy(new PolicyStatement({ principals: [principal], actions, resources, conditions }));
}

/** The rights go in the queue's policy. In a sender's own policy, a hundred queues would exceed IAM's size limit. */
export function admitSenders(queue: IQueue, { deployment, watcherArn, senderRoleArn }: Senders): void {
  admit(queue, new ArnPrincipal(watcherArn), ['sqs:SendMessage', 'sqs:GetQueueAttributes']);
  admit(queue, new ArnPrincipal(senderRoleArn), ['sqs:SendMessage']);
  denyOthers(queue, { 'aws:PrincipalArn': watcherArn, [`aws:PrincipalTag/${SENDER_TAG}`]: deployment });
}

/** For an inbox, and for the dead-letter queue: a forged dead letter becomes an event when someone redrives it. */
export function admitDeploymentOnly(queue: IQueue, deployment: string): void {
  denyOthers(queue, {
    [`aws:PrincipalTag/${DEPLOYMENT_TAG}`]: deployment,
    [`aws:PrincipalTag/${SENDER_TAG}`]: deployment,
  });
}

/** A principal that has any one of the `exempt` values is not denied. */
function denyOthers(queue: IQueue, exempt: Record<string, string>): void {
  queue.addToResourcePolicy(
    new PolicyStatement({
      sid: 'DenyOtherSenders',
      effect: Effect.DENY,
      principals: [new AnyPrincipal()],
      actions: ['sqs:SendMessage'],
      resources: [queue.queueArn],
      // An AWS service needs a grant in this policy anyway, and SQS itself must be able to move a dead letter.
      conditions: { StringNotEquals: exempt, Bool: { 'aws:PrincipalIsAWSService': 'false' } },
    }),
  );
}
