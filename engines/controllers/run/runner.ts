import { bindingSelects } from '../../../core/contract/binding-match.ts';
import { EventType, type EventRef } from '../../../core/contract/event.ts';
import { INBOX_VERSION } from '../../../core/contract/inbox.ts';
import type { WatchBinding } from '../../../core/contract/manifest.ts';
import { checkSelectors } from '../../../runtime/current-state.ts';
import { setFinalizer } from '../../../runtime/finalizers.ts';
import type { Runner, RunResult } from '../../../runtime/runner.ts';
import type { Services } from '../../../runtime/services/services.ts';
import type { Controller } from '../common/types.ts';
import { finalize, reconcile, type Job } from './reconcile.ts';

const ALL = { type: 'wakeAll' } as const;

export function controllerRunner(controller: Controller, services: Services): Runner {
  return async (run) => {
    const { event, findings } = run;
    if (event.type === EventType.wakeUp) return wake({ controller, run, findings, services }, event.data.ref);
    // Only the watcher can put a run into each object's lane.
    const target = event.type === EventType.runRequested ? event.data.target : undefined;
    const request = target ? ({ type: 'wake', namespace: target.namespace, name: target.name } as const) : ALL;
    await (await services.queue()).tellWatcher({ version: INBOX_VERSION, ...request });
    if (target) return { skipped: 'The watcher now wakes the object, if the controller has it' };
  };
}

/** Looks at the object as it is now, and decides between `reconcile`, `finalize` and nothing. */
async function wake(job: Omit<Job, 'object'>, ref: EventRef): Promise<RunResult> {
  const { run } = job;
  const binding = run.binding as WatchBinding;
  const { kube } = run.context;
  const { finalizer } = run.event;
  // Without a finalizer, the function has no right to read an object that a deploy has taken out of the binding.
  let object = binding.finalizer || bindingSelects(binding, { identity: ref }) ? await kube.get(ref) : undefined;
  // A successor of the same name has a wake-up of its own.
  if (object?.metadata.uid !== ref.uid) return { skipped: 'The object is gone' };

  const isHeld = finalizer !== undefined && object.metadata.finalizers?.includes(finalizer) === true;
  const isWanted = !object.metadata.deletionTimestamp && (await checkSelectors(object, binding, kube)).isSelected;
  if (!isWanted) {
    if (!isHeld) return { skipped: 'The object is being deleted, or is not selected' };
    await finalize({ ...job, object });
    return void (await setFinalizer(kube, ref, finalizer, false));
  }
  // First, so that reconcile makes nothing whose clean-up could be missed.
  if (finalizer !== undefined && binding.finalizer && !isHeld) {
    object = (await setFinalizer(kube, ref, finalizer, true)) ? await kube.get(ref) : undefined;
    if (!object || object.metadata.deletionTimestamp) return { skipped: 'The object is being deleted' };
  }
  await reconcile({ ...job, object });
}
