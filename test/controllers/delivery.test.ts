import { afterAll, beforeEach, expect, test } from 'vitest';
import { openBucket } from '../../core/aws/bucket.ts';
import { runCli } from '../cli/run-cli.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject } from '../support/project.ts';
import { conditionOf, CONFIG_MAP, objectOf, SECRET } from './support.ts';

const controller = (spec = '') => `
  import { setTimeout as sleep } from 'node:timers/promises';
  import { defineController, defineResource } from 'hookline';
  import * as z from 'zod';

  const Job = defineResource({
    apiVersion: 'example.com/v1',
    kind: 'Chore',
    spec: z.object({
      step: z.int().default(0), children: z.array(z.string()).default([]), secret: z.string().optional(),
      fail: z.string().optional(), ms: z.int().default(0), after: z.string().optional(), result: z.unknown().optional(), ${spec}
    }),
    status: z.object({ step: z.int(), time: z.number() }),
  });
  export default defineController({
    for: Job,
    labels: '!ignored',
    owns: [{ apiVersion: 'v1', kind: 'ConfigMap' }],
    references: [{ apiVersion: 'v1', kind: 'Secret', names: '.spec.secret' }],
    retry: { attempts: 3, firstDelay: '1h' },
    async reconcile({ metadata, spec }, { kube, log, record, attempt }) {
      log.info('reconciling', { name: metadata.name, step: spec.step, number: attempt });
      const secret = spec.secret && (await kube.get({ apiVersion: 'v1', kind: 'Secret', namespace: 'default', name: spec.secret }));
      await sleep(spec.ms);
      if (spec.fail) {
        record('Failing', spec.fail, 'Warning');
        throw new Error(spec.fail + (secret ? atob(secret.data.password) : ''));
      }
      const children = spec.children.map((name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name } }));
      return spec.result ?? { children, status: { step: spec.step, time: Date.now() }, requeueAfter: spec.after };
    },
    finalize({ metadata, spec }, { log }) {
      log.info('finalizing', { name: metadata.name });
      if (spec.fail) throw new Error(spec.fail);
    },
  });`;

const FILE = 'functions/chores.ts';
const stateDir = (await createProject()).dir;
const rig = await startTestPipeline({ [FILE]: controller() }, { stateDir });
const { kube, logs, runs, pipeline } = rig;
const CHORE = { apiVersion: 'example.com/v1', kind: 'Chore' };
const chore = (name, spec = {}, metadata = {}) => objectOf(CHORE, name, { spec, metadata });
const settle = () => rig.settle({ retries: 'leave' });
const calls = (name) => logs.filter((line) => line.name === name && /^(reconciling|finalizing)$/.test(line.msg));
const runsOf = (name) => runs.filter(({ subject }) => subject === `Chore/default/${name}`);
const lettersOf = async (name) =>
  (await rig.deadLetters()).filter(({ event }) => event.subject === `Chore/default/${name}`);

async function applied(object) {
  const stored = await kube.apply(object);
  await settle();
  return stored;
}

beforeEach(settle);
afterAll(() => rig.stop());

test('a new object takes one run, although its finalizer and a status that never repeats are written', async () => {
  await applied(chore('plain'));
  expect(calls('plain')).toHaveLength(1);
  expect((await kube.get(chore('plain'))).metadata.finalizers).toHaveLength(1);
});

test('quick changes merge, and the last state gets one run or two', async () => {
  await applied(chore('busy', { ms: 200 }));
  const began = Date.now();
  for (let step = 1; step <= 200; step++) await kube.patch(chore('busy'), { spec: { step } });
  const runsThatFit = (Date.now() - began) / 200;
  await settle();
  expect((await kube.get(chore('busy'))).status.step).toBe(200);
  expect(calls('busy').filter(({ step }) => step === 200).length).toBeLessThanOrEqual(2);
  expect(runsOf('busy').length).toBeLessThanOrEqual(runsThatFit + 5);
});

