import type { WatchBinding } from '../../core/contract/manifest.ts';
import type { Selection } from '../../core/contract/watcher-progress.ts';
import { fieldSelectorText } from '../../core/kube/selectors.ts';

export type { Selection };

/** One selection per named namespace, so that the watcher reads, and needs rights to, no other. */
export function selectionsOf(binding: WatchBinding): Selection[] {
  const { resource, namespaces = [undefined], names, labels, fields, namespaceLabels } = binding;
  const { apiVersion, kind, loose } = resource;
  // A field selector can hold only one name. The subscription picks out several by itself.
  const byName = names?.length === 1 ? fieldSelectorText({ 'metadata.name': names[0]! }) : undefined;
  const fieldSelector = [fields, byName].filter(Boolean).join(',') || undefined;
  const common = { apiVersion, kind, loose, labelSelector: labels, fieldSelector, namespaceLabels };
  // A child or a reference only wakes its owner, so its metadata is enough. That can still hold a Secret's values, which
  // `kubectl apply` copies into an annotation: nothing but names and versions may be sent, saved or logged.
  const metadataOnly = binding.wakes !== undefined && binding.wakes.role !== 'for';
  return namespaces.map((namespace) => ({ ...common, namespace, ...(metadataOnly && { metadataOnly }) }));
}

/** Selections with the same key share a watch. The key is never shown or stored. */
export function sharingKey(selection: Selection): string {
  const fields = Object.entries(selection).filter(([, value]) => value);
  return JSON.stringify(fields.sort());
}

/** For logs and the status, such as `v1 Pod in shop labels(team)`. Nothing depends on its wording. */
export function describeSelection(selection: Selection): string {
  const { apiVersion, kind, namespace, labelSelector, fieldSelector, namespaceLabels, metadataOnly } = selection;
  const parts = [
    apiVersion,
    kind,
    selection.loose && '(any spelling)',
    namespace && `in ${namespace}`,
    labelSelector && `labels(${labelSelector})`,
    fieldSelector && `fields(${fieldSelector})`,
    namespaceLabels && `namespaceLabels(${namespaceLabels})`,
    metadataOnly && 'metadata',
  ];
  return parts.filter(Boolean).join(' ');
}
