import { dirname, join } from 'node:path';
import { EventType } from '../../../core/contract/event.ts';
import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import { HOOKS } from '../common/catalog.ts';
import { writeToStdout } from '../../../core/lib/log.ts';
import type { Run } from '../../../runtime/runner.ts';
import { explainFailure } from './explain.ts';
import { metricLines, parseMetrics } from './metrics-file.ts';
import { applyAfterFailure, applyOperations, type Writer } from './operations.ts';
import { HookOutput } from './output.ts';
import { parseOperations } from './patch-file.ts';
import { failureText, runProgram, type ProgramContext } from './program.ts';
import { signKubectl } from './signed-kubectl.ts';

export const HOOK_FILES = {
  BINDING_CONTEXT_PATH: 'binding-context.json',
  METRICS_PATH: 'metrics.json',
  KUBERNETES_PATCH_PATH: 'object-patch',
  ADMISSION_RESPONSE_PATH: 'admission-response.json',
  VALIDATING_RESPONSE_PATH: 'admission-response.json',
  CONVERSION_RESPONSE_PATH: 'conversion-response.json',
};

export class HookFailure extends Error {
  override readonly name = 'HookFailure';
}

/** Runs the hook in a folder of its own, and acts on the files that it wrote. `contexts` is their JSON. */
export function invokeHook(
  run: Run,
  contexts: string,
  site: ProgramContext,
  onWrite: Writer['onWrite'],
): Promise<void> {
  const { workspace, services, log } = site;
  const { signal } = run.context;
  const writer = { fieldManager: fieldManagerOf(run.hook.name), signal, onWrite };
  const file = join(workspace.root, HOOKS, run.hook.name);
  const output = new HookOutput(log, services.mask.apply);
  const inputs = { BINDING_CONTEXT_PATH: contexts };
  const program = { file, args: [], cwd: dirname(file), files: HOOK_FILES, inputs, signal, onOutput: output.write };
  const classes = run.event.type === EventType.runRequested ? run.event.data.classes : undefined;
  const env = { ...site.env, ...(classes && { HOOKLINE_CLASSES: classes.join(',') }) };
  signKubectl(workspace, env, { signsApplies: false });

  return runProgram<keyof typeof HOOK_FILES, void>(program, { ...site, env }, async ({ ending, read }) => {
    output.end();
    signal.throwIfAborted();
    if (ending) {
      const text = failureText(run.hook.file, ending, output.stderrTail, workspace);
      await applyAfterFailure(() => read('KUBERNETES_PATCH_PATH'), services, writer, log);
      throw new HookFailure(explainFailure(text, services.functionName));
    }
    const series = parseMetrics(read('METRICS_PATH'), log);
    await applyOperations(await parseOperations(read('KUBERNETES_PATCH_PATH')), services, writer);
    metricLines(series, run.hook.name, services).forEach(writeToStdout);
  });
}
