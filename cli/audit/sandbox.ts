import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import type { FunctionEnvironment } from '../../core/contract/environment.ts';
import type { FunctionSpec } from '../../core/contract/manifest.ts';
import { createLogger } from '../../core/lib/log.ts';
import { startLocalAws } from '../../local/aws/resources.ts';
import type { ClusterConnection } from '../../local/cluster/connection.ts';
import { dryRunIdentities } from '../../local/dry-run/identities.ts';
import type { Lifetime } from '../../local/lifetime.ts';
import { hookVariables } from '../../local/programs/hook-variables.ts';
import type { Build } from '../../project/index.ts';
import type { FunctionConfig } from '../../worker/pool/instance.ts';

const DEPLOYMENT = 'hookline-audit';

/**
 * Gives each function what it would have under `dev --dry-run`: emulated AWS, and a way into the cluster that allows
 * only what its rules do and turns each write into a dry run.
 */
export async function startSandbox(
  { manifest, functionDirs }: Build,
  cluster: ClusterConnection,
  workDir: string,
  lifetime: Lifetime,
): Promise<(spec: FunctionSpec) => Promise<FunctionConfig>> {
  const aws = await lifetime.own(startLocalAws(DEPLOYMENT, undefined));
  const ignore = (): void => {};
  const context = { deployment: DEPLOYMENT, workDir, env: process.env, signal: lifetime.signal, onLog: ignore };
  const identities = await dryRunIdentities(cluster, { ...context, log: createLogger({ write: ignore }) });
  lifetime.defer(() => identities.remove());
  await identities.apply(manifest);
  const inherited = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith('AWS_')));

  return async (spec) => {
    const { name, memoryMb, runsPrograms } = spec;
    const kubeconfig = identities.functionKubeconfig(name);
    const own: FunctionEnvironment = {
      HOOKLINE_DEPLOYMENT: DEPLOYMENT,
      HOOKLINE_BUCKET: aws.bucket,
      HOOKLINE_QUEUE_URL: await aws.ensureQueue(spec),
      HOOKLINE_DLQ_URL: aws.deadLetterQueueUrl,
      HOOKLINE_KUBECONFIG: kubeconfig,
    };
    const forHooks = runsPrograms ? hookVariables(process.env, workDir) : {};
    const env = {
      ...inherited,
      ...aws.variables,
      ...own,
      ...forHooks,
      KUBECONFIG: kubeconfig,
      AWS_LAMBDA_FUNCTION_NAME: name,
    };
    return { dir: functionDirs[name]!, env, memoryMb, timeoutSeconds: deliverySettings(spec).lambdaTimeoutSeconds };
  };
}
