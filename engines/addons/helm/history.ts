import { gunzipSync, gzipSync } from 'node:zlib';
import { exactJson, parseExactJson } from '../../../core/lib/exact-json.ts';
import { hashOf } from '../../../core/lib/hash.ts';
import { listPages } from '../../../core/kube/list.ts';
import type { StoredMetadata } from '../../../core/kube/objects.ts';
import { objectPath } from '../../../core/kube/paths.ts';
import { parseManifest } from './manifest.ts';
import type { ChartObject, HelmContext, Json, ReleaseId } from './types.ts';

export const OWNER_LABEL = 'hookline.dev/release-owner';
/** `v1.REVISION.DIGEST`. Helm copies labels to the next revision, so the number tells our upgrades from others'. */
export const INPUTS_LABEL = 'hookline.dev/inputs';

const GZIP_MAGIC = 0x1f;
const SECRETS = { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true };

/** One of the Secrets in which Helm keeps a release. */
export interface Revision {
  readonly release: string;
  readonly number: number;
  readonly status: string;
  readonly owner: string | undefined;
  /** The digest of the inputs that it was rendered from. Undefined if Hookline did not write this revision. */
  readonly inputs: string | undefined;
  readonly metadata: StoredMetadata;
}

/** One of a chart's own hooks, as Helm records it. */
export interface HelmHook {
  readonly kind: string;
  readonly path: string;
  readonly manifest: string;
  readonly events?: readonly string[];
  readonly delete_policies?: readonly string[];
  readonly last_run?: { readonly phase?: string };
}

export interface HelmRecord {
  readonly manifest?: string;
  readonly hooks?: readonly HelmHook[];
  readonly info?: { readonly description?: string };
  /** The values that it was installed with. */
  readonly config?: Json;
}

export interface RecordEdit extends Pick<HelmRecord, 'manifest' | 'hooks'> {
  readonly status?: 'deployed' | 'failed' | 'uninstalled';
  readonly inputs?: string;
}

export class DamagedRecordError extends Error {
  readonly revision: Revision;

  constructor(revision: Revision) {
    super(`The Secret ${revision.metadata.name} does not hold a Helm release`);
    this.revision = revision;
  }
}

/** A stack's name may be too long for a label, or end in a hyphen. */
export function ownerLabel(owner: string): string {
  return /^.{0,62}[A-Za-z0-9]$/.test(owner) ? owner : `${owner.slice(0, 50)}-${hashOf(owner).slice(0, 12)}`;
}

export const isOwn = (revision: Revision | undefined, { owner }: Pick<ReleaseId, 'owner'>): boolean =>
  revision?.owner === ownerLabel(owner);

export const inputsLabel = (revision: number, digest: string): string => `v1.${revision}.${digest}`;

/** Oldest first. Without a name, of every release in the namespace. */
export async function readHistory(
  { name, namespace }: { readonly name?: string; readonly namespace: string },
  { transport, signal }: HelmContext,
): Promise<Revision[]> {
  const labelSelector = name === undefined ? 'owner=helm' : `owner=helm,name=${name}`;
  const revisions: Revision[] = [];
  for await (const page of listPages(transport, SECRETS, { namespace, labelSelector, metadataOnly: true, signal })) {
    revisions.push(...page.objects.map(({ metadata }) => revisionOf(metadata)));
  }
  return revisions.sort((a, b) => a.number - b.number);
}

export function revisionOf(metadata: StoredMetadata): Revision {
  const { name: release = '', version, status = 'unknown', ...labels } = metadata.labels ?? {};
  const prefix = inputsLabel(Number(version), '');
  const inputs = labels[INPUTS_LABEL]?.startsWith(prefix) ? labels[INPUTS_LABEL].slice(prefix.length) : undefined;
  return { release, number: Number(version), status, owner: labels[OWNER_LABEL], inputs, metadata };
}

/** What Helm rendered for that revision, without the chart's own hooks. */
export async function readObjects(revision: Revision, context: HelmContext): Promise<ChartObject[]> {
  return parseManifest((await readRecord(revision, context)).manifest ?? '');
}

/** Notes that these inputs render to what the revision holds, so that the next converge need not ask Helm. */
export async function markRevision(
  revision: Revision,
  owner: string,
  inputs: string,
  { transport, signal }: HelmContext,
): Promise<void> {
  const labels = { [OWNER_LABEL]: ownerLabel(owner), [INPUTS_LABEL]: inputsLabel(revision.number, inputs) };
  const body = { metadata: { resourceVersion: revision.metadata.resourceVersion, labels } };
  const contentType = 'application/merge-patch+json';
  await transport.json({ method: 'PATCH', path: pathOf(revision), contentType, body, signal });
}

/** Fails if the record has changed since it was read: its writer is then alive. */
export async function deleteRevision(revision: Revision, { transport, signal }: HelmContext): Promise<void> {
  const { uid, resourceVersion } = revision.metadata;
  const body = { preconditions: { uid, resourceVersion } };
  await transport.json({ method: 'DELETE', path: pathOf(revision), body, signal });
}

/** Helm has no command for this. Fails if the record has changed since it was listed. */
export async function editRecord(revision: Revision, edit: RecordEdit, context: HelmContext): Promise<void> {
  const { status, inputs, ...content } = edit;
  const record = await readRecord(revision, context);
  const edited = { ...record, ...content, info: { ...record.info, ...(status && { status }) } };
  const labels = { status, [INPUTS_LABEL]: inputs && inputsLabel(revision.number, inputs) };
  const body = {
    metadata: { resourceVersion: revision.metadata.resourceVersion, labels },
    stringData: { release: gzipSync(exactJson(edited), { level: 9 }).toString('base64') },
  };
  const { transport, signal } = context;
  const contentType = 'application/merge-patch+json';
  await transport.json({ method: 'PATCH', path: pathOf(revision), contentType, body, signal });
}

export async function readRecord(revision: Revision, { transport, signal }: HelmContext): Promise<HelmRecord> {
  const { data } = await transport.json<{ data: { release: string } }>({ path: pathOf(revision), signal });
  try {
    const packed = Buffer.from(Buffer.from(data.release, 'base64').toString(), 'base64');
    return parseExactJson((packed[0] === GZIP_MAGIC ? gunzipSync(packed) : packed).toString()) as HelmRecord;
  } catch {
    // The parser's message may quote a secret.
    throw new DamagedRecordError(revision);
  }
}

const pathOf = ({ metadata }: Revision): string => objectPath(SECRETS, metadata.namespace, metadata.name);
