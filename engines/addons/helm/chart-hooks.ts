import { describeRef } from '../../../core/kube/objects.ts';
import type { HelmHook } from './history.ts';
import { nameOf } from './holders.ts';
import { identitiesOf, identityOf, parseManifest, refOf, releaseOf } from './manifest.ts';
import { CRD_KIND, Objects } from './objects.ts';
import { locate, whoseData, whoseObject } from './removal.ts';
import { objectsOf, type Stored } from './stored.ts';
import type { ChartObject, HelmContext, ReleaseId } from './types.ts';

export type HookAction = 'install' | 'upgrade' | 'delete';

export interface HookCheck {
  readonly hook: HelmHook;
  readonly isServed: boolean;
  /** Why the hook must not run. */
  readonly danger?: string;
  /** What an earlier run has left under the hook's name. Helm would fail on it each time. */
  readonly leftover?: ChartObject;
}

/**
 * Before it runs a hook, Helm deletes the object of that name without asking whose it is.
 * `unfinished` are the revisions that failed, whose hooks may have run.
 */
export async function checkHooks(
  hooks: readonly HelmHook[],
  action: HookAction,
  unfinished: readonly Stored[],
  release: ReleaseId,
  context: HelmContext,
): Promise<HookCheck[]> {
  const due = hooks.filter(({ events }) => events?.some((event) => event.endsWith(`-${action}`)));
  const owners = new Map(due.flatMap((hook) => parseManifest(hook.manifest).map((object) => [object, hook] as const)));
  const located = await locate([...owners.keys()], release, context);
  if (located.every(({ object, served, live }) => served === object && !live)) return [];

  // What an install that never finished has made may go.
  const made = action === 'install' ? await locate(objectsOf(unfinished), release, context) : [];
  const own = made.filter(({ live }) => live && releaseOf(live) === nameOf(release));
  const going = new Set([...own, ...located].flatMap(({ live }) => live?.metadata.uid ?? []));
  const succeeded = unfinished.flatMap((each) => each.hooks).filter(({ last_run }) => last_run?.phase === 'Succeeded');
  const ran = identitiesOf(
    succeeded.flatMap(({ manifest }) => parseManifest(manifest)),
    release,
  );

  const checks: HookCheck[] = [];
  for (const { object, served, live } of located) {
    const hook = owners.get(object)!;
    const check = { hook, isServed: served === object };
    const policies = hook.delete_policies?.length ? hook.delete_policies : ['before-hook-creation'];
    const helmDeletes = policies.includes('before-hook-creation') && object.kind !== CRD_KIND;
    const isPassing = policies.includes('hook-succeeded') || /^(Job|Pod)$/.test(object.kind);
    // Anything else of that name is someone's, and Helm's own error names it.
    const isOfHook = live?.metadata.annotations?.['helm.sh/hook'] !== undefined;
    const isLeftover = !helmDeletes && isOfHook && (isPassing || ran.has(identityOf(object, release)));
    if (!live || !(helmDeletes || isLeftover)) {
      checks.push(check);
      continue;
    }
    const reason = whoseObject(live, release, context) ?? (await whoseData(live, going, context));
    const danger =
      reason && `${hook.path} is a Helm hook, for which ${describeRef(refOf(live))} would be deleted, but ${reason}`;
    checks.push({ ...check, ...(danger ? { danger } : isLeftover && { leftover: live }) });
  }
  return checks;
}

export async function removeLeftovers(checks: readonly HookCheck[], context: HelmContext): Promise<void> {
  const objects = new Objects(context);
  for (const { leftover } of checks) if (leftover) await objects.deleteAndWait(leftover);
}
