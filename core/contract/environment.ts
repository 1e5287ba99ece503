/** The variables through which a deployment, or `dev`, configures its processes. */
export interface SharedEnvironment {
  /** Names the deployment in event sources and metrics. */
  HOOKLINE_DEPLOYMENT: string;
  HOOKLINE_BUCKET: string;
}

/** How a function reaches the cluster. `HOOKLINE_KUBECONFIG` wins, then the secret, a pod's ServiceAccount, and EKS. */
export type ClusterEnvironment =
  | { HOOKLINE_KUBECONFIG: string }
  | { HOOKLINE_KUBECONFIG_SECRET: string }
  // The endpoint and the CA are as the last deploy found them. A function asks EKS when they fail.
  | { HOOKLINE_EKS_CLUSTER: string; HOOKLINE_EKS_ENDPOINT: string; HOOKLINE_EKS_CA: string };

export type FunctionEnvironment = SharedEnvironment &
  ClusterEnvironment & {
    HOOKLINE_QUEUE_URL: string;
    HOOKLINE_DLQ_URL: string;
    /** Set for a controller. */
    HOOKLINE_INBOX_URL?: string;
    /** Set by the test kit: a file that holds how many milliseconds `context.now` is ahead. */
    HOOKLINE_CLOCK_FILE?: string;
    /** A `ClusterIdentity` as JSON. */
    HOOKLINE_CLUSTER?: string;
  };

export interface WatcherEnvironment extends SharedEnvironment {
  /** Path of the manifest. */
  HOOKLINE_MANIFEST: string;
  /** Path of a JSON object that maps each function's name, and each `inboxKey`, to a queue's URL. */
  HOOKLINE_QUEUES: string;
  /** How long a receive from an inbox waits for a message. Default: 15. */
  HOOKLINE_RECEIVE_SECONDS?: string;
  /** How often the list of paused hooks is read. Default: 5, or 0.5 with a kubeconfig, as under `dev`. */
  HOOKLINE_PAUSE_POLL_SECONDS?: string;
  /** `NAMESPACE/NAME` of the Lease that decides which replica leads. */
  HOOKLINE_LEASE: string;
  /** Path of a kubeconfig. Without it the watcher uses its pod's ServiceAccount. */
  HOOKLINE_KUBECONFIG?: string;
  /** Set, with the pod's name and namespace, where AWS credentials must come from EKS Pod Identity. */
  HOOKLINE_POD_IDENTITY?: 'true';
  HOOKLINE_POD_NAME?: string;
  HOOKLINE_POD_NAMESPACE?: string;
}

/** A listener in a worker gets only the first of these. */
export interface ListenerEnvironment extends SharedEnvironment {
  /** `NAMESPACE/NAME` of the Secret with its server's certificates. */
  HOOKLINE_WEBHOOK_SECRET: string;
  /** `NAMESPACE/NAME` of the ConfigMap with the plan, which the listener then also registers. */
  HOOKLINE_WEBHOOK_PLAN: string;
  /** Set where the stack cannot reach the cluster, and so retires webhooks through the bucket. */
  HOOKLINE_WEBHOOK_RETIREMENT?: 'true';
  /** Default: 9443. */
  HOOKLINE_WEBHOOK_PORT?: string;
  /** Default: every address. */
  HOOKLINE_WEBHOOK_HOST?: string;
  /** Path of a kubeconfig. Without it the listener uses its pod's ServiceAccount. */
  HOOKLINE_KUBECONFIG?: string;
}

export interface InstallerEnvironment {
  HOOKLINE_STACK_ID: string;
  /** The ARN of its own role, which names its access entry. */
  HOOKLINE_INSTALLER_ROLE: string;
  /** Set if Lambda passes its failures to the responder. */
  HOOKLINE_HAS_RESPONDER?: 'true';
}

type KeysOfUnion<T> = T extends unknown ? keyof T : never;
export type VariableName = KeysOfUnion<
  FunctionEnvironment | WatcherEnvironment | ListenerEnvironment | InstallerEnvironment
>;

export function optionalVariable(name: VariableName): string | undefined {
  return process.env[name] || undefined;
}

export function requiredVariable(name: VariableName): string {
  const value = optionalVariable(name);
  if (value === undefined) throw new Error(`The environment variable ${name} is not set`);
  return value;
}
