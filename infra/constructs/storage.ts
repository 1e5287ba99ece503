import { Duration, RemovalPolicies, Stack, Validations } from 'aws-cdk-lib';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import { DeduplicationScope, FifoThroughputLimit, Queue, QueueEncryption, type QueueProps } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import {
  CHECKPOINTS_PREFIX,
  EVENT_DATA_DAYS,
  EVENTS_PREFIX,
  SHORT_LIVED_DAYS,
  SHORT_LIVED_TAG,
  STORE_PREFIX,
} from '../../core/contract/bucket-layout.ts';
import { RETENTION_SECONDS } from '../../core/contract/delivery-settings.ts';
import { STATUS_PREFIX } from '../../core/contract/saved-status.ts';
import { markAsSender } from './senders.ts';

// The queues and the bucket outlive the stack, and so do the policies that guard them.
// Every name has a random part, so that a retained resource never blocks a later deploy.

const OLD_VERSION_DAYS = 7;

class EventQueue extends Queue {
  /** The queue's policy denies other senders, which would make a plain grant useless. */
  override grantSendMessages(grantee: IGrantable): Grant {
    const { grantPrincipal } = grantee;
    const stack = Stack.of(this);
    if (Construct.isConstruct(grantPrincipal))
      markAsSender(grantPrincipal, (stack.nestedStackParent ?? stack).stackName);
    return super.grantSendMessages(grantee);
  }
}

/** What every queue of a deployment has: SQS's longest retention and largest message, and encryption. */
export function queueSettings(key: IKey | undefined): QueueProps {
  return {
    retentionPeriod: Duration.seconds(RETENTION_SECONDS),
    maxMessageSizeBytes: 1024 * 1024,
    encryption: key ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
    encryptionMasterKey: key,
    enforceSSL: true,
  };
}

export function retainedQueue(scope: Construct, id: string, key: IKey | undefined, props: QueueProps = {}): Queue {
  const queue = new EventQueue(scope, id, {
    fifo: true,
    deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
    fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
    ...queueSettings(key),
    ...props,
  });
  RemovalPolicies.of(queue).retain();
  return queue;
}

export function retainedBucket(scope: Construct, id: string, key: IKey | undefined): Bucket {
  const bucket = new Bucket(scope, id, {
    encryption: key ? BucketEncryption.KMS : BucketEncryption.S3_MANAGED,
    encryptionKey: key,
    bucketKeyEnabled: key && true,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    versioned: true,
    lifecycleRules: [
      { prefix: EVENTS_PREFIX, expiration: Duration.days(EVENT_DATA_DAYS) },
      { noncurrentVersionExpiration: Duration.days(OLD_VERSION_DAYS), expiredObjectDeleteMarker: true },
      // The watcher replaces these every few seconds, and their old versions slow a listing.
      ...[CHECKPOINTS_PREFIX, STATUS_PREFIX].map((prefix) => ({
        prefix,
        noncurrentVersionExpiration: Duration.days(1),
      })),
    ],
  });
  RemovalPolicies.of(bucket).retain();
  Validations.of(bucket).acknowledge({
    id: 'AwsSolutions-S1',
    reason: "Only this deployment's roles use the bucket. Access logs would need a second bucket that outlives it.",
  });
  return bucket;
}

/** The runtime already ignores a stored value whose time is over. This frees its room. */
export function expireShortLivedValues(bucket: Bucket): void {
  const tagFilters = { [SHORT_LIVED_TAG]: 'true' };
  bucket.addLifecycleRule({ prefix: STORE_PREFIX, tagFilters, expiration: Duration.days(SHORT_LIVED_DAYS + 1) });
}
