import { join } from 'node:path';
import { DEFAULT_NAMESPACE } from '../../core/cluster-objects/names.ts';
import { createTempDir } from '../../core/process/leftovers.ts';
import type { ClusterConnection } from '../../local/cluster/connection.ts';
import { Lifetime } from '../../local/lifetime.ts';
import { readState } from '../../local/state.ts';
import { buildProject } from '../../project/index.ts';
import { exemptNamespacesOf } from '../../webhooks/exemptions.ts';
import { withCluster, type ClusterFlags } from '../operate/open-cluster.ts';
import { printJson, reportError, say } from '../operate/output.ts';
import { stateDirOf } from '../options.ts';
import { withProgress } from '../progress.ts';
import { auditPolicy, type PolicyReport } from './audit-policy.ts';
import { auditText, isClean, sorted, titleOf } from './display.ts';
import { choosePolicies } from './policies.ts';
import { startSandbox } from './sandbox.ts';

export interface AuditFlags extends ClusterFlags {
  readonly ownNamespace?: string;
}

export async function audit(name: string | undefined, flags: AuditFlags): Promise<void> {
  // The SDK's version is pinned, so its warning is nothing that a user can act on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  const lifetime = new Lifetime();
  const reports = await withCluster(flags, (cluster) =>
    withProgress('Auditing', () => auditProject(name, flags, cluster, lifetime)).finally(() => lifetime.end()),
  );
  const ok = reports.every(isClean);
  if (flags.json) printJson({ ok, policies: reports });
  else say(auditText(reports));
  for (const report of reports) for (const error of report.errors) reportError(`${titleOf(report, reports)}: ${error}`);
  if (!ok) process.exitCode = 1;
}

async function auditProject(
  name: string | undefined,
  flags: AuditFlags,
  cluster: ClusterConnection,
  lifetime: Lifetime,
): Promise<PolicyReport[]> {
  const { path: workDir, remove } = await createTempDir('audit');
  lifetime.defer(remove);
  const dev = flags.kubeconfig === undefined ? await readState(stateDirOf(flags)) : undefined;
  const build = await buildProject({
    projectDir: flags.project,
    outDir: join(workDir, 'build'),
    grantAllRights: !!dev,
  });
  const policies = choosePolicies(build.manifest, name);
  if (policies.length === 0) return [];

  const namespace = flags.ownNamespace ?? dev?.namespace ?? DEFAULT_NAMESPACE;
  const exempt = exemptNamespacesOf({ namespace, exemptNamespaces: build.manifest.exemptNamespaces ?? [] });
  const configOf = await startSandbox(build, cluster, workDir, lifetime);
  const reports: PolicyReport[] = [];
  for (const policy of policies) {
    reports.push(sorted(await auditPolicy(policy, { cluster, exempt, config: await configOf(policy.spec) })));
  }
  return reports;
}
