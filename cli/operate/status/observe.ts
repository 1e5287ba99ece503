import { queueDepth, totalOf, type QueueDepth } from '../../../core/aws/queue-depth.ts';
import type { Manifest } from '../../../core/contract/manifest.ts';
import type { Pause } from '../../../core/contract/pause.ts';
import type { SavedStatus } from '../../../core/contract/saved-status.ts';
import { hasWebhooks } from '../../../core/contract/webhook.ts';
import { messageOf } from '../../../core/lib/errors.ts';
import { modulesRevision, readModuleStatus, type ModuleStatus } from '../../../engines/addons/common/status.ts';
import { readNotes } from '../retries/notes.ts';
import { readManifest, readPauses, readStatus, readWebhookStatus, type Target } from '../target.ts';
import { failingReport, type FailingReport } from './failing.ts';
import { stallBegin } from './stall.ts';
import { webhookReports, type WebhookReport } from './webhooks.ts';

/** In an outage every lane has a note, and they all say the same. */
const MAX_NOTES_READ = 1000;

export interface QueueReport extends QueueDepth {
  readonly function?: string;
  readonly queueUrl: string;
  /** Absent for an empty queue, and where it cannot be known. */
  readonly oldestSeconds?: number;
}

/** The state of a deployment's watcher, queues, modules and webhooks. */
export interface Observation {
  readonly deployment: string;
  /** The stack's. */
  readonly revision?: string;
  /** The last that a leader saved. */
  readonly watcher?: SavedStatus;
  readonly watcherDown?: string;
  /** The last that a leader saved. */
  readonly manifest?: Manifest;
  /** Absent if the deployment has no modules, or they have yet to run. */
  readonly modules?: ModuleStatus;
  /** Absent if the deployment has none. */
  readonly webhooks?: readonly WebhookReport[];
  /** The functions that have events waiting for a retry. */
  readonly failing?: readonly FailingReport[];
  readonly paused?: readonly Pause[];
  /** The functions whose events wait while no run ends. */
  readonly stalled?: readonly string[];
  readonly queues: readonly QueueReport[];
  readonly retainedQueues: readonly QueueReport[];
  readonly deadLetters: { readonly count: number; readonly oldestSeconds?: number };
  /** What could not be read, and why. */
  readonly unread: readonly string[];
}

/** Receives no message. A part that cannot be read is noted, and does not hide the rest. */
export async function observe(target: Target): Promise<Observation> {
  const { sqs, deadLetterQueueUrl } = target;
  const unread: string[] = [];
  const attempt = <Result>(what: string, work: Promise<Result>): Promise<Result | undefined> =>
    work.catch((error: unknown) => void unread.push(`Cannot read ${what}: ${messageOf(error)}`));
  async function measure(queue: Pick<QueueReport, 'function' | 'queueUrl'>): Promise<QueueReport[]> {
    const depth = await attempt(`the queue of ${queue.function ?? queue.queueUrl}`, queueDepth(sqs, queue.queueUrl));
    return depth ? [{ ...queue, ...depth }] : [];
  }

  // This comes first. If it fails, so would every other call, and one error is enough.
  const dead = { queueUrl: deadLetterQueueUrl, ...(await queueDepth(sqs, deadLetterQueueUrl)) };
  const [watcher, watcherDown, manifest, paused = [], queues, retained] = await Promise.all([
    attempt("the watcher's status", readStatus(target)),
    target.whyWatcherIsDown(),
    attempt("the watcher's manifest", readManifest(target)),
    attempt('the list of paused hooks', readPauses(target)),
    Promise.all([...target.queueUrls].map(([name, queueUrl]) => measure({ function: name, queueUrl }))),
    attempt('the retained queues', target.retainedQueues()).then((found = []) => Promise.all(found.map(measure))),
  ]);
  // The modules' status stays in the bucket after a deploy has removed them.
  const hasModules = manifest && modulesRevision(manifest) !== undefined;
  const modules = hasModules ? await attempt("the modules' status", readModuleStatus(target.bucket)) : undefined;
  const webhooks = manifest?.functions.some(hasWebhooks)
    ? webhookReports(manifest, await attempt("the webhooks' status", readWebhookStatus(target)))
    : undefined;

  // A controller's retry is a timer in the watcher. Any other event waits in its queue.
  const mayBeFailing = (manifest?.functions ?? []).filter(
    ({ name }) =>
      queues.flat().some((queue) => queue.function === name && totalOf(queue) > 0) ||
      watcher?.hooks.some((hook) => hook.function === name && hook.controller?.failing),
  );
  const waits = await Promise.all(
    mayBeFailing.map(async (spec) => ({
      spec,
      notes: await attempt(`the retries of ${spec.name}`, readNotes(target.bucket, spec, Date.now(), MAX_NOTES_READ)),
    })),
  );

  const filled = [dead, ...queues.flat(), ...retained.flat()].filter(totalOf).map(({ queueUrl }) => queueUrl);
  const ages = await attempt('the ages of the queues', target.oldestAges(filled));
  const withAge = (queue: QueueReport): QueueReport => ({
    ...queue,
    oldestSeconds: ages?.[filled.indexOf(queue.queueUrl)],
  });
  const stalled = await Promise.all(
    waits.map(async ({ spec, notes }) => {
      const queue = queues.flat().find((each) => each.function === spec.name);
      if (!queue || !notes || paused.some((pause) => pause.function === spec.name)) return [];
      const since = stallBegin(spec, withAge(queue), notes.notes, target.timing.stallMs, Date.now());
      if (since === undefined) return [];
      return (await attempt(`the runs of ${spec.name}`, target.hasRunSince(spec, since))) === false ? [spec.name] : [];
    }),
  );
  return {
    deployment: target.name,
    revision: target.revision,
    watcher,
    watcherDown,
    manifest,
    modules,
    webhooks,
    failing: waits.flatMap(({ spec, notes }) => (notes && failingReport(spec, notes, Date.now())) ?? []),
    paused,
    stalled: stalled.flat(),
    queues: queues.flat().map(withAge),
    retainedQueues: retained.flat().map(withAge),
    deadLetters: { count: totalOf(dead), oldestSeconds: withAge(dead).oldestSeconds },
    unread,
  };
}
