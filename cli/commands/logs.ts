import { Command } from 'commander';
import { examples } from '../help.ts';
import { ageMs, objectOption, once, someText, withTargetOptions } from '../operate/flags.ts';
import type { LogsFlags } from '../operate/logs/logs.ts';

export function logsCommand(): Command {
  const command = new Command('logs')
    .description("print the functions' logs, merged by time")
    .argument('[hook]', 'only those of this handler, hook, module or function', someText)
    .addOption(objectOption('only the runs for this object'))
    .option('--since <age>', 'how far to look back, such as 10m or 2d (default: 1h)', once(ageMs))
    .option('-f, --follow', 'go on printing new lines until Ctrl-C');
  return withTargetOptions(command)
    .addHelpText('after', examples('hookline logs greet -f', 'hookline logs --object Namespace/shop --cluster prod'))
    .action(async (hook: string | undefined, flags: LogsFlags) =>
      (await import('../operate/logs/logs.ts')).logs(hook, flags),
    );
}
