import { messageOf } from '../../core/lib/errors.ts';
import { KubeError, unlessMissing } from '../../core/kube/errors.ts';
import { describeRef } from '../../core/kube/objects.ts';
import type { KubeRequest, KubeTransport } from '../../core/kube/transport.ts';
import type { Rule } from '../../core/contract/manifest.ts';
import type { SecretMask } from '../../core/lib/secret-mask.ts';
import { diffOf, type Json } from './change.ts';
import type { DryRunWrite } from './report.ts';
import type { ResourceCall } from '../../core/kube/resource-call.ts';
import { describeCall, rulesAllow } from './request.ts';

export interface Write {
  readonly call: ResourceCall;
  readonly request: KubeRequest;
  readonly rules: readonly Rule[];
}

/** A POST to these groups asks a question, such as whether an action is allowed, and stores nothing. */
const REVIEW_GROUPS = ['authorization.k8s.io', 'authentication.k8s.io'];

export const refusal = (message: string): KubeError => new KubeError({ code: 403, reason: 'Forbidden', message });

export function requireRule(rules: readonly Rule[], call: ResourceCall): void {
  if (!rulesAllow(rules, call)) throw refusal(`The handler's rules do not let it ${describeCall(call)}`);
}

/** Sends writes to the API server as dry runs. Apart from this class, the proxy sends only GET requests. */
export class DryWrites {
  readonly #transport: KubeTransport;
  readonly #mask: SecretMask;
  readonly #supportsDryRun = new Set<string>();

  constructor(transport: KubeTransport, mask: SecretMask) {
    this.#transport = transport;
    this.#mask = mask;
  }

  /** Resolves to the API server's answer, and to what it would have stored. */
  async send({ call, request, rules }: Write): Promise<{ answer: Json; write?: DryRunWrite }> {
    const isSecret = call.group === '' && call.resource === 'secrets';
    const learn = (content: unknown): void =>
      isSecret ? this.#mask.learn({ apiVersion: 'v1', kind: 'Secret' }, content) : undefined;
    learn(request.body);
    const { path, signal } = request;
    await this.#requireDryRunSupport(call, signal);
    const mayExist = call.name !== undefined && call.verb !== 'create';
    const before = mayExist ? await unlessMissing(this.#transport.json<Json>({ path, signal })) : undefined;
    learn(before);
    const creates =
      !before && !call.subresource && (call.verb === 'update' || /apply-patch/.test(request.contentType ?? ''));
    if (creates) requireRule(rules, { ...call, verb: 'create' });

    const answer = await this.#transport.json<Json>(asDryRun(request));
    learn(answer);
    return { answer, write: REVIEW_GROUPS.includes(call.group) ? undefined : this.#describe(call, before, answer) };
  }

  #describe(call: ResourceCall, before: Json | undefined, answer: Json): DryRunWrite {
    const deletes = call.verb.startsWith('delete');
    const after = deletes ? undefined : answer;
    const { kind, metadata: { name, namespace } = {} } = before ?? answer;
    if (!kind || !name) {
      const items = Array.isArray(answer.items) ? (answer.items as Json[]) : [];
      const diff = items.map(({ metadata }) => `-${metadata?.name}`).join('\n') || undefined;
      return { outcome: deletes ? 'delete' : 'create', target: describeCall(call), diff };
    }
    const target = describeRef({ apiVersion: '', kind, name, namespace });
    const diff = diffOf(before, after, this.#mask.apply);
    if (diff === '') return { outcome: 'unchanged', target };
    return { outcome: deletes ? 'delete' : before ? 'change' : 'create', target, diff };
  }

  /** The API server hands an aggregated API's requests to another server, which is free to ignore `dryRun`. */
  async #requireDryRunSupport({ group, version }: ResourceCall, signal: AbortSignal | undefined): Promise<void> {
    const name = `${version}.${group}`;
    // Only built-in groups have no dot.
    if (!group.includes('.') || this.#supportsDryRun.has(name)) return;
    const path = `/apis/apiregistration.k8s.io/v1/apiservices/${encodeURIComponent(name)}`;
    const { spec } = await this.#transport.json<{ spec: { service?: object } }>({ path, signal }).catch((error) => {
      throw refusal(`Not sent, since it is unknown whether ${group} obeys a dry run: ${messageOf(error)}`);
    });
    if (spec.service) throw refusal(`Not sent, since ${group} is an aggregated API, which may ignore a dry run`);
    this.#supportsDryRun.add(name);
  }
}

/** A deletion that has a body takes its options from there, and ignores the query. */
function asDryRun(request: KubeRequest): KubeRequest {
  const query = { ...request.query, dryRun: 'All' };
  if (request.method !== 'DELETE') return { ...request, query };
  const body = { ...(request.body as object | undefined), dryRun: ['All'] };
  return { ...request, query, body, contentType: 'application/json' };
}
