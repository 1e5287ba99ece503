import { differences } from './compare.ts';
import { asInstalled, identityOf, refOf } from './manifest.ts';
import { Objects } from './objects.ts';
import type { ChartObject, HelmContext, HelmWrite, ReleaseId } from './types.ts';

/** Helm writes past Hookline's transport, so what it has written is worked out from the two manifests. */
export async function reportWrites(
  verb: HelmWrite['verb'],
  from: readonly ChartObject[],
  to: readonly ChartObject[],
  release: ReleaseId,
  context: HelmContext,
): Promise<void> {
  if (!context.onWrite) return;
  const index = (list: readonly ChartObject[]): Map<string, ChartObject> =>
    new Map(list.map((object) => [identityOf(object, release), asInstalled(object, release)]));
  const [before, after] = [index(from), index(to)];
  const objects = new Objects(context);
  for (const [identity, object] of new Map([...before, ...after])) {
    const isInBoth = before.has(identity) && after.has(identity);
    const fields = isInBoth ? differences(before.get(identity), object) : [];
    if (isInBoth && fields.length === 0) continue;
    context.onWrite({ verb, ref: refOf(await objects.placed(object, release.namespace)), fields });
  }
}
