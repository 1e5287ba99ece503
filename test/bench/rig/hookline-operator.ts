import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { deliverySettings } from '../../../core/contract/delivery-settings.ts';
import type { FunctionEnvironment, WatcherEnvironment } from '../../../core/contract/environment.ts';
import { hasInbox, inboxKey } from '../../../core/contract/inbox.ts';
import { WATCHER_READY } from '../../../core/contract/log-messages.ts';
import { createLogger } from '../../../core/lib/log.ts';
import { startLocalAws } from '../../../local/aws/resources.ts';
import { serviceAccountIdentities } from '../../../local/cluster/identities.ts';
import type { PipelineContext } from '../../../local/pipeline-types.ts';
import { buildProject, type Build } from '../../../project/index.ts';
import type { FunctionDefinition } from '../../../worker/pool/functions.ts';
import { SQS_DELAY_MS } from '../sizes.ts';
import { deployedWatcher } from './deployed-watcher.ts';
import { until, type Operator } from './operator.ts';
import { cpuOf } from './processes.ts';
import type { Rig } from './rig.ts';
import { subjectScript, type Subject } from './subject.ts';

export interface HooklineOperator extends Operator {
  readonly watcher: Subject;
  /** Its lines are the functions' logs. */
  readonly lambda: Subject;
}

/** The same for every start, so that each may use the CRDs that the last one installed. */
const DEPLOYMENT = 'bench';

export const buildForBench = async (rig: Rig, projectDir: string) =>
  buildProject({ projectDir, outDir: await rig.folder(), grantAllRights: true });

/**
 * Runs a whole project: the deployed watcher, and the functions' bundles under the workers' poller. Every call to SQS
 * or S3 takes a round trip. It resolves when the watcher has listed, and one instance of each function has loaded.
 */
export async function startHookline(
  rig: Rig,
  { manifest, functionDirs }: Build,
  { name = 'hookline', env = {} }: { name?: string; env?: NodeJS.ProcessEnv } = {},
): Promise<HooklineOperator> {
  const [gateway, workDir] = [await rig.gateway({ queues: true }), await rig.folder()];
  const aws = rig.owned(await startLocalAws(rig.uniqueName('job'), gateway.endpoint));
  const cluster = { ...rig, access: rig.cluster.access, isThrowAway: true };
  const context = { deployment: DEPLOYMENT, workDir, log: createLogger() } as PipelineContext;
  const identities = await serviceAccountIdentities(cluster, context);
  rig.owned({ stop: identities.remove });
  await identities.apply(manifest);

  const queues: Record<string, string> = {};
  for (const spec of manifest.functions) {
    queues[spec.name] = await aws.ensureQueue(spec);
    if (hasInbox(spec)) queues[inboxKey(spec.name)] = await aws.ensureInbox(spec);
  }
  const shared = {
    PATH: process.env.PATH,
    ...aws.variables,
    HOOKLINE_DEPLOYMENT: DEPLOYMENT,
    HOOKLINE_BUCKET: aws.bucket,
    HOOKLINE_DLQ_URL: aws.deadLetterQueueUrl,
  };
  const definitions = manifest.functions.map((spec): FunctionDefinition => {
    const { name, maxConcurrency, memoryMb } = spec;
    const [queueUrl, kubeconfig] = [queues[name]!, identities.functionKubeconfig(name)];
    const own: FunctionEnvironment = {
      ...shared,
      HOOKLINE_QUEUE_URL: queueUrl,
      HOOKLINE_INBOX_URL: queues[inboxKey(name)],
      HOOKLINE_KUBECONFIG: kubeconfig,
    };
    const config = {
      dir: functionDirs[name]!,
      env: { ...env, ...own, KUBECONFIG: kubeconfig, AWS_LAMBDA_FUNCTION_NAME: name },
      memoryMb,
      timeoutSeconds: deliverySettings(spec).lambdaTimeoutSeconds,
      tempDir: workDir,
    };
    return { name, queueUrl, maxConcurrency, config };
  });

  const deployed = await deployedWatcher(rig, [...manifest.functions], (own) => queues[own]!);
  await writeFile(join(workDir, 'manifest.json'), JSON.stringify(manifest));
  await writeFile(join(workDir, 'queues.json'), JSON.stringify(queues));
  const watcherEnv: WatcherEnvironment = {
    ...shared,
    HOOKLINE_MANIFEST: join(workDir, 'manifest.json'),
    HOOKLINE_QUEUES: join(workDir, 'queues.json'),
    HOOKLINE_KUBECONFIG: identities.watcherKubeconfig,
    HOOKLINE_LEASE: await identities.vacateLease(),
  };

  Object.assign(gateway, { delayMs: SQS_DELAY_MS, delaysS3: true });
  const lambdaArgs = ['--import', import.meta.resolve('tsx'), subjectScript('lambda')];
  const lambda = rig.start('lambda', lambdaArgs, { ...shared, FUNCTIONS: JSON.stringify(definitions) });
  const watcher = rig.start(name, deployed.args, { ...deployed.env, ...watcherEnv });
  const operator: HooklineOperator = {
    name,
    watcher,
    lambda,
    processes: [watcher.child, lambda.child],
    cpu() {
      const { own: poller, descendants: functions } = cpuOf(lambda.child.process.pid!);
      return { resident: cpuOf(watcher.child.process.pid!).own, functions, poller };
    },
    awsRequests: () => Object.values(gateway.requests).reduce((sum, count) => sum + count, 0),
  };
  await until(operator, () => watcher.printed(WATCHER_READY) && lambda.notifications.length > 0);
  return operator;
}
