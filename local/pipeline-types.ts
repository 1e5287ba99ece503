import type { Build } from '../project/index.ts';
import type { ClusterIdentity } from '../core/contract/fleet.ts';
import type { RunReport } from '../core/contract/log-messages.ts';
import type { Logger } from '../core/lib/log.ts';
import type { LocalAws } from './aws/resources.ts';
import type { ClusterConnection, ConnectOptions } from './cluster/connection.ts';
import type { Inspection } from './debug/inspect.ts';
import type { LogLine } from '../core/process/log-lines.ts';
import type { Reload } from './reload/reloader.ts';
import type { DevState } from './state.ts';

/** Paths are absolute. */
export interface PipelineOptions extends Pick<ConnectOptions, 'startCluster'> {
  readonly projectDir: string;
  /** Default: a temporary folder. */
  readonly stateDir?: string;
  /** Default: a throw-away cluster. */
  readonly kubeconfig?: string;
  /** Where the API server of `kubeconfig` finds this machine, to call its webhooks. Default: 127.0.0.1. */
  readonly webhookHost?: string;
  /** Runs only handlers, and turns their writes into dry runs, which `onLog` gets as diffs. Default: false. */
  readonly dryRun?: boolean;
  /** Default: the embedded emulator. */
  readonly awsEndpoint?: string;
  /** Whether a throw-away cluster runs kube-controller-manager, where it is installed. Default: true. */
  readonly controllers?: boolean;
  /** Default: false. */
  readonly reloadOnSave?: boolean;
  /**
   * For a person at a terminal: `.env.FUNCTION` files are read, stack traces have absolute paths, and the start does not
   * wait for a function that fails. Default: false.
   */
  readonly interactive?: boolean;
  /** Runs one function under Node's inspector. Default port: 9229 if it is free. */
  readonly inspect?: { readonly name: string; readonly port?: number };
  /** What the functions inherit. Default: this process's environment. */
  readonly env?: NodeJS.ProcessEnv;
  /** The cluster's name, stage and classes, as the functions see them. Default: the name `local`, and no classes. */
  readonly identity?: ClusterIdentity;
  /** Changes each build before it is deployed, as the test kit does to run only some functions. */
  readonly adaptBuild?: (build: Build) => Build;
  /** Gives up the start: whatever had started is stopped, and then `startPipeline` rejects. */
  readonly signal?: AbortSignal;
  /** Slow work during the start, such as a download. */
  readonly onProgress?: (message: string) => void;
  /** Every line from the watcher, the functions and the pipeline itself. */
  readonly onLog?: (line: LogLine) => void;
  /** Once per run, after `onLog` has had the same line. */
  readonly onRun?: (report: RunReport) => void;
  readonly onReload?: (reload: Reload) => void;
  /** The throw-away cluster has died. Nothing is left to do but `stop`. */
  readonly onFailure?: (error: Error) => void;
}

export interface Pipeline {
  /** The build that is running. */
  readonly build: Build;
  readonly state: DevState;
  /** For the cluster's administrator, or whoever `kubeconfig` named. */
  readonly kubeconfigPath: string;
  readonly cluster: Omit<ClusterConnection, 'stop'>;
  readonly aws: Pick<LocalAws, 'sqs' | 's3'>;
  readonly inspection?: Inspection;
  /** Builds and deploys the project as it is now. After a change it resolves when the new watcher is ready. */
  readonly reload: () => Promise<Reload>;
  readonly stop: () => Promise<void>;
}

/** What all the parts of one running pipeline share. */
export interface PipelineContext extends Pick<PipelineOptions, 'onProgress' | 'interactive'> {
  readonly inspection?: Inspection;
  readonly deployment: string;
  /** A temporary folder for bundles, kubeconfigs and the like. */
  readonly workDir: string;
  /** What the watcher and the functions inherit. */
  readonly env: NodeJS.ProcessEnv;
  readonly signal: AbortSignal;
  readonly log: Logger;
  readonly onLog: (line: LogLine) => void;
}
