import type { RenderedAs, Rendering } from './commands.ts';
import { DamagedRecordError, deleteRevision, readHistory, readRecord, type Revision } from './history.ts';
import { parseManifest } from './manifest.ts';
import { revisionsInForce } from './release-state.ts';
import type { ChartObject, HelmContext, ReleaseId } from './types.ts';

/** A revision with its contents. */
export interface Stored extends Revision, Rendering {
  readonly renderedAs: RenderedAs;
}

export interface History {
  readonly all: readonly Revision[];
  /** The last good revision and those after it. */
  readonly inForce: readonly Stored[];
  /** A pending or half-removed revision that has just been given up. It may have objects too. */
  readonly abandoned?: Stored;
}

export async function readStored(revisions: readonly Revision[], context: HelmContext): Promise<Stored[]> {
  // The retries of a failing upgrade all have one manifest.
  const parsed = new Map<string, ChartObject[]>();
  const stored: Stored[] = [];
  for (const revision of revisions) {
    const { manifest = '', hooks = [], info } = await readRecord(revision, context);
    if (!parsed.has(manifest)) parsed.set(manifest, parseManifest(manifest));
    const isInstall = revision.number === 1 || info?.description === 'Install complete';
    const renderedAs = isInstall ? 'install' : revision.number;
    stored.push({ ...revision, manifest, hooks, objects: parsed.get(manifest)!, renderedAs });
  }
  return stored;
}

/** Deletes a record that cannot be read. Helm would overlook it, and then fail to write one of that name. */
export async function openHistory(release: ReleaseId, context: HelmContext, known?: Revision[]): Promise<History> {
  const all = known ?? (await readHistory(release, context));
  try {
    return { all, inForce: await readStored(revisionsInForce(all), context) };
  } catch (error) {
    if (!(error instanceof DamagedRecordError)) throw error;
    context.log.warn(`${error.message}, and is deleted`);
    await deleteRevision(error.revision, context);
    return openHistory(release, context);
  }
}

/** The objects of these revisions, each form of them once. */
export function objectsOf(revisions: readonly Stored[]): ChartObject[] {
  return [...new Set(revisions.flatMap(({ objects }) => objects))];
}
