import type { AppSettings } from '../../infra/app-settings.ts';
import type { NetworkProps } from '../../infra/constructs/props.ts';
import { DEFAULT_IMAGE } from '../../infra/kubernetes/pods.ts';
import type { Deployment } from '../../infra/outputs.ts';
import { ok, unknown, type Verdict } from './finding.ts';

/** What the checks assume: the settings of the next deploy where there are any, and otherwise the stack's. */
export interface Setup {
  readonly account: string;
  readonly onEks: boolean;
  readonly podIdentity: boolean;
  readonly network: NetworkProps | undefined;
  readonly hasProxy: boolean;
  readonly image: string;
  /** Whether the watcher's Pods invoke Lambdas, as they do for webhooks. Only a deployed stack shows it. */
  readonly invokesLambdas: boolean;
}

export function networkOf(deployment: Deployment | undefined): NetworkProps | undefined {
  const { subnets, securityGroups = '' } = deployment?.network ?? {};
  return subnets ? { subnetIds: subnets.split(','), securityGroupIds: securityGroups.split(',') } : undefined;
}

export function setupOf(account: string, settings: AppSettings | undefined, deployment: Deployment | undefined): Setup {
  // These two say which of the stack's parts to look for, so a deployed stack overrides the settings.
  const podIdentity = deployment ? deployment.watcherCredentials.type === 'podIdentity' : !settings?.oidcProviderArn;
  const onEks = deployment ? podIdentity || deployment.eksCluster !== undefined : (settings?.eks ?? true);
  return {
    account,
    onEks,
    podIdentity,
    network: settings?.network ?? networkOf(deployment),
    hasProxy: Boolean(settings?.proxy ?? deployment?.proxy),
    image: settings?.watcher?.image ?? deployment?.watcher.image ?? DEFAULT_IMAGE,
    invokesLambdas: deployment?.functions.some(({ webhookLambda }) => webhookLambda !== undefined) ?? false,
  };
}

const flagsOf = ({ subnetIds, securityGroupIds }: NetworkProps): string =>
  `-c subnets=${subnetIds.toSorted().join(',')} -c securityGroups=${securityGroupIds.toSorted().join(',')}`;

/** Says which subnets and groups are checked. Undefined if the Lambdas are in no VPC, and will be in none. */
export function settingsVerdict(
  planned: NetworkProps | undefined,
  deployment: Deployment | undefined,
): Verdict | undefined {
  const deployed = networkOf(deployment);
  if (!planned) return deployed && ok(`The stack has ${flagsOf(deployed)}. Each deploy needs them again`);
  const detail = `The next deploy has ${flagsOf(planned)}`;
  if (!deployment || (deployed && flagsOf(deployed) === flagsOf(planned))) return ok(detail);
  const before = deployed ? flagsOf(deployed) : 'no VPC';
  const fix = "Deploy to move the Lambdas. To check the stack's own network, run this outside the project, with no -c.";
  return unknown(`${detail}, which are checked here, but the stack has ${before}`, fix);
}
