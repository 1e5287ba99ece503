import { InvalidArgumentError, Option, type Command } from 'commander';
import { clusterOption, stackOption, type StackFlags } from '../deployed/stack-options.ts';
import { jsonOption, kubeconfigOption, projectOption, stateOption } from '../options.ts';

/** Which deployment a command is for: a stack, or else the `dev` of the state folder. */
export interface TargetFlags extends StackFlags {
  readonly project: string;
  readonly state?: string;
  readonly json?: boolean;
}

export function withTargetOptions(command: Command): Command {
  return command
    .addOption(clusterOption())
    .addOption(stackOption())
    .addOption(stateOption().conflicts(['cluster', 'stack']))
    .addOption(projectOption())
    .addOption(jsonOption());
}

/** For a command that needs a cluster, but no deployment. */
export function withClusterOptions(command: Command): Command {
  return command
    .addOption(kubeconfigOption("use this file's current context (default: dev's)"))
    .addOption(stateOption())
    .addOption(projectOption())
    .addOption(jsonOption());
}

/** `all` and `stage` choose clusters of the project's config. */
export interface FleetFlags extends TargetFlags {
  readonly all?: boolean;
  readonly stage?: string;
  readonly local?: boolean;
  readonly assumeRole?: boolean;
}

export function withFleetOptions(command: Command): Command {
  const one = ['cluster', 'stack', 'state'];
  const stage = new Option('--stage <name>', 'the clusters of this stage').argParser(once(someText));
  const assumeRole = "go through each stack's role even in your own account, as the pipeline does";
  return withTargetOptions(command)
    .addOption(new Option('--all', 'every cluster in hookline.config.ts').conflicts([...one, 'stage']))
    .addOption(stage.conflicts(one))
    .addOption(new Option('--local', 'each cluster is a hookline dev --as NAME on this machine').conflicts(one))
    .addOption(new Option('--assume-role', assumeRole).conflicts(['stack', 'state']));
}

/** Commander would keep only the last of two, and choose something other than was meant. */
export function once<Value>(parse: (text: string) => Value): (text: string, earlier: Value | undefined) => Value {
  return (text, earlier) => {
    if (earlier !== undefined) throw new InvalidArgumentError('Give this option only once.');
    return parse(text);
  };
}

/** Refuses empty text, since an unset shell variable must not turn into a filter that matches everything. */
export function someText(text: string): string {
  if (text.trim() === '') throw new InvalidArgumentError('It is empty.');
  return text.trim();
}
