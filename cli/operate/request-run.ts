import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { send } from '../../core/aws/send-message.ts';
import { parseEvent, type AwsEvent, type HooklineEvent, type QueuedEvent } from '../../core/contract/event.ts';
import { finalizerName } from '../../core/contract/finalizer.ts';
import type { FunctionSpec, HookSpec } from '../../core/contract/manifest.ts';
import { PAUSED_ATTRIBUTE } from '../../core/contract/message-attributes.ts';
import { pausedName, pauseOf } from '../../core/contract/pause.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { exactJson, parseExactJson } from '../../core/lib/exact-json.ts';
import { decodeText } from '../../core/lib/text.ts';
import { UserError } from '../../core/lib/user-error.ts';
import { madeUpAwsEvents } from '../../local/aws/made-up-events.ts';
import { routeOf } from '../../runtime/routing.ts';
import { groupIdOf, runRequestedEvent } from '../../watcher/events.ts';
import { packEvent } from '../../watcher/send/message.ts';
import { findHook, type Declared } from './find-hook.ts';
import { eventsForObject } from './object-request.ts';
import { warn } from './output.ts';
import { readPauses, type Target } from './target.ts';

export interface RunRequest {
  readonly name: string;
  readonly classes?: readonly string[];
  /** Saved events to replay instead. */
  readonly eventFile?: string;
  /** The object to run it for, as the user wrote it. */
  readonly object?: string;
}

export interface Queued {
  readonly spec: FunctionSpec;
  readonly hook: HookSpec;
  readonly events: readonly QueuedEvent[];
  /** Where the result will be. */
  readonly log: string;
}

/** Queues a run of something that the deployment declares. It does not wait for the result. */
export async function requestRun({ name, classes, eventFile, object }: RunRequest, target: Target): Promise<Queued> {
  const declared = await findHook(name, target);
  const { spec, hook } = declared;
  if (hook.bindings.length === 0 && hook.webhooks?.length && !spec.converges) throw onlyWebhooks(hook);
  const request = runRequestedEvent({ deployment: target.name, hook }, new Date());
  let events = [{ ...request, data: { ...request.data, classes } } as QueuedEvent];
  if (eventFile !== undefined) events = await savedEvents(eventFile, declared, target);
  if (object !== undefined) events = await eventsForObject(object, declared, target);
  const pause = pauseOf(await readPauses(target), spec.name, hook.name);
  for (const event of events) await enqueue(event, declared, target, pause !== undefined);
  if (pause) warn(`${pausedName(pause)} is paused, so this waits in the queue until you resume it`);
  if (target.hasEnded) warn('dev is not running, so this waits in the queue until it is');
  return { spec, hook, events, log: target.logOf(spec.name) };
}

function onlyWebhooks({ name, webhooks = [] }: HookSpec): UserError {
  const validates = webhooks.some(({ type }) => type === 'validating');
  const advice = validates
    ? `To try it on the objects that exist, run hookline audit ${name}`
    : 'To try it, write an object with kubectl';
  return new UserError(`${name} has only webhooks, so it runs only when the API server calls it. ${advice}`);
}

/** Refuses the whole file if one of its events would only be dead-lettered. */
async function savedEvents(path: string, { spec, hook }: Declared, target: Target): Promise<QueuedEvent[]> {
  const { bucket } = target;
  const events = await readEventFile(path, (given) => madeUpAwsEvents(target.name, hook, given, new Date()));
  for (const event of events) {
    if (event.hook !== hook.name)
      throw new UserError(`${path}: hook: the event is for ${event.hook}, not ${hook.name}`);
    const route = routeOf(exactJson(event), spec);
    if (!route.hook) throw new UserError(`${path}: binding: ${messageOf(route.fault)}`);
    if (event.dataref !== undefined && !event.dataref.startsWith(`s3://${bucket.name}/`)) {
      const advice = 'Save the event with hookline dlq show --json, which includes its data';
      throw new UserError(`${path}: dataref: ${event.dataref} is not in dev's bucket. ${advice}`);
    }
  }
  // dev may share a cluster with the deployment that the event came from, whose finalizer it must not touch.
  return events.map((event) =>
    event.finalizer ? { ...event, finalizer: finalizerName(target.name, hook.name, event.binding) } : event,
  );
}

export async function enqueue(
  event: QueuedEvent,
  { spec, queueUrl }: Declared,
  { sender, bucket }: Target,
  isPaused: boolean,
): Promise<void> {
  const home = { bucket: bucket.name, functionName: spec.name };
  const { body, attachment } = packEvent(event as HooklineEvent, randomUUID(), home);
  if (attachment) await bucket.write(attachment.key, attachment.json);
  const attributes = isPaused ? { [PAUSED_ATTRIBUTE]: 'true' } : undefined;
  // A file written by hand may have no lane, or one that SQS would refuse.
  await send(sender, { queueUrl, body, group: groupIdOf(String(event.partitionkey || 'replay')), attributes });
}

/** The events in a file: one, a list, or what `dlq show --json` printed. Each may also be one of EventBridge's. */
async function readEventFile(
  path: string,
  fromAws: (event: Partial<AwsEvent>) => QueuedEvent[],
): Promise<QueuedEvent[]> {
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw new UserError(`Cannot read ${path}: ${messageOf(cause)}`, { cause });
  });
  try {
    const entries = [parseExactJson(decodeText(bytes))].flat();
    if (entries.length === 0) throw new Error('It holds no event');
    return entries.flatMap((entry) => (isFromAws(entry) ? fromAws(entry) : eventsIn(entry)));
  } catch (cause) {
    throw new UserError(`${path}: ${cause instanceof SyntaxError ? 'not JSON: ' : ''}${messageOf(cause)}`, { cause });
  }
}

const isFromAws = (entry: unknown): entry is Partial<AwsEvent> =>
  typeof entry === 'object' && entry !== null && ('detail-type' in entry || 'detail' in entry);

function eventsIn(entry: unknown): QueuedEvent[] {
  const isLetter = typeof entry === 'object' && entry !== null && 'logTail' in entry;
  if (!isLetter) return [parseEvent(exactJson(entry))];
  if ('event' in entry) return [entry.event].flat().map((event) => parseEvent(exactJson(event)));
  throw new Error('body' in entry ? 'That dead letter is no event' : 'It has no event: save it with dlq show --json');
}
