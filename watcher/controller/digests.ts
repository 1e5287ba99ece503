// A binding keeps one digest for each object, and sends a modification only if that differs. A controller's digests
// are words with spaces between, which also say whom to wake. So that knowledge is in every checkpoint.
import type { HookSpec, WatchBinding } from '../../core/contract/manifest.ts';
import { groupOf } from '../../core/kube/objects.ts';
import type { Logger } from '../../core/lib/log.ts';
import type { Digester } from '../watch/filters.ts';
import { referenceReader } from './references.ts';

const revisionWord = ({ revision }: HookSpec): string => revision.slice(0, 8);

/** The controller's revision, then what counts as a change, then the ids of the owner's references. */
export function ownerDigester(hook: HookSpec, changes: Digester | undefined, log: Logger): Digester {
  const readers = hook.bindings.flatMap((binding) =>
    binding.type === 'watch' && binding.wakes?.role === 'references' ? referenceReader(binding, log) : [],
  );
  return async (owner) => {
    const inUse = owner.metadata.deletionTimestamp ? [] : readers;
    const ids = new Set((await Promise.all(inUse.map((read) => read(owner)))).flat());
    return [revisionWord(hook), (await changes?.(owner)) ?? owner.metadata.resourceVersion, ...ids].join(' ');
  };
}

export const isFromOtherRevision = (hook: HookSpec, digest = ''): boolean => !digest.startsWith(revisionWord(hook));

export const referencesIn = (digest = ''): string[] => digest.split(' ').slice(2);

/** A child's version, then its owner's name. It is empty for any other object, whose changes are thus filtered out. */
export function childDigester({ resource }: WatchBinding): Digester {
  return ({ metadata }) => {
    const owner = metadata.ownerReferences?.find(({ controller }) => controller);
    const isChild = owner?.kind === resource.kind && groupOf(owner.apiVersion) === groupOf(resource.apiVersion);
    return isChild ? `${metadata.resourceVersion} ${owner.name}` : '';
  };
}

export const ownerNameIn = (digest = ''): string | undefined => digest.slice(digest.indexOf(' ') + 1) || undefined;
