import { EventType } from '../../../core/contract/event.ts';
import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import { PermanentFailure } from '../../../core/contract/outcomes.ts';
import type { Condition } from '../../../core/contract/resource.ts';
import type { KubeObject } from '../../../core/kube/built-in-types.ts';
import { createKube } from '../../../core/kube/client.ts';
import { hasStatus } from '../../../core/kube/errors.ts';
import type { Kube } from '../../../core/kube/kube.ts';
import type { KindRef } from '../../../core/kube/objects.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { shorten } from '../../../core/lib/log.ts';
import type { Findings, Run } from '../../../runtime/runner.ts';
import type { Services } from '../../../runtime/services/services.ts';
import { cappedLog } from '../../../runtime/telemetry/capped-log.ts';
import { describeError } from '../../../runtime/telemetry/failure-report.ts';
import { untilAborted } from '../../../runtime/time-limit.ts';
import type { Controller, ControllerContext } from '../common/types.ts';
import { Children, NameTakenError, UnexpectedChildError, type Family } from './children.ts';
import { recordEvent } from './record-event.ts';
import { ReferenceReads } from './reference-reads.ts';
import { checkedResult, definitionOf, notOwned, withCheckedSpec } from './result.ts';
import { writeStatus, type StatusUpdate } from './status.ts';

export interface Job {
  readonly controller: Controller;
  /** As the run last read or wrote it. */
  object: KubeObject;
  readonly run: Run;
  readonly findings: Findings;
  readonly services: Services;
}

type ContextWith = (children: Children, kube: Kube) => ControllerContext;

const READY: Condition = { type: 'Ready', status: 'True', reason: 'Reconciled' };
const MAX_MESSAGE_LENGTH = 1000;
/** After a timeout, the runtime waits only a little longer than this. */
const LAST_WRITE_MS = 450;
/** A second pass needs this many times the first one's time to be left. */
const SECOND_PASS_MARGIN = 10;
/** A report must fit into a message. */
const MAX_REPORTED_CHILDREN = 500;

/** Calls the user's `reconcile`, and makes its result true. */
export function reconcile(job: Job): Promise<void> {
  return withContext(job, 'ReconcileFailed', (contextWith) =>
    converge(job, contextWith, isFirstRun(job)).catch((error: unknown) => {
      if (!(error instanceof UnexpectedChildError)) throw error;
      return converge(job, contextWith, false);
    }),
  );
}

/** Every run for a kind from `defineResource` leaves a status, or else a failure or its message in the queue. */
function isFirstRun({ controller, object, run }: Job): boolean {
  const { event, isStale, isRedelivered, context } = run;
  const hasFailed = context.attempt > 1 || (event.type === EventType.wakeUp && event.data.hadFailed);
  const isUntouched = object.metadata.generation === 1 && !('status' in object);
  return definitionOf(controller) !== undefined && isUntouched && isRedelivered === false && !isStale && !hasFailed;
}

/**
 * A child that the run changes would wake the owner again. If there is time, the run does that second pass itself, with
 * what it has read and written, and tells the watcher that those changes are dealt with.
 */
async function converge(job: Job, contextWith: ContextWith, areAssumedAbsent: boolean): Promise<void> {
  const { controller, run, findings } = job;
  const began = Date.now();
  const children = new Children(familyOf(job), controller.owns ?? [], { areAssumedAbsent });
  const reads = new ReferenceReads(run.context.kube, controller);
  const object = await pass(job, children, contextWith(children, reads.recording));

  const written = [...children.written];
  const hasTime = (run.deadline ?? 0) - Date.now() > SECOND_PASS_MARGIN * (Date.now() - began);
  if (!object || written.length === 0 || written.length > MAX_REPORTED_CHILDREN || !hasTime) return;
  // What the code wrote itself may be the owner or a child, which the second pass would then get as it was before.
  if (reads.hasWritten) return;
  // After a retry, a failure of the second pass would count as one more of the old ones.
  if (run.context.attempt > 1) return;
  job.object = object;
  children.recall();
  await pass(job, children, contextWith(children, reads.replaying));
  findings.versions?.push(...written);
}

