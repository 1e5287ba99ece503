import { Command, InvalidArgumentError, Option } from 'commander';
import { parseDurationMs } from '../../core/lib/duration.ts';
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

export const OBJECT_FORMS = 'Kind/namespace/name, Kind/name, namespace/name or name';

export function objectOption(purpose: string): Option {
  return new Option('--object <object>', `${purpose}: ${OBJECT_FORMS}`).argParser(once(someText));
}

/** A command that chooses events by their ids and by filters. `since` says what their age counts from. */
export function filteredCommand(name: string, words: { list: string; since: string; all: string }): Command {
  const addId = (id: string, ids: readonly string[] = []): string[] => [...ids, someText(id)];
  const command = new Command(name)
    .argument('[ids...]', `ids as ${words.list} prints them, or event ids`, addId)
    .option('--hook <name>', 'of this handler or hook', once(someText))
    .addOption(objectOption('about this object'))
    .option('--error <text>', 'whose error holds this text', once(someText))
    .option('--older-than <age>', `${words.since} longer ago than this, such as 90s, 2h or 7d`, once(ageMs))
    .option('--newer-than <age>', `${words.since} within this time`, once(ageMs))
    .option('--all', words.all);
  return withTargetOptions(command);
}

export function ageMs(text: string): number {
  try {
    return parseDurationMs(text.replace(/^\s*([\d.]+)d/i, (_, days: string) => `${Number(days) * 24}h`));
  } catch {
    throw new InvalidArgumentError('Write a number and a unit (s, m, h or d), such as 90s, 1h30m or 7d.');
  }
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
