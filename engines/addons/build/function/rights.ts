import type { Rule } from '../../../../core/contract/manifest.ts';
import type { ModuleSet } from '../../common/definition.ts';
import type { ModuleSettings } from '../../common/settings.ts';
import { laneMessagesName, recordName } from '../../common/store-format.ts';
import type { CustomKind } from '../charts/chart-contents.ts';

const CRD_GROUP = 'apiextensions.k8s.io';
/** Server-side apply creates by name. */
const APPLY = ['get', 'create', 'patch'];

/** What the function needs for the store, for Helm's records, and by name for the modules' CRDs and namespaces. */
export function ownRules(set: ModuleSet, settings: ModuleSettings, customKinds: readonly CustomKind[]): Rule[] {
  const home = { apiGroups: [''], namespaces: [settings.namespace] };
  const records = [set.global, ...set.modules].map(({ name }) => recordName(settings, name));
  const charts = set.modules.filter(({ hasChart }) => hasChart);
  const usesHelm = charts.length > 0 || settings.uninstall.length > 0;
  const crds = [...new Set(customKinds.map(({ name }) => name))];
  const namespacesOf = (modules: ModuleSet['modules']): string[] => [
    ...new Set(modules.flatMap(({ namespace }) => namespace ?? [])),
  ];
  const [namespaces, withReleases] = [namespacesOf(set.modules), namespacesOf(charts)];
  const toKeepRecords = ['get', 'list', 'update', 'patch', 'delete'];
  const toKeepCrds = [
    { apiGroups: [CRD_GROUP], resources: ['customresourcedefinitions'], verbs: APPLY, resourceNames: crds },
    // For `storedVersions`.
    { apiGroups: [CRD_GROUP], resources: ['customresourcedefinitions/status'], verbs: ['patch'], resourceNames: crds },
  ];
  return [
    // RBAC cannot limit a create by name.
    { ...home, resources: ['configmaps', 'secrets'], verbs: ['create'] },
    {
      ...home,
      resources: ['configmaps'],
      verbs: ['get', 'patch'],
      resourceNames: [settings.configMap, laneMessagesName(settings)],
    },
    usesHelm
      ? { ...home, resources: ['secrets'], verbs: toKeepRecords }
      : { ...home, resources: ['secrets'], verbs: ['get', 'patch'], resourceNames: records },
    ...(crds.length > 0 ? toKeepCrds : []),
    ...(namespaces.length > 0
      ? [{ apiGroups: [''], resources: ['namespaces'], verbs: APPLY, resourceNames: namespaces }]
      : []),
    ...(withReleases.length > 0
      ? [{ apiGroups: [''], resources: ['secrets'], verbs: ['create', ...toKeepRecords], namespaces: withReleases }]
      : []),
  ];
}
