import { CustomResource, Duration, type NestedStack } from 'aws-cdk-lib';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { RETIREMENT_VERSION, retirementKey, retirementPrefix } from '../../core/contract/retirement.ts';
import { WEBHOOK_STATUS_KEY } from '../../core/contract/webhook-plan.ts';
import type { RetirementProperties } from '../retirement/retire.ts';
import { allow, allowKey, allowWildcards, statement } from './grants.ts';
import { allowReadingStack } from './installer.ts';
import { nodeLambda } from './node-lambda.ts';

export interface RetirementProps {
  /** The function's. */
  readonly name: string;
  /** The name of its Lambda, if it has one. */
  readonly lambda: string | undefined;
  readonly codeDir: string;
  readonly bucket: IBucket;
  readonly key: IKey | undefined;
}

const TIMEOUT_SECONDS = 150;

/**
 * Adds a resource that is deleted before all else in a function's stack, and has the registrar unregister the function.
 * Its Lambda is in the same stack, since CloudFormation orders the deletions of an update only within one.
 */
export function retireOnDelete(stack: NestedStack, { name, lambda, codeDir, bucket, key }: RetirementProps): void {
  const served = stack.node.children;
  // A function that moves gets a new resource, and the old one keeps its own Lambda and rights until it is deleted.
  const scope = new Construct(stack, lambda ? 'RetireLambda' : 'RetireWorkers');
  // It is never in the VPC, which may have no route to CloudFormation.
  const provider = nodeLambda(scope, {
    description: `Unregisters the webhooks of the Hookline function ${name}`,
    codeDir,
    memoryMb: 256,
    timeoutSeconds: TIMEOUT_SECONDS,
  });
  const MarkerKey = retirementKey({ name, lambda });
  allowWildcards(provider.role, 'Markers', 'A Lambda that is replaced needs its marker as well as the new one.', [
    statement(['s3:PutObject', 's3:DeleteObject'], bucket.arnForObjects(`${retirementPrefix(name)}*`)),
  ]);
  allow(provider.role, ['s3:GetObject'], bucket.arnForObjects(WEBHOOK_STATUS_KEY));
  // Without it, S3 answers 403 rather than 404 if no registrar has ever run.
  allow(provider.role, ['s3:ListBucket'], bucket.bucketArn);
  allowKey(provider.role, key);
  allowReadingStack(provider);

  const Version = `${RETIREMENT_VERSION}` as const;
  const properties: RetirementProperties = { Version, Function: name, Bucket: bucket.bucketName, MarkerKey };
  new CustomResource(scope, 'Resource', {
    resourceType: 'Custom::HooklineRetirement',
    serviceToken: provider.lambda.functionArn,
    serviceTimeout: Duration.seconds(3 * TIMEOUT_SECONDS),
    properties,
  }).node.addDependency(...served, provider.role);
}
