import { Stack, Validations } from 'aws-cdk-lib';
import { Policy, PolicyStatement, type Conditions, type IIdentity } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import {
  CHECKPOINTS_PREFIX,
  DAMAGED_PREFIX,
  markersPrefix,
  retriesPrefix,
  storePrefix,
} from '../../core/contract/bucket-layout.ts';
import { PAUSES_KEY } from '../../core/contract/pause.ts';
import { REREAD_NOTES_PATTERN } from '../../core/contract/reread-note.ts';

export function statement(actions: string[], resources: string | string[], conditions?: Conditions): PolicyStatement {
  return new PolicyStatement({ actions, resources: [resources].flat(), conditions });
}

/** Used in place of CDK's `grant…` methods, which add actions that nothing here calls. */
export function allow(identity: IIdentity, actions: string[], resource: string, conditions?: Conditions): void {
  identity.addToPrincipalPolicy(statement(actions, resource, conditions));
}

/** Uses a policy of its own, so that cdk-nag still reports the wildcards that a user grants. */
export function allowWildcards(identity: IIdentity, id: string, reason: string, statements: PolicyStatement[]): void {
  const policy = new Policy(identity, id, { statements });
  identity.attachInlinePolicy(policy);
  Validations.of(policy).acknowledge({ id: 'AwsSolutions-IAM5', reason });
}

function onPrefixes(actions: string[], bucket: IBucket, ...prefixes: string[]): PolicyStatement {
  const resources = prefixes.map((prefix) => bucket.arnForObjects(`${prefix}*`));
  return statement(actions, resources);
}

/** Lets it read the objects under one prefix, and write those under others. */
export function allowObjects(identity: IIdentity, bucket: IBucket, prefixes: { read: string; write: string[] }): void {
  allowWildcards(identity, 'Objects', 'Objects are named at run time, so rights cover a prefix of the bucket.', [
    onPrefixes(['s3:GetObject'], bucket, prefixes.read),
    onPrefixes(['s3:PutObject'], bucket, ...prefixes.write),
  ]);
  // Without it, S3 answers 403 rather than 404 for an object that has expired or is not there yet.
  allow(identity, ['s3:ListBucket'], bucket.bucketArn);
}

export function allowCheckpoints(identity: IIdentity, bucket: IBucket): void {
  allowWildcards(identity, 'Checkpoints', 'Checkpoints are named by term, so rights cover a prefix of the bucket.', [
    onPrefixes(['s3:GetObject', 's3:PutObject', 's3:DeleteObject'], bucket, CHECKPOINTS_PREFIX),
    onPrefixes(['s3:PutObject'], bucket, DAMAGED_PREFIX),
    // A note is deleted once a checkpoint has passed it.
    onPrefixes(['s3:DeleteObject'], bucket, REREAD_NOTES_PATTERN),
  ]);
}

/** Groups and rate limits keep their state there, and modules their status. */
export function allowReadingMarkers(role: IIdentity, bucket: IBucket, name: string): void {
  allowWildcards(role, 'Markers', 'Markers are named at run time, so the right covers a prefix of the bucket.', [
    onPrefixes(['s3:GetObject'], bucket, markersPrefix(name)),
  ]);
}

export function allowRetryNotes(role: IIdentity, bucket: IBucket, name: string): void {
  allowWildcards(role, 'Retries', 'Notes are named by lane, so the rights cover a prefix of the bucket.', [
    onPrefixes(['s3:PutObject', 's3:DeleteObject'], bucket, retriesPrefix(name)),
  ]);
}

export function allowReadingPauses(role: IIdentity, bucket: IBucket): void {
  allow(role, ['s3:GetObject'], bucket.arnForObjects(PAUSES_KEY));
}

export function allowStore(role: IIdentity, bucket: IBucket, name: string): void {
  allowWildcards(role, 'Store', 'Keys are chosen at run time, so the rights cover a prefix of the bucket.', [
    onPrefixes(['s3:GetObject', 's3:PutObject', 's3:PutObjectTagging', 's3:DeleteObject'], bucket, storePrefix(name)),
  ]);
}

/**
 * In the reader's own policy alone. `grantRead` would name the role in the policy of the secret's key, and a
 * function's stack, which names the secret, would then depend on itself.
 */
export function allowReadingSecret(reader: IIdentity, secret: ISecret): void {
  allow(reader, ['secretsmanager:GetSecretValue'], secret.secretFullArn ?? `${secret.secretArn}-??????`);
  if (secret.encryptionKey) allowKeyVia(reader, secret.encryptionKey, ['kms:Decrypt'], ['secretsmanager']);
}

/** Lets it use a customer's key, if there is one, for whichever queues, objects and secrets it may use. */
export function allowKey(identity: IIdentity, key: IKey | undefined): void {
  if (key) allowKeyVia(identity, key, ['kms:Decrypt', 'kms:GenerateDataKey'], ['sqs', 's3', 'secretsmanager']);
}

function allowKeyVia(identity: IIdentity, key: IKey, actions: string[], services: string[]): void {
  // KMS writes a service with this suffix in every partition.
  const via = services.map((service) => `${service}.${Stack.of(identity).region}.amazonaws.com`);
  allow(identity, actions, key.keyArn, { StringEquals: { 'kms:ViaService': via } });
}
