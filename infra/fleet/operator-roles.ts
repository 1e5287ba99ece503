import { Stack } from 'aws-cdk-lib';
import { AccountPrincipal, PolicyStatement, Role } from 'aws-cdk-lib/aws-iam';
import { CHECKPOINTS_PREFIX, MODULE_STATUS_KEY, retriesPrefix } from '../../core/contract/bucket-layout.ts';
import { PAUSES_KEY } from '../../core/contract/pause.ts';
import { MANIFEST_KEY, STATUS_KEY } from '../../core/contract/saved-status.ts';
import { WEBHOOK_STATUS_KEY } from '../../core/contract/webhook-plan.ts';
import { allowKey, allowWildcards, statement } from '../constructs/grants.ts';
import type { Hookline } from '../constructs/hookline.ts';
import { markAsSender } from '../constructs/senders.ts';
import { DEPLOYMENT_TAG, FUNCTION_TAG } from '../outputs.ts';
import { operatorRoleName, type OperatorRole } from './names.ts';

/** The roles through which the gate, and people in the pipeline's account, reach a deployment. */
export function addOperatorRoles({ bucket }: Hookline, trustedAccount: string): void {
  const stack = Stack.of(bucket);
  // The queues are chosen by tag, since a list of 150 would exceed IAM's size limit and miss retained queues.
  const queues = stack.formatArn({ service: 'sqs', resource: '*' });
  const isOwn = { StringEquals: { [`aws:ResourceTag/${DEPLOYMENT_TAG}`]: stack.stackName } };
  const statements: Record<OperatorRole, PolicyStatement[]> = {
    status: [
      statement(['sqs:GetQueueAttributes', 'sqs:ListDeadLetterSourceQueues', 'sqs:ListQueueTags'], queues, isOwn),
      statement(['cloudwatch:GetMetricData'], '*'),
    ],
    run: [statement(['sqs:SendMessage'], queues, { ...isOwn, Null: { [`aws:ResourceTag/${FUNCTION_TAG}`]: 'false' } })],
  };

  for (const kind of ['status', 'run'] as const) {
    const role = new Role(stack, `Operator-${kind}`, {
      roleName: operatorRoleName(kind, stack.stackName, stack.region),
      description: `For hookline ${kind} on ${stack.stackName}`,
      assumedBy: new AccountPrincipal(trustedAccount),
    });
    allowKey(role, bucket.encryptionKey);
    if (kind === 'run') markAsSender(role, stack.stackName);
    const keys = [
      STATUS_KEY,
      MANIFEST_KEY,
      MODULE_STATUS_KEY,
      WEBHOOK_STATUS_KEY,
      PAUSES_KEY,
      `${retriesPrefix('*')}*`,
    ];
    // `hookline run --object` looks the object up in the checkpoint.
    if (kind === 'run') keys.push(`${CHECKPOINTS_PREFIX}*`);
    const saved = keys.map((key) => bucket.arnForObjects(key));
    allowWildcards(role, 'Rights', 'A tag limits the queues, and GetMetricData takes no resource.', [
      statement(['cloudformation:DescribeStacks'], stack.stackId),
      statement(['s3:GetObject'], saved),
      // Without it, S3 answers 403 rather than 404 for a status that is not there yet.
      statement(['s3:ListBucket'], bucket.bucketArn),
      ...statements[kind],
    ]);
  }
}
