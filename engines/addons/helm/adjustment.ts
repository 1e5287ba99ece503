import { isDeepStrictEqual } from 'node:util';
import type { Rendering } from './commands.ts';
import { documentsOf, editManifest, sourceOf, splitManifest } from './edit-manifest.ts';
import { withCededValues } from './field-owners.ts';
import { identitiesOf, identityOf } from './manifest.ts';
import type { PostRender } from './post-renderer.ts';
import { asYaml } from './program.ts';
import type { Located } from './removal.ts';
import type { ChartObject, ReleaseId } from './types.ts';

/** Helm 4 puts it on each object for the time of a post-render. */
const FILE_ANNOTATION = 'postrenderer.helm.sh/postrender-filename';

export interface Adjustment {
  /** Makes the manifest that Helm applies. */
  readonly postRender: PostRender;
  /** The chart's own manifest, to be stored in place of that one. Undefined until Helm has rendered. */
  readonly original: () => string | undefined;
}

/**
 * Helm sets each field of the manifest, so it would take an autoscaled Deployment back to the chart's `replicas`.
 * This keeps the values of such fields, and leaves out the `deferred` objects.
 * Undefined if the step from `located` to `next` needs neither, as most do not.
 */
export function adjustment(
  located: readonly Located[],
  next: Rendering,
  deferred: readonly ChartObject[],
  release: ReleaseId,
): Adjustment | undefined {
  const [from, to] = [located.map(({ object }) => object), next.objects];
  const byIdentity = new Map(located.map((each) => [identityOf(each.object, release), each]));
  const leftOut = identitiesOf(deferred, release);
  function adjusted(object: ChartObject): ChartObject | undefined {
    if (leftOut.has(identityOf(object, release))) return undefined;
    const { object: before, live } = byIdentity.get(identityOf(object, release)) ?? {};
    const result = live ? withCededValues(object, live, { before, from, to }) : object;
    return isDeepStrictEqual(result, object) ? object : result;
  }
  const names = to.filter((object) => adjusted(object) !== object).map(({ metadata }) => String(metadata.name));
  if (names.length === 0) return undefined;

  let original: string | undefined;
  function postRender(given: string): string {
    const isHelm4 = given.includes(FILE_ANNOTATION);
    original = isHelm4 ? next.manifest : given;
    const manifest = editManifest(original, names, adjusted);
    if (!isHelm4) return manifest;
    // Helm 4 writes the YAML anew before and after a post-render, hooks and all, and in doing so turns `{ a: }` into
    // `{ a: '' }`. So it gets the earlier render in place of its own, and as JSON.
    const parts = splitManifest(manifest).map((text) => ({ path: sourceOf(text), manifest: text }));
    return [...parts, ...next.hooks].flatMap((part) => asDocuments(part.manifest, part.path)).join('');
  }
  return { postRender, original: () => original };
}

function asDocuments(text: string, path: string | undefined): string[] {
  return documentsOf(text).map((document) => {
    const annotations = { ...document.metadata?.annotations, [FILE_ANNOTATION]: path };
    return `---\n${asYaml({ ...document, metadata: { ...document.metadata, annotations } })}\n`;
  });
}
