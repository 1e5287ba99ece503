import { placementOf, sizeOf } from '../../../../compiler/schemas/placement.ts';
import { retryPolicyOf, type Settings } from '../../../../compiler/schemas/settings.ts';
import type { Binding, FunctionSpec, HookSpec, Rule, WatchBinding } from '../../../../core/contract/manifest.ts';
import { hashOf } from '../../../../core/lib/hash.ts';
import { manifestBindings, withMargin, withWebhooks } from '../../../shell/build/hook-spec.ts';
import { hookNameIn, laneOf, OWN_BINDINGS, WIND_DOWN_SECONDS, type ModuleCatalog } from '../../common/catalog.ts';
import { isModule, MODULES_FOLDER, type Scope } from '../../common/definition.ts';
import { laneMessagesName, wakeKey } from '../../common/store-format.ts';
import type { ModulesSettings } from '../settings.ts';

/** Helm needs the memory, and the CPU that comes with it. */
const MEMORY_MB = 1024;
/** Short, since a waiting retry blocks its lane, and so also delays the edit that would fix the failure. */
const MAX_DELAY_SECONDS = 30;

/** Each scope gets a hook through which it converges. A user's hook is listed only if it has a watch, schedule or webhook. */
export function modulesSpec(
  catalog: ModuleCatalog,
  rules: Rule[],
  section: ModulesSettings,
  defaults: Settings,
): FunctionSpec {
  const { set, settings } = catalog;
  const common = {
    lane: 'single',
    timeoutSeconds: withMargin(settings.timeoutSeconds, WIND_DOWN_SECONDS),
    retry: retryPolicyOf([section.retry, { ...defaults.retry, maxDelay: undefined }], MAX_DELAY_SECONDS),
  } as const;
  const hooksOf = (scope: Scope): HookSpec[] => [
    {
      ...common,
      name: scope.name,
      file: scope.dir,
      subject: `Module/${scope.name}`,
      revision: catalog.revision,
      bindings: ownBindings(scope, catalog).map((binding) => ({ ...binding, queue: laneOf(scope) })),
    },
    ...(catalog.dormant.includes(scope.name) ? [] : scope.hooks).flatMap((hook) => {
      const config = catalog.hooks[hook.file]!;
      const bindings = config.bindings.flatMap(manifestBindings).map((binding) => ({
        ...binding,
        queue: laneOf(scope, binding.queue),
      }));
      // A new revision makes the watcher say `synchronized` again, which matters only when what it watches has changed.
      const revision = hashOf(JSON.stringify(bindings)).slice(0, 16);
      return bindings.length > 0 || config.webhooks
        ? [withWebhooks({ ...common, name: hookNameIn(scope, hook), file: hook.file, revision, bindings }, config)]
        : [];
    }),
  ];
  const hooks = [set.global, ...set.modules].flatMap(hooksOf);
  return {
    name: MODULES_FOLDER,
    kind: MODULES_FOLDER,
    runsPrograms: true,
    usesHelm: true,
    readsMarkers: true,
    converges: true,
    ...placementOf(section, hooks),
    ...sizeOf(section, { ...defaults, memory: Math.max(defaults.memory ?? 0, MEMORY_MB) }, hooks),
    rules,
    hooks,
  };
}

/** The bindings on the outbox share one watch. */
function ownBindings(scope: Scope, { settings }: ModuleCatalog): Binding[] {
  const watch = (name: string, configMap: string, changes: string): WatchBinding => ({
    type: 'watch',
    name,
    resource: { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps' },
    namespaces: [settings.namespace],
    names: [configMap],
    events: ['added', 'modified'],
    changes,
    identityOnly: true,
  });
  const outbox = watch(OWN_BINDINGS.outbox, laneMessagesName(settings), `.data["${wakeKey(scope.name)}"]`);
  if (isModule(scope)) return [outbox];
  const events: WatchBinding['events'] = ['added', 'modified', 'deleted'];
  return [
    // `synchronized` comes once per revision, and so starts each full converge.
    { ...outbox, events, existing: 'synchronized' },
    { ...watch(OWN_BINDINGS.config, settings.configMap, '.data'), events },
    { type: 'schedule', name: OWN_BINDINGS.converge, schedule: `@every ${settings.convergeSeconds}s`, splayed: true },
  ];
}
