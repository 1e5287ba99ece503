import type { StreamName } from '../../../core/process/execute.ts';
import { launchOf } from '../common/catalog.ts';
import type { ModuleHook } from '../common/definition.ts';
import { HookFailure } from '../../shell/run/invoke.ts';
import { HookOutput } from '../../shell/run/output.ts';
import { failureText, runProgram, type Ended, type Program } from '../../shell/run/program.ts';
import { signKubectl } from '../../shell/run/signed-kubectl.ts';
import type { Session } from './session.ts';

/** As much as `HookOutput` would log. Past it, the middle is dropped, since the end says why a script failed. */
const MAX_HELD_LENGTH = 2_000_000;

export interface Script<Variable extends string> extends Pick<Program<Variable>, 'files' | 'inputs'> {
  readonly source: Pick<ModuleHook, 'file' | 'venv' | 'sdk'>;
  /** Takes what it prints, in place of the log. */
  readonly onStdout?: (text: string) => void;
  /** Called before anything that it printed is logged, so that a password which it has just made can be masked. */
  readonly inspect?: (ended: Ended<Variable>) => Promise<void>;
  /** For a script that must not take all of the run's time. */
  readonly limitSeconds?: number;
}

/** Runs one of the project's executables as addon-operator would. Throws if it fails. */
export async function runScript<Variable extends string, Result>(
  session: Session,
  { source, files, inputs, onStdout, inspect, limitSeconds }: Script<Variable>,
  finish: (read: Ended<Variable>['read']) => Result | Promise<Result>,
): Promise<Result> {
  const { catalog, services, log } = session;
  const { settings, namespace } = catalog;
  const workspace = await session.workspace();
  const { file, args, env } = launchOf(source, settings, workspace);
  signKubectl(workspace, env);
  const limit = limitSeconds === undefined ? undefined : AbortSignal.timeout(limitSeconds * 1000);
  const signal = limit ? AbortSignal.any([session.signal, limit]) : session.signal;

  const held: [StreamName, string][] = [];
  let heldLength = 0;
  const onOutput = (stream: StreamName, text: string): void => {
    if (stream === 'stdout' && onStdout) return onStdout(text);
    if (heldLength > MAX_HELD_LENGTH) heldLength -= held.pop()![1].length;
    held.push([stream, text]);
    heldLength += text.length;
  };

  const site = { env, awsCredentials: settings.awsCredentials, workspace, namespace, services, log };
  return runProgram({ file, args, cwd: workspace.root, files, inputs, signal, onOutput }, site, async (ended) => {
    await inspect?.(ended);
    const output = new HookOutput(log, services.mask.apply);
    for (const [stream, text] of held) output.write(stream, text);
    output.end();
    const seconds = limit?.aborted ? limitSeconds : settings.timeoutSeconds;
    const ending = signal.aborted ? `timed out after ${seconds} s` : ended.ending;
    if (ending) throw new HookFailure(failureText(source.file, ending, output.stderrTail, workspace));
    return finish(ended.read);
  });
}
