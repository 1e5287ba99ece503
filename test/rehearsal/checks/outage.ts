import assert from 'node:assert/strict';
import { NODE_NAME } from '../cluster/addresses.ts';
import { killContainers } from '../cluster/kill-pod.ts';
import type { Deployment } from '../deployment.ts';
import { killServer } from '../site.ts';
import { until } from '../until.ts';
import type { Writer } from '../writer.ts';
import { podsOf } from './webhooks.ts';

/**
 * Kills the cluster's programs and Hookline's, and loses the Node, the Pods and the Leases. Then it starts only the
 * cluster's programs, which must make all of those again while a webhook that fails closed matches every write.
 */
export async function expectRecovery(deployment: Deployment, writer: Writer): Promise<void> {
  const { world, namespace } = deployment;
  const { kube, transport } = world.cluster;
  const pods = await podsOf(deployment);
  const starters = await Promise.all(
    ['kubelet', 'kube-proxy', 'kube-scheduler', 'kube-controller-manager'].map(killServer),
  );
  // The webhook must allow this, so it comes while the listeners still run.
  await kube.delete({ apiVersion: 'v1', kind: 'Node', name: NODE_NAME });
  for (const pod of pods) await killContainers(world, pod);
  const collections = [
    `/api/v1/namespaces/${namespace}/pods`,
    `/apis/coordination.k8s.io/v1/namespaces/${namespace}/leases`,
  ];
  for (const path of collections) await transport.json({ method: 'DELETE', path, query: { gracePeriodSeconds: 0 } });
  assert.deepEqual(await podsOf(deployment), []);
  const metadata = { name: 'during-the-outage' };
  await assert.rejects(
    kube.create({ apiVersion: 'v1', kind: 'Namespace', metadata }),
    /failed calling webhook "catch-all/,
  );

  starters.push(await killServer('kube-apiserver'));
  for (const start of starters) start();
  await until('a write is reviewed again', async () => {
    assert.match((await writer.configMap()).warnings ?? '', /catch-all has seen this/);
    await writer.timer();
  });
  await until('every Pod is back', async () => {
    const isReady = (await podsOf(deployment)).map(({ status }) =>
      status?.containerStatuses?.every(({ ready }) => ready),
    );
    assert.deepEqual(
      isReady,
      pods.map(() => true),
    );
  });
}
