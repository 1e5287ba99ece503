import assert from 'node:assert/strict';
import { join } from 'node:path';
import type { KubeObject } from '../../../core/kube/built-in-types.ts';
import { run } from '../programs.ts';
import type { World } from '../world.ts';

/** Ends a Pod with no chance to hand over. A plain delete would send SIGTERM first, even with no grace period. */
export async function killPod(world: World, namespace: string, name: string): Promise<void> {
  const pod = await world.cluster.kube.get({ apiVersion: 'v1', kind: 'Pod', namespace, name });
  assert.ok(pod, `There is no Pod ${name}`);
  await killContainers(world, pod);
  await world.cluster.kube.delete(pod);
}

export async function killContainers({ site }: World, { metadata, status }: KubeObject<'v1', 'Pod'>): Promise<void> {
  const ids = status?.containerStatuses?.flatMap(({ containerID }) => containerID?.replace('containerd://', '') ?? []);
  assert.ok(ids?.length, `${metadata.name} has no container`);
  const ctr = join(site.parts.root!.debian, 'usr/bin/ctr');
  for (const id of ids) await run(ctr, ['--namespace=k8s.io', 'tasks', 'kill', '--signal=SIGKILL', id]);
}
