import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { auditCommand } from './commands/audit.ts';
import { checkCommand } from './commands/check.ts';
import { connectCommand } from './commands/connect.ts';
import { demoCommand } from './commands/demo.ts';
import { devCommand } from './commands/dev.ts';
import { dlqCommand } from './commands/dlq.ts';
import { diffCommand } from './commands/diff.ts';
import { doctorCommand } from './commands/doctor.ts';
import { finalizersCommand } from './commands/finalizers.ts';
import { historyCommand } from './commands/history.ts';
import { initCommand } from './commands/init.ts';
import { logsCommand } from './commands/logs.ts';
import { manifestsCommand } from './commands/manifests.ts';
import { modulesCommand } from './commands/modules.ts';
import { pauseCommand, resumeCommand } from './commands/pause.ts';
import { retriesCommand } from './commands/retries.ts';
import { runCommand } from './commands/run.ts';
import { statusCommand } from './commands/status.ts';
import { valuesCommand } from './commands/values.ts';
import { webhooksCommand } from './commands/webhooks.ts';
import { workerCommand } from './commands/worker.ts';
import { BUG_EXIT_CODE, explain } from './explain.ts';
import { examples } from './help.ts';
import { printable } from './terminal.ts';

/** A command's module holds its flags, and imports what does the work only when the command runs. */
const GROUPS: Readonly<Record<string, readonly (() => Command)[]>> = {
  'Develop:': [initCommand, checkCommand, devCommand, modulesCommand, demoCommand],
  'Deploy (with npx cdk deploy -c cluster=NAME):': [manifestsCommand, connectCommand, workerCommand],
  'Operate:': [
    statusCommand,
    doctorCommand,
    logsCommand,
    historyCommand,
    retriesCommand,
    dlqCommand,
    pauseCommand,
    resumeCommand,
    runCommand,
    valuesCommand,
    diffCommand,
    auditCommand,
    webhooksCommand,
    finalizersCommand,
  ],
};

const EXIT_CODES = `
Exit codes:
  0    done
  1    a mistake in the command or the project, or a fault that it found
  ${BUG_EXIT_CODE}   a bug in Hookline, with a stack trace to report
  130  interrupted before it was done`;

/** Every command with its flags. Nothing is parsed or run. */
export function createProgram(): Command {
  const packageText = readFileSync(new URL('../package.json', import.meta.url), 'utf8');
  const { version, description } = JSON.parse(packageText) as { version: string; description: string };
  // Positional, so that --version after a command is that command's.
  const program = new Command('hookline').description(description).version(version).enablePositionalOptions();
  for (const [heading, commands] of Object.entries(GROUPS)) {
    for (const command of commands) program.addCommand(command().helpGroup(heading));
  }
  program.commandsGroup('More:').helpCommand('help [command]', "show a command's flags and examples");
  program.addHelpText('after', examples('hookline init', 'hookline dev', 'hookline status --cluster prod'));
  pointToHelp(program, program.name());
  return program.addHelpText('after', EXIT_CODES);
}

/** Every command takes the program's `--version`, except those to which it means a chart's. */
export function programFor([command, subcommand = '']: readonly string[]): Command {
  return createProgram().enablePositionalOptions(command === 'modules' && ['add', 'update'].includes(subcommand));
}

export async function main(argv: readonly string[]): Promise<void> {
  // A reader that has seen enough, as `head` has, is no error.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    await programFor(argv.slice(2)).parseAsync(argv);
  } catch (error) {
    const { text, exitCode } = explain(error);
    console.error(printable(text));
    process.exitCode = exitCode;
  }
}

function pointToHelp(command: Command, path: string): void {
  command
    .showHelpAfterError(`Run ${path} --help for its flags and examples.`)
    // The message quotes what was typed.
    .configureOutput({ outputError: (text, write) => write(printable(text)) });
  for (const child of command.commands) pointToHelp(child, `${path} ${child.name()}`);
}
