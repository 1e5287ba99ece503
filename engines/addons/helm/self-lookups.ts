import { objectPath } from '../../../core/kube/paths.ts';
import type { Job, Rendering } from './commands.ts';
import { contains } from './compare.ts';
import { asInstalled, identitiesOf, identityOf } from './manifest.ts';
import { locate } from './removal.ts';

/** Of an object or a list, which discovery's paths are not. A proxy may put more in front. */
const RESOURCE_PATH = /\/(api|apis\/[^/]+)\/v\d[^/]*\/.+$/;

/**
 * The identities of the objects that render differently only because they look themselves up, as a counter does, or
 * a Secret that is rendered unless it exists. Each upgrade for their sake would call for the next.
 * `reads` are the requests of the render that gave `next`.
 */
export async function selfLookups(
  { release, context }: Job,
  stored: Rendering,
  next: Rendering,
  reads: readonly URL[],
): Promise<Set<string>> {
  const paths = new Set(reads.flatMap(({ pathname }) => RESOURCE_PATH.exec(pathname)?.[0] ?? []));
  const named = stored.objects.filter(({ metadata }) => [...paths].some((path) => path.endsWith(`/${metadata.name}`)));
  const unedited: string[] = [];
  for (const { object, live } of await locate(named, release, context)) {
    // A chart is meant to follow an edit, such as a new password.
    if (!live || !contains(live, asInstalled(object, release))) continue;
    const resource = await context.discovery.resolve(live, context.signal);
    if (paths.delete(objectPath(resource, live.metadata.namespace, live.metadata.name))) {
      unedited.push(identityOf(object, release));
    }
  }
  // If the chart reads anything else, that may be what has changed them.
  const rendered = identitiesOf(next.objects, release);
  return new Set(unedited.filter((identity) => paths.size === 0 || !rendered.has(identity)));
}
