import { clusterIdentity, type ClusterIdentity } from '../../../core/contract/fleet.ts';
import { PermanentFailure } from '../../../core/contract/outcomes.ts';
import type { Layout } from '../../shell/common/catalog.ts';
import { USER_PROGRAMS, type Workspace } from '../../shell/common/workspace.ts';
import { unpackBundle } from '../../shell/run/bundle.ts';
import { createKube } from '../../../core/kube/client.ts';
import type { Kube } from '../../../core/kube/kube.ts';
import { shorten, type Logger } from '../../../core/lib/log.ts';
import { WIND_DOWN_SECONDS, type ModuleCatalog } from '../common/catalog.ts';
import { releaseOwnerOf, type GlobalRecord } from '../common/store-format.ts';
import { describeError } from '../../../runtime/telemetry/failure-report.ts';
import type { Run } from '../../../runtime/runner.ts';
import type { Services } from '../../../runtime/services/services.ts';

/** Not `hookline-…`: the watcher would take the lane messages for a hook that triggers itself, and slow them. */
export const FIELD_MANAGER = 'hookline.modules';
const MAX_DETAIL_LENGTH = 1500;

/** What an instance of the function keeps between invocations. */
export interface Host {
  readonly catalog: ModuleCatalog;
  readonly bundleDir: string;
  readonly services: Services;
  readonly cluster: ClusterIdentity;
  /** The deployment that owns the store and the releases. */
  readonly owner: string;
  /** All the files, for hooks and scripts. Laid out on first use, which many instances never get to. */
  readonly workspace: () => Promise<Workspace>;
  /** Only the project's programs, which is all that Helm needs. */
  readonly toolWorkspace: () => Promise<Workspace>;
}

/** One invocation. */
export interface Session extends Host {
  readonly run: Run;
  readonly log: Logger;
  /** When the run's own signal fires. */
  readonly deadline: number;
  /** For hooks and Helm. It fires before the run's own, which leaves time to release the lease and to report. */
  readonly signal: AbortSignal;
  /** For the store. Unlike a hook's, it does not teach the mask all that it reads. */
  readonly kube: Kube;
}

export function openHost(catalog: ModuleCatalog, bundleDir: string, services: Services): Host {
  const unpacked = (layout: Layout): (() => Promise<Workspace>) => {
    let workspace: Workspace | undefined;
    return async () => (workspace ??= await unpackBundle(bundleDir, layout));
  };
  const programs = catalog.files.filter(({ path }) => `/${path}`.startsWith(`${USER_PROGRAMS}/`));
  return {
    catalog,
    bundleDir,
    services,
    cluster: clusterIdentity(),
    owner: releaseOwnerOf(services.deployment),
    workspace: unpacked(catalog),
    toolWorkspace: unpacked({ ...catalog, files: programs }),
  };
}

export async function withSession<Result>(
  host: Host,
  run: Run,
  work: (session: Session) => Promise<Result>,
): Promise<Result> {
  const { transport, discovery } = host.services;
  const { deadline = Date.now() + run.hook.timeoutSeconds * 1000 } = run;
  const early = new AbortController();
  const timeout = new Error(`The run timed out after ${host.catalog.settings.timeoutSeconds} s (modules.timeout)`);
  const timer = setTimeout(() => early.abort(timeout), deadline - WIND_DOWN_SECONDS * 1000 - Date.now());
  const stop = (): void => early.abort(run.context.signal.reason);
  run.context.signal.addEventListener('abort', stop);
  const kube = createKube(transport, { fieldManager: FIELD_MANAGER, signal: run.context.signal, discovery });
  try {
    return await work({ ...host, run, deadline, log: run.context.log, signal: early.signal, kube });
  } finally {
    clearTimeout(timer);
  }
}

/** An error as the lane messages and the status may hold it. */
export function errorText({ services }: Host, error: unknown): string {
  const { message } = describeError(error, undefined, services.mask.apply);
  const lacksRule =
    /is forbidden: .*(cannot \w+ resource|attempting to grant)/.test(message) && !message.includes('rbac.yaml');
  const advice = lacksRule ? ' (add a rule to modules/rbac.yaml, or to modules.rules in hookline.config.ts)' : '';
  return shorten(message, MAX_DETAIL_LENGTH) + advice;
}

/** Whether the runtime will dead-letter the event if the run throws this. */
export function isLastAttempt({ run }: Session, error: unknown): boolean {
  return error instanceof PermanentFailure || run.context.attempt >= run.hook.retry.attempts;
}

/** Replaced code must not use the store: it would skip a hook's event, or start its own revision up again. */
export async function requeueIfOutdated({ catalog, run }: Session, { epoch }: GlobalRecord): Promise<void> {
  if (epoch !== undefined && epoch !== catalog.revision) await run.requeueIfReplaced();
}

/** Why no module may run. The global lane wakes them all once they may. */
export function whyNotReady(
  { owner, catalog }: Host,
  global: { readonly owner: string | undefined; readonly value: GlobalRecord },
): string | undefined {
  if (global.owner !== undefined && global.owner !== owner) return `The modules belong to ${global.owner}`;
  const { epoch, preparedFor, isUnprepared } = global.value;
  const isDecided = preparedFor !== undefined || isUnprepared;
  return epoch === catalog.revision && isDecided ? undefined : 'The global start-up is not over';
}
