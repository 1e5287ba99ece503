import { CloudEvent } from 'cloudevents';
import { expect, onTestFinished } from 'vitest';
import { parseEvent } from '../../core/contract/event.ts';
import { createLogger, type LogRecord } from '../../core/lib/log.ts';
import type { FunctionSpec } from '../../core/contract/manifest.ts';
import type { Message } from '../../watcher/send/message.ts';
import { Watcher, type WatcherOptions } from '../../watcher/watcher.ts';
import { startFaultProxy, type Interceptor } from '../support/fault-proxy.ts';
import { functionSpec } from '../support/specs.ts';

export function memoryBucket(files = new Map<string, string>()) {
  return {
    name: 'bucket',
    files,
    read: async (key: string) => files.get(key),
    write: async (key: string, json: string) => void files.set(key, json),
    list: async (prefix: string) => [...files.keys()].filter((key) => key.startsWith(prefix)),
    delete: async (key: string) => void files.delete(key),
  };
}

/** The buffers share 4 MB. With these beside it, a function's send buffer holds only 256 kB, and soon fills. */
export const IDLE_FUNCTIONS = Array.from({ length: 15 }, (_, index) => functionSpec(`idle-${index}`, []));

let terms = 0;

/** A watcher on the real API server, behind a fault proxy, whose sends are kept for the test to read. */
export async function startWatcher(
  kubeconfigPath: string,
  functions: FunctionSpec[],
  { intercept, ...options }: Partial<WatcherOptions> & { intercept?: Interceptor } = {},
) {
  const proxy = await startFaultProxy(kubeconfigPath);
  const messages: Message[] = [];
  const logs: LogRecord[] = [];
  const queue = { refusing: new Set<string>() };
  proxy.intercept(intercept);
  const watcher = await Watcher.open(
    {
      term: ++terms,
      cluster: 'uid',
      deployment: 'test',
      manifest: { version: 1, revision: 'm1', functions },
      transport: proxy.transport,
      bucket: memoryBucket(),
      log: createLogger({ write: (line) => logs.push(JSON.parse(line)) }),
      senderFor: (name) => async (batch) => {
        if (queue.refusing.has(name)) throw new Error('the queue refuses');
        messages.push(...batch.flatMap((message) => message.parts ?? message));
        return new Map();
      },
      ...options,
    },
    new AbortController().signal,
  );
  await watcher.recordTerm(new AbortController().signal);
  onTestFinished(async () => {
    watcher.abandon();
    await proxy.stop();
    for (const { body } of messages) expect(new CloudEvent(parseEvent(body) as object).validate()).toBe(true);
  });

  const events = (hook?: string) =>
    messages.map(({ body }) => JSON.parse(body)).filter((event) => !hook || event.hook === hook);
  /** Such as `added a` or `deleted a (unselected)`. */
  const story = (hook?: string) =>
    events(hook).map(({ type, data: { ref, reason } }) =>
      [type.split('.').at(-1), ref?.name, reason && `(${reason})`].filter(Boolean).join(' '),
    );
  return { watcher, proxy, queue, messages, logs, events, story, ready: watcher.start() };
}
