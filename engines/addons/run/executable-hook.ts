import { exactJson } from '../../../core/lib/exact-json.ts';
import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import { writeToStdout } from '../../../core/lib/log.ts';
import { hookNameIn } from '../common/catalog.ts';
import type { HookPatches } from '../common/hook-patches.ts';
import { parsePatch } from '../common/patch.ts';
import { hookView } from '../common/views.ts';
import { bindingContext, snapshotsOf } from '../../shell/run/binding-context.ts';
import { HOOK_FILES } from '../../shell/run/invoke.ts';
import { metricLines, parseMetrics } from '../../shell/run/metrics-file.ts';
import { applyAfterFailure } from '../../shell/run/operations.ts';
import { parseOperations } from '../../shell/run/patch-file.ts';
import type { Ended } from '../../shell/run/program.ts';
import { snapshotReader } from '../../shell/run/snapshots.ts';
import { learnPatches, type HookCall, type HookResult } from './hook-call.ts';
import type { ScopeState } from './scope-state.ts';
import { runScript } from './scripts.ts';

export const VALUES_FILES = { VALUES_PATH: 'values.json', CONFIG_VALUES_PATH: 'config-values.json' };
export const PATCH_FILES = {
  VALUES_JSON_PATCH_PATH: 'values-patch.json',
  CONFIG_VALUES_JSON_PATCH_PATH: 'config-values-patch.json',
};
const FILES = { ...HOOK_FILES, ...VALUES_FILES, ...PATCH_FILES };
/** In a patch that cannot be parsed, any long word may be a password, unless it is a path or a field's name. */
const LOOSE_VALUE = /(?<![\w/+=-])(?!\/)[\w/+=-]{8,}(?![\w/+=-]|"\s*:)/g;

type Variable = keyof typeof FILES;

/** Runs the hook and parses all that it wrote. It applies only the metrics. */
export async function callExecutable(state: ScopeState, call: HookCall): Promise<HookResult> {
  const { session, scope } = state;
  const { services, log, signal } = session;
  const name = hookNameIn(scope, call.hook);
  const { values, configValues } = hookView(state.inputs, scope, state.global.enabled);
  const inputs = {
    BINDING_CONTEXT_PATH: exactJson([await contextOf(state, call)]),
    VALUES_PATH: exactJson(values),
    CONFIG_VALUES_PATH: exactJson(configValues),
  };
  const patchesIn = (read: Ended<Variable>['read']): HookPatches => ({
    config: parsePatch(read('CONFIG_VALUES_JSON_PATCH_PATH')),
    values: parsePatch(read('VALUES_JSON_PATCH_PATH')),
  });

  /** Teaches the mask what the hook has made, before its output is logged. */
  async function inspect({ ending, read }: Ended<Variable>): Promise<void> {
    try {
      learnPatches(state, patchesIn(read));
    } catch {
      const written = read('CONFIG_VALUES_JSON_PATCH_PATH') + read('VALUES_JSON_PATCH_PATH');
      services.mask.learnTexts(written.match(LOOSE_VALUE) ?? []);
    }
    // A hook that failed may have left the file half written.
    const operations = await parseOperations(read('KUBERNETES_PATCH_PATH')).catch(() => []);
    for (const operation of operations)
      if ('object' in operation) services.mask.learn(operation.object, operation.object);
    const writer = { fieldManager: fieldManagerOf(name), signal };
    if (ending && !signal.aborted) await applyAfterFailure(() => read('KUBERNETES_PATCH_PATH'), services, writer, log);
  }

  const script = { source: call.hook, files: FILES, inputs, inspect };
  return runScript<Variable, HookResult>(session, script, async (read) => {
    const series = parseMetrics(read('METRICS_PATH'), log);
    const text = read('KUBERNETES_PATCH_PATH');
    const result = { operations: (await parseOperations(text)).length > 0 ? text : '', ...patchesIn(read) };
    for (const line of metricLines(series, name, services)) writeToStdout(line);
    return result;
  });
}

async function contextOf({ session }: ScopeState, { config, cause }: HookCall): Promise<object> {
  const snapshot = snapshotReader(session.services, session.signal, session.log);
  if ('event' in cause) return bindingContext(cause.event, cause.binding, config, { snapshot, log: session.log });
  if (cause.phase === 'onStartup' || config.version === 'v0') return { binding: cause.phase };
  const watches = config.bindings.filter((binding) => binding.type === 'watch');
  return { binding: cause.phase, snapshots: await snapshotsOf(watches, snapshot) };
}
