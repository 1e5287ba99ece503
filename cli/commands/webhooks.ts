import { Command, InvalidArgumentError, Option } from 'commander';
import { examples } from '../help.ts';
import { once, withClusterOptions } from '../operate/flags.ts';
import type { WebhookFlags } from '../webhooks/commands.ts';

const LIST = 'hookline webhooks list --kubeconfig ~/.kube/staging';
const REMOVE = 'hookline webhooks remove --kubeconfig ~/.kube/staging';
const ROTATE = 'hookline webhooks rotate --kubeconfig ~/.kube/prod --owner hookline-94ff7c9d.watcher';

export function webhooksCommand(): Command {
  const work = (): Promise<typeof import('../webhooks/commands.ts')> => import('../webhooks/commands.ts');
  const ownerOption = (): Option =>
    new Option('--owner <name>', "an owner as list prints it (default: this project's dev)").argParser(once(owner));
  return new Command('webhooks')
    .description("find Hookline's webhooks in a cluster, and remove those that a killed dev left")
    .addHelpText('after', examples(LIST, REMOVE))
    .addCommand(
      withClusterOptions(new Command('list'))
        .description('list the webhook configurations and conversions of every deployment and dev')
        .addHelpText('after', examples(LIST))
        .action(async (flags: WebhookFlags) => (await work()).list(flags)),
    )
    .addCommand(
      withClusterOptions(new Command('remove'))
        .description("delete one owner's webhook configurations, and switch its conversions off")
        .addOption(ownerOption())
        .option('-y, --yes', 'with --owner, do not ask')
        .addHelpText('after', examples(REMOVE, `${REMOVE} --owner hookline-dev-3f9a1c0b.watcher`))
        .action(async (flags: WebhookFlags) => (await work()).remove(flags)),
    )
    .addCommand(
      withClusterOptions(new Command('rotate'))
        .description("have one owner's certificates rotated now")
        .addOption(ownerOption())
        .addHelpText('after', examples(ROTATE))
        .action(async (flags: WebhookFlags) => (await work()).rotate(flags)),
    );
}

/** It goes into a label selector, where a comma or a space would select something else. */
function owner(text: string): string {
  if (/^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('An owner has lower-case letters, digits, "-" and ".": see hookline webhooks list.');
}
