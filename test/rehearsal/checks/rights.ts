import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { ListAccessEntriesCommand, ListAssociatedAccessPoliciesCommand } from '@aws-sdk/client-eks';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import type { Deployment } from '../deployment.ts';
import { logOf } from '../site.ts';
import { queueUrls } from './queues.ts';

/** The stack's roles and users have been refused nothing else, and not even an administrator can send to its queues. */
export async function expectLeastRights(deployment: Deployment, tolerated?: RegExp): Promise<void> {
  const { aws, site } = deployment.world;
  // A generated name may hold only the start of the stack's.
  const denial = new RegExp(`DENIED User: \\S+:(role|user)/${deployment.stackName.slice(0, 18)}.*`, 'g');
  const denials = [...new Set((await readFile(logOf(site, 'aws'), 'utf8')).match(denial))];
  assert.deepEqual(
    denials.filter((line) => !tolerated?.test(line)),
    [],
  );

  for (const QueueUrl of Object.values(queueUrls(await deployment.outputs()))) {
    const message = { QueueUrl, MessageBody: '{}', MessageGroupId: 'other', MessageDeduplicationId: 'other' };
    await assert.rejects(aws.sqs.send(new SendMessageCommand(message)), /not authorized to perform: sqs:SendMessage/);
  }
}

/** No role of the stack has an access policy. */
export async function expectNoAdministrator(deployment: Deployment): Promise<void> {
  const { eks } = deployment.world.aws;
  const { eksCluster: clusterName } = await deployment.outputs();
  const { accessEntries = [] } = await eks.send(new ListAccessEntriesCommand({ clusterName }));
  const roles = accessEntries.filter((arn) => arn.includes(':role/'));
  assert.notDeepEqual(roles, []);
  for (const principalArn of roles) {
    const found = await eks.send(new ListAssociatedAccessPoliciesCommand({ clusterName, principalArn }));
    assert.deepEqual(found.associatedAccessPolicies, [], `${principalArn} has an access policy`);
  }
}
