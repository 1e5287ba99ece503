import { SecretValue, Stack, Validations, type NestedStack } from 'aws-cdk-lib';
import { AccessKey, ArnPrincipal, Policy, Role, User } from 'aws-cdk-lib/aws-iam';
import { CfnSecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { functionServiceAccountName, watcherServiceAccountName } from '../../core/cluster-objects/names.ts';
import { CREDENTIALS_FILE, type PodCredentials } from '../kubernetes/pod-credentials.ts';
import { webIdentityPrincipal, type ClusterLink, type LambdaAccess, type PodRole } from './cluster-link.ts';
import { statement } from './grants.ts';
import type { NodeLambda } from './node-lambda.ts';
import { retireOnDelete, type RetirementProps } from './retirement.ts';

export interface ExternalLinkProps {
  readonly oidcProviderArn: string | undefined;
  readonly keyVersions: readonly number[] | undefined;
  readonly prefix: string;
  readonly namespace: string;
}

/** Each function reaches the cluster with its own kubeconfig. Pods reach AWS by web identity or an access key. */
export class ExternalLink extends Construct implements ClusterLink {
  readonly watcherIdentity: Role | User;
  readonly watcherArn: string;
  readonly watcherCredentials: PodCredentials;
  readonly prerequisites = [];
  readonly #props: ExternalLinkProps;

  constructor(scope: Construct, id: string, props: ExternalLinkProps) {
    super(scope, id);
    const { oidcProviderArn, prefix, namespace } = (this.#props = props);
    if (oidcProviderArn === undefined) {
      const user = (this.watcherIdentity = new User(this, 'WatcherUser'));
      const key = this.#newestKey(this, 'WatcherKey', user);
      this.watcherArn = user.userArn;
      this.watcherCredentials = storedKey(this, 'WatcherKeySecret', "The Hookline watcher's", {
        AWS_ACCESS_KEY_ID: SecretValue.unsafePlainText(key.accessKeyId),
        AWS_SECRET_ACCESS_KEY: key.secretAccessKey,
      });
    } else {
      const assumedBy = webIdentityPrincipal(oidcProviderArn, namespace, watcherServiceAccountName(prefix));
      const role = new Role(this, 'WatcherRole', { description: 'Hookline watcher', assumedBy });
      this.watcherIdentity = role;
      this.watcherArn = role.roleArn;
      this.watcherCredentials = { type: 'webIdentity', roleArn: role.roleArn };
    }
  }

  connectLambda(name: string, { lambda, role }: NodeLambda): LambdaAccess {
    // It has no value in the template, so no deploy overwrites the one that is stored later.
    const secret = new CfnSecret(Stack.of(lambda), 'Kubeconfig', {
      description: `The kubeconfig of the Hookline function ${name}, stored by hookline connect`,
    });
    Validations.of(secret).acknowledge({
      id: 'AwsSolutions-SMG4',
      reason: 'Only an administrator of the cluster can issue a new token, by running hookline connect.',
    });
    // The right has a policy of its own. If the function moves into the cluster, that lasts as long as the Lambda.
    const statements = [statement(['secretsmanager:GetSecretValue'], secret.ref)];
    const policy = new Policy(role, 'Kubeconfig', { statements, roles: [role] });
    // An older stack has the right in the default policy, and must not be without it for a moment.
    role.node.findChild('DefaultPolicy').node.addDependency(policy);
    return { resource: secret, kubeconfigSecret: secret.ref, environment: { HOOKLINE_KUBECONFIG_SECRET: secret.ref } };
  }

  createWorkerRole(scope: Construct, name: string, description: string): PodRole {
    const { oidcProviderArn, prefix, namespace } = this.#props;
    if (oidcProviderArn !== undefined) {
      const assumedBy = webIdentityPrincipal(oidcProviderArn, namespace, functionServiceAccountName(prefix, name));
      const role = new Role(scope, 'Role', { description, assumedBy });
      return { role, credentials: { type: 'webIdentity', roleArn: role.roleArn } };
    }
    // The user can only assume the role, so all of the function's rights are granted to the role.
    const user = new User(scope, 'User');
    const role = new Role(scope, 'Role', { description, assumedBy: new ArnPrincipal(user.userArn) });
    const key = this.#newestKey(scope, 'Key', user);
    const profiles = [
      '[key]',
      `aws_access_key_id = ${key.accessKeyId}`,
      `aws_secret_access_key = ${key.secretAccessKey.unsafeUnwrap()}`,
      '[default]',
      `role_arn = ${role.roleArn}`,
      'source_profile = key',
    ];
    const file = { [CREDENTIALS_FILE]: SecretValue.unsafePlainText(profiles.join('\n')) };
    return { role, credentials: storedKey(scope, 'KeySecret', `The Hookline function ${name}'s`, file) };
  }

  retireWebhooks(scope: NestedStack, props: RetirementProps): void {
    retireOnDelete(scope, props);
    // The registrar reads the marker with the watcher's key and rights, so those are deleted later.
    scope.nestedStackResource!.node.addDependency(this);
  }

  /** Makes a key of each version. The older one keeps the pods working until `connect` has given them the newer. */
  #newestKey(scope: Construct, id: string, user: User): AccessKey {
    const versions = (this.#props.keyVersions ?? [1]).toSorted((a, b) => a - b);
    return versions.map((version) => new AccessKey(scope, version === 1 ? id : `${id}${version}`, { user })).at(-1)!;
  }
}

function storedKey(scope: Construct, id: string, whose: string, data: Record<string, SecretValue>): PodCredentials {
  const secret = new Secret(scope, id, {
    description: `${whose} access key, which hookline connect copies to the cluster`,
    secretObjectValue: data,
  });
  Validations.of(secret).acknowledge({
    id: 'AwsSolutions-SMG4',
    reason: 'AWS cannot deliver a key to the cluster, so keyVersions and hookline connect rotate it.',
  });
  return { type: 'accessKey', secretArn: secret.secretArn };
}
