import { Command, Option } from 'commander';
import { parseClassExpression } from '../../engines/addons/common/classes.ts';
import { examples } from '../help.ts';
import { defineOption } from '../modules/options.ts';
import { objectOption, once, someText, withFleetOptions } from '../operate/flags.ts';
import type { RunFlags } from '../operate/run.ts';
import { checkedBy } from '../options.ts';

export function runCommand(): Command {
  const expression = checkedBy(parseClassExpression);
  const event = new Option(
    '--event <file>',
    'send this saved event, EventBridge event or output of dlq show --json (dev only)',
  )
    .argParser(someText)
    .conflicts(['cluster', 'stack', 'all', 'stage', 'local', 'select', 'define']);
  const object = objectOption("run it for this object's current state").conflicts(['event', 'define']);
  return withFleetOptions(new Command('run').addOption(event).addOption(object))
    .description('run a handler, hook or module now, on one cluster or many')
    .argument('<name>', "a handler, a hook's path under hooks/, a module, or modules for all of them")
    .addOption(defineOption('classes, with commas; modules keep them until the next periodic converge'))
    .option('--select <expression>', 'only on clusters whose classes match, such as aws.!canary', once(expression))
    .addHelpText(
      'after',
      examples(
        'hookline run nightly-report --cluster prod',
        'hookline run greet --object Namespace/shop --cluster prod',
        "hookline run modules --define rotate_keys --select 'production.!frozen'",
        'hookline run greet --event letter.json',
      ),
    )
    .action(async (name: string, flags: RunFlags) => (await import('../operate/run.ts')).run(name, flags));
}
