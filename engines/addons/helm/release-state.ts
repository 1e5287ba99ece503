import { isOwn, OWNER_LABEL, ownerLabel, type Revision } from './history.ts';
import type { Release } from './types.ts';

/** How long the `helm` command waits by default. Hookline's lease says nothing of someone who runs it by hand. */
const HELM_DEFAULT_TIMEOUT_MS = 5 * 60_000;

/** What a release's history calls for. */
export type ReleaseState =
  | { readonly is: 'absent' }
  | { readonly is: 'refused'; readonly reason: string }
  | { readonly is: 'deployed' | 'failed' | 'abandoned' | 'halfRemoved'; readonly last: Revision };

export function releaseStateOf(release: Release, history: readonly Revision[], now: number): ReleaseState {
  const last = history.at(-1);
  if (!last || last.status === 'uninstalled') return { is: 'absent' };
  const { name, namespace, owner, adopt } = release;
  const subject = `The Helm release ${namespace}/${name}`;
  if (!isOwn(last, release) && !adopt) {
    const whose = last.owner ? `belongs to the deployment ${last.owner}` : 'was not installed by Hookline';
    const command = `kubectl label secret -n ${namespace} -l owner=helm,name=${name} --overwrite ${OWNER_LABEL}=${ownerLabel(owner)}`;
    return {
      is: 'refused',
      reason: `${subject} ${whose}, so it is left alone. To hand it over, name it in modules.adoptReleases, or run: ${command}`,
    };
  }
  if (last.status === 'deployed') return { is: 'deployed', last };
  if (last.status === 'uninstalling') return { is: 'halfRemoved', last };
  if (/^(failed|superseded)$/.test(last.status)) return { is: 'failed', last };

  const until = Date.parse(last.metadata.creationTimestamp) + HELM_DEFAULT_TIMEOUT_MS;
  if ((last.inputs !== undefined && isOwn(last, release)) || now >= until) return { is: 'abandoned', last };
  const reason = `${subject} is ${last.status} by someone else's helm, which has until ${new Date(until).toISOString()}`;
  return { is: 'refused', reason };
}

/** The last good revision and those after it. Each may have objects in the cluster. */
export function revisionsInForce(history: readonly Revision[]): Revision[] {
  const life = history.slice(history.findLastIndex(({ status }) => status === 'uninstalled') + 1);
  const deployed = life.findLastIndex(({ status }) => status === 'deployed');
  const superseded = life.findLastIndex(({ status }) => status === 'superseded');
  return life.slice(deployed >= 0 ? deployed : Math.max(superseded, 0));
}

/** Whether one of the revisions has ever been deployed. */
export const hasWorked = (revisions: readonly Revision[]): boolean =>
  revisions.some(({ status }) => !/^(failed|pending-)/.test(status));

/** The revision from which Helm works out what an upgrade changes and deletes. */
export function baseOf<Each extends Revision>(inForce: readonly Each[]): Each | undefined {
  return inForce[0]?.status === 'deployed' ? inForce[0] : inForce.at(-1);
}
