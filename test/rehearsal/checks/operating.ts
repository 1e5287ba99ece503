import assert from 'node:assert/strict';
import type { Deployment } from '../deployment.ts';
import type { Step } from '../steps.ts';
import { expectDeadLetters } from './queues.ts';

/** What a command prints with `--json`, whatever its exit code. */
export async function report(deployment: Deployment, ...args: string[]) {
  const { succeeded, output } = await deployment.tryHookline(...args, '--json');
  return { succeeded, json: JSON.parse(output) };
}

export async function deadLetteredObjects(deployment: Deployment): Promise<string[]> {
  const { json } = await report(deployment, 'dlq', 'list');
  return json.map(({ hook, object }: Record<string, string>) => `${hook}: ${object!.split('/').at(-1)}`);
}

export async function expectHealthy(deployment: Deployment): Promise<void> {
  await deployment.hookline('status', '--wait', '--timeout=4m');
}

/** Of doctor's checks, those of `passing` pass, and only those of `failing` fail. */
export async function expectDoctor(
  deployment: Deployment,
  { passing, failing = [] }: { readonly passing: readonly string[]; readonly failing?: readonly string[] },
  ...flags: string[]
): Promise<void> {
  const { succeeded, json } = await report(deployment, 'doctor', ...flags);
  const findings: { check: string; status: string }[] = json.findings;
  const checks = (wanted: string): string[] =>
    findings.flatMap(({ check, status }) => (status === wanted ? check : []));
  const shown = JSON.stringify(
    findings.filter(({ status }) => status !== 'ok'),
    undefined,
    2,
  );
  assert.deepEqual(checks('failed'), failing, shown);
  for (const check of passing) assert.ok(checks('ok').includes(check), `${check} did not pass: ${shown}`);
  assert.equal(succeeded, failing.length === 0);
}

/** An operator's way from a failing event to its repair. */
export async function deadLetterSteps(deployment: Deployment, step: Step, handler: string): Promise<void> {
  const { traffic } = deployment;
  await step('a failing event reaches the dead-letter queue', async () => {
    await traffic.add('poison', { fail: handler });
    await expectDeadLetters(deployment, 1);
    assert.deepEqual(await deadLetteredObjects(deployment), [`${handler}: poison`]);
  });
  await step('hookline status reports it', async () => {
    const { succeeded, json } = await report(deployment, 'status');
    assert.deepEqual(
      json.problems.map(({ code }: { code: string }) => code),
      ['dead-letters'],
    );
    assert.ok(!succeeded, 'It exited with 0');
  });
  await step('hookline dlq redrive gets it handled, and the status is healthy', async () => {
    await traffic.withdrawOrders('poison');
    assert.ok(!(await traffic.receipts(handler)).has('poison'));
    await deployment.hookline('dlq', 'redrive', '--all');
    await traffic.handled(handler);
    await expectHealthy(deployment);
  });
}
