import type { Metadata } from '../kube/objects.ts';
import type { WatchBinding } from './manifest.ts';

/** On each object of the modules' store. Its value is the name of the module, or `global`. */
export const MODULE_STATE_LABEL = 'hookline.dev/module-state';

const PLURALS = ['configmaps', 'secrets', 'leases'];
/** The modules' store under its default name, and all that has the prefix of a deployment or of a `dev`. */
const OWN_NAME = /^hookline-(values|(dev-)?[0-9a-f]{8})[-.]/;
const OWN_LABEL = /hookline\.dev\/(module-state|owner)\b/;

/** Whether Hookline keeps the object for itself. */
export function isBookkeeping(plural: string, { name = '', labels }: Metadata): boolean {
  return PLURALS.includes(plural) && (OWN_NAME.test(name) || labels?.[MODULE_STATE_LABEL] !== undefined);
}

/** Whether the object is Hookline's own, and the binding does not ask for it by a name or a label. */
export function isHiddenBookkeeping(binding: WatchBinding, metadata: Metadata): boolean {
  const { resource, names, fields = '', wakes } = binding;
  if (!isBookkeeping(resource.plural, metadata)) return false;
  const { name = '' } = metadata;
  const isNamed = names !== undefined || wakes?.names !== undefined || fields.includes(`metadata.name=${name}`);
  return !isNamed && !OWN_LABEL.test(binding.labels ?? '');
}
