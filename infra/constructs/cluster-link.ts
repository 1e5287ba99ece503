import type { NestedStack } from 'aws-cdk-lib';
import { WebIdentityPrincipal, type Role, type User } from 'aws-cdk-lib/aws-iam';
import type { Construct, IDependable } from 'constructs';
import type { ClusterEnvironment } from '../../core/contract/environment.ts';
import { STS_AUDIENCE, type PodCredentials } from '../kubernetes/pod-credentials.ts';
import type { WatcherPlacement } from '../kubernetes/watcher.ts';
import type { NodeLambda } from './node-lambda.ts';
import type { RetirementProps } from './retirement.ts';

/** All that differs between EKS and other clusters. */
export interface ClusterLink {
  readonly watcherIdentity: Role | User;
  readonly watcherArn: string;
  readonly watcherCredentials: PodCredentials;
  /** What must succeed before anything that would be retained is created. */
  readonly prerequisites: readonly IDependable[];
  /** Gives a Lambda function access to the cluster. */
  connectLambda(name: string, parts: NodeLambda): LambdaAccess;
  /** Creates the role of a function that runs in the cluster, and lets its pods assume it. */
  createWorkerRole(scope: Construct, name: string, description: string): PodRole;
  /** Unregisters a function's webhooks before it is deleted, if `startWatcher` is not there to do that. */
  retireWebhooks?(scope: NestedStack, props: RetirementProps): void;
  /** Starts the watcher and the workers, if the stack can. They name every queue, so they come after the functions. */
  startWatcher?(placement: WatcherPlacement): IDependable;
}

export interface PodRole {
  readonly role: Role;
  readonly credentials: PodCredentials;
}

export interface LambdaAccess {
  readonly environment: ClusterEnvironment;
  /** No event is delivered before this exists. */
  readonly resource: IDependable;
  /** The ARN of a secret that has yet to be filled. */
  readonly kubeconfigSecret?: string;
}

const OIDC_PROVIDER_ARN = /^arn:[\w-]+:iam::\d{12}:oidc-provider\/(?<issuer>[^\s$]+)$/;

/** The pods of one ServiceAccount, identified by their cluster's IAM OIDC provider. */
export function webIdentityPrincipal(providerArn: string, namespace: string, account: string): WebIdentityPrincipal {
  const issuer = OIDC_PROVIDER_ARN.exec(providerArn)?.groups?.issuer;
  if (issuer === undefined) {
    const form = 'arn:aws:iam::ACCOUNT:oidc-provider/ISSUER';
    throw new Error(`The OIDC provider ${JSON.stringify(providerArn)} must be written out as ${form}`);
  }
  const subject = `system:serviceaccount:${namespace}:${account}`;
  const conditions = { StringEquals: { [`${issuer}:sub`]: subject, [`${issuer}:aud`]: STS_AUDIENCE } };
  return new WebIdentityPrincipal(providerArn, conditions);
}
