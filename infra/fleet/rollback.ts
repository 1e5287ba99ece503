import type { CfnPipeline, Pipeline } from 'aws-cdk-lib/aws-codepipeline';

/**
 * Has CodePipeline run a stage that fails once more, with the assembly and the revision of its last success.
 * CDK Pipelines has no prop for it. `name` is the stage's in the config, and `id` its name in the pipeline.
 */
export function rollBackOnFailure(pipeline: Pipeline, name: string, id: string): void {
  const index = pipeline.stages.findIndex(({ stageName }) => stageName === id);
  // CDK has split it, and only the part with the gate would go back.
  if (index < 0) {
    const fix = 'move some of its clusters to a new stage, or give pipeline.rollback a list without it';
    throw new Error(
      `pipeline.rollback: the stage ${name} takes over 50 actions, and cannot be rolled back as one: ${fix}`,
    );
  }
  (pipeline.node.defaultChild as CfnPipeline).addPropertyOverride(`Stages.${index}.OnFailure`, { Result: 'ROLLBACK' });
}
