export { hidingLookups } from './chart-secrets.ts';
export { convergeRelease, hasRelease, isReleaseKept, listOwnReleases, uninstallRelease } from './converge.ts';
export { applyCrds, areCrdsKept, crdNamesOf } from './crds.ts';
export { describeDrift } from './drift.ts';
export { acceptRemovals } from './hook-removals.ts';
export type { Converged, Drift, HelmContext, HelmWrite, Release, ReleaseId } from './types.ts';
