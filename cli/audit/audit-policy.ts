import pLimit from 'p-limit';
import { hasStatus } from '../../core/kube/errors.ts';
import type { ObjectRef, StoredObject } from '../../core/kube/objects.ts';
import { listableIn, servedVersions, type ServedResource } from '../../core/kube/served-resources.ts';
import { messageOf } from '../../core/lib/errors.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import type { ClusterConnection } from '../../local/cluster/connection.ts';
import type { FunctionConfig } from '../../worker/pool/instance.ts';
import { conditionsOf } from './conditions.ts';
import {
  auditableRules,
  auditedResources,
  coversVersion,
  passesNamespaceSelector,
  requestFor,
  type Audited,
} from './matching.ts';
import { unseenObjects } from './objects.ts';
import type { Policy } from './policies.ts';
import { PolicyRunner, REVIEWS_AT_ONCE } from './policy-runner.ts';

export interface Finding {
  readonly object: ObjectRef;
  readonly message: string;
}

export interface PolicyReport {
  readonly policy: string;
  readonly webhook: string;
  reviewed: number;
  readonly denied: (Finding & { readonly enforced: boolean })[];
  /** The objects on which the policy threw or timed out. */
  readonly failed: Finding[];
  /** Why some objects were not looked at, although they should have been. */
  readonly errors: string[];
  /** What an audit cannot do for this policy. */
  readonly notes: string[];
}

export interface AuditOptions {
  readonly cluster: Pick<ClusterConnection, 'kube' | 'transport'>;
  readonly exempt: readonly string[];
  readonly config: FunctionConfig;
}

/** Asks one policy about every object that the API server would show it. */
export async function auditPolicy({ hook, webhook }: Policy, options: AuditOptions): Promise<PolicyReport> {
  const report: PolicyReport = {
    policy: hook.name,
    webhook: webhook.name,
    reviewed: 0,
    denied: [],
    failed: [],
    errors: [],
    notes: [],
  };
  const runner = new PolicyRunner(webhook, options.config);
  try {
    const resources = await resourcesFor(webhook, options, report);
    if (resources.length > 0) await reviewAll(webhook, resources, runner, options, report);
  } catch (error) {
    report.errors.push(firstLine(error));
  } finally {
    await runner.close();
  }
  return report;
}

async function resourcesFor(
  webhook: Policy['webhook'],
  { cluster: { transport } }: AuditOptions,
  { notes, errors }: PolicyReport,
): Promise<Audited[]> {
  const rules = auditableRules(webhook);
  if (rules.length === 0) {
    notes.push('Skipped, since it reviews no creation or update of a whole object');
    return [];
  }
  const served: ServedResource[] = [];
  for (const apiVersion of await servedVersions(transport)) {
    if (!rules.some((rule) => coversVersion(rule, apiVersion))) continue;
    try {
      served.push(...(await listableIn(transport, apiVersion)));
    } catch (error) {
      if (!hasStatus(error, 404)) errors.push(`Cannot look at ${apiVersion}: ${firstLine(error)}`);
    }
  }
  const resources = auditedResources(rules, served);
  if (resources.length + errors.length === 0) notes.push('Skipped, since the cluster has no kind that it reviews');
  return resources;
}

async function reviewAll(
  webhook: Policy['webhook'],
  resources: readonly Audited[],
  runner: PolicyRunner,
  { cluster: { kube, transport }, exempt }: AuditOptions,
  report: PolicyReport,
): Promise<void> {
  const conditions = conditionsOf(webhook);
  for (const name of conditions.notApplied) {
    report.notes.push(`The condition ${name} was not applied, since it needs more than standard CEL`);
  }
  const namespaces = webhook.namespaceLabels ? await kube.list({ apiVersion: 'v1', kind: 'Namespace' }) : [];
  const labels = new Map(namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  const place = { exempt, labelsOf: (namespace: string) => labels.get(namespace) };
  await runner.load();

  async function review(resource: Audited, object: StoredObject): Promise<void> {
    const { apiVersion, kind, metadata } = object;
    const ref = { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
    const request = requestFor(resource, object);
    try {
      if (!passesNamespaceSelector(webhook, object, place) || !conditions.hold(request)) return;
      report.reviewed++;
      const { outcome, reason: message } = await runner.review(request);
      if (outcome === 'failed') report.failed.push({ object: ref, message });
      else if (outcome !== 'allowed') report.denied.push({ object: ref, message, enforced: outcome === 'denied' });
    } catch (error) {
      const mask = new SecretMask();
      mask.learn(object, object);
      report.failed.push({ object: ref, message: mask.apply(messageOf(error)).split('\n')[0]! });
    }
  }

  const limit = pLimit(REVIEWS_AT_ONCE);
  // Two groups can serve one object, as with Events.
  const seen = new Set<string>();
  for (const resource of resources) {
    for (const namespace of (resource.namespaced && webhook.namespaces) || [undefined]) {
      try {
        for await (const page of unseenObjects(
          transport,
          resource,
          { namespace, labelSelector: webhook.labels },
          seen,
        )) {
          await Promise.all(page.map((object) => limit(review, resource, object)));
        }
      } catch (error) {
        report.errors.push(`Cannot list ${resource.plural}: ${firstLine(error)}`);
      }
    }
  }
}

const firstLine = (error: unknown): string => messageOf(error).split('\n')[0]!;
