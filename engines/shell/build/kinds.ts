import { kindsCalled, regularPlural } from '../../../compiler/schemas/watched-kind.ts';
import type { WatchBinding } from '../../../core/contract/manifest.ts';
import { BUILT_IN_KINDS } from '../../../core/kube/built-in-kinds.ts';
import { groupOf } from '../../../core/kube/objects.ts';
import { closest } from '../../../core/lib/suggest.ts';

/** Resolves a built-in kind, and leaves any other to the cluster's discovery. Throws if the kind can never exist. */
export function resourceOf(kind: string, apiVersion = ''): WatchBinding['resource'] {
  if (!/^[a-z][-a-z0-9]*$/i.test(kind)) {
    throw new Error(`"${kind}" is not a kind: write a kind, plural or short name alone, with its group in apiVersion`);
  }
  // Only the cluster knows in which version it serves a newer kind.
  const called = kindsCalled(kind).filter((known) => BUILT_IN_KINDS.includes(known));
  const builtIn = called.find((known) => !apiVersion || groupOf(known.apiVersion) === groupOf(apiVersion));
  if (builtIn) return { apiVersion: apiVersion || builtIn.apiVersion, kind: builtIn.kind, plural: builtIn.plural };

  // A CRD's group must have a dot in it.
  if (apiVersion && !groupOf(apiVersion).includes('.')) {
    const meant = builtInMeant(kind);
    const advice = called[0] ? `it is in ${called[0].apiVersion}` : meant && `did you mean "${meant}"?`;
    // A later Kubernetes may add a kind to a group such as apps.
    const mayBeNew =
      apiVersion !== 'v1' && BUILT_IN_KINDS.some((known) => groupOf(known.apiVersion) === groupOf(apiVersion));
    if (advice || !mayBeNew) throw new Error(`${apiVersion} has no kind "${kind}": ${advice ?? 'check both'}`);
  }
  return { apiVersion, kind, plural: regularPlural(kind), loose: true };
}

export function builtInMeant(kind: string): string | undefined {
  if (kindsCalled(kind).length > 0) return undefined;
  return closest(
    kind,
    BUILT_IN_KINDS.flatMap((known) => [known.kind, known.plural]),
  );
}
