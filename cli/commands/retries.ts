import { Command } from 'commander';
import { examples } from '../help.ts';
import { filteredCommand } from '../operate/flags.ts';
import type { RetriesFlags } from '../operate/retries/commands.ts';

export function retriesCommand(): Command {
  return new Command('retries')
    .description('look at the events that wait for another attempt, and run or cancel them')
    .addCommand(verb('list', '--hook greet').description('list them with their last error, oldest first'))
    .addCommand(verb('now', '--all').description('run them now, without waiting out their delay'))
    .addCommand(verb('cancel', '--object Namespace/shop').description('move them to the dead-letter queue'))
    .addHelpText(
      'after',
      examples('hookline retries list --cluster prod', 'hookline retries now --all --cluster prod'),
    );
}

function verb(name: 'list' | 'now' | 'cancel', example: string): Command {
  return filteredCommand(name, { list: 'retries list', since: 'that first failed', all: 'every event that waits' })
    .addHelpText('after', examples(`hookline retries ${name} ${example} --cluster prod`))
    .action(async (ids: string[], flags: RetriesFlags) =>
      (await import('../operate/retries/commands.ts'))[name]({ ...flags, ids }),
    );
}
