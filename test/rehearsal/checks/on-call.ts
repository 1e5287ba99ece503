import assert from 'node:assert/strict';
import type { Deployment } from '../deployment.ts';
import type { Step } from '../steps.ts';
import { until } from '../until.ts';
import { expectHealthy, report } from './operating.ts';

/** The commands for the person on call, on a handler in Lambda and on one in a worker. */
export async function onCallSteps(
  deployment: Deployment,
  step: Step,
  { lambda, worker }: { readonly lambda: string; readonly worker: string },
): Promise<void> {
  const { traffic, project } = deployment;
  const both = [lambda, worker];
  const json = async (...args: string[]) => (await report(deployment, ...args)).json;
  const waitingHooks = async () => (await json('retries', 'list')).map(({ hook }) => hook).sort();

  await step('hookline logs and history tell what was done for an object, and by whom', async () => {
    await until('both runs are in the history', async () => {
      const runs = await json('history', `ConfigMap/${traffic.namespace}/first`);
      for (const name of both) {
        const [write] = runs.find(({ hook }) => hook === name).writes;
        assert.equal(write.object, `ConfigMap/${traffic.namespace}/${name}.items.first`);
        assert.ok(write.fields.includes('data.item'));
      }
    });
    assert.deepEqual((await json('history', `${worker}.items.first`))[0].hook, worker);
    assert.match(await deployment.hookline('logs', lambda, '--object=first'), / done +\S+ added ConfigMap/);
  });
  await step('hookline retries runs one waiting event now, and cancels another', async () => {
    await traffic.add('sleepy', { sleep: lambda });
    await traffic.add('hopeless', { sleep: worker });
    await until('both wait', async () => assert.deepEqual(await waitingHooks(), both.toSorted()));
    for (const item of ['sleepy', 'hopeless']) await traffic.withdrawOrders(item);
    await deployment.hookline('retries', 'now', '--object=sleepy');
    await traffic.handled(lambda);
    await deployment.hookline('retries', 'cancel', '--all');
    assert.equal((await json('dlq', 'list'))[0].cause, 'cancelled');
    await deployment.hookline('dlq', 'drop', '--all', '--yes');
  });
  await step('hookline run --object handles the item whose event was dropped', async () => {
    assert.ok(!(await traffic.receipts(worker)).has('hopeless'));
    await deployment.hookline('run', worker, '--object=hopeless');
    await traffic.handled(worker);
  });
  await step('a pause outlasts a deploy, and its events run on the new code after hookline resume', async () => {
    await Promise.all(both.map((name) => deployment.hookline('pause', name)));
    await traffic.add('held');
    await project.setHandler(lambda, { version: '2' });
    await project.setHandler(worker, { version: '2', runOn: 'cluster' });
    await deployment.deploy();
    assert.deepEqual((await json('status')).paused.map((pause) => pause.function).sort(), both.toSorted());
    for (const name of both) assert.ok(!(await traffic.receipts(name)).has('held'), `${name} ran`);
    for (const name of both) await deployment.hookline('resume', name);
    for (const name of both) assert.equal((await traffic.handled(name)).version, '2');
    await expectHealthy(deployment);
  });
}
