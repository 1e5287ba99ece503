import type { Fault } from '../../../compiler/faults.ts';
import { matchBinding } from '../../../core/contract/binding-types.ts';
import type { HookSpec, Rule, ScheduleBinding, WatchBinding } from '../../../core/contract/manifest.ts';
import { BUILT_IN_KINDS, findBuiltInKind } from '../../../core/kube/built-in-kinds.ts';
import { groupOf } from '../../../core/kube/objects.ts';

type Warning = readonly [field: string, message: string];

/** The selectors that an object can leave while it lives. */
const LEAVABLE = ['labels', 'fields', 'namespaceLabels', 'when'] as const;
/** In the bundle, which has no comments. */
const READS_REASON = /["'`]unselected["'`]|\breason\s*[!=]==?\s*["'`]deleted["'`]/;

/** What is valid, and probably not what the author meant. */
export function warningsFor({ file, bindings }: HookSpec, rules: readonly Rule[], code: string): Fault[] {
  return bindings.flatMap((binding) =>
    matchBinding(binding, {
      watch: (watch) => [...watchWarnings(watch, rules), ...unselectionWarnings(watch, code)],
      schedule: scheduleWarnings,
      startup: () => [],
      eventBridge: () => [],
    }).map(([field, message]) => ({ file, field: `on.${binding.name}.${field}`, message })),
  );
}

function scheduleWarnings({ schedule, timeZone }: ScheduleBinding): Warning[] {
  if (timeZone === undefined || !/@every/i.test(schedule)) return [];
  return [['timeZone', 'means nothing to @every: use cron fields to run at a time of day']];
}

function watchWarnings(binding: WatchBinding, rules: readonly Rule[]): Warning[] {
  const warnings: Warning[] = [];
  if (binding.changes !== undefined && !binding.events.includes('modified')) {
    warnings.push(['changes', 'filters only modifications, which events leaves out: add "modified" or drop it']);
  }
  if (binding.finalizer && rules.some(({ namespaces }) => namespaces)) {
    warnings.push([
      'finalizer',
      'may block the deletion of a namespace, whose Roles are deleted first: the clean-up must not need a rule with namespaces',
    ]);
  }
  return [...warnings, ...unservedKind(binding.resource)];
}

/** A finalizer is for a clean-up, which may destroy what a living object still needs. */
function unselectionWarnings(binding: WatchBinding, code: string): Warning[] {
  const selectors = LEAVABLE.filter((selector) => binding[selector] !== undefined);
  if (!binding.finalizer || selectors.length === 0 || READS_REASON.test(code)) return [];
  const cause = `also gets deleted for an object that still exists, but no longer matches ${selectors.join(' or ')}`;
  return [['finalizer', `${cause}: to tell the two apart, compare event.data.reason with "unselected"`]];
}

/** Not a fault, since an older or newer Kubernetes may serve it. */
function unservedKind(resource: WatchBinding['resource']): Warning[] {
  const group = groupOf(resource.apiVersion);
  const namesake = BUILT_IN_KINDS.find(
    ({ apiVersion, kind }) => kind === resource.kind && groupOf(apiVersion) === group,
  );
  if (findBuiltInKind(resource) || (!namesake && group.includes('.'))) return [];
  const advice = namesake ? `write "${namesake.apiVersion}"` : "a custom resource's group has a dot in it";
  const missing = `Kubernetes 1.34 has no ${resource.kind} in ${resource.apiVersion}`;
  return [['watch.apiVersion', `${missing}, so the binding would wait for ever: ${advice}`]];
}
