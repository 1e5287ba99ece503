import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CustomResource, Duration, Lazy, NestedStack, Stack, Validations } from 'aws-cdk-lib';
import { CfnAccessEntry } from 'aws-cdk-lib/aws-eks';
import { EventInvokeConfig } from 'aws-cdk-lib/aws-lambda';
import { Asset } from 'aws-cdk-lib/aws-s3-assets';
import { Construct } from 'constructs';
import type { CfnStack } from 'aws-cdk-lib/aws-cloudformation';
import type { PlainObject } from '../../core/cluster-objects/objects.ts';
import { MAX_LAMBDA_SECONDS } from '../../core/contract/delivery-settings.ts';
import type { InstallerEnvironment } from '../../core/contract/environment.ts';
import { hashOf } from '../../core/lib/hash.ts';
import { adminPolicyArn, PROPERTIES_VERSION, type SetProperties } from '../installer/properties.ts';
import type { LambdaNames } from '../kubernetes/plan-lambdas.ts';
import { allow } from './grants.ts';
import { nodeLambda, type NodeLambda } from './node-lambda.ts';
import type { HooklineProps } from './props.ts';

export interface InstallerProps extends Pick<HooklineProps, 'project' | 'network' | 'proxy'> {
  readonly clusterName: string;
}

export interface ObjectSet {
  readonly owner: string;
  /** These are uploaded as an asset, so they can be large but cannot hold CDK tokens. */
  readonly objects: readonly PlainObject[];
  /** These are produced at synth and written into the template. They are applied last. */
  readonly lateObjects?: () => readonly PlainObject[];
  /** For the plan of the webhooks, if `objects` has one. */
  readonly lambdas?: LambdaNames;
  /** A deploy takes nothing away from this set until another one `prunes` it. */
  readonly addOnly?: boolean;
  /** The resource of an `addOnly` set, to prune once this set's pods and probes have passed. */
  readonly prunes?: CustomResource;
}

export function clusterArn(scope: Construct, name: string): string {
  return Stack.of(scope).formatArn({ service: 'eks', resource: 'cluster', resourceName: name });
}

const RESPONDER_SECONDS = 60;

/** The Lambda behind the custom resources that put objects in an EKS cluster. */
export class Installer extends Construct {
  readonly #props: InstallerProps;
  readonly #parts: NodeLambda;
  readonly #prerequisites: Construct[];
  readonly #sets = new Map<CustomResource, SetProperties['Prunes']>();

