import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { emulatorVariables } from '../../../local/aws/clients.ts';
import { kubeconfigText } from '../../../local/cluster/kubeconfig.ts';
import { startThrowAwayCluster } from '../../../local/cluster/throw-away.ts';
import { createTempDir } from '../../../core/process/leftovers.ts';
import { createKube } from '../../../core/kube/client.ts';
import { KubeTransport } from '../../../core/kube/transport.ts';
import { startTestEmulator } from '../../support/emulator.ts';
import { openAuditLog } from './audit-log.ts';
import { startGateway, type Gateway } from './gateway.ts';
import { createPods } from './pods.ts';
import { startRelay } from './relay.ts';
import { Subject } from './subject.ts';

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** A real API server and an AWS emulator, with all that is started against them. */
export async function startRig() {
  const dir = await createTempDir('bench');
  const audit = await openAuditLog(dir.path);
  const [cluster, aws] = await Promise.all([
    startThrowAwayCluster({ controllers: false, isLarge: true, apiServerFlags: audit.flags }),
    startTestEmulator(),
  ]);
  const transport = new KubeTransport(cluster.credentials);
  const kube = createKube(transport, { fieldManager: 'bench' });
  const endings: (() => unknown)[] = [];
  let names = 0;
  const uniqueName = (stem: string) => `${stem}-${++names}`;

  function owned<Part extends { stop: () => unknown }>(part: Part) {
    endings.push(() => part.stop());
    return part;
  }

  async function folder() {
    const path = join(dir.path, uniqueName('folder'));
    await mkdir(path);
    return path;
  }

  async function clear() {
    for (const end of endings.splice(0).reverse()) await end();
  }

  return {
    cluster,
    transport,
    kube,
    aws,
    audit,
    uniqueName,
    folder,
    /** Has `clear` stop it. */
    owned,
    /** Ends every subject, relay and gateway. */
    clear,
    relay: async () => owned(await startRelay(cluster.access.cluster.server)),
    gateway: async (options?: Parameters<typeof startGateway>[1]) => owned(await startGateway(aws.endpoint, options)),

    async pods(count: number, podBytes: number, namespace = uniqueName('pods')) {
      const pods = await createPods(kube, cluster.etcdUrl, namespace, podBytes);
      await pods.growTo(count);
      return pods;
    },

    /** Variables that lead a subject to the cluster, by way of `server`, and to AWS. */
    async environment(gateway: Gateway, server = cluster.access.cluster.server): Promise<NodeJS.ProcessEnv> {
      const path = join(await folder(), 'kubeconfig');
      await writeFile(path, kubeconfigText({ ...cluster.access, cluster: { ...cluster.access.cluster, server } }));
      const { PATH } = process.env;
      return { PATH, KUBECONFIG: path, HOOKLINE_KUBECONFIG: path, ...emulatorVariables(gateway.endpoint) };
    },

    start(name: string, args: readonly string[], env: NodeJS.ProcessEnv) {
      const subject = new Subject(name, args, env);
      owned(subject.child);
      return subject;
    },

    async stop() {
      await clear();
      transport.close();
      await Promise.all([cluster.stop(), aws.stop(), dir.remove()]);
    },
  };
}
