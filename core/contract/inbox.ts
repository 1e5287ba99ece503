// A function's inbox is a standard queue that the watcher drains. It takes what the function's FIFO queue cannot:
// timers, since that has no delay per message, and EventBridge's events, to which a rule cannot give a lane each.
import * as z from 'zod';
import type { FunctionSpec, HookSpec, WatchBinding } from './manifest.ts';

export const INBOX_VERSION = 1;
/** The watcher deletes a message only once a checkpoint has it, which takes a few seconds. */
export const INBOX_VISIBILITY_SECONDS = 15;

const message = z.object({ version: z.literal(INBOX_VERSION) });

/** What a controller tells the watcher when it has finished with a wake-up. */
const reportSchema = message.extend({
  type: z.literal('report'),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string(),
  /** The revision of the code that ran. */
  revision: z.string(),
  /** When the queue accepted the wake-up. It orders an object's reports, which a standard queue does not. */
  sentAt: z.number(),
  /** When to wake the object again, in milliseconds since 1970. Absent clears its timer. */
  dueAt: z.number().optional(),
  /** How many runs in a row have failed. */
  failures: z.number(),
  /** The object's resourceVersions that the run read or wrote itself, and `childVersion`s. They need no other run. */
  versions: z.array(z.string()).optional(),
  /** `Kind/namespace/name` of someone else's object that has a child's name. Its deletion wakes the owner. */
  blockedBy: z.string().optional(),
});

export const inboxMessageSchema = z.discriminatedUnion('type', [
  reportSchema,
  message.extend({
    type: z.literal('awsEvent'),
    binding: z.string(),
    event: z.looseObject({ id: z.string(), resources: z.array(z.string()).nullish() }),
  }),
  // `hookline run` wakes every object of a controller.
  message.extend({ type: z.literal('wakeAll') }),
  // `hookline run --object` and `hookline retries` wake one.
  message.extend({ type: z.literal('wake'), namespace: z.string().optional(), name: z.string() }),
  // The test kit makes time pass, and skips the waits for retries.
  message.extend({ type: z.literal('advance'), ms: z.number() }),
  message.extend({ type: z.literal('retryNow') }),
]);

export type InboxMessage = z.infer<typeof inboxMessageSchema>;
export type Report = z.infer<typeof reportSchema>;

/** In a report: the run has written this version of a child, and has reconciled its owner since. */
export const childVersion = (uid: string, resourceVersion: string): string => `${uid}@${resourceVersion}`;

/** The binding of the objects that a controller reconciles. Undefined for any other hook. */
export function reconciledBinding({ bindings }: HookSpec): WatchBinding | undefined {
  return bindings.find((binding): binding is WatchBinding => binding.type === 'watch' && binding.wakes?.role === 'for');
}

export const isController = ({ hooks }: FunctionSpec): boolean => hooks.some(reconciledBinding);

export function hasInbox(spec: FunctionSpec): boolean {
  return isController(spec) || spec.hooks.some(({ bindings }) => bindings.some(({ type }) => type === 'eventBridge'));
}

/** Where the watcher finds an inbox's URL, among those of the functions' queues. */
export const inboxKey = (functionName: string): string => `${functionName}/inbox`;
