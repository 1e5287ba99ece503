import { matchBinding } from '../../core/contract/binding-types.ts';
import { receivesInBatch } from '../../core/contract/event-batch.ts';
import type { HooklineEvent, AwsEvent } from '../../core/contract/event.ts';
import { functionRevision } from '../../core/contract/function-revision.ts';
import { hasInbox, type InboxMessage } from '../../core/contract/inbox.ts';
import type { Binding, FunctionSpec, HookSpec } from '../../core/contract/manifest.ts';
import type { HookStatus, QueueStatus } from '../../core/contract/watcher-status.ts';
import { bindingCheckpointKey } from '../checkpoint/keys.ts';
import { Controller } from '../controller/controller.ts';
import { awsEvent } from '../events.ts';
import { Inbox } from '../inbox/inbox.ts';
import { endsWithin } from '../pause.ts';
import { packEvent } from '../send/message.ts';
import type { Backpressure, SendBuffer } from '../send/send-buffer.ts';
import type { EventQueue, PublishContext } from './context.ts';
import { completeStartup } from './startup.ts';
import { runTicker } from './ticker.ts';
import { WatchPublisher } from './watch-publisher.ts';

const MAX_NAMED_LOOPS = 10;
const LIST_WAIT_MS = 5000;

/** Connects one function's bindings to its queue. */
export class FunctionPublisher implements EventQueue {
  readonly spec: FunctionSpec;
  readonly buffer: SendBuffer;
  readonly controller: Controller | undefined;
  readonly inbox: Inbox | undefined;
  readonly #revision: string;
  readonly #context: PublishContext;
  readonly #hooks: ReadonlyMap<string, { sent: number; readonly watches: WatchPublisher[] }>;
  #starting = true;

  constructor(spec: FunctionSpec, buffer: SendBuffer, context: PublishContext) {
    this.spec = spec;
    this.buffer = buffer;
    this.#revision = functionRevision(spec);
    this.#context = context;
    this.#hooks = new Map(spec.hooks.map(({ name }) => [name, { sent: 0, watches: [] }]));
    const wakeUps = context.wakeUpsOf(spec.name);
    this.controller = wakeUps && new Controller(this, wakeUps, context);
    const queue = hasInbox(spec) ? context.inboxFor?.(spec.name) : undefined;
    const { name } = spec;
    const handle = this.#received.bind(this);
    this.inbox = queue && new Inbox({ name, queue, handle, room: () => buffer.backpressure?.room, log: context.log });
  }

  get backpressure(): Backpressure | undefined {
    return this.buffer.backpressure;
  }

  get watches(): WatchPublisher[] {
    return [...this.#hooks.values()].flatMap(({ watches }) => watches);
  }

  /** It includes the events that are held back. */
  get unsent(): number {
    return this.watches.reduce((sum, { heldCount }) => sum + heldCount, this.buffer.size);
  }

  get queueStatus(): QueueStatus {
    const { size: unsent, failures } = this.buffer;
    return {
      function: this.spec.name,
      unsent,
      refusing: failures.lasting ?? this.inbox?.failures.lasting,
      starting: this.#starting,
    };
  }

  get hookStatuses(): HookStatus[] {
    return [...this.#hooks].map(([hook, { sent, watches }]) => ({
      function: this.spec.name,
      hook,
      sent,
      filtered: watches.reduce((sum, { filteredCount }) => sum + filteredCount, 0),
      looping: watches.flatMap(({ throttle }) => throttle.looping).slice(0, MAX_NAMED_LOOPS),
      ...(this.controller && { controller: this.controller.status }),
    }));
  }

  /** Resolves when startup is over and every binding has listed, or is waiting for its CRD. */
  async start(): Promise<void> {
    await completeStartup(this, this.#context);
    this.#starting = false;
    if (this.#context.signal.aborted) return;
    const listed = Promise.all(
      this.spec.hooks.flatMap((hook) => hook.bindings.map((each) => this.#startBinding(hook, each))),
    );
    // An owner and all its children then make one wake-up. But a watch that cannot open must not hold up the rest.
    if (this.controller) await endsWithin(LIST_WAIT_MS, listed);
    void this.controller?.run();
    void this.inbox?.run(this.#context.signal);
    await listed;
  }

  send(event: HooklineEvent, acknowledge?: () => void): void {
    const { bucket, nextDeduplicationId } = this.#context;
    const message = packEvent(event, nextDeduplicationId(), { bucket: bucket.name, functionName: this.spec.name });
    const counts = this.#hooks.get(event.hook)!;
    const onAcknowledged = (): void => {
      counts.sent++;
      acknowledge?.();
    };
    const receives = message.attachment ? undefined : receivesInBatch(event, this.spec);
    this.buffer.add({ ...message, revision: this.#revision, receivesInBatch: receives, onAcknowledged });
  }

  #received(message: InboxMessage, onSafe: () => void): void {
    const { deployment, whenSaved } = this.#context;
    if (message.type !== 'awsEvent') {
      this.controller?.received(message);
      return whenSaved(onSafe);
    }
    // If a deploy has removed the binding, the function dead-letters the event.
    const binding = { type: 'eventBridge', name: message.binding, pattern: {} } as const;
    const address = { deployment, hook: this.spec.hooks[0]!, binding };
    this.send(awsEvent(address, message.event as unknown as AwsEvent, new Date()), onSafe);
  }

  async #startBinding(hook: HookSpec, binding: Binding): Promise<void> {
    const context = this.#context;
    const { deployment, cluster, signal } = context;
    const state = context.stateOf(bindingCheckpointKey(this.spec.name, hook, binding));
    await matchBinding(binding, {
      startup: () => undefined,
      // Its events come through the inbox.
      eventBridge: () => undefined,
      schedule: (binding) => void runTicker({ deployment, hook, binding }, state, this, signal, cluster),
      watch: (binding) => {
        const publisher = new WatchPublisher({ deployment, hook, binding }, state, this, context, this.controller);
        this.#hooks.get(hook.name)!.watches.push(publisher);
        return publisher.start(context);
      },
    });
  }
}
