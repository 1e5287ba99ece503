import * as z from 'zod';
import { watcherDeploymentName, workerDeploymentName } from '../core/cluster-objects/names.ts';
import { UserError } from '../core/lib/user-error.ts';
import { podCredentialsSchema } from './kubernetes/pod-credentials.ts';
import { watcherSettingsSchema } from './kubernetes/watcher-settings.ts';
import { workerPlacementSchema } from './kubernetes/worker.ts';
import { proxySchema } from './proxy.ts';

/** A stack describes itself to the CLI in outputs that hold JSON: one for the deployment, and one per function. */
export const OUTPUTS_VERSION = 1;
export const DEPLOYMENT_OUTPUT = 'HooklineDeployment';
export const FUNCTION_OUTPUT_PREFIX = 'HooklineFunction';
/** On every resource of a function, so that a retained queue still says whose it was. */
export const FUNCTION_TAG = 'hookline:function';
/** On every resource of a deployment. Its value is the stack's name. */
export const DEPLOYMENT_TAG = 'hookline:deployment';
/** A role or user that has it, with the stack's name as its value, is not denied by the queues' policies. */
export const SENDER_TAG = 'hookline:sender';

const deploymentOutputSchema = z.object({
  version: z.literal(OUTPUTS_VERSION),
  name: z.string(),
  /** The manifest's revision. */
  revision: z.string(),
  region: z.string(),
  bucket: z.string(),
  deadLetterQueueUrl: z.string(),
  prefix: z.string(),
  namespace: z.string(),
  watcher: watcherSettingsSchema,
  watcherCredentials: podCredentialsSchema,
  eksCluster: z.string().optional(),
  /** Present on EKS. */
  watcherRoleArn: z.string().optional(),
  /** Where the Lambdas are, if in a VPC: ids, separated by commas. */
  network: z.object({ subnets: z.string(), securityGroups: z.string() }).optional(),
  proxy: proxySchema.optional(),
  /** What the CLI assumes in order to send to a queue. */
  senderRoleArn: z.string().optional(),
});

const functionOutputSchema = z.object({
  name: z.string(),
  queueUrl: z.string(),
  /** Present for a controller, and for a handler with an EventBridge binding. */
  inboxUrl: z.string().optional(),
  logGroup: z.string(),
  /** Outside EKS, the ARN of the secret that holds the function's kubeconfig. */
  kubeconfigSecret: z.string().optional(),
  roleArn: z.string().optional(),
  concurrency: z.number().optional(),
  /** The name of its Lambda, if it has one and has webhooks. */
  webhookLambda: z.string().optional(),
  /** Present if the function runs in the cluster. It then logs to its pods' output. */
  worker: workerPlacementSchema.optional(),
});

export type DeploymentOutput = z.infer<typeof deploymentOutputSchema>;
export type FunctionOutput = z.infer<typeof functionOutputSchema>;

export interface Deployment extends DeploymentOutput {
  readonly functions: readonly FunctionOutput[];
}

/** The Kubernetes Deployments of a stack: the watcher's first, and then each worker's. */
export function workloadNames({ prefix, functions }: Deployment): [string, ...string[]] {
  const workers = functions.filter(({ worker }) => worker).map(({ name }) => workerDeploymentName(prefix, name));
  return [watcherDeploymentName(prefix), ...workers];
}

export function deploymentFrom(stackName: string, outputs: Readonly<Record<string, string>>): Deployment {
  const own = outputs[DEPLOYMENT_OUTPUT];
  if (own === undefined) throw new UserError(`The stack ${stackName} holds no Hookline deployment`);
  try {
    const functions = Object.entries(outputs)
      .filter(([key]) => key.startsWith(FUNCTION_OUTPUT_PREFIX))
      .map(([, value]) => functionOutputSchema.parse(JSON.parse(value)));
    return { ...deploymentOutputSchema.parse(JSON.parse(own)), functions };
  } catch (cause) {
    const advice = 'use the version of Hookline that deployed it';
    throw new UserError(`The outputs of the stack ${stackName} are not in format ${OUTPUTS_VERSION}: ${advice}`, {
      cause,
    });
  }
}
