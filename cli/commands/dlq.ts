import { Command } from 'commander';
import { examples } from '../help.ts';
import type { DlqFlags } from '../operate/dlq/selection.ts';
import { filteredCommand } from '../operate/flags.ts';

const REGROUP = 'first move letters that hide others in a FIFO group to groups of their own';

export function dlqCommand(): Command {
  return new Command('dlq')
    .description('look at the dead-letter queue, and redrive or drop what is in it')
    .addCommand(
      verb('list', async (flags) => (await import('../operate/dlq/read.ts')).list(flags))
        .description('list dead letters, oldest first')
        .option('--regroup', REGROUP)
        .addHelpText(
          'after',
          examples('hookline dlq list --cluster prod', 'hookline dlq list --hook greet --newer-than 2h'),
        ),
    )
    .addCommand(
      verb('show', async (flags) => (await import('../operate/dlq/read.ts')).show(flags))
        .description('print the error, the log tail and the event')
        .addHelpText('after', examples('hookline dlq show --object Namespace/shop --cluster prod')),
    )
    .addCommand(
      verb('redrive', async (flags) => (await import('../operate/dlq/change.ts')).redrive(flags))
        .description("run events again, on their objects' current state")
        .addHelpText('after', examples('hookline dlq redrive --hook greet --error timeout --cluster prod')),
    )
    .addCommand(
      verb('drop', async (flags) => (await import('../operate/dlq/change.ts')).drop(flags))
        .description('delete dead letters for good, after asking')
        .option('-y, --yes', 'do not ask')
        .addHelpText('after', examples('hookline dlq drop --older-than 7d --cluster prod')),
    )
    .addHelpText('after', examples('hookline dlq list --cluster prod', 'hookline dlq redrive --all --cluster prod'));
}

function verb(name: string, action: (flags: DlqFlags) => Promise<void>): Command {
  const words = { list: 'dlq list', since: 'dead-lettered', all: 'every dead letter' };
  return filteredCommand(name, words).action((ids: string[], flags: DlqFlags) => action({ ...flags, ids }));
}
