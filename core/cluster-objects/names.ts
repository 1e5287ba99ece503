// A prefix and a function's name are DNS labels. Neither can hold a dot or a colon, so no two names below collide.

export const watcherServiceAccountName = (prefix: string): string => `${prefix}-watcher`;
export const watcherRoleName = (prefix: string): string => `${prefix}:watcher`;

export const functionServiceAccountName = (prefix: string, name: string): string => `${prefix}.fn.${name}`;
export const functionRoleName = (prefix: string, name: string): string => `${prefix}:fn:${name}`;
/** The group that an EKS access entry puts a function's IAM role in. */
export const functionGroupName = functionRoleName;

export const DEFAULT_NAMESPACE = 'hookline';

export const watcherLeaseName = watcherServiceAccountName;
export const watcherDeploymentName = watcherServiceAccountName;
/** Outside EKS, the Secret that holds the watcher's access key. */
export const watcherKeySecretName = (prefix: string): string => `${prefix}-watcher-aws`;

export const workerDeploymentName = (prefix: string, name: string): string => `${prefix}-fn-${name}`;
export const workerKeySecretName = (prefix: string, name: string): string => `${prefix}.fn.${name}.aws`;

// A deployment has two sets of objects. Its rights are applied before its functions are deployed, and its pods after.
export const accessOwner = (prefix: string): string => prefix;
export const watcherOwner = (prefix: string): string => `${prefix}.watcher`;

export const webhookPlanName = (prefix: string): string => `${prefix}-webhooks`;
/** The Service and the Secret of the watcher's listeners, or of those of a function that runs in the cluster. */
export const webhookServerName = (prefix: string, functionName?: string): string =>
  functionName === undefined ? `${prefix}-webhooks` : `${prefix}-wh-${functionName}`;
/** Mutating configurations run in the order of their names. */
export const webhookConfigurationName = (prefix: string, functionName: string): string => `${prefix}.${functionName}`;
