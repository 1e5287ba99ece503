import assert from 'node:assert/strict';
import { webhookConfigurationName } from '../../../core/cluster-objects/names.ts';
import { CONFIGURATION_KINDS } from '../../../core/cluster-objects/webhooks.ts';
import { expectCleanDestroy, expectNothingInCluster, removeByHand } from '../checks/removal.ts';
import { expectLeastRights } from '../checks/rights.ts';
import {
  expectDenials,
  expectNoMadeUpRetirement,
  expectWebhooks,
  registrations,
  untilOldPodsEnd,
} from '../checks/webhooks.ts';
import { Deployment } from '../deployment.ts';
import type { Step } from '../steps.ts';
import { until } from '../until.ts';
import type { World } from '../world.ts';
import { withoutFailure, Writer } from '../writer.ts';

/** Webhooks outside EKS, where the stack deletes functions in a cluster that it cannot reach. */
export async function webhooksExternal(world: World, step: Step): Promise<void> {
  const deployment = await Deployment.prepare(world, 'far-away', { eks: false });
  const { project } = deployment;
  const writer = new Writer(deployment);
  const writes = [() => writer.markedBy('staying'), () => writer.timer()];
  const kubeconfig = `--kubeconfig=${world.cluster.kubeconfig}`;
  const connect = () => deployment.hookline('connect', kubeconfig, `--project=${project.dir}`);
  await project.setPolicy('staying', { runOn: 'cluster' });
  await project.setPolicy('leaving');
  await project.setPolicy('moving');
  await project.addConversion();

  const { prefix } = await step('cdk deploy -c eks=false', () => deployment.deploy());
  await step('hookline connect, after which the webhooks are in force', async () => {
    assert.match(await connect(), /staying: webhooks in force/);
    await expectWebhooks(deployment, writer, { staying: '1 cluster', leaving: '1 lambda', moving: '1 lambda' });
    await expectDenials(writer, 'staying', 'leaving', 'moving');
    await expectLeastRights(deployment);
  });
  await step('a made-up request retires no webhook', () => expectNoMadeUpRetirement(deployment, 'leaving'));
  await step('hookline connect reports a deleted configuration, and restores it', async () => {
    const name = webhookConfigurationName(prefix, 'leaving');
    await world.cluster.kube.delete({ ...CONFIGURATION_KINDS.validating, name });
    await until('the write is let through', () => writer.configMap({ deniedBy: 'leaving' }));
    await until('the check fails', async () => {
      const { output } = await deployment.tryHookline('connect', kubeconfig, '--credentials-only', '--timeout=20s');
      assert.match(output, /not in force. Function leaving: Its validating configuration has been deleted/);
    });
    await connect();
    await expectDenials(writer, 'leaving');
  });
  await step('no write fails while a deploy deletes the Lambdas of two policies', async () => {
    await project.removeHandler('leaving');
    await project.setPolicy('moving', { runOn: 'cluster' });
    await withoutFailure(writes, () => deployment.deploy());
    await expectWebhooks(deployment, writer, { staying: '1 cluster' });
  });
  await step('no write fails while hookline connect starts one of them in the cluster', async () => {
    await withoutFailure(writes, () => connect().then(() => untilOldPodsEnd(deployment)));
    await expectWebhooks(deployment, writer, { staying: '1 cluster', moving: '1 cluster' });
  });
  await step('no write fails during cdk destroy, which leaves no registration', async () => {
    assert.notDeepEqual(await registrations(deployment), []);
    await withoutFailure([() => writer.configMap()], () => expectCleanDestroy(deployment));
    assert.deepEqual(await registrations(deployment), []);
    assert.deepEqual(await writer.marks(), {});
  });
  await step("the manual's kubectl commands empty the cluster", async () => {
    await removeByHand(deployment, prefix);
    await expectNothingInCluster(deployment, prefix);
  });
}
