import { hashOf } from '../lib/hash.ts';
import type { Manifest } from './manifest.ts';
import { STATUS_PREFIX } from './saved-status.ts';

export const FINALIZER_PREFIX = 'hookline.dev/';

/** Unique to a binding and a deployment, so that `dev` and a deployed stack never remove each other's finalizers. */
export function finalizerName(deployment: string, hookName: string, bindingName: string): string {
  const slug =
    hookName
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .replace(/^-/, '')
      .slice(0, 40) || 'hook';
  return `${FINALIZER_PREFIX}${slug}.${hashOf(deployment, hookName, bindingName).slice(0, 12)}`;
}

/** `hook.binding` by finalizer, for those that a deployment of this manifest keeps on objects. */
export function finalizersInUse(deployment: string, { functions }: Manifest): Map<string, string> {
  const finalizers = new Map<string, string>();
  for (const hook of functions.flatMap(({ hooks }) => hooks)) {
    for (const { name } of hook.bindings.filter((binding) => binding.type === 'watch' && binding.finalizer)) {
      finalizers.set(finalizerName(deployment, hook.name, name), `${hook.name}.${name}`);
    }
  }
  return finalizers;
}

/**
 * The bucket has a key here for each finalizer that the deployment has ever used. Once a binding is gone, nothing else
 * can tell its finalizer from that of another deployment.
 */
export const FINALIZER_RECORDS_PREFIX = `${STATUS_PREFIX}finalizers/`;
export const FINALIZER_RECORD = '{"version":1}';

export const finalizerRecordKey = (finalizer: string): string => FINALIZER_RECORDS_PREFIX + finalizer;
export const finalizerOfRecord = (key: string): string => key.slice(FINALIZER_RECORDS_PREFIX.length);
