import { Command } from 'commander';
import type { AuditFlags } from '../audit/audit.ts';
import { examples } from '../help.ts';
import { someText, withClusterOptions } from '../operate/flags.ts';

export function auditCommand(): Command {
  return withClusterOptions(new Command('audit'))
    .description("list the existing objects that the project's policies would deny; exit 1 if there are any")
    .argument('[name]', "a policy, a hook's path under hooks/, or a webhook (default: all)")
    .option('--own-namespace <name>', "Hookline's, which no policy reviews (default: hookline, or dev's)", someText)
    .addHelpText(
      'after',
      examples(
        '# Beside hookline dev',
        'hookline audit',
        '# Before you deploy a policy',
        'hookline audit require-team --kubeconfig ~/.kube/prod',
      ),
    )
    .action(async (name: string | undefined, flags: AuditFlags) =>
      (await import('../audit/audit.ts')).audit(name, flags),
    );
}
