import { isBookkeeping } from '../../core/contract/bookkeeping.ts';
import { Discovery } from '../../core/kube/discovery.ts';
import { describeRef, type Metadata } from '../../core/kube/objects.ts';
import { resourceCallOf, segmentsOf } from '../../core/kube/resource-call.ts';
import { KubeTransport, type KubeRequest } from '../../core/kube/transport.ts';
import { recordWrite } from '../telemetry/writes.ts';
import { writtenFields } from '../telemetry/written-fields.ts';

type Answer = { readonly kind?: string; readonly metadata?: Metadata } | null;

/** Records each write that the API server has accepted, whichever engine or step of the runtime made it. */
export class RecordingTransport extends KubeTransport {
  readonly discovery: Discovery = new Discovery(this);

  override async json<Body>(request: KubeRequest): Promise<Body> {
    const answer = await super.json<Body>(request);
    if ((request.method ?? 'GET') !== 'GET' && !isDryRun(request)) await this.#record(request, answer as Answer);
    return answer;
  }

  async #record({ method, path, body, contentType, signal }: KubeRequest, answer: Answer): Promise<void> {
    const call = resourceCallOf(method!, segmentsOf(path) ?? [], {});
    // A create that stores nothing, as of a TokenReview, has no name.
    const name = call?.name ?? answer?.metadata?.name;
    if (!call || !name || isBookkeeping(call.resource, { ...answer?.metadata, name })) return;
    const { group, version, resource, subresource } = call;
    let kind = subresource || answer?.kind === 'Status' ? undefined : answer?.kind;
    const query = { apiVersion: group ? `${group}/${version}` : version, kind: resource, loose: true };
    kind ??= (await this.discovery.resolve(query, signal).catch(() => query)).kind;
    const namespace = resource === 'namespaces' ? undefined : call.namespace;
    recordWrite({
      verb: contentType?.startsWith('application/apply-patch') ? 'apply' : call.verb,
      object: describeRef({ apiVersion: query.apiVersion, kind, namespace, name }),
      subresource,
      fields: method === 'DELETE' ? undefined : writtenFields(body),
    });
  }
}

function isDryRun({ query, body, method }: KubeRequest): boolean {
  return Boolean(query?.dryRun ?? (method === 'DELETE' && (body as { dryRun?: unknown } | undefined)?.dryRun));
}
