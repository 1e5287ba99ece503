import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { hasInbox, inboxKey } from '../core/contract/inbox.ts';
import type { Build } from '../project/index.ts';
import { deliverySettings, HOLD_SECONDS } from '../core/contract/delivery-settings.ts';
import type { FunctionEnvironment, SharedEnvironment, WatcherEnvironment } from '../core/contract/environment.ts';
import type { FunctionSpec } from '../core/contract/manifest.ts';
import type { TelemetryEnvironment } from '../core/contract/telemetry.ts';
import type { LocalAws } from './aws/resources.ts';
import type { ClusterIdentities } from './cluster/identities.ts';
import { toJsonText, writePrivateFile } from './files.ts';
import { freePort } from './free-port.ts';
import { FunctionHost, type FunctionDefinition } from '../worker/pool/functions.ts';
import type { PipelineContext, PipelineOptions } from './pipeline-types.ts';
import { hookVariables, moduleVariables } from './programs/hook-variables.ts';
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
const LOOPBACK = '127.0.0.1';

/** What `cdk deploy` would make of a build, on this machine. */
export class LocalStack {
  readonly watcher: WatcherProcess;
  readonly #options: StackOptions;
  readonly #functions: FunctionHost;
  /** Absent for a dry run, which writes nothing to the cluster. */
  readonly #webhooks: LocalWebhooks | undefined;
  readonly #knownDirs = new Set<string>();
  /** The same after every reload, so that a scraper keeps its target. */
  #watcherPort: number | undefined;

  constructor(options: StackOptions) {
    this.#options = options;
    this.#functions = new FunctionHost(options.aws.sqs, options.onLog);
    if (!options.dryRun) this.#webhooks = new LocalWebhooks({ ...options, functions: this.#functions });
    this.watcher = new WatcherProcess(options.watcherBundle, options);
  }

  /** Calls must not overlap. The new watcher carries on from the old one's checkpoint. */
  async deploy({ manifest, functionDirs }: Build): Promise<DevState> {
    const { aws, identities, saveState } = this.#options;
    const queueUrls: Record<string, string> = {};
    for (const spec of manifest.functions) queueUrls[spec.name] = await aws.ensureQueue(spec);
    const inboxUrls: Record<string, string> = {};
    for (const spec of manifest.functions.filter(hasInbox)) inboxUrls[spec.name] = await aws.ensureInbox(spec);
    this.#watcherPort ??= await freePort(LOOPBACK);
    // The state is saved before anything is applied, so that the next `dev` can find what a killed one left.
    const state = { ...this.#stateWith(queueUrls), ...(Object.keys(inboxUrls).length > 0 && { inboxUrls }) };
    await saveState(state);

    await this.#webhooks?.unregisterAllBut(manifest);
    await this.#functions.keepOnly(Object.keys(queueUrls));
    await identities.apply(manifest);
    for (const spec of manifest.functions) {
      this.#functions.put(await this.#define(spec, functionDirs[spec.name]!, state));
    }
    await this.watcher.stop();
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
    this.watcher.start(this.#environment({ ...own }));
    await this.#webhooks?.register(manifest);
    await this.#deleteStaleCode(Object.values(functionDirs));
    return state;
  }

  async stop(): Promise<void> {
    await this.#webhooks?.stop();
    await Promise.all([this.watcher.stop(), this.#functions.keepOnly([])]);
  }

  async #define(spec: FunctionSpec, dir: string, { queueUrls, inboxUrls }: DevState): Promise<FunctionDefinition> {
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
    const forHooks = await this.#programVariables(spec);
    // KUBECONFIG keeps any tool that a handler runs away from the user's current context.
    const env = this.#environment({ ...own, ...forHooks, KUBECONFIG: kubeconfig, AWS_LAMBDA_FUNCTION_NAME: name });
    const timeoutSeconds = deliverySettings(spec).lambdaTimeoutSeconds;
    const holdSeconds = spec.pod && HOLD_SECONDS;
    return { name, queueUrl, maxConcurrency, holdSeconds, config: { dir, env, memoryMb, timeoutSeconds } };
  }

  async #programVariables({ runsPrograms, usesHelm }: FunctionSpec): Promise<NodeJS.ProcessEnv> {
    const { env, workDir, onProgress, signal } = this.#options;
    if (usesHelm) return moduleVariables(env, workDir, { onProgress, signal });
    return runsPrograms ? hookVariables(env, workDir) : {};
  }

  #sharedVariables(): SharedEnvironment {
    return { HOOKLINE_DEPLOYMENT: this.#options.deployment, HOOKLINE_BUCKET: this.#options.aws.bucket };
  }

  /** No AWS setting of the user's is passed on, so nothing can lead a process to a real account. */
  #environment(own: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    const inherited = Object.entries(this.#options.env).filter(([name]) => !name.startsWith('AWS_'));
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
