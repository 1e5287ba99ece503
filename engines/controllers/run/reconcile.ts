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
import { listChildren, NameTakenError, syncChildren, type Family } from './children.ts';
import { recordEvent } from './record-event.ts';
import { checkedResult, definitionOf, notOwned, withCheckedSpec } from './result.ts';
import { writeStatus, type StatusUpdate } from './status.ts';

export interface Job {
  readonly controller: Controller;
  readonly object: KubeObject;
  readonly run: Run;
  readonly findings: Findings;
  readonly services: Services;
}

const READY: Condition = { type: 'Ready', status: 'True', reason: 'Reconciled' };
const MAX_MESSAGE_LENGTH = 1000;
/** After a timeout, the runtime waits only a little longer than this. */
const LAST_WRITE_MS = 450;

/** Calls the user's `reconcile`, and makes its result true. */
export function reconcile(job: Job): Promise<void> {
  const { controller, object, findings } = job;
  return withContext(job, 'ReconcileFailed', async (context) => {
    // A copy, since the status is compared with the original.
    const given = await withCheckedSpec(controller, structuredClone(object));
    const result = await checkedResult(controller, object, await controller.reconcile(given, context));
    const { children, status, conditions = [], requeueAfterSeconds } = result;
    if (children) await syncChildren(familyOf(job), controller.owns ?? [], children);
    const isReadyImplied = definitionOf(controller) && !conditions.some(({ type }) => type === READY.type);
    await updateStatus(job, context.kube, { status, conditions: isReadyImplied ? [READY, ...conditions] : conditions });
    findings.requeueAfterSeconds = requeueAfterSeconds;
  });
}

export function finalize(job: Job): Promise<void> {
  const { controller, object, findings } = job;
  findings.isFinalizing = true;
  return withContext(job, 'FinalizeFailed', async (context) => {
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
async function withContext(
  job: Job,
  reason: string,
  work: (context: ControllerContext) => Promise<void>,
): Promise<void> {
  const { controller, object, run, findings, services } = job;
  const { kube, log, signal } = run.context;
  const shown = (text: string): string => shorten(services.mask.apply(String(text)), MAX_MESSAGE_LENGTH);
  const recordings: Promise<void>[] = [];
  const context = {
    ...run.context,
    log: cappedLog(log),
    async owned(kind: KindRef) {
      const fault = notOwned(controller, kind);
      if (fault) throw new PermanentFailure(`owned: ${fault}`);
      return listChildren(familyOf(job), kind);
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
  } as ControllerContext;

  findings.versions = [object.metadata.resourceVersion];
  try {
    await untilAborted(signal, () => work(context));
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
): Promise<void> {
  const isOwnKind = definitionOf(controller) !== undefined;
  const conditions = update.conditions?.map((each) => ({
    ...each,
    message: each.message && services.mask.apply(each.message),
  }));
  const version = await writeStatus(kube, object, { ...update, conditions, isOwnKind, now: run.context.now() });
  if (version !== undefined) findings.versions?.push(version);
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
