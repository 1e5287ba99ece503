import { Command } from 'commander';
import { examples } from '../help.ts';
import { ageMs, OBJECT_FORMS, once, someText, withTargetOptions } from '../operate/flags.ts';
import type { HistoryFlags } from '../operate/logs/history.ts';

export function historyCommand(): Command {
  const command = new Command('history')
    .description('list the runs that were for an object or wrote to it, with the fields that they wrote')
    .argument('<object>', OBJECT_FORMS, someText)
    .option('--since <age>', 'how far to look back, such as 10m or 7d (default: 24h)', once(ageMs));
  return withTargetOptions(command)
    .addHelpText('after', examples('hookline history Deployment/shop/web --cluster prod'))
    .action(async (object: string, flags: HistoryFlags) =>
      (await import('../operate/logs/history.ts')).history(object, flags),
    );
}
