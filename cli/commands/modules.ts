import { resolve } from 'node:path';
import { Command } from 'commander';
import { examples } from '../help.ts';
import type { AddFlags, UpdateFlags } from '../modules/add.ts';
import type { OutdatedFlags } from '../modules/outdated.ts';
import { someText } from '../operate/flags.ts';
import { jsonOption, projectOption } from '../options.ts';

export function modulesCommand(): Command {
  const add = new Command('add')
    .description('make a module of a published chart, with its lock and its rights, and switch it on')
    .argument('<name>', "the module's name, which may start with its order, as in 010-cert-manager")
    .requiredOption('--repository <url>', 'an https:// or oci:// repository', someText)
    .option('--chart <name>', "the chart's name (default: the module's)", someText)
    .option('--version <version>', "the chart's version, or a range (default: the newest)", someText)
    .option('--namespace <name>', "where to install it (default: the module's name)", someText)
    .option('--values <file>', "the chart's values, as for helm install", (file) => resolve(someText(file)))
    .option('--wait', 'count the module as ready only once its workloads are')
    .addOption(projectOption())
    .addHelpText(
      'after',
      examples(
        'hookline modules add cert-manager --repository https://charts.jetstack.io --version 1.16.2 --wait',
        'hookline modules add cache --repository oci://registry.example.com/charts --chart valkey --values cache.yaml',
      ),
    )
    .action(async (name: string, flags: AddFlags) => (await import('../modules/add.ts')).addModule(name, flags));
  const update = new Command('update')
    .description("work out a chart's rights again, for new values or for another version")
    .argument('<name>', "the module's name")
    .option('--version <version>', 'move to this version, or to the newest in this range', someText)
    .addOption(projectOption())
    .addHelpText('after', examples('hookline modules update cert-manager --version 1.17.0'))
    .action(async (name: string, flags: UpdateFlags) => (await import('../modules/add.ts')).updateModule(name, flags));
  const outdated = new Command('outdated')
    .description('list the published charts that have a newer version')
    .option('--exit-code', 'exit with 2 if there is any')
    .addOption(projectOption())
    .addOption(jsonOption())
    .addHelpText('after', examples('hookline modules outdated'))
    .action(async (flags: OutdatedFlags) => (await import('../modules/outdated.ts')).showOutdated(flags));
  return new Command('modules')
    .description('add published Helm charts as modules, and keep them up to date')
    .addCommand(add)
    .addCommand(update)
    .addCommand(outdated)
    .addHelpText(
      'after',
      examples(
        'hookline modules add cert-manager --repository https://charts.jetstack.io',
        'hookline modules outdated',
      ),
    );
}
