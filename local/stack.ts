import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { openBucket } from '../core/aws/bucket.ts';
import { finalizersInUse } from '../core/contract/finalizer.ts';
import { hasInbox, inboxKey } from '../core/contract/inbox.ts';
import { deliverySettings, HOLD_SECONDS } from '../core/contract/delivery-settings.ts';
import type { FunctionEnvironment, SharedEnvironment, WatcherEnvironment } from '../core/contract/environment.ts';
import type { FunctionSpec, Manifest } from '../core/contract/manifest.ts';
import type { ReviewEvent } from '../core/contract/review.ts';
import { STATUS_KEY } from '../core/contract/saved-status.ts';
import { watcherStatusSchema, type WatcherStatus } from '../core/contract/watcher-status.ts';
import { readStored } from '../core/lib/stored-json.ts';
import type { TelemetryEnvironment } from '../core/contract/telemetry.ts';
import type { LocalAws } from './aws/resources.ts';
import type { ClusterIdentities } from './cluster/identities.ts';
import { INSPECTOR_HOST, isInspected, NO_TIME_LIMIT_SECONDS } from './debug/inspect.ts';
import type { LocalBuild } from './environments.ts';
import { toJsonText, writePrivateFile } from './files.ts';
import { freePort } from './free-port.ts';
import { HoldUps } from './hold-ups.ts';
import { FunctionHost, type FunctionDefinition } from '../worker/pool/functions.ts';
import type { PipelineContext, PipelineOptions } from './pipeline-types.ts';
import { hookVariables, moduleVariables } from './programs/hook-variables.ts';
import { watcherView } from './reload/watcher-view.ts';
import { STATE_VERSION, type DevState } from './state.ts';
import { WatcherProcess } from './watcher-process.ts';
import { LocalWebhooks, type LocalWebhooksOptions } from './webhooks/local-webhooks.ts';

export interface StackOptions extends PipelineContext, Pick<PipelineOptions, 'dryRun' | 'webhookHost'> {
  readonly aws: LocalAws;
  readonly identities: ClusterIdentities;
  readonly cluster: LocalWebhooksOptions['cluster'];
  readonly watcherBundle: string;
  readonly saveState: (state: DevState) => Promise<void>;
}

/** Requests to an emulator cost nothing, so the watcher saves its status more often than on AWS. */
const STATUS_SECONDS = 2;
const STATUS_POLL_MS = 500;
const LOOPBACK = '127.0.0.1';

/** What `cdk deploy` would make of a build, on this machine. */
export class LocalStack {
  readonly #watcher: WatcherProcess;
  readonly #options: StackOptions;
  readonly #functions: FunctionHost;
  /** Absent for a dry run, which writes nothing to the cluster. */
  readonly #webhooks: LocalWebhooks | undefined;
  readonly #knownDirs = new Set<string>();
  readonly #holdUps = new HoldUps();
  #inspectedFunction: string | undefined;
  /** The same after every reload, so that a scraper keeps its target. */
  #watcherPort: number | undefined;
  /** That of the running watcher's manifest. */
  #watcherView: Manifest | undefined;

