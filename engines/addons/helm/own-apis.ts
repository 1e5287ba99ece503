import { valueAt } from '../common/json.ts';
import { locate } from './removal.ts';
import type { ChartObject, HelmContext, ReleaseId } from './types.ts';

/**
 * The objects of an aggregated API that the manifest itself registers, and that does not answer now. Helm applies
 * nothing unless it can look up every kind, so it would never install or correct that API's backend.
 */
export async function awaitingOwnApi(
  manifest: readonly ChartObject[],
  release: ReleaseId,
  context: HelmContext,
): Promise<ChartObject[]> {
  const apis = manifest
    .filter((object) => object.kind === 'APIService' && valueAt(object, ['spec', 'service']))
    .map((api) => ['group', 'version'].map((field) => valueAt(api, ['spec', field])).join('/'));
  const users = manifest.filter(({ apiVersion }) => apis.includes(apiVersion));
  return (await locate(users, release, context)).flatMap(({ object, served }) => (served === object ? [] : object));
}
