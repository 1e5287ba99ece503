import { Command } from 'commander';
import { examples } from '../help.ts';
import type { FinalizerFlags } from '../operate/finalizers/commands.ts';
import { someText, withTargetOptions } from '../operate/flags.ts';

const LIST = 'hookline finalizers list --cluster prod --kubeconfig ~/.kube/prod';
const REMOVE = 'hookline finalizers remove greet --cluster prod --kubeconfig ~/.kube/prod';

export function finalizersCommand(): Command {
  const work = (): Promise<typeof import('../operate/finalizers/commands.ts')> =>
    import('../operate/finalizers/commands.ts');
  const verb = (name: string): Command =>
    withTargetOptions(
      new Command(name).option('--kubeconfig <file>', "use this file's current context (default: dev's)", someText),
    );
  return new Command('finalizers')
    .description("find Hookline's finalizers in a cluster, and remove those of a retired handler")
    .addHelpText('after', examples(LIST, REMOVE))
    .addCommand(
      verb('list')
        .description("list the objects that carry one of Hookline's finalizers")
        .addHelpText('after', examples(LIST))
        .action(async (flags: FinalizerFlags) => (await work()).list(flags)),
    )
    .addCommand(
      verb('remove')
        .description("take a retired handler's finalizer off every object, after asking")
        .argument('<names...>', 'a handler of this deployment, or any finalizer as list prints it')
        .option('-y, --yes', 'do not ask')
        .addHelpText('after', examples(REMOVE))
        .action(async (names: string[], flags: FinalizerFlags) => (await work()).remove(names, flags)),
    );
}
