import { Stack } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal, type Role } from 'aws-cdk-lib/aws-iam';
import { EventSourceMapping, type Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { LogGroup } from 'aws-cdk-lib/aws-logs';
import type { Asset } from 'aws-cdk-lib/aws-s3-assets';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import type { FunctionSpec } from '../../core/contract/manifest.ts';
import type { PodSpec } from '../../core/contract/pod.ts';
import { METRIC_NAMESPACE } from '../../core/contract/telemetry.ts';
import { LOG_GROUP_VARIABLE, type ZipLocation } from '../../core/contract/worker.ts';
import { folderAsset } from '../assets.ts';
import { workerLimits } from '../kubernetes/worker.ts';
import type { FunctionOutput } from '../outputs.ts';
import type { ClusterLink } from './cluster-link.ts';
import { checkEnvironmentSize } from './environment-size.ts';
import { allow, allowWildcards, statement } from './grants.ts';
import type { Packaging } from './hooks-lambda.ts';
import { allowLogging, nodeLambda, retainedLogGroup } from './node-lambda.ts';
import type { HooklineProps } from './props.ts';

export interface HostProps extends Pick<HooklineProps, 'network' | 'proxy' | 'lambda'> {
  readonly spec: FunctionSpec;
  readonly description: string;
  readonly codeDir: string;
  readonly packaging: Packaging | undefined;
  readonly queue: IQueue;
  readonly cluster: ClusterLink;
}

/** A Lambda or a worker. Both give the role and the log group the same ids, so a function that moves keeps them. */
export interface Host {
  readonly role: Role;
  readonly logGroup: LogGroup;
  readonly lambda?: Lambda;
  readonly setVariable: (name: string, value: string) => void;
  readonly output: Pick<FunctionOutput, 'kubeconfigSecret' | 'worker'>;
}

export function lambdaHost(scope: Construct, { spec, queue, cluster, lambda, ...props }: HostProps): Host {
  const timeoutSeconds = deliverySettings(spec).lambdaTimeoutSeconds;
  // kubectl and Helm come only for x86-64.
  const architecture = spec.runsPrograms ? undefined : lambda?.architecture;
  const parts = nodeLambda(scope, { ...props, ...lambda, architecture, memoryMb: spec.memoryMb, timeoutSeconds });
  checkEnvironmentSize(spec.name, parts.lambda);
  const { environment, resource, kubeconfigSecret } = cluster.connectLambda(spec.name, parts);
  const setVariable = (name: string, value: string): void => void parts.lambda.addEnvironment(name, value);
  for (const [name, value] of Object.entries<string>(environment)) setVariable(name, value);
  new EventSourceMapping(scope, 'EventSource', {
    target: parts.lambda,
    eventSourceArn: queue.queueArn,
    batchSize: 1,
    reportBatchItemFailures: true,
    maxConcurrency: spec.maxConcurrency,
  }).node.addDependency(resource);
  return { ...parts, setVariable, output: { kubeconfigSecret } };
}

/** The AWS side of a worker. Its Deployment is applied with the watcher's. */
export function workerHost(scope: Construct, pod: PodSpec, props: HostProps): Host {
  const { spec, description, codeDir, packaging, cluster } = props;
  const { role, credentials } = cluster.createWorkerRole(scope, spec.name, description);
  const logGroup = retainedLogGroup(scope);
  // A function that moves into the cluster runs on Lambda, as this role, until the end of that deploy.
  const lambdaService = new ServicePrincipal('lambda.amazonaws.com');
  role.assumeRolePolicy!.addStatements(
    new PolicyStatement({ actions: ['sts:AssumeRole'], principals: [lambdaService] }),
  );
  allowLogging(role, logGroup);
  function readable({ bucket, s3BucketName, s3ObjectKey }: Asset): ZipLocation {
    allow(role, ['s3:GetObject'], bucket.arnForObjects(s3ObjectKey));
    return { bucket: s3BucketName, key: s3ObjectKey };
  }
  const code = readable(folderAsset(scope, 'Code', codeDir));
  const layers = (packaging?.layers ?? []).map(({ node }) => {
    // A pod needs the layer's archive, and no layer in Lambda.
    node.tryRemoveChild('Resource');
    return readable(node.findChild('Code') as Asset);
  });
  const isOwnMetric = { StringEquals: { 'cloudwatch:namespace': [METRIC_NAMESPACE, `${METRIC_NAMESPACE}/Hooks`] } };
  allowWildcards(role, 'Metrics', 'Metrics have no ARN, so the right is limited by namespace.', [
    statement(['cloudwatch:PutMetricData'], '*', isOwnMetric),
  ]);

  const environment: Record<string, string> = {
    AWS_REGION: Stack.of(scope).region,
    [LOG_GROUP_VARIABLE]: logGroup.logGroupName,
  };
  return {
    role,
    logGroup,
    setVariable: (name, value) => void (environment[name] = value),
    output: { worker: { credentials, config: { ...workerLimits(spec, pod), code, layers, environment } } },
  };
}
