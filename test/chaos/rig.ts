import { join } from 'node:path';
import { GetQueueAttributesCommand, SetQueueAttributesCommand } from '@aws-sdk/client-sqs';
import { hasInbox } from '../../core/contract/inbox.ts';
import { emulatorVariables } from '../../local/aws/clients.ts';
import { startLocalAws } from '../../local/aws/resources.ts';
import { startThrowAwayCluster } from '../../local/cluster/throw-away.ts';
import { FunctionHost } from '../../worker/pool/functions.ts';
import { buildProject, bundleProgram } from '../../project/index.ts';
import { deliverySettings } from '../../core/contract/delivery-settings.ts';
import { createKube } from '../../core/kube/client.ts';
import { KubeTransport } from '../../core/kube/transport.ts';
import type { LogRecord } from '../../core/lib/log.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { createProject } from '../support/project.ts';
import { startAwsProxy } from './aws-proxy.ts';
import { CONTROLLER, CONTROLLER_FILE } from './controller.ts';
import { HANDLER_FILES, HOOKS } from './handlers.ts';
import { lambdaService } from './lambda-service.ts';
import { CHANGING_NAMESPACES, namespaceLabeller, UNLABELLED_NAMESPACE } from './namespaces.ts';
import { seeded } from './random.ts';
import { startReplicas } from './replicas.ts';

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** A real API server, two watchers and the functions, with a proxy that can fail on each of the watchers' sides. */
export async function startRig(seed: number, checkpoints: boolean) {
  const project = await createProject({ ...HANDLER_FILES, [`functions/${CONTROLLER}.ts`]: CONTROLLER_FILE });
  const bundle = join(project.dir, 'replica.mjs');
  const [cluster, aws, { manifest, functionDirs }] = await Promise.all([
    startThrowAwayCluster({ controllers: false }),
    startLocalAws('chaos', undefined),
    buildProject({ projectDir: project.dir, outDir: join(project.dir, 'out') }),
    bundleProgram({ entry: join(import.meta.dirname, 'replica-main.ts'), outFile: bundle }),
  ]);
  const transport = new KubeTransport(cluster.credentials);
  const kube = createKube(transport, { fieldManager: 'chaos' });
  for (const name of [...HOOKS, CONTROLLER, ...CHANGING_NAMESPACES, UNLABELLED_NAMESPACE])
    await kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const kubeProxy = await startFaultProxy(cluster.kubeconfigPath);
  const awsProxy = await startAwsProxy(aws.endpoint, seeded(seed, 'aws'), { checkpoints });
  const awsEnv = emulatorVariables(awsProxy.endpoint);

  const logs: LogRecord[] = [];
  const lambda = lambdaService(aws.sqs);
  const functions = new FunctionHost(lambda.sqs, ({ record }) => record && logs.push(record));
  const queueUrls: Record<string, string> = {};
  const inboxUrl = await aws.ensureInbox(manifest.functions.find(hasInbox)!);
  await aws.sqs.send(new SetQueueAttributesCommand({ QueueUrl: inboxUrl, Attributes: { VisibilityTimeout: '5' } }));
  for (const spec of manifest.functions) {
    const { name, maxConcurrency, memoryMb } = spec;
    const queueUrl = (queueUrls[name] = await aws.ensureQueue(spec));
    const timeoutSeconds = deliverySettings(spec).lambdaTimeoutSeconds;
    // Less than the usual 30 s to spare, so that a killed function's event is soon back.
    await aws.sqs.send(
      new SetQueueAttributesCommand({ QueueUrl: queueUrl, Attributes: { VisibilityTimeout: `${timeoutSeconds + 5}` } }),
    );
    const env = {
      ...awsEnv,
      HOOKLINE_DEPLOYMENT: 'chaos',
      HOOKLINE_BUCKET: aws.bucket,
      HOOKLINE_QUEUE_URL: queueUrl,
      HOOKLINE_INBOX_URL: inboxUrl,
      HOOKLINE_DLQ_URL: aws.deadLetterQueueUrl,
      HOOKLINE_KUBECONFIG: cluster.kubeconfigPath,
    };
    functions.put({
      name,
      queueUrl,
      maxConcurrency,
      config: { dir: functionDirs[name]!, env, memoryMb, timeoutSeconds },
    });
  }
  const replicas = startReplicas(
    bundle,
    { server: kubeProxy.address, manifest, queueUrls, inboxUrl, bucketName: aws.bucket },
    awsEnv,
  );

  return {
    cluster,
    transport,
    kube,
    namespaces: namespaceLabeller(kube, seed),
    aws,
    kubeProxy,
    awsProxy,
    replicas,
    lambda,
    logs,
    /** For each long outage, the most runs that it failed of any one event. */
    outageRuns: [] as number[],
    async backlog() {
      let count = 0;
      for (const QueueUrl of Object.values(queueUrls)) {
        const { Attributes } = await aws.sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
        count +=
          Number(Attributes!.ApproximateNumberOfMessages) + Number(Attributes!.ApproximateNumberOfMessagesNotVisible);
      }
      return count;
    },
    async stop() {
      await Promise.all([replicas.stop(), functions.keepOnly([])]);
      awsProxy.stop();
      transport.close();
      await Promise.all([kubeProxy.stop(), aws.stop(), cluster.stop(), project.remove()]);
    },
  };
}
