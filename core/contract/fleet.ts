import * as z from 'zod';
import { readStored } from '../lib/stored-json.ts';
import { optionalVariable } from './environment.ts';
import type { Duration } from './function-settings.ts';

/** What a cluster's functions know about their place in the fleet. */
export interface ClusterIdentity {
  readonly name: string;
  readonly stage?: string;
  readonly provider?: string;
  readonly classes: readonly string[];
}

/** One cluster of the fleet. It gets the stack `Hookline-NAME`. */
export interface ClusterConfig {
  /** On EKS, the cluster's own name. */
  readonly name: string;
  /** Clusters of one stage are updated together. */
  readonly stage: string;
  /** For class expressions: `--select`, and a module's `hookline.yaml`. */
  readonly classes?: readonly string[];
  /** Picks a file of the values hierarchy, and is a class too. */
  readonly provider?: string;
  /** Where the stack goes. Default: the pipeline's, or else that of your AWS credentials. */
  readonly account?: string;
  readonly region?: string;
  /** False for a cluster outside EKS. From here on, each field is the `-c` setting of its name, for this cluster. */
  readonly eks?: boolean;
  readonly oidcProvider?: string;
  readonly namespace?: string;
  readonly subnets?: readonly string[];
  readonly securityGroups?: readonly string[];
  readonly keyVersions?: readonly number[];
  readonly kmsKey?: string;
  readonly permissionsBoundary?: string;
  /** Added to the fleet's. */
  readonly tags?: Readonly<Record<string, string>>;
  readonly terminationProtection?: boolean;
  readonly logRetention?: number;
  readonly alarmEmail?: string;
  /** With `noProxy`, it takes the place of the fleet's pair. */
  readonly proxy?: string;
  readonly noProxy?: readonly string[];
  readonly image?: string;
  readonly pullSecret?: readonly string[];
  readonly priorityClass?: string;
  readonly metricsFrom?: readonly string[];
}

/** The CodePipeline that rolls the project out to the fleet. */
export interface PipelineConfig {
  /** `OWNER/NAME`, at a Git host that the connection reaches. The project is at its root. */
  readonly repository: string;
  /** Default: `main`. */
  readonly branch?: string;
  /** The ARN of an AWS CodeConnections connection. The pipeline is in its account and region. */
  readonly connection: string;
  /** False leaves it to you, or to the registry hook, to start it. Default: true. */
  readonly triggerOnPush?: boolean;
  /** The clusters whose registry hook may start it. */
  readonly startedBy?: readonly string[];
  /** How long a stage may take to converge after its deploy. Default: 30 minutes. */
  readonly gateTimeout?: Duration;
  /** Whether a stage that fails goes back to its last good revision, or the stages that do. Default: none. */
  readonly rollback?: boolean | readonly string[];
}

export interface FleetConfig {
  readonly clusters?: readonly ClusterConfig[];
  /** The order of a rollout. Default: the order in which `clusters` first names each. */
  readonly stages?: readonly string[];
  readonly pipeline?: PipelineConfig;
}

export type Place = Pick<ClusterConfig, 'account' | 'region'>;

export interface FleetStage {
  readonly name: string;
  readonly clusters: readonly ClusterConfig[];
}

/** The stages that have clusters, in the order of a rollout. */
export function stagesOf({ clusters = [], stages = [] }: Omit<FleetConfig, 'pipeline'>): FleetStage[] {
  return [...new Set([...stages, ...clusters.map(({ stage }) => stage)])]
    .map((name) => ({ name, clusters: clusters.filter(({ stage }) => stage === name) }))
    .filter((stage) => stage.clusters.length > 0);
}

/** Where a cluster's stack is, as far as the config says. */
export function placeOf(cluster: Partial<ClusterConfig>, pipeline: PipelineConfig | undefined): Place {
  const [, , , region, account] = pipeline?.connection.split(':') ?? [];
  return { account: cluster.account ?? account, region: cluster.region ?? region };
}

export function identityOf({ name, stage, provider, classes = [] }: ClusterConfig): ClusterIdentity {
  return { name, stage, ...(provider !== undefined && { provider }), classes };
}

const identitySchema = z.object({
  name: z.string(),
  stage: z.string().optional(),
  provider: z.string().optional(),
  classes: z.array(z.string()).default([]),
});

/** From `HOOKLINE_CLUSTER`. A deployment outside any fleet has no stage and no classes. */
export function clusterIdentity(json = optionalVariable('HOOKLINE_CLUSTER')): ClusterIdentity {
  if (json === undefined) {
    const name = optionalVariable('HOOKLINE_EKS_CLUSTER') ?? optionalVariable('HOOKLINE_DEPLOYMENT') ?? 'local';
    return { name, classes: [] };
  }
  const identity = readStored(identitySchema, json);
  if (identity) return identity;
  throw new Error('HOOKLINE_CLUSTER must be JSON such as {"name":"eu-1","stage":"canary","classes":["gpu"]}');
}