  constructor(scope: Construct, id: string, props: InstallerProps) {
    super(scope, id);
    const { clusterName, project, network, proxy } = (this.#props = props);
    const { lambda, role } = (this.#parts = nodeLambda(this, {
      description: 'Hookline installer',
      codeDir: project.installerDir,
      memoryMb: 512,
      timeoutSeconds: MAX_LAMBDA_SECONDS,
      network,
      proxy,
    }));
    allow(role, ['eks:DescribeCluster'], clusterArn(this, clusterName));
    allowReadingStack(this.#parts);
    setVariable(this.#parts, 'HOOKLINE_INSTALLER_ROLE', role.roleArn);
    this.#allowAdminPolicy();

    const entry = new CfnAccessEntry(this, 'AccessEntry', {
      clusterName,
      principalArn: role.roleArn,
      accessPolicies: [],
    });
    // EKS refuses a role that IAM has not propagated yet. Creating the Lambda waits for that.
    entry.node.addDependency(lambda);
    this.#prerequisites = network || proxy ? [entry, this.#addResponder()] : [entry];
  }

  apply(
    id: string,
    { owner, objects, lateObjects = () => [], lambdas = {}, addOnly, prunes }: ObjectSet,
  ): CustomResource {
    const { clusterName, project, network, proxy } = this.#props;
    const json = JSON.stringify(objects);
    const path = join(project.scratchDir, `${hashOf(json)}.json`);
    writeFileSync(path, json);
    const asset = new Asset(this, `${id}Objects`, { path });
    allow(this.#parts.role, ['s3:GetObject'], asset.bucket.arnForObjects(asset.s3ObjectKey));

    const properties: SetProperties = {
      Version: PROPERTIES_VERSION,
      ClusterName: clusterName,
      Owner: owner,
      ObjectsBucket: asset.s3BucketName,
      ObjectsKey: asset.s3ObjectKey,
      LateObjects: Stack.of(this).toJsonString(Lazy.any({ produce: lateObjects })),
      Lambdas: Object.keys(lambdas).length > 0 ? lambdas : undefined,
      AddOnly: addOnly ? 'true' : undefined,
      Prunes: prunes && this.#sets.get(prunes),
    };
    const resource = new CustomResource(this, id, {
      resourceType: 'Custom::HooklineObjects',
      serviceToken: this.#parts.lambda.functionArn,
      // If no answer ever comes, CloudFormation would wait for an hour.
      serviceTimeout: Duration.seconds(MAX_LAMBDA_SECONDS + RESPONDER_SECONDS + 60),
      // The installer ignores the last three. They are here so that CloudFormation calls it when they change.
      properties: { ...properties, Network: network, Proxy: proxy, Functions: configurationDigest(this) },
    });
    resource.node.addDependency(...this.#prerequisites);
    this.#sets.set(resource, { Owner: owner, ObjectsKey: asset.s3ObjectKey });
    return resource;
  }

  /**
   * These rights go in the role's default policy. A rollback to a template with a permanent access policy removes
   * them before it changes the entry, so a request that is still running cannot take that access policy away.
   */
  #allowAdminPolicy(): void {
    const { role } = this.#parts;
    const stack = Stack.of(this);
    const resourceName = `${this.#props.clusterName}/role/${stack.account}/${role.roleName}/*`;
    const ownEntry = stack.formatArn({ service: 'eks', resource: 'access-entry', resourceName });
    allow(role, ['eks:AssociateAccessPolicy'], ownEntry, {
      StringEquals: { 'eks:policyArn': adminPolicyArn(stack.partition), 'eks:accessScope': 'cluster' },
    });
    allow(role, ['eks:DisassociateAccessPolicy'], ownEntry);
    Validations.of(role.node.findChild('DefaultPolicy')).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason: "The ARN of the installer's own access entry ends in an id that EKS chooses.",
    });
  }

  /** The Lambda, outside the VPC and with no proxy, that answers CloudFormation when the installer cannot. */
  #addResponder(): EventInvokeConfig {
    const responder = nodeLambda(new Construct(this, 'Responder'), {
      description: "Answers CloudFormation for Hookline's installer",
      codeDir: this.#props.project.installerDir,
      packaging: { handler: 'index.respondForInstaller' },
      memoryMb: 256,
      timeoutSeconds: RESPONDER_SECONDS,
    });
    allowReadingStack(responder);
    const destination = responder.lambda.functionArn;
    allow(this.#parts.role, ['lambda:InvokeFunction'], destination);
    setVariable(this.#parts, 'HOOKLINE_HAS_RESPONDER', 'true');
    return new EventInvokeConfig(this, 'OnFailure', {
      function: this.#parts.lambda,
      retryAttempts: 0,
      // CDK's own destination would grant every version of the responder too.
      onFailure: { bind: () => ({ destination }) },
    });
  }
}

/** For `readStackStatus`. */
export function allowReadingStack(parts: NodeLambda): void {
  const { stackId } = Stack.of(parts.lambda);
  setVariable(parts, 'HOOKLINE_STACK_ID', stackId);
  allow(parts.role, ['cloudformation:DescribeStacks'], stackId);
}

function setVariable({ lambda }: NodeLambda, name: keyof InstallerEnvironment, value: string): void {
  lambda.addEnvironment(name, value);
}

/**
 * A hash of the functions' nested stacks. As a property of the custom resources, it makes CloudFormation call the
 * installer, and so probe the functions, after a deploy that changes only their network, variables or rights.
 */
function configurationDigest(scope: Construct): string {
  const stack = Stack.of(scope);
  // Uncached, since a nested template gets its URL, which holds its hash, only at the end of the synthesis.
  return Lazy.uncachedString({
    produce() {
      const nested = stack.node.findAll().filter((construct) => NestedStack.isNestedStack(construct));
      const resources = nested.map(({ nestedStackResource }) => nestedStackResource as CfnStack);
      return hashOf(JSON.stringify(stack.resolve(resources.map((own) => [own.templateUrl, own.parameters]))));
    },
  });
}
