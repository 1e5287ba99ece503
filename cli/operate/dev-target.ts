import { connect } from 'node:net';
import { ListQueuesCommand, type Message } from '@aws-sdk/client-sqs';
import { openBucket } from '../../core/aws/bucket.ts';
import { queueNameOf } from '../../core/aws/queue-depth.ts';
import { peekQueue } from '../../local/aws/peek.ts';
import { emulatorClients } from '../../local/aws/clients.ts';
import { isRunning } from '../../core/process/lock.ts';
import { PAUSE_POLL_MS } from '../../core/contract/pause.ts';
import { parseLine, runReportOf } from '../../core/process/log-lines.ts';
import { readStoredLogs } from '../../local/log-store.ts';
import type { DevState } from '../../local/state.ts';
import type { Target } from './target.ts';

export function devTarget(state: DevState, stateDir: string): Target {
  const { deployment, endpoint, pid, watcherUrl } = state;
  const { sqs, s3, close } = emulatorClients(endpoint);
  const peek = (queueUrl: string): Promise<Message[] | undefined> => peekQueue(endpoint, queueNameOf(queueUrl));
  const hasEnded = !isRunning(pid);
  return {
    name: deployment,
    hasEnded,
    sqs,
    sender: sqs,
    bucket: openBucket(state.bucket, s3),
    deadLetterQueueUrl: state.deadLetterQueueUrl,
    queueUrls: new Map(Object.entries(state.queueUrls)),
    logOf: () => "dev's output",
    timing: { pausePollMs: PAUSE_POLL_MS.dev, logLagMs: 5000, stallMs: 15_000 },

    async *readLogs({ functions, since }) {
      const repeats = new Map<string, number>();
      for (const stored of await readStoredLogs(stateDir)) {
        if (stored.time < since || !functions.includes(stored.functionName)) continue;
        const repeat = (repeats.get(stored.line) ?? 0) + 1;
        repeats.set(stored.line, repeat);
        yield { ...stored, id: `${repeat} ${stored.line}` };
      }
    },

    hasRunSince: async ({ name }, since) =>
      (await readStoredLogs(stateDir)).some(
        ({ functionName, time, line }) =>
          functionName === name && time >= since && runReportOf(parseLine({ origin: 'function' }, line)),
      ),

    async retainedQueues() {
      const QueueNamePrefix = `${deployment}-fn-`;
      const { QueueUrls = [] } = await sqs.send(new ListQueuesCommand({ QueueNamePrefix }));
      return QueueUrls.map((queueUrl) => ({
        queueUrl,
        function: queueNameOf(queueUrl).slice(QueueNamePrefix.length, -'.fifo'.length),
      })).filter((queue) => !Object.hasOwn(state.queueUrls, queue.function));
    },

    oldestAges: (queueUrls) => Promise.all(queueUrls.map(async (queueUrl) => oldestAgeOf(await peek(queueUrl)))),
    peek,

    async whyWatcherIsDown() {
      if (hasEnded) return 'dev is not running';
      return watcherUrl && !(await isListening(new URL(watcherUrl))) ? 'its process is not running' : undefined;
    },
    advice: hasEnded ? 'dev is not running: start it with hookline dev.' : `Check the emulator at ${endpoint}.`,
    close,
  };
}

function oldestAgeOf(messages: readonly Message[] | undefined): number | undefined {
  if (!messages?.length) return undefined;
  const oldest = messages.reduce((time, { Attributes }) => Math.min(time, Number(Attributes?.SentTimestamp)), Infinity);
  return Math.max(0, Math.round((Date.now() - oldest) / 1000));
}

function isListening({ hostname, port }: URL): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(Number(port), hostname).on('error', () => resolve(false));
    socket.on('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}
