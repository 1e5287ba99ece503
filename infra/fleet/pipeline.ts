import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack, Stage, Token } from 'aws-cdk-lib';
import { BuildSpec } from 'aws-cdk-lib/aws-codebuild';
import { PipelineType } from 'aws-cdk-lib/aws-codepipeline';
import { AccountPrincipal, CompositePrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { INCLUDE_PREFIX_IN_UNIQUE_NAME_GENERATION } from 'aws-cdk-lib/cx-api';
import { CodePipeline, CodePipelineSource, type IFileSetProducer, type Step } from 'aws-cdk-lib/pipelines';
import type { Construct } from 'constructs';
import { stagesOf, type PipelineConfig } from '../../core/contract/fleet.ts';
import { checkProjectProp } from '../constructs/check-props.ts';
import { allow } from '../constructs/grants.ts';
import type { Hookline } from '../constructs/hookline.ts';
import type { HooklineProps } from '../constructs/props.ts';
import { DEPLOYMENT_TAG, FUNCTION_TAG } from '../outputs.ts';
import { acknowledgeFindings } from './acknowledgements.ts';
import type { FleetSettings } from './cluster-settings.ts';
import { ClusterStack, starterFunction } from './cluster-stack.ts';
import { starterRoleName } from './names.ts';
import { checkQuotas } from './quotas.ts';
import { rollBackOnFailure } from './rollback.ts';
import { buildStep, REVISION_FILE, StageSteps, type Build, type Source } from './steps.ts';

/** The settings hold for each cluster's stack, unless the config gives that cluster its own. */
export interface HooklinePipelineProps extends Pick<HooklineProps, 'project'>, FleetSettings {
  /** It has the project and `cdk.json` at its root. Default: the repository of `pipeline` in the project's config. */
  readonly source?: IFileSetProducer;
  /** Commands that must pass before a revision goes anywhere, such as `npm test`. */
  readonly checks?: readonly string[];
  /** By stage: steps that come before its deploy, such as a `ManualApprovalStep`. */
  readonly before?: Readonly<Record<string, readonly Step[]>>;
}

interface Wave {
  readonly name: string;
  readonly stage: Stage;
  readonly stacks: readonly ClusterStack[];
}

const DEFAULT_GATE_SECONDS = 30 * 60;

/** Rolls a project out to the clusters of its config, stage by stage, and updates itself first. */
export class HooklinePipeline extends CodePipeline {
  /** Each cluster's deployment, by the cluster's name. */
  readonly clusters: ReadonlyMap<string, Hookline>;
  readonly #props: Pick<HooklinePipelineProps, 'project' | 'before'>;
  readonly #source: Source;
  readonly #build: Build;
  readonly #waves: readonly Wave[];

  constructor(scope: Construct, id: string, props: HooklinePipelineProps) {
    const { stackName, account, region } = Stack.of(scope);
    checkProps(Stack.of(scope), props);
    const { project, source: files, checks = [], before, ...settings } = props;
    const { config } = project.build;
    const source = files ? { files } : sourceOf(config.pipeline!);
    const build = buildStep(source, checks);
    super(scope, id, {
      pipelineName: stackName,
      pipelineType: PipelineType.V2,
      synth: build.step,
      crossAccountKeys: true,
      enableKeyRotation: true,
      // One action for each cluster, not two.
      useChangeSets: false,
      codeBuildDefaults: {
        partialBuildSpec: BuildSpec.fromObject({ phases: { install: { 'runtime-versions': { nodejs: 22 } } } }),
      },
    });
    this.#props = { project, before };
    this.#source = source;
    this.#build = build;

    const shared = { project, settings, pipeline: { stackName, account, region } };
    const deployments = (this.clusters = new Map<string, Hookline>());
    this.#waves = stagesOf(config).map(({ name, clusters }) => {
      const stage = new Stage(this, `Deploy-${name}`);
      // Otherwise CDK shortens the name of a nested stack before it adds the stage's, and then refuses it.
      stage.node.setContext(INCLUDE_PREFIX_IN_UNIQUE_NAME_GENERATION, true);
      const stacks = clusters.map((cluster) => {
        const stack = new ClusterStack(stage, { ...shared, cluster });
        deployments.set(cluster.name, stack.hookline);
        return stack;
      });
      return { name, stage, stacks };
    });
  }

  // Adding a stage synthesizes it. That is done here, so that the app can first change the deployments.
  protected override doBuildPipeline(): void {
    const { project, before = {} } = this.#props;
    const { config, manifest } = project.build;
    const home = Stack.of(this);
    const { outdir } = this.node.root as Stage;
    const timeoutSeconds = config.pipeline?.gateTimeout ?? DEFAULT_GATE_SECONDS;
    const { rollback = false } = config.pipeline ?? {};
    const rollsBack = (name: string): boolean => (typeof rollback === 'boolean' ? rollback : rollback.includes(name));
    for (const { name, stage, stacks } of this.#waves) {
      const pre = Object.hasOwn(before, name) ? [...before[name]!] : [];
      // A rollback must not wait for an approval, and a refused approval must not start one.
      if (rollsBack(name) && pre.length > 0) this.addWave(`Before-${name}`, { pre: pre.splice(0) });
      const deployment = this.addStage(stage, { pre });
      const steps = new StageSteps(deployment, stacks, { build: this.#build, source: this.#source, home, outdir });
      deployment.addPre(...steps.prepare(), steps.publish());
      deployment.addPost(steps.gate(name, timeoutSeconds), ...steps.protect());
    }
    super.doBuildPipeline();
    for (const { name, stage } of this.#waves)
      if (rollsBack(name)) rollBackOnFailure(this.pipeline, name, stage.node.id);
    writeFileSync(join(outdir, REVISION_FILE), manifest.revision);
    this.#admitStarters(config.pipeline?.startedBy ?? []);
    // CDK has just made these, to hold the artifacts in other regions.
    for (const { stack } of Object.values(this.pipeline.crossRegionSupport)) {
      stack.terminationProtection = home.terminationProtection;
      for (const [key, value] of Object.entries(home.tags.tagValues())) stack.addStackTag(key, value);
    }
    acknowledgeFindings(this.pipeline);
    this.node.addValidation({ validate: () => checkQuotas(this.pipeline, outdir) });
  }

  /** A pipeline has no resource policy, so a hook in another account needs a role here. */
  #admitStarters(names: readonly string[]): void {
    if (names.length === 0) return;
    const { stackName, region } = Stack.of(this);
    const functions = names.map((name) => {
      const stack = Stack.of(this.clusters.get(name)!);
      // The function's role is named by its tags, since it does not exist until the pipeline has deployed it.
      return new AccountPrincipal(stack.account)
        .withConditions({
          StringEquals: {
            [`aws:PrincipalTag/${DEPLOYMENT_TAG}`]: stack.stackName,
            [`aws:PrincipalTag/${FUNCTION_TAG}`]: starterFunction(this.#props.project),
          },
        })
        .withSessionTags();
    });
    const role = new Role(this, 'Starter', {
      roleName: starterRoleName(stackName, region),
      description: `Lets the registry hook start ${stackName}`,
      assumedBy: new CompositePrincipal(...functions),
    });
    allow(role, ['codepipeline:StartPipelineExecution'], this.pipeline.pipelineArn);
  }
}

function sourceOf({ repository, branch = 'main', connection, triggerOnPush }: PipelineConfig): Source {
  // A clone has the links and execute bits that decide what is a hook. CodePipeline's own zip does not keep links.
  const props = { connectionArn: connection, triggerOnPush, codeBuildCloneOutput: true };
  return { files: CodePipelineSource.connection(repository, branch, props), connection };
}

function checkProps(stack: Stack, { project, source, before = {} }: HooklinePipelineProps): void {
  checkProjectProp(project);
  const { config } = project.build;
  const stages = stagesOf(config).map(({ name }) => name);
  if (stages.length === 0)
    throw new Error('HooklinePipeline has nothing to deploy: add clusters to hookline.config.ts');
  if (!source && !config.pipeline) {
    throw new Error('HooklinePipeline needs a source: give one, or add pipeline to hookline.config.ts');
  }
  if (Token.isUnresolved(stack.account) || Token.isUnresolved(stack.region)) {
    throw new Error(
      `The stack ${stack.stackName} holds a HooklinePipeline: give it an env with an account and a region`,
    );
  }
  const unknown = Object.keys(before).find((name) => !stages.includes(name));
  if (unknown !== undefined) throw new Error(`before: there is no stage "${unknown}". There are: ${stages.join(', ')}`);
}
