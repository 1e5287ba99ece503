import type { Discovery } from '../../../core/kube/discovery.ts';
import type { ObjectRef } from '../../../core/kube/objects.ts';
import type { KubeTransport } from '../../../core/kube/transport.ts';
import type { Logger } from '../../../core/lib/log.ts';
import type { SecretMask } from '../../../core/lib/secret-mask.ts';
import type { StorePlace } from '../common/store-format.ts';

export interface ReleaseId {
  readonly name: string;
  readonly namespace: string;
  /** The deployment. Releases are marked with it, and only marked ones are changed. */
  readonly owner: string;
}

export interface Release extends ReleaseId {
  /** The module's folder. It need not have a Chart.yaml. */
  readonly chartDir: string;
  readonly values: object;
  /** Whether to take over a release of this name that someone else installed. */
  readonly adopt?: boolean | undefined;
}

export interface HelmContext {
  /** Holds `KUBECONFIG`, and has `helm` on its `PATH`. */
  readonly env: NodeJS.ProcessEnv;
  /** A writable folder. */
  readonly workDir: string;
  readonly transport: KubeTransport;
  readonly discovery: Discovery;
  readonly signal: AbortSignal;
  /** In epoch milliseconds. Helm is stopped early enough to record its failure by then. */
  readonly deadline?: number | undefined;
  readonly log: Logger;
  readonly mask: SecretMask;
  /** Called with each URL that a run of Helm has read from the API server. */
  readonly onRead?: (url: URL) => void;
  /** Called for each object that a run of Helm has added, changed or removed. */
  readonly onWrite?: (write: HelmWrite) => void;
  /** Where the modules' store is, which no release may delete. */
  readonly store?: StorePlace;
  /** Whether a module is on, and has that CRD in a `crds/` folder. */
  readonly shipsCrd?: (module: string, crd: string) => Promise<boolean>;
}

export interface HelmWrite {
  readonly verb: 'helm install' | 'helm upgrade' | 'helm uninstall';
  readonly ref: ObjectRef;
  /** The paths that have changed, such as `spec.replicas`. None if it was added or removed. */
  readonly fields: readonly string[];
}

/** How an object differed from its chart. It holds no values, so it may be logged. */
export interface Drift {
  readonly ref: ObjectRef;
  readonly kind: 'missing' | 'edited';
  /** Such as `spec.replicas`. */
  readonly fields: readonly string[];
}

export interface Converged {
  readonly outcome: 'kept' | 'installed' | 'upgraded' | 'repaired';
  readonly revision: number;
  readonly drift: readonly Drift[];
}

export type Json = Record<string, unknown>;

/** An object as a chart renders it, or as the cluster returns it. */
export interface ChartObject extends Json {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string | undefined;
    readonly labels?: Readonly<Record<string, string>> | undefined;
    readonly annotations?: Readonly<Record<string, string>> | undefined;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly deletionTimestamp?: string;
    readonly managedFields?: readonly FieldOwner[] | undefined;
  };
}

export interface FieldOwner {
  readonly manager?: string;
  readonly subresource?: string;
  readonly fieldsV1?: object;
}
