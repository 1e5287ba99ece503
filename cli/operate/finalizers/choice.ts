import { finalizerName } from '../../../core/contract/finalizer.ts';
import { UserError } from '../../../core/lib/user-error.ts';
import { hasHooklineForm } from './cluster.ts';

/** What is known of the finalizers of the deployment that the command names. */
export interface Ownership {
  /** Undefined if there is no such deployment any more. */
  readonly deployment: string | undefined;
  /** Those that it has used at any time. */
  readonly own: ReadonlySet<string>;
  /** `hook.binding` by finalizer, for those that it still keeps on objects. */
  readonly inUse: ReadonlyMap<string, string>;
}

/**
 * The finalizers that a word on the command line means, of those `found` in the cluster. A handler's name means only
 * the deployment's own, since another deployment may have a handler of the same name.
 */
export function resolveFinalizers(word: string, found: readonly string[], ownership: Ownership): string[] {
  const { deployment, own, inUse } = ownership;
  const withoutHash = (name: string): string => name.slice(0, name.lastIndexOf('.'));
  const isWholeName = hasHooklineForm(word);
  const named = found.filter((name) =>
    isWholeName ? name === word : withoutHash(name) === withoutHash(finalizerName('', word, '')),
  );
  const meant = named.filter((name) => isWholeName || own.has(name));
  const retired = meant.filter((name) => !inUse.has(name));
  if (retired.length > 0) return retired;

  if (meant[0] !== undefined) {
    const advice = 'Remove the handler or its finalizer setting, and deploy, first';
    throw new UserError(`${inUse.get(meant[0])} still uses ${meant[0]}, and the watcher would put it back. ${advice}`);
  }
  if (named.length > 0) {
    const doubt = deployment ? `${deployment} has no record of` : 'No deployment is named that could have used';
    const advice = 'If no other deployment uses it, give the whole name';
    throw new UserError(`${doubt} ${named.join(' or ')}. ${advice}`);
  }
  throw new UserError(`No object has a finalizer of Hookline for ${word}. hookline finalizers list shows them`);
}
