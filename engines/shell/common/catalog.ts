import type { WatchBinding } from '../../../core/contract/manifest.ts';
import type { Webhook } from '../../../core/contract/webhook.ts';

/** The function that `hooks/` becomes, and that folder's name. */
export const HOOKS = 'hooks';
/** In the bundle: the files that hooks find under `/` in shell-operator's image. */
export const ROOT_FOLDER = 'root';
export const CATALOG_FILE = 'catalog.json';
/** In the bundle: jq for a machine that has none. */
export const JQ_SCRIPT = 'hookline/jq.mjs';
/** The longest that a run sleeps for its hook's rate limit. For more, the event goes back to the queue. */
export const MAX_PAUSE_SECONDS = 30;

/** What the runner needs beyond the manifest. It is read only by the runner of the same bundle. */
export interface Catalog extends Layout {
  readonly hooks: Readonly<Record<string, HookDetails>>;
}

export interface Layout {
  /** Paths from the root. Modes are here because CDK's asset hash ignores those on disk. */
  readonly files: readonly { readonly path: string; readonly executable: boolean }[];
  /** The absolute paths, such as `/hooks`, under which scripts name those files. */
  readonly mounts: readonly string[];
  readonly namespace: string;
}

export interface HookDetails extends HookConfig {
  readonly env: Readonly<Record<string, string>>;
  readonly awsCredentials: boolean;
  readonly combinesContexts?: boolean | undefined;
}

/** What a hook prints for `--config`, in one form for both versions. */
export interface HookConfig {
  readonly version: 'v0' | 'v1';
  readonly onStartup?: number | undefined;
  readonly rate?: Rate | undefined;
  readonly bindings: readonly HookBinding[];
  /** Never empty, so that a hook without any keeps its revision. */
  readonly webhooks?: readonly WebhookBinding[] | undefined;
}

export interface Rate {
  readonly intervalMs: number;
  readonly burst: number;
}

export interface BindingBase {
  /** The binding's name in the manifest, which is unique in its hook. */
  readonly key: string;
  /** The name that the hook sees. */
  readonly name: string;
  readonly queue?: string | undefined;
  readonly allowFailure?: boolean | undefined;
  readonly group?: string | undefined;
  /** The keys of the bindings whose objects its context includes. */
  readonly snapshots: readonly string[];
}

export interface KubernetesBinding extends BindingBase {
  readonly type: 'watch';
  readonly watch: Omit<WatchBinding, 'type' | 'name' | 'queue' | 'allowFailure'>;
  readonly keepObjects: boolean;
}

export type HookBinding = KubernetesBinding | (BindingBase & { readonly type: 'schedule'; readonly schedule: string });

export interface ConversionRule {
  readonly fromVersion: string;
  readonly toVersion: string;
}

export interface WebhookBinding extends Pick<BindingBase, 'name' | 'snapshots'> {
  /** Its place in the hook's configuration, such as `kubernetesMutating[0]`. */
  readonly field: string;
  readonly webhook: Webhook;
  /** Empty for admission. */
  readonly conversions: readonly ConversionRule[];
}
