import { existsSync } from 'node:fs';
import { UserError } from '../../core/lib/user-error.ts';
import { connectCluster, type ClusterConnection } from '../../local/cluster/connection.ts';
import { stateKubeconfigPath } from '../../local/state.ts';
import { stateDirOf } from '../options.ts';

export interface ClusterFlags {
  readonly project: string;
  readonly state?: string;
  readonly kubeconfig?: string;
  readonly json?: boolean;
}

/** Runs `work` on the cluster of `--kubeconfig`, or else on that of `dev`. It never uses the current context. */
export async function withCluster<Result>(
  flags: ClusterFlags,
  work: (cluster: ClusterConnection) => Promise<Result>,
): Promise<Result> {
  const kubeconfig = flags.kubeconfig ?? stateKubeconfigPath(stateDirOf(flags));
  if (flags.kubeconfig === undefined && !existsSync(kubeconfig)) {
    throw new UserError('Name the cluster with --kubeconfig FILE, or start hookline dev');
  }
  const cluster = await connectCluster(kubeconfig, {});
  try {
    return await work(cluster);
  } finally {
    await cluster.stop();
  }
}
