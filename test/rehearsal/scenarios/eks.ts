import {
  CONTROLLER_STEP,
  expectCensus,
  expectController,
  expectFromLambda,
  expectFromWorker,
  expectHookWithJq,
} from '../checks/functions.ts';
import { onCallSteps } from '../checks/on-call.ts';
import { deadLetterSteps, expectDoctor } from '../checks/operating.ts';
import { expectNoFailedProbe, expectReadyPods } from '../checks/pods.ts';
import { expectDeadLetters } from '../checks/queues.ts';
import { expectCleanDestroy } from '../checks/removal.ts';
import { expectLeastRights, expectNoAdministrator } from '../checks/rights.ts';
import { Deployment } from '../deployment.ts';
import type { Step } from '../steps.ts';
import type { World } from '../world.ts';

/** As long as a function's name may be. */
export const LONG_NAME = 'a-handler-with-the-longest-name-possible';

/** The README's first deploy, with one function of each kind. */
export async function eks(world: World, step: Step): Promise<void> {
  const deployment = await Deployment.prepare(world, 'my-cluster');
  const { project, traffic } = deployment;
  await project.setHandler(LONG_NAME);
  await project.addController();
  await project.setHandler('inside', { runOn: 'cluster' });
  await project.addHookAndModule();

  await step('cdk deploy, after which the Pods are ready', async () => {
    await deployment.deploy();
    await expectReadyPods(deployment, 'watcher', 2);
    await expectReadyPods(deployment, 'worker', 1);
    await expectNoFailedProbe(deployment);
    await expectDeadLetters(deployment, 0);
  });
  await step('the installer is no longer an administrator', () => expectNoAdministrator(deployment));
  await step("a handler changes the cluster from Lambda's runtime", async () => {
    await expectCensus(deployment, 0);
    await traffic.add('first', {}, 'sample');
    expectFromLambda(await traffic.handled(LONG_NAME));
  });
  await step('so does a Bash hook, with the real jq and kubectl', () => expectHookWithJq(deployment, 'first'));
  await step('so does a module, with Helm', () => expectCensus(deployment, 1));
  await step("so does a handler with runOn: 'cluster', from its Pod", async () => {
    await expectFromWorker(deployment, await traffic.handled('inside'));
  });
  await step(CONTROLLER_STEP, () => expectController(deployment));
  await deadLetterSteps(deployment, step, LONG_NAME);
  await onCallSteps(deployment, step, { lambda: LONG_NAME, worker: 'inside' });
  await step('hookline doctor finds no fault', () =>
    expectDoctor(deployment, {
      passing: ['stack', 'access-entries', 'pod-identity-associations', 'concurrency', 'rbac', 'pods'],
    }),
  );
  await step('IAM has allowed each of its calls, and refuses other senders', () => expectLeastRights(deployment));
  await step('cdk destroy empties the cluster, and keeps the queues and the bucket', () =>
    expectCleanDestroy(deployment),
  );
}
