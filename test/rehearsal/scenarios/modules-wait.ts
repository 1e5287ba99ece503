import assert from 'node:assert/strict';
import { expectHealthy, report } from '../checks/operating.ts';
import { Deployment } from '../deployment.ts';
import type { Step } from '../steps.ts';
import { until } from '../until.ts';
import type { World } from '../world.ts';

/** Modules with `wait: true`, on Pods that a kubelet really probes. */
export async function modulesWait(world: World, step: Step): Promise<void> {
  const deployment = await Deployment.prepare(world, 'patient');
  const { namespace } = deployment;
  const { kube } = world.cluster;
  const configMap = (name: string) => kube.get({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name });
  await deployment.project.addWaitingModules();

  async function expectInstalledAfterReady(app: string): Promise<void> {
    const follower = await until(`after-${app} is installed`, async () => (await configMap(`after-${app}`))!.metadata);
    const pods = await kube.list({ apiVersion: 'v1', kind: 'Pod', namespace, labels: { app } });
    const ready = pods
      .flatMap(({ status }) => status?.conditions ?? [])
      .find(({ type, status }) => type === 'Ready' && status === 'True');
    assert.ok(ready, `No Pod of ${app} is ready`);
    assert.ok(Date.parse(follower.creationTimestamp) >= new Date(ready.lastTransitionTime!).getTime());
  }

  await step('cdk deploy', () => deployment.deploy());
  await step('a module is installed only once the Pod that it requires is ready', () =>
    expectInstalledAfterReady('slow'),
  );
  await step('a Pod that never becomes ready holds back only what requires it, and status names it', async () => {
    await until('the unrelated module is installed', async () => assert.ok(await configMap('unrelated')));
    assert.equal(await configMap('after-stuck'), undefined);
    const { modules } = (await report(deployment, 'status')).json.modules;
    assert.match(modules.find(({ name }) => name === 'stuck').detail, /Deployment\S*stuck/);
    assert.equal((await deployment.tryHookline('status', '--wait', '--timeout=1s')).succeeded, false);
  });
  await step('once its values are put right, the rest follows unaided', async () => {
    const metadata = { namespace, name: 'hookline-values' };
    await kube.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { stuck: "probe: 'true'" } });
    await expectInstalledAfterReady('stuck');
    await expectHealthy(deployment);
  });
  await step('cdk destroy', () => deployment.destroy());
}
