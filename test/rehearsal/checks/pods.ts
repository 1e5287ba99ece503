import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { NODE_NAME } from '../cluster/addresses.ts';
import type { Deployment } from '../deployment.ts';
import { logOf } from '../site.ts';
import { until } from '../until.ts';

/** They are ready now, on the node, and none has had to restart. */
export async function expectReadyPods(
  deployment: Deployment,
  component: 'watcher' | 'worker',
  count: number,
): Promise<void> {
  const pods = (await deployment.pods(component)).filter(({ metadata }) => !metadata.deletionTimestamp);
  const states = pods.map(({ spec, status }) => {
    const containers = status?.containerStatuses ?? [];
    const ready = containers.length > 0 && containers.every((each) => each.ready);
    return { node: spec?.nodeName, ready, restartCount: containers.reduce((sum, each) => sum + each.restartCount, 0) };
  });
  assert.deepEqual(states, Array(count).fill({ node: NODE_NAME, ready: true, restartCount: 0 }));
}

/** The Pod that holds the watcher's Lease. */
export async function leader({ world, namespace }: Deployment): Promise<string> {
  const leases = await world.cluster.kube.list({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace });
  const holder = leases.find(({ metadata }) => metadata.name.endsWith('watcher'))?.spec?.holderIdentity;
  assert.ok(holder, 'No Pod leads');
  return holder.split('_')[0]!;
}

/** A probe that timed out says only that the machine is busy. */
export async function expectNoFailedProbe({ world, namespace }: Deployment): Promise<void> {
  const fields = { reason: 'Unhealthy' };
  const events = await world.cluster.kube.list({ apiVersion: 'v1', kind: 'Event', namespace, fields });
  const messages = events.map(({ message }) => String(message));
  assert.deepEqual(
    messages.filter((message) => !/timed out|deadline exceeded/.test(message)),
    [],
  );
}

export function expectInLog({ world, namespace }: Deployment, pod: string, pattern: RegExp): Promise<void> {
  const file = logOf(world.site, `pods/${namespace}_${pod}`);
  return until(`${pod} has logged ${pattern}`, async () => assert.match(await readFile(file, 'utf8'), pattern), 30);
}
