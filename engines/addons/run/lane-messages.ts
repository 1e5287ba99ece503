import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { hasStatus } from '../../../core/kube/errors.ts';
import { readStored } from '../../../core/lib/stored-json.ts';
import { GLOBAL } from '../common/definition.ts';
import { configMapRef, laneMessagesName, STORE_VERSION, wakeKey } from '../common/store-format.ts';
import type { Session } from './session.ts';

/**
 * The ConfigMap `NAME.outbox`, through which the lanes tell each other what is due and what is done. It has no secret.
 * Each entry has one meaning, so writers merge and never conflict. If it is lost, every module converges once more.
 */
export type LaneMessages = Readonly<Record<string, string>>;
/** `null` removes an entry. */
export type MessageChanges = Readonly<Record<string, string | null>>;

const reportSchema = z.object({
  version: z.literal(STORE_VERSION),
  /** The `wanted` and the `inputs` of the plan that it answers. */
  wanted: z.string(),
  inputs: z.string(),
  state: z.enum(['kept', 'repaired', 'failed', 'removed']),
  time: z.string(),
  detail: z.string().optional(),
  /** The last revision that converged. */
  revision: z.string().optional(),
  lastRepair: z.object({ time: z.string(), detail: z.string() }).optional(),
  /** The failure has been dead-lettered, and is not to be again for these inputs. */
  gaveUp: z.boolean().optional(),
});

/** How a module's last run ended. */
export type Report = z.infer<typeof reportSchema>;

/** The workloads that a run is still waiting for, once its release is installed. Its report removes this. */
const rolloutNoteSchema = reportSchema.pick({ version: true, wanted: true }).extend({ unready: z.string() });

export type RolloutNote = z.infer<typeof rolloutNoteSchema>;

/** A new value here asks for a converge although no input has changed. */
export const requestKey = (scope: string): string => `ask.${scope}`;
export const reportKey = (module: string): string => `report.${module}`;
export const rolloutKey = (module: string): string => `rollout.${module}`;

export const wakeGlobal = (): MessageChanges => ({ [wakeKey(GLOBAL)]: randomUUID() });
/** Only the global lane wakes a module, since only it knows whose turn it is. */
export const requestConverge = (scope: string): MessageChanges => ({
  [requestKey(scope)]: randomUUID(),
  ...wakeGlobal(),
});

/** A report that cannot be read counts as none, which costs a converge. */
export function reportIn(messages: LaneMessages, module: string): Report | undefined {
  return readStored(reportSchema, messages[reportKey(module)]);
}

export function rolloutNoteIn(messages: LaneMessages, module: string): RolloutNote | undefined {
  return readStored(rolloutNoteSchema, messages[rolloutKey(module)]);
}

export async function readMessages({ kube, catalog: { settings } }: Session): Promise<LaneMessages> {
  return (await kube.get(configMapRef(settings, laneMessagesName(settings))))?.data ?? {};
}

export async function writeMessages({ kube, catalog: { settings } }: Session, data: MessageChanges): Promise<void> {
  if (Object.keys(data).length === 0) return;
  const ref = configMapRef(settings, laneMessagesName(settings));
  await kube.patch(ref, { data }).catch(async (error: unknown) => {
    if (!hasStatus(error, 404)) throw error;
    // The API server never tracks the writers of an object that was created empty. The watcher needs them to tell
    // that these writes are no hook that triggers itself.
    await kube.create({ ...ref, data: { version: String(STORE_VERSION) } }).catch((refusal: unknown) => {
      if (!hasStatus(refusal, 409)) throw refusal;
    });
    await kube.patch(ref, { data });
  });
}