test('children that are no longer listed go, but not a clone of one', async () => {
  await applied(chore('parent', { children: ['kept', 'dropped'] }));
  const { labels } = (await kube.get(objectOf(CONFIG_MAP, 'dropped'))).metadata;
  await kube.create(objectOf(CONFIG_MAP, 'clone', { metadata: { labels } }));
  await applied(chore('parent', { children: ['kept'] }));
  expect((await kube.list({ ...CONFIG_MAP, labels })).map(({ metadata }) => metadata.name)).toEqual(['clone', 'kept']);

  await applied(chore('parent', { result: { children: [await kube.get(objectOf(CONFIG_MAP, 'kept'))] } }));
  expect(conditionOf(await kube.get(chore('parent'))).status).toBe('True');
  await applied(chore('parent', { result: { conditions: [] } }));
  expect(await kube.get(objectOf(CONFIG_MAP, 'kept'))).toBeDefined();
});

test("a fix does not wait for the failed run's retry, which is an hour away", async () => {
  await applied(chore('broken', { fail: 'no luck' }));
  expect(runsOf('broken')).toMatchObject([{ outcome: 'retry', attempt: 1, isRetriedByTimer: true }]);
  expect(conditionOf(await kube.get(chore('broken')))).toMatchObject({ status: 'False', message: 'no luck' });
  await applied(chore('broken'));
  expect(runsOf('broken')).toMatchObject([{}, { outcome: 'done', attempt: 1 }]);
  expect(conditionOf(await kube.get(chore('broken'))).status).toBe('True');
});

test('an object that keeps failing is dead-lettered once, and shows no value of a Secret anywhere', async () => {
  const password = 'a-password-to-hide';
  await kube.apply(objectOf(SECRET, 'login', { stringData: { password: 'an-earlier-password' } }));
  // As `kubectl apply` does. The watcher gets this copy with the metadata.
  const lastApplied = JSON.stringify(objectOf(SECRET, 'login', { stringData: { password } }));
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': lastApplied };
  await kube.patch(objectOf(SECRET, 'login'), { metadata: { annotations }, stringData: { password } });
  await settle();
  const { metadata } = await kube.apply(chore('hopeless', { fail: 'refused: ', secret: 'login' }));
  await rig.settle();
  await kube.patch(objectOf(SECRET, 'login'), { metadata: { labels: { touched: 'yes' } } });
  await rig.settle();
  expect(runsOf('hopeless').map(({ outcome, attempt }) => `${outcome} ${attempt}`)).toEqual([
    'retry 1',
    'retry 2',
    'deadLetter 3',
    'retry 4',
  ]);
  expect(await lettersOf('hopeless')).toMatchObject([{ failure: { attempts: 3 } }]);
  const events = await kube.list({ apiVersion: 'v1', kind: 'Event', fields: { 'involvedObject.uid': metadata.uid } });
  expect(events).toMatchObject([{ reason: 'Failing', type: 'Warning', count: 4 }]);

  const bucket = openBucket(pipeline.state.bucket, pipeline.aws.s3);
  const stored = async () => (await Promise.all((await bucket.list('')).map((key) => bucket.read(key)))).join();
  await expect.poll(stored).toContain(metadata.uid);
  const everything = JSON.stringify([
    await stored(),
    rig.lines,
    await rig.deadLetters(),
    await kube.get(chore('hopeless')),
  ]);
  for (const form of [password, btoa(password)]) expect(everything).not.toContain(form);
  await applied(chore('hopeless'));
});

test("a Secret's value is masked in a condition that reconcile returns", async () => {
  const password = 'a-password-in-a-message';
  await applied(objectOf(SECRET, 'quoted', { stringData: { password } }));
  const conditions = [{ type: 'Ready', status: 'False', message: `${password} was refused` }];
  await applied(chore('talkative', { secret: 'quoted', result: { conditions } }));
  expect(conditionOf(await kube.get(chore('talkative'))).message).toBe('*** was refused');
});

