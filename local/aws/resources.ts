import { isDeepStrictEqual } from 'node:util';
import { CreateBucketCommand } from '@aws-sdk/client-s3';
import {
  CreateQueueCommand,
  GetQueueAttributesCommand,
  GetQueueUrlCommand,
  QueueDoesNotExist,
  SetQueueAttributesCommand,
} from '@aws-sdk/client-sqs';
import { deliverySettings, RETENTION_SECONDS } from '../../core/contract/delivery-settings.ts';
import { INBOX_VISIBILITY_SECONDS } from '../../core/contract/inbox.ts';
import { messageOf } from '../../core/lib/errors.ts';
import type { FunctionSpec } from '../../core/contract/manifest.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { emulatorClients, emulatorVariables, LOCAL_REGION, type AwsClients } from './clients.ts';

/** What the stack has on AWS, on an emulator. Nothing here is ever deleted. */
export interface LocalAws extends Omit<AwsClients, 'close'> {
  readonly endpoint: string;
  readonly region: string;
  readonly variables: Readonly<Record<string, string>>;
  readonly bucket: string;
  readonly deadLetterQueueUrl: string;
  /** Creates or updates the function's queue, and returns its URL. */
  readonly ensureQueue: (spec: FunctionSpec) => Promise<string>;
  readonly ensureInbox: (spec: FunctionSpec) => Promise<string>;
  readonly stop: () => Promise<void>;
}

/** Without an endpoint it starts the embedded emulator. */
export async function startLocalAws(deployment: string, ownEndpoint: string | undefined): Promise<LocalAws> {
  const emulator = ownEndpoint ? undefined : await (await import('./emulator.ts')).startEmulator();
  const endpoint = ownEndpoint ?? emulator!.endpoint;
  const clients = emulatorClients(endpoint);
  const { sqs, s3 } = clients;
  const stop = async (): Promise<void> => {
    clients.close();
    await emulator?.stop();
  };

  try {
    await s3.send(new CreateBucketCommand({ Bucket: deployment })).catch((error: unknown) => {
      if (!(error instanceof Error && error.name.startsWith('BucketAlready'))) throw error;
    });
    const deadLetterQueueUrl = await ensureNamedQueue(clients, `${deployment}-dlq.fifo`, {});
    const { Attributes } = await sqs.send(
      new GetQueueAttributesCommand({ QueueUrl: deadLetterQueueUrl, AttributeNames: ['QueueArn'] }),
    );
    const known = new Map<string, { url: string; settings: Record<string, string> }>();
    const ensure = async (name: string, settings: Record<string, string>): Promise<string> => {
      if (!isDeepStrictEqual(known.get(name)?.settings, settings)) {
        known.delete(name);
        known.set(name, { url: await ensureNamedQueue(clients, name, settings), settings });
      }
      return known.get(name)!.url;
    };
    const ensureQueue = (spec: FunctionSpec): Promise<string> => {
      const { visibilitySeconds, maxReceiveCount } = deliverySettings(spec);
      return ensure(`${deployment}-fn-${spec.name}.fifo`, {
        VisibilityTimeout: String(visibilitySeconds),
        RedrivePolicy: JSON.stringify({ deadLetterTargetArn: Attributes?.QueueArn, maxReceiveCount }),
      });
    };
    const ensureInbox = ({ name }: FunctionSpec): Promise<string> =>
      ensure(`${deployment}-in-${name}`, { VisibilityTimeout: String(INBOX_VISIBILITY_SECONDS) });
    const variables = emulatorVariables(endpoint);
    const region = LOCAL_REGION;
    return {
      sqs,
      s3,
      endpoint,
      region,
      variables,
      bucket: deployment,
      deadLetterQueueUrl,
      ensureQueue,
      ensureInbox,
      stop,
    };
  } catch (error) {
    await stop();
    const reason = messageOf(error).split('\n')[0];
    throw new UserError(`Cannot use SQS and S3 at ${endpoint}: ${reason}`, { cause: error });
  }
}

async function ensureNamedQueue(
  { sqs }: AwsClients,
  QueueName: string,
  settings: Record<string, string>,
): Promise<string> {
  const Attributes = { MessageRetentionPeriod: String(RETENTION_SECONDS), ...settings };
  try {
    const { QueueUrl } = await sqs.send(new GetQueueUrlCommand({ QueueName }));
    await sqs.send(new SetQueueAttributesCommand({ QueueUrl, Attributes }));
    return QueueUrl!;
  } catch (error) {
    if (!(error instanceof QueueDoesNotExist)) throw error;
    const request = {
      QueueName,
      Attributes: { ...Attributes, ...(QueueName.endsWith('.fifo') && { FifoQueue: 'true' }) },
    };
    return (await sqs.send(new CreateQueueCommand(request))).QueueUrl!;
  }
}
