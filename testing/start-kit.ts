import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { INBOX_VERSION } from '../core/contract/inbox.ts';
import { durationSeconds } from '../core/lib/duration.ts';
import { closest } from '../core/lib/suggest.ts';
import { EventType } from '../core/contract/event.ts';
import type { RunReport } from '../core/contract/log-messages.ts';
import type { Manifest } from '../core/contract/manifest.ts';
import { createClock } from './clock.ts';
import { tellWatcher } from './inboxes.ts';
import type { DeadLetter, TestKit, TestKitOptions } from './kit.ts';
import { measurementsIn, type Measurement } from './measurements.ts';
import { startRecording, type ReceivedDeadLetter } from './recording.ts';
import { forWatcher, narrowed } from './selection.ts';
import { sendMadeUp } from './send.ts';
import { settle } from './settle.ts';

/** No other event runs until startup has succeeded, and its retry delays cannot be skipped. Four attempts take 7 s. */
const STARTUP_ATTEMPTS = 4;

const optionsSchema = z.object({
  project: z.union([z.string(), z.instanceof(URL).transform((url) => fileURLToPath(url))]).default('.'),
  only: z.array(z.string()).optional(),
  watch: z.boolean().default(true),
  env: z.record(z.string(), z.string()).optional(),
  kubeconfig: z.string().min(1).optional(),
  controllers: z.boolean().default(false),
});

export async function startKit(options: TestKitOptions): Promise<TestKit> {
  const { project, only, watch, env, kubeconfig, controllers } = checked(options);
  const starting = new AbortController();
  const ended = new AbortController();
  const metrics: Measurement[] = [];
  let manifest!: Manifest;

  const clock = await createClock();
  const recording = await startRecording({
    projectDir: resolve(project),
    kubeconfig: kubeconfig && resolve(kubeconfig),
    controllers,
    env: { ...process.env, ...env, HOOKLINE_CLOCK_FILE: clock.file },
    signal: starting.signal,
    adaptBuild(build) {
      manifest = narrowed(build.manifest, only);
      if (manifest.functions.length > 0) return { ...build, manifest: forWatcher(manifest, watch) };
      throw new Error(`There is no handler or hook to test in ${resolve(project)}: check project and only`);
    },
    onProgress: (message) => console.error(message),
    onLog: ({ record, json }) => void (record ?? metrics.push(...measurementsIn(json))),
    onRun({ type, outcome, attempt, hook, reason }) {
      if (type !== EventType.startup || outcome !== 'retry' || attempt < STARTUP_ATTEMPTS) return;
      starting.abort(new Error(`The startup of ${hook} keeps failing: ${reason}`));
    },
    onFailure: (error) => ended.abort(error),
  }).catch(async (error: unknown) => {
    await clock.remove();
    throw error;
  });
  const { pipeline, runs, reviews, logs } = recording;

  let reported = 0;
  const kit: TestKit = {
    kube: pipeline.cluster.kube,
    kubeconfig: pipeline.kubeconfigPath,
    runs,
    reviews,
    logs,
    metrics,
    async settle(settleOptions): Promise<RunReport[]> {
      await settle(recording, settleOptions, ended.signal);
      return runs.slice(reported, (reported = runs.length));
    },
    async send(hook, event = {}, settleOptions) {
      ended.signal.throwIfAborted();
      const id = await sendMadeUp(pipeline, manifest, hook, { time: clock.now(), ...event });
      await kit.settle(settleOptions);
      return runs.filter(({ eventId }) => eventId === id);
    },
    async advance(duration, settleOptions) {
      const ms = Math.round(durationSeconds(duration) * 1000);
      if (ms < 0) throw new RangeError(`advance cannot turn time back by ${-ms / 1000} s`);
      // The timers of the changes so far must start before the time passes.
      await settle(recording, settleOptions, ended.signal);
      await clock.advance(ms);
      await tellWatcher(pipeline, { version: INBOX_VERSION, type: 'advance', ms });
      return kit.settle(settleOptions);
    },
    deadLetters: async () => (await recording.deadLetters()).map(deadLetterOf),
    stop() {
      ended.abort(new Error('The test kit has been stopped'));
      return pipeline.stop().finally(clock.remove);
    },
  };
  try {
    await kit.settle({ retries: 'leave' });
    return kit;
  } catch (error) {
    await kit.stop();
    throw error;
  }
}

// Tests are often plain JavaScript, where a misspelt `only` would silently run everything.
function checked(options: TestKitOptions): z.infer<typeof optionsSchema> {
  const { data, error } = optionsSchema.safeParse(options);
  if (error) throw new TypeError(`The options of startTestKit are wrong:\n${z.prettifyError(error)}`);
  const known = Object.keys(optionsSchema.shape);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown === undefined) return data;
  throw new TypeError(
    `startTestKit has no option "${unknown}": write ${closest(unknown, known) ?? `one of ${known.join(', ')}`}`,
  );
}

function deadLetterOf({ event, failure }: ReceivedDeadLetter): DeadLetter {
  if (!failure) return { event, cause: 'crashed', attempts: 0, error: 'The function never reported back' };
  return { event, cause: failure.cause, attempts: failure.attempts, error: failure.error.message };
}