test.each([
  [
    'stray',
    { children: [{ ...SECRET, metadata: { name: 'a' } }] },
    "children.0.kind: Secret is not in owns: add { apiVersion: 'v1', kind: 'Secret' } to it",
  ],
  [
    'abroad',
    { children: [{ ...CONFIG_MAP, metadata: { name: 'a', namespace: 'kube-system' } }] },
    'children.0.metadata.namespace: an owner in default cannot have a child in kube-system: leave the namespace out',
  ],
  ['misspelt', { status: { step: 1, time: 1, stpe: 1 } }, 'wrong: unknown field "status.stpe": check its spelling'],
  [
    'twice',
    { children: [objectOf(CONFIG_MAP, 'a'), objectOf(CONFIG_MAP, 'a')] },
    'children.1: ConfigMap/default/a is listed twice',
  ],
])('the result of %s is dead-lettered at once, with its field and the fix', async (name, result, message) => {
  await applied(chore(name, { result }));
  expect(await lettersOf(name)).toMatchObject([
    { failure: { attempts: 1, error: { message: expect.stringContaining(message) } } },
  ]);
  expect(conditionOf(await kube.get(chore(name))).message).toContain(message);
  await applied(chore(name));
});

test('a permanent failure gets one dead letter, however often something else wakes its object', async () => {
  await applied(chore('refused', { secret: 'noisy', result: { requeueAfter: 0 } }));
  await applied(objectOf(SECRET, 'noisy'));
  expect(runsOf('refused').map(({ outcome }) => outcome)).toEqual(['deadLetter', 'allowedFailure']);
  const metrics = await (await fetch(`${pipeline.state.watcherUrl}/metrics`)).text();
  expect(metrics).toMatch(/^hookline_controller_failing\{.*"chores"\} 1$/m);
  await applied(chore('refused'));
});

test('finalize runs after a reconcile that is under way, and nothing follows it', async () => {
  await kube.apply(chore('leaving', { ms: 500, after: '1s' }));
  await expect.poll(() => calls('leaving')).not.toEqual([]);
  await kube.delete(chore('leaving'));
  await settle();
  expect(await kube.get(chore('leaving'))).toBeUndefined();
  expect(
    calls('leaving')
      .map(({ msg }) => msg)
      .join(),
  ).toMatch(/^(reconciling,)+finalizing$/);
});

test('a change wakes a failing finalize, whose dead letter alone stands for the finalizer', async () => {
  await kube.apply(chore('stuck', { fail: 'no luck' }));
  await rig.settle();
  await kube.delete(chore('stuck'));
  await rig.settle();
  expect((await lettersOf('stuck')).map(({ failure }) => failure.isFinalizing)).toEqual([undefined, true]);
  await kube.patch(chore('stuck'), { spec: { fail: null } });
  await settle();
  expect(await kube.get(chore('stuck'))).toBeUndefined();
});

test('an object that leaves the selectors is finalized and released', async () => {
  await applied(chore('unwanted'));
  await applied(chore('unwanted', {}, { labels: { ignored: 'yes' } }));
  expect(calls('unwanted').map(({ msg }) => msg)).toEqual(['reconciling', 'finalizing']);
  expect((await kube.get(chore('unwanted'))).metadata.finalizers).toBeUndefined();
});

test('a timer fires by itself, and is no attempt', async () => {
  await kube.apply(chore('ticking', { after: '1s' }));
  await expect.poll(() => calls('ticking').length).toBeGreaterThanOrEqual(3);
  await applied(chore('ticking'));
  expect(calls('ticking').filter(({ number }) => number !== 1)).toEqual([]);
});

test('hookline run wakes every object, and hookline status counts the timers', async () => {
  const hookline = async (...words) => (await runCli([...words, '--state', stateDir])).stdout;
  await applied(chore('later', { after: '1h' }));
  expect(await hookline('run', 'chores')).toContain('chores will reconcile each of its objects');
  await settle();
  expect(calls('later')).toHaveLength(2);
  await expect.poll(() => hookline('status')).toMatch(/^CONTROLLER +OBJECTS +TIMERS +FAILING\nchores +\d+ +1 +0$/m);
});

test('a deploy reconciles every object, and is refused if the new CRD would strand one', async () => {
  await applied(chore('lasting', { step: 7 }));
  await expect(rig.update({ [FILE]: controller('owner: z.string()') })).rejects.toThrow(
    /chores.example.com: The new schema does not fit stored objects \(Chore\/default\/\w+: spec must have required property 'owner'/,
  );
  await rig.update({ [FILE]: controller("owner: z.string().default('nobody')") });
  await settle();
  expect(calls('lasting').length).toBeGreaterThan(1);
  expect((await kube.get(chore('lasting'))).spec.owner).toBe('nobody');
});
