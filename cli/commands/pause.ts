import { Command } from 'commander';
import { examples } from '../help.ts';
import { someText, withTargetOptions, type TargetFlags } from '../operate/flags.ts';

export function pauseCommand(): Command {
  return command('pause').description('stop the runs of a handler, hook or module; its events wait in the queue');
}

export function resumeCommand(): Command {
  return command('resume').description('end a pause, and run the events that waited');
}

function command(name: 'pause' | 'resume'): Command {
  return withTargetOptions(new Command(name))
    .argument('<hook>', "a handler, a hook's path under hooks/, a module, or hooks or modules for all", someText)
    .addHelpText('after', examples(`hookline ${name} greet --cluster prod`))
    .action(async (hook: string, flags: TargetFlags) => (await import('../operate/pause.ts'))[name](hook, flags));
}
