import assert from 'node:assert/strict';
import { expectHealthy } from '../checks/operating.ts';
import { expectRecovery } from '../checks/outage.ts';
import { expectNoFailedProbe, expectReadyPods } from '../checks/pods.ts';
import { expectCleanDestroy, unblockByHand } from '../checks/removal.ts';
import { expectLeastRights } from '../checks/rights.ts';
import {
  expectDenials,
  expectForgeriesRefused,
  expectWebhooks,
  registrations,
  restartPods,
  rotateCertificates,
  untilOldPodsEnd,
} from '../checks/webhooks.ts';
import { shell } from '../commands.ts';
import { Deployment } from '../deployment.ts';
import type { Step } from '../steps.ts';
import { until } from '../until.ts';
import type { World } from '../world.ts';
import { withoutFailure, Writer } from '../writer.ts';

/** Webhooks on EKS, through all that happens to a deployment. Each of them fails closed. */
export async function webhooks(world: World, step: Step): Promise<void> {
  const deployment = await Deployment.prepare(world, 'guarded');
  const { project } = deployment;
  const writer = new Writer(deployment);
  const writes = [() => writer.markedBy('first', 'second'), () => writer.timer()];
  const deployUnderWrites = () =>
    withoutFailure(writes, () => deployment.deploy().then(() => untilOldPodsEnd(deployment)));
  await project.setPolicy('first');
  await project.setPolicy('second', { runOn: 'cluster', validates: false });
  await project.addConversion();

  await step('cdk deploy, after which a policy on Lambda, one in a Pod and a conversion are in force', async () => {
    await deployment.deploy();
    await expectWebhooks(deployment, writer, { first: '1 lambda', second: '1 cluster' });
    await expectDenials(writer, 'first');
    await expectReadyPods(deployment, 'watcher', 2);
    await expectReadyPods(deployment, 'worker', 2);
    await expectNoFailedProbe(deployment);
  });
  await step('no write fails while the watcher and the worker restart', () =>
    withoutFailure(writes, () => restartPods(deployment)),
  );
  await step('no write fails while the certificates rotate twice', () =>
    withoutFailure(writes, () => rotateCertificates(deployment).then(() => rotateCertificates(deployment))),
  );
  await step('no write fails while a deploy changes the code, and adds a webhook and a function', async () => {
    await project.setPolicy('first', { version: '2' });
    await project.setPolicy('second', { version: '2', runOn: 'cluster' });
    await project.setPolicy('third');
    await deployUnderWrites();
    await expectWebhooks(deployment, writer, { first: '2 lambda', second: '2 cluster', third: '1 lambda' });
    await expectDenials(writer, 'first', 'second', 'third');
  });
  await step('a forged review runs no function', () => expectForgeriesRefused(deployment, ['first', 'second']));
  await step('IAM has allowed each of its calls', () => expectLeastRights(deployment));
  await step('no write fails while a deploy moves one policy each way, fails on another, and rolls back', async () => {
    await project.setPolicy('first', { version: '2', runOn: 'cluster' });
    await project.setPolicy('second', { version: '2' });
    await project.setPolicy('third', { condition: 'noSuchVariable' });
    const { output } = await withoutFailure(writes, () =>
      deployment.tryToDeploy().finally(() => untilOldPodsEnd(deployment)),
    );
    assert.match(output, /The webhooks are not in force. Function third: .*noSuchVariable/);
    assert.equal((await deployment.stack()).StackStatus, 'UPDATE_ROLLBACK_COMPLETE');
    await expectWebhooks(deployment, writer, { first: '2 lambda', second: '2 cluster', third: '1 lambda' });
  });
  await step('no write fails while a deploy makes the same moves, and removes that policy', async () => {
    await project.removeHandler('third');
    await deployUnderWrites();
    await expectWebhooks(deployment, writer, { first: '2 cluster', second: '2 lambda' });
  });
  await step('a Bash hook that denies every write is deployed', async () => {
    await project.setCatchAll('deny');
    await deployment.deploy();
    await assert.rejects(writer.configMap(), /catch-all says no/);
  });
  await step("the runbook's command unblocks the cluster, and hookline manifests restores the webhooks", async () => {
    await unblockByHand(deployment);
    await until('a write is let through', async () => assert.deepEqual(await writer.marks(), {}));
    const manifests = `hookline manifests --cluster guarded --project '${project.dir}'`;
    await shell(world, `${manifests} | kubectl apply --server-side --force-conflicts --field-manager hookline -f -`);
    await until('writes are denied again', () => assert.rejects(writer.configMap(), /catch-all says no/));
  });
  await step('a deploy replaces it with one that allows them', async () => {
    await project.setCatchAll('allow');
    // It needs new roles in the cluster, which the old hook would deny.
    await project.setHandler('newcomer');
    await deployment.deploy();
    await untilOldPodsEnd(deployment);
    assert.match((await writer.configMap()).warnings ?? '', /catch-all has seen this/);
  });
  await step('the control plane, the node and every Pod are killed, and all comes back by itself', async () => {
    await expectRecovery(deployment, writer);
    await deployment.traffic.add('after-the-outage');
    await deployment.traffic.handled('newcomer');
    await expectHealthy(deployment);
  });
  // A deploy does not wait for the workers that it deletes, so they can lose that right while they drain.
  await step("IAM has refused nothing but a deleted worker's last metrics", () =>
    expectLeastRights(deployment, /-Fn(First|Second).* cloudwatch:PutMetricData /),
  );
  await step('no write fails during cdk destroy, which leaves no registration', async () => {
    assert.notDeepEqual(await registrations(deployment), []);
    await withoutFailure([() => writer.configMap()], () => expectCleanDestroy(deployment));
    assert.deepEqual(await registrations(deployment), []);
    assert.deepEqual(await writer.marks(), {});
  });
}