  constructor(options: StackOptions) {
    this.#options = options;
    this.#functions = new FunctionHost(options.aws.sqs, (line) => {
      this.#holdUps.note(line);
      options.onLog(line);
    });
    if (!options.dryRun) this.#webhooks = new LocalWebhooks({ ...options, invoke: this.#review.bind(this) });
    this.#watcher = new WatcherProcess(options.watcherBundle, options);
  }

  /** Calls must not overlap. */
  async deploy({ manifest, functionDirs, environments }: LocalBuild): Promise<DevState> {
    const { aws, identities, saveState, inspection } = this.#options;
    const queueUrls: Record<string, string> = {};
    for (const spec of manifest.functions) queueUrls[spec.name] = await aws.ensureQueue(spec);
    const inboxUrls: Record<string, string> = {};
    for (const spec of manifest.functions.filter(hasInbox)) inboxUrls[spec.name] = await aws.ensureInbox(spec);
    this.#watcherPort ??= await freePort(LOOPBACK);
    // The state is saved before anything is applied, so that the next `dev` can find what a killed one left.
    const state = { ...this.#stateWith(queueUrls), ...(Object.keys(inboxUrls).length > 0 && { inboxUrls }) };
    const finalizers = [...finalizersInUse(state.deployment, manifest).keys()];
    await saveState({ ...state, ...(finalizers.length > 0 && { finalizers }) });

    await this.#webhooks?.unregisterAllBut(manifest);
    await this.#functions.keepOnly(Object.keys(queueUrls));
    await identities.apply(manifest);
    this.#inspectedFunction = manifest.functions.find((spec) => isInspected(spec, inspection))?.name;
    for (const spec of manifest.functions) {
      this.#functions.put(await this.#define(spec, functionDirs[spec.name]!, environments[spec.name], state));
    }
    const view = watcherView(manifest);
    if (!isDeepStrictEqual(view, this.#watcherView)) {
      this.#watcherView = undefined;
      await this.#replaceWatcher(manifest, state);
      this.#watcherView = view;
    }
    await this.#webhooks?.register(manifest);
    await this.#deleteStaleCode(Object.values(functionDirs));
    return state;
  }

  /** The new watcher carries on from the old one's checkpoint. */
  async #replaceWatcher(manifest: Manifest, { queueUrls, inboxUrls = {} }: DevState): Promise<void> {
    const { aws, identities } = this.#options;
    await this.#watcher.stop();
    const inboxes = Object.entries(inboxUrls).map(([name, url]) => [inboxKey(name), url] as const);
    const own: WatcherEnvironment & TelemetryEnvironment = {
      ...this.#sharedVariables(),
      HOOKLINE_MANIFEST: await this.#write('manifest.json', manifest),
      HOOKLINE_QUEUES: await this.#write('queues.json', { ...queueUrls, ...Object.fromEntries(inboxes) }),
      // The emulator would hand a message to the receive of a watcher that a reload has ended.
      HOOKLINE_RECEIVE_SECONDS: '1',
      HOOKLINE_KUBECONFIG: identities.watcherKubeconfig,
      HOOKLINE_LEASE: await identities.vacateLease(),
      HOOKLINE_HTTP_HOST: LOOPBACK,
      HOOKLINE_HTTP_PORT: String(this.#watcherPort),
      HOOKLINE_STATUS_SECONDS: String(STATUS_SECONDS),
      HOOKLINE_DLQ_URL: aws.deadLetterQueueUrl,
    };
    this.#watcher.start(this.#environment(this.#options.env, { ...own }));
  }

  /** Resolves when the watcher is ready. A person is not kept waiting for what is stuck, but is told of it. */
  async started(): Promise<void> {
    const { interactive, signal, log } = this.#options;
    const ready = this.#watcher.ready(signal).then(() => true);
    if (!interactive) return void (await ready);
    const began = Date.now();
    while (!(await Promise.race([ready, sleep(STATUS_POLL_MS, false)]))) {
      const status = await this.#statusSince(began);
      const holdUps = status && !status.ready ? this.#holdUps.in(status, Date.now() - began) : [];
      for (const { message, reason } of holdUps) log.warn(message, { reason });
      if (holdUps.length > 0) return;
    }
  }

  async stop(): Promise<void> {
    await this.#webhooks?.stop();
    await Promise.all([this.#watcher.stop(), this.#functions.keepOnly([])]);
  }

  /** An emulator of the user's may still hold the status of an earlier session. */
  async #statusSince(time: number): Promise<WatcherStatus | undefined> {
    const { aws, signal } = this.#options;
    const text = await openBucket(aws.bucket, aws.s3)
      .read(STATUS_KEY, signal)
      .catch(() => undefined);
    const status = readStored(watcherStatusSchema, text);
    return status && Date.parse(status.time) >= time ? status : undefined;
  }

  /** The API server gives up on a review that is paused, but the user can still step through the rest of it. */
  #review(name: string, event: ReviewEvent, signal: AbortSignal): Promise<unknown> {
    const unlimited = { review: { ...event.review, timeLimitMs: NO_TIME_LIMIT_SECONDS * 1000 } };
    return this.#functions.invoke(name, name === this.#inspectedFunction ? unlimited : event, signal);
  }

  async #define(
    spec: FunctionSpec,
    dir: string,
    variables: NodeJS.ProcessEnv | undefined,
    { queueUrls, inboxUrls }: DevState,
  ): Promise<FunctionDefinition> {
    const { name, memoryMb, maxConcurrency } = spec;
    const queueUrl = queueUrls[name]!;
    const kubeconfig = this.#options.identities.functionKubeconfig(name);
    const own: FunctionEnvironment = {
      ...this.#sharedVariables(),
      HOOKLINE_QUEUE_URL: queueUrl,
      HOOKLINE_INBOX_URL: inboxUrls?.[name],
      HOOKLINE_DLQ_URL: this.#options.aws.deadLetterQueueUrl,
      HOOKLINE_KUBECONFIG: kubeconfig,
    };
    const users = { ...this.#options.env, ...variables };
    const forHooks = await this.#programVariables(spec, users);
    // KUBECONFIG keeps any tool that a handler runs away from the user's current context.
    const env = this.#environment(users, {
      ...own,
      ...forHooks,
      KUBECONFIG: kubeconfig,
      AWS_LAMBDA_FUNCTION_NAME: name,
    });
    const timeoutSeconds = deliverySettings(spec).lambdaTimeoutSeconds;
    const holdSeconds = spec.pod && HOLD_SECONDS;
    const { inspection } = this.#options;
    const inspectAt = isInspected(spec, inspection) ? `${INSPECTOR_HOST}:${inspection.port}` : undefined;
    return { name, queueUrl, maxConcurrency, holdSeconds, config: { dir, env, memoryMb, timeoutSeconds, inspectAt } };
  }

  async #programVariables(
    { runsPrograms, usesHelm }: FunctionSpec,
    env: NodeJS.ProcessEnv,
  ): Promise<NodeJS.ProcessEnv> {
    const { workDir, onProgress, signal } = this.#options;
    if (usesHelm) return moduleVariables(env, workDir, { onProgress, signal });
    return runsPrograms ? hookVariables(env, workDir) : {};
  }

  #sharedVariables(): SharedEnvironment {
    return { HOOKLINE_DEPLOYMENT: this.#options.deployment, HOOKLINE_BUCKET: this.#options.aws.bucket };
  }

  /** No AWS setting of the user's is passed on, so nothing can lead a process to a real account. */
  #environment(users: NodeJS.ProcessEnv, own: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const inherited = Object.entries(users).filter(([name]) => !name.startsWith('AWS_'));
    return { ...Object.fromEntries(inherited), ...this.#options.aws.variables, ...own };
  }

  #stateWith(queueUrls: Record<string, string>): DevState {
    const { deployment, aws, identities } = this.#options;
    const { endpoint, region, bucket, deadLetterQueueUrl } = aws;
    const own = { deployment, pid: process.pid, namespace: identities.namespace };
    const watcherUrl = `http://${LOOPBACK}:${this.#watcherPort}`;
    return { version: STATE_VERSION, ...own, endpoint, region, bucket, deadLetterQueueUrl, queueUrls, watcherUrl };
  }

  async #write(name: string, content: unknown): Promise<string> {
    const path = join(this.#options.workDir, name);
    await writePrivateFile(path, toJsonText(content));
    return path;
  }

  async #deleteStaleCode(currentDirs: readonly string[]): Promise<void> {
    for (const dir of currentDirs) this.#knownDirs.add(dir);
    const inUse = this.#functions.dirsInUse;
    for (const dir of this.#knownDirs) {
      if (inUse.has(dir)) continue;
      this.#knownDirs.delete(dir);
      await rm(dir, { recursive: true, force: true });
    }
  }
}
