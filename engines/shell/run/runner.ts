import { exactJson } from '../../../core/lib/exact-json.ts';
import type { Run, Runner } from '../../../runtime/runner.ts';
import { Markers } from '../../../runtime/services/markers.ts';
import type { Services } from '../../../runtime/services/services.ts';
import type { Catalog, HookBinding, HookDetails } from '../common/catalog.ts';
import type { Workspace } from '../common/workspace.ts';
import { bindingContext } from './binding-context.ts';
import { invokeHook } from './invoke.ts';
import { KeptSnapshots } from './kept-snapshots.ts';
import { createPacer } from './pacing.ts';
import { hasKubectlWritten } from './signed-kubectl.ts';
import { sortedOnce, type SnapshotReader } from './snapshots.ts';
import { SynchronizationGate } from './synchronization-gate.ts';

/** A run takes no further context once it has this much. Each has its own copy of the snapshots, which jq must hold. */
const COMBINED_LENGTH = 16 * 2 ** 20;

export function hookRunner(catalog: Catalog, workspace: Workspace, services: Services): Runner {
  const paced = createPacer(services);
  const gate = new SynchronizationGate(new Markers(services));
  const kept = new KeptSnapshots(services);

  async function runHook(run: Run, details: HookDetails, own: HookBinding | undefined): Promise<void> {
    const { event, context, isStale } = run;
    if (hasKubectlWritten(workspace)) kept.forget();
    // A group's run or a tick stands in for the events that were queued before it began.
    const mayReuse = 'ref' in event.data && !own?.group && context.attempt === 1 && !isStale;
    const snapshot = sortedOnce((binding) => kept.read(binding, run, mayReuse));
    const contexts = await contextsJson(run, details, snapshot);
    const { env, awsCredentials } = details;
    const site = { env, awsCredentials, workspace, namespace: catalog.namespace, services, log: context.log };
    await run.asHook(() => invokeHook(run, contexts, site, (resource, name) => kept.noteWrite(resource, name)));
  }

  return (run) => {
    const details = catalog.hooks[run.hook.name]!;
    const own = bindingOf(run, details);
    return paced(run, details, own, () => gate.pass(run, () => runHook(run, details, own)));
  };
}

function bindingOf({ binding }: Pick<Run, 'binding'>, { bindings }: HookDetails): HookBinding | undefined {
  return bindings.find(({ key }) => key === binding.name);
}

/** What `$BINDING_CONTEXT_PATH` holds: the event's context and, with `combineContexts`, those of the events behind it. */
async function contextsJson(run: Run, details: HookDetails, snapshot: SnapshotReader): Promise<string> {
  const contexts: string[] = [];
  let length = 0;
  let next: Pick<Run, 'event' | 'binding'> | undefined = run;
  while (next) {
    const context = await bindingContext(next.event, bindingOf(next, details), details, {
      snapshot,
      log: run.context.log,
    });
    const json = exactJson(context);
    // Events of one group in a row all say the same.
    if (json !== contexts.at(-1) || !('groupName' in context)) {
      contexts.push(json);
      length += json.length;
    }
    next = details.combinesContexts && length < COMBINED_LENGTH ? await run.takeNext?.() : undefined;
  }
  return `[${contexts.join(',')}]`;
}