/** Resolves to the object with its new status, unless someone else has changed it. */
async function pass(job: Job, children: Children, context: ControllerContext): Promise<KubeObject | undefined> {
  const { controller, object, findings, run } = job;
  // A copy, since the status is compared with the original.
  const given = await withCheckedSpec(controller, structuredClone(object));
  const result = await checkedResult(controller, object, await controller.reconcile(given, context));
  const { status, conditions = [], requeueAfterSeconds } = result;
  if (result.children) await children.sync(result.children);
  const isReadyImplied = definitionOf(controller) && !conditions.some(({ type }) => type === READY.type);
  const update = { status, conditions: isReadyImplied ? [READY, ...conditions] : conditions };
  const updated = await updateStatus(job, run.context.kube, update);
  findings.requeueAfterSeconds = requeueAfterSeconds;
  return updated;
}

export function finalize(job: Job): Promise<void> {
  const { controller, object, findings } = job;
  findings.isFinalizing = true;
  return withContext(job, 'FinalizeFailed', async (contextWith) => {
    const context = contextWith(new Children(familyOf(job), controller.owns ?? []), job.run.context.kube);
    // With `namespaces`, the right to list is a Role, which goes when its namespace is deleted or taken off the list.
    const owned: typeof context.owned = (kind) =>
      context.owned(kind).catch((error: unknown) => {
        if (controller.namespaces && hasStatus(error, 403)) return [];
        throw error;
      });
    // An object that is invalid must still be cleaned up after.
    const given = await withCheckedSpec(controller, structuredClone(object)).catch(() => structuredClone(object));
    const result: unknown = await controller.finalize?.(given, { ...context, owned });
    if (result instanceof Error) throw result;
  });
}

/** Gives `work` a controller's context, and shows its failure in the object's `Ready` condition. */
async function withContext(job: Job, reason: string, work: (contextWith: ContextWith) => Promise<void>): Promise<void> {
  const { controller, object, run, findings, services } = job;
  const { kube, log, signal } = run.context;
  const shown = (text: string): string => shorten(services.mask.apply(String(text)), MAX_MESSAGE_LENGTH);
  const recordings: Promise<void>[] = [];
  const userLog = cappedLog(log);
  const contextWith: ContextWith = (children, userKube) =>
    ({
      ...run.context,
      kube: userKube,
      log: userLog,
      async owned(kind: KindRef) {
        const fault = notOwned(controller, kind);
        if (fault) throw new PermanentFailure(`owned: ${fault}`);
        return children.owned(kind);
      },
      record(eventReason, message, type = 'Normal') {
        const recorded = { reason: eventReason, message: shown(message), type };
        // In turn, so that repeats are counted.
        const recording = Promise.resolve(recordings.at(-1))
          .then(() => recordEvent(kube, fieldManagerOf(run.hook.name), object, recorded))
          .catch((error: unknown) => log.warn('cannot record an Event', { reason: messageOf(error) }));
        recordings.push(recording);
        return recording;
      },
    }) as ControllerContext;

  findings.versions = [object.metadata.resourceVersion];
  try {
    await untilAborted(signal, () => work(contextWith));
  } catch (error) {
    if (error instanceof NameTakenError) findings.blockedBy = error.subject;
    const message = shown(describeError(error, run.hook.file, services.mask.apply).message);
    if (definitionOf(controller)) {
      await updateStatus(job, signal.aborted ? lastKube(job) : kube, {
        conditions: [{ ...READY, status: 'False', reason, message }],
      }).catch((cause: unknown) => log.warn('cannot set Ready to False', { reason: messageOf(cause) }));
    }
    throw error;
  } finally {
    await recordings.at(-1);
  }
}

async function updateStatus(
  { controller, object, run, findings, services }: Job,
  kube: Kube,
  update: Pick<StatusUpdate, 'status' | 'conditions'>,
): Promise<KubeObject | undefined> {
  const isOwnKind = definitionOf(controller) !== undefined;
  const conditions = update.conditions?.map((each) => ({
    ...each,
    message: each.message && services.mask.apply(each.message),
  }));
  const updated = await writeStatus(kube, object, { ...update, conditions, isOwnKind, now: run.context.now() });
  if (updated && updated !== object) findings.versions?.push(updated.metadata.resourceVersion);
  return updated as KubeObject | undefined;
}

function familyOf({ object: owner, run, services }: Job): Family {
  return { kube: run.context.kube, discovery: services.discovery, controllerName: run.hook.name, owner };
}

function lastKube({ run, services: { transport, discovery } }: Job): Kube {
  return createKube(transport, {
    fieldManager: fieldManagerOf(run.hook.name),
    discovery,
    signal: AbortSignal.timeout(LAST_WRITE_MS),
  });
}
