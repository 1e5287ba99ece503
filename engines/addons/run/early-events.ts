// What becomes of a hook's event that comes before its scope has started up, after a deploy or when it is switched on.
import { EventType } from '../../../core/contract/event.ts';
import { isCoveredBy } from '../../../runtime/covered-wake-ups.ts';
import { RequeueError } from '../../../runtime/revision-check.ts';
import type { HookBinding } from '../../shell/common/catalog.ts';
import { snapshotReader } from '../../shell/run/snapshots.ts';
import { own } from '../common/json.ts';
import type { ScopeRecord } from '../common/store-format.ts';
import type { Session } from './session.ts';

export class NotStartedError extends RequeueError {
  override readonly name = 'NotStartedError';
}

/** Resolves to why the hook need not run, if so. Throws if the event must wait. `step` is the binding's Synchronization. */
export async function whyNotNow(
  session: Session,
  record: ScopeRecord,
  binding: HookBinding,
  step: string | undefined,
): Promise<string | undefined> {
  const { run, catalog } = session;
  const { type } = run.event;
  const isCurrent = record.epoch === catalog.revision;
  const wait = (): never => {
    throw new NotStartedError('The event waits until the start-up is over');
  };
  if (step === undefined) {
    if (isCurrent && record.started) return undefined;
    // Ticks would pile up behind a start-up that keeps failing, and another one is sure to come.
    const isOldTick = type === EventType.tick && Date.now() - run.sentAt > catalog.settings.timeoutSeconds * 1000;
    return isOldTick || type === EventType.runRequested ? 'Its start-up is not over' : wait();
  }

  // A Synchronization shows what exists, which leaves a hook that keeps count none the wiser about a deletion.
  const isDeletion = type === EventType.deleted && !binding.group;
  const sync = isCurrent ? own(record.steps, step) : undefined;
  if (!sync?.done) {
    // In the main queue nothing else is running, so a Synchronization that has begun was cut short, and will list again.
    const isListing = sync !== undefined && (binding.queue ?? 'main') !== 'main';
    return isDeletion || isListing ? wait() : 'Its Synchronization is yet to come';
  }
  // The watcher says `synchronized` when it has begun to watch. Only a list from before then can have missed an object.
  if (!isCoveredBy(sync.began, run, type === EventType.synchronized ? 0 : undefined)) return undefined;
  return isDeletion && !(await isBack(session, binding)) ? undefined : 'Its Synchronization has seen this';
}

/** Whether the binding selects an object of that name again, in which case the deletion is no longer the last word. */
async function isBack({ run: { event }, services, signal }: Session, binding: HookBinding): Promise<boolean> {
  if (binding.type !== 'watch' || event.type !== EventType.deleted) return false;
  const { name, namespace } = event.data.ref;
  const watch = { ...binding.watch, names: [name], ...(namespace && { namespaces: [namespace] }) };
  return (await snapshotReader(services, signal)({ ...binding, watch })).length > 0;
}
