import { Stack, type CustomResource } from 'aws-cdk-lib';
import { CfnAccessEntry, CfnPodIdentityAssociation } from 'aws-cdk-lib/aws-eks';
import { CompositePrincipal, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Construct, type IDependable } from 'constructs';
import {
  accessOwner,
  functionGroupName,
  functionServiceAccountName,
  watcherOwner,
  watcherServiceAccountName,
} from '../../core/cluster-objects/names.ts';
import type { ClusterAttributes } from '../installer/properties.ts';
import type { PodCredentials } from '../kubernetes/pod-credentials.ts';
import type { WatcherPlacement } from '../kubernetes/watcher.ts';
import { deploymentAccess, workloads } from '../kubernetes/workloads.ts';
import { webIdentityPrincipal, type ClusterLink, type LambdaAccess, type PodRole } from './cluster-link.ts';
import { allow } from './grants.ts';
import { clusterArn, Installer, type InstallerProps } from './installer.ts';
import type { NodeLambda } from './node-lambda.ts';

export interface EksLinkProps extends InstallerProps {
  readonly prefix: string;
  readonly namespace: string;
  /** With it, pods use web identity in place of Pod Identity. */
  readonly oidcProviderArn?: string | undefined;
}

/** Functions reach the cluster through access entries. Pods reach AWS through Pod Identity or web identity. */
export class EksLink extends Construct implements ClusterLink {
  readonly watcherIdentity: Role;
  readonly watcherArn: string;
  readonly watcherCredentials: PodCredentials;
  readonly prerequisites: readonly IDependable[];
  readonly #props: EksLinkProps;
  readonly #installer: Installer;
  readonly #access: CustomResource;
  readonly #association: CfnPodIdentityAssociation | undefined;

  constructor(scope: Construct, id: string, props: EksLinkProps) {
    super(scope, id);
    const { clusterName, project, prefix, namespace } = (this.#props = props);
    const serviceAccount = watcherServiceAccountName(prefix);
    const { role, credentials } = this.#podRole(this, 'WatcherRole', serviceAccount, 'Hookline watcher');
    this.watcherIdentity = role;
    this.watcherArn = role.roleArn;
    this.watcherCredentials = credentials;

    this.#installer = new Installer(this, 'Installer', props);
    const placement = { prefix, namespace, watcherCredentials: credentials, eksCluster: clusterName };
    this.#access = this.#installer.apply('Access', {
      owner: accessOwner(prefix),
      objects: deploymentAccess(project.build.manifest, placement),
      addOnly: true,
    });
    this.prerequisites = [this.#access];

    this.#association = this.#associate(this, serviceAccount, role);
    // By then EKS can see the new role, and the association can take effect while the functions are created.
    this.#association?.node.addDependency(this.#access);
  }

  connectLambda(name: string, { lambda, role }: NodeLambda): LambdaAccess {
    const { clusterName, prefix } = this.#props;
    const entry = new CfnAccessEntry(Stack.of(lambda), 'AccessEntry', {
      clusterName,
      principalArn: role.roleArn,
      kubernetesGroups: [functionGroupName(prefix, name)],
    });
    // EKS refuses a role that IAM has not propagated yet. Creating the Lambda waits for that.
    entry.node.addDependency(lambda);
    allow(role, ['eks:DescribeCluster'], clusterArn(lambda, clusterName));
    const attribute = (key: keyof ClusterAttributes): string => this.#access.getAttString(key);
    return {
      resource: entry,
      environment: {
        HOOKLINE_EKS_CLUSTER: clusterName,
        HOOKLINE_EKS_ENDPOINT: attribute('Endpoint'),
        HOOKLINE_EKS_CA: attribute('CertificateAuthority'),
      },
    };
  }

  createWorkerRole(scope: Construct, name: string, description: string): PodRole {
    const serviceAccount = functionServiceAccountName(this.#props.prefix, name);
    const podRole = this.#podRole(scope, 'Role', serviceAccount, description);
    // This waits for the role's policies too, and by then EKS can see the role.
    this.#associate(scope, serviceAccount, podRole.role)?.node.addDependency(podRole.role);
    return podRole;
  }

  startWatcher(placement: WatcherPlacement): IDependable {
    const { project } = this.#props;
    const { files, lambdas, controllers } = workloads(project.build.manifest, project.podPrograms, placement);
    const watcher = this.#installer.apply('Watcher', {
      owner: watcherOwner(placement.prefix),
      objects: files,
      lambdas,
      lateObjects: controllers,
      prunes: this.#access,
    });
    watcher.node.addDependency(this.#association ?? this.#access, this.watcherIdentity);
    return watcher;
  }

  #podRole(scope: Construct, id: string, serviceAccount: string, description: string): PodRole {
    const { namespace, oidcProviderArn } = this.#props;
    const tags = {
      'aws:RequestTag/kubernetes-namespace': namespace,
      'aws:RequestTag/kubernetes-service-account': serviceAccount,
    };
    const pods = new ServicePrincipal('pods.eks.amazonaws.com')
      .withConditions({ StringEquals: tags })
      .withSessionTags();
    if (oidcProviderArn === undefined) {
      return { role: new Role(scope, id, { description, assumedBy: pods }), credentials: { type: 'podIdentity' } };
    }
    // The old pods need Pod Identity during the deploy that switches over. With no association, no pod can use it.
    const assumedBy = new CompositePrincipal(webIdentityPrincipal(oidcProviderArn, namespace, serviceAccount), pods);
    const role = new Role(scope, id, { description, assumedBy });
    return { role, credentials: { type: 'webIdentity', roleArn: role.roleArn } };
  }

  #associate(scope: Construct, serviceAccount: string, { roleArn }: Role): CfnPodIdentityAssociation | undefined {
    const { clusterName, namespace, oidcProviderArn } = this.#props;
    if (oidcProviderArn !== undefined) return undefined;
    return new CfnPodIdentityAssociation(scope, 'PodIdentity', { clusterName, namespace, serviceAccount, roleArn });
  }
}
