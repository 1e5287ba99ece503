// The commands for the person on call, against one dev.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { runCli, startCli } from '../cli/run-cli.ts';
import { hookProject } from '../hooks/support.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject } from '../support/project.ts';
import { hookline } from './support.ts';

const FILES = {
  'functions/copy.ts': `
    import { defineHandler, retryAfter } from 'hookline';
    const map = { apiVersion: 'v1', kind: 'ConfigMap' };
    export default defineHandler({
      on: { maps: { watch: map, labels: 'copy', changes: '.data.step' } },
      rules: [{ apiGroups: [''], resources: ['configmaps', 'secrets'], verbs: ['get', 'create', 'patch', 'delete'] }],
      retry: { attempts: 5, firstDelay: '1h', maxDelay: '1h' },
      async run({ type, data: { ref, object } }, { kube, log }) {
        log.info('saw', { name: ref.name, type, step: object?.data?.step, note: object?.data?.note });
        const { fail, copies = 0 } = (await kube.get(ref))?.data ?? {};
        if (fail === 'later') return retryAfter(3600, 'not yet');
        if (fail) throw new Error(fail);
        const secret = (name) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'default', name } });
        for (let copy = 0; copy < copies; copy++)
          await kube.apply({ ...secret(ref.name + '-' + copy), stringData: { 'db.password': 'correct-horse' } });
        if (copies > 0) await kube.delete(secret(ref.name + '-0'));
      },
    });`,
  'functions/welcome.ts': `
    import { defineHandler } from 'hookline';
    const on = { maps: { watch: { apiVersion: 'v1', kind: 'ConfigMap' }, labels: 'welcome', events: ['added'] } };
    export default defineHandler({ on, run() {} });`,
  'functions/accounts.ts': `
    import { defineController } from 'hookline';
    const map = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'default' };
    export default defineController({
      for: { apiVersion: 'v1', kind: 'ServiceAccount' },
      labels: 'managed',
      rules: [{ apiGroups: [''], resources: ['configmaps'], verbs: ['get'] }],
      retry: { attempts: 5, firstDelay: '1h', maxDelay: '1h' },
      async reconcile({ metadata: { name, labels } }, { kube }) {
        if (labels.managed === 'needy' && !(await kube.get({ ...map, name }))) throw new Error(name + ' has no map');
      },
    });`,
  ...Object.fromEntries(
    ['first', 'second'].map((name) => [
      `hooks/${name}.sh`,
      `#!/bin/bash
      if [ "$1" = --config ]; then
        echo '{"configVersion":"v1","kubernetes":[{"kind":"svc","executeHookOnSynchronization":false,"labelSelector":{"matchLabels":{"seen":"yes"}}}]}'
      else
        echo "${name} ran"
      fi`,
    ]),
  ),
};

let dev, project, stateDir;
const run = (...args: string[]) => hookline(...args, '--state', stateDir);
const retries = async (object: string) => (await run('retries', 'list', '--object', object, '--json')).json;
const runsOf = (name: string) => dev.runs.filter(({ subject }) => subject?.endsWith(`/${name}`));
const outcomes = (name: string) => runsOf(name).map(({ outcome }) => outcome);
const object = (kind: string, name: string, labels = {}, namespace = 'default') => ({
  apiVersion: 'v1',
  kind,
  metadata: { name, namespace, labels },
});
const map = (name: string, data = {}, namespace = 'default') => ({
  ...object('ConfigMap', name, { copy: 'yes' }, namespace),
  data,
});

beforeAll(async () => {
  ({ dir: stateDir } = await createProject());
  project = await hookProject(FILES);
  dev = await startTestPipeline({}, { stateDir, projectDir: project.dir });
});
afterAll(() => dev?.stop());

test('a retry is listed with its error, and runs at once on request', async () => {
  await dev.kube.create(map('stuck', { fail: 'the ledger is locked' }));
  const listed = { hook: 'copy', object: 'ConfigMap/default/stuck', maxAttempts: 5, state: 'failed' };
  await expect.poll(() => retries('stuck')).toMatchObject([{ ...listed, attempts: 1 }]);
  const [{ id }] = await retries('stuck');
  expect((await run('retries', 'list', '--error', 'LEDGER')).stdout).toMatch(
    /^\w{8} +\d+s +copy +added +ConfigMap\/default\/stuck +1\/5 +in \d+m +the ledger is locked$/m,
  );
  expect((await run('retries', 'list', '--hook', 'cpy')).stderr).toContain('Did you mean copy?');
  expect((await run('retries', 'now')).stderr).toContain('Say what to retry');

  expect((await run('retries', 'now', id.slice(0, 8), '--json')).json).toEqual({ retried: [id], failed: [] });
  await expect.poll(() => retries('stuck')).toMatchObject([{ ...listed, id, attempts: 2, failures: 2 }]);
  await dev.kube.patch(map('stuck'), { data: { fail: null } });
  await run('retries', 'now', '--object', 'default/stuck');
  await expect.poll(() => outcomes('stuck')).toEqual(['retry', 'retry', 'done']);
  expect(await retries('stuck')).toEqual([]);
});

test('a cancelled retry is a dead letter with its last error, and frees its lane', async () => {
  await dev.kube.create(map('hopeless', { fail: 'later' }));
  await expect.poll(() => retries('hopeless')).toMatchObject([{ state: 'requested', failures: 0 }]);
  await dev.kube.patch(map('hopeless'), { data: { fail: null, step: '2' } });

  expect(await run('retries', 'cancel', '--object', 'hopeless')).toMatchObject({ code: 0, stderr: '' });
  expect((await run('dlq', 'list', '--object', 'hopeless', '--json')).json).toMatchObject([
    { cause: 'cancelled', attempts: 1, error: { message: 'not yet' } },
  ]);
  await expect.poll(() => outcomes('hopeless')).toEqual(['retry', 'deadLetter', 'done']);
  expect(dev.logs.filter(({ msg, name }) => msg === 'saw' && name === 'hopeless')).toHaveLength(2);
});

test("a controller's retries are run and cancelled too, and go with a fix or a deletion", async () => {
  const names = ['retried', 'cancelled', 'fixed', 'removed'];
  const account = (name: string) => object('ServiceAccount', name, { managed: 'needy' });
  for (const name of names) await dev.kube.create(account(name));
  const waiting = async () =>
    (await run('retries', 'list', '--hook', 'accounts', '--json')).json.map(({ object }) => object);
  await expect.poll(waiting).toHaveLength(4);

  // A change brings new attempts, but the failure is as old as it was.
  const [before] = await retries('retried');
  await dev.kube.patch(account('retried'), { metadata: { labels: { touched: 'yes' } } });
  await expect
    .poll(() => retries('retried'))
    .toMatchObject([{ id: before.id, time: before.time, failures: 2, attempts: 1 }]);

  await dev.kube.create(object('ConfigMap', 'retried'));
  await run('retries', 'now', '--object', 'ServiceAccount/retried');
  await dev.kube.patch(account('fixed'), { metadata: { labels: { managed: 'content' } } });
  await dev.kube.delete(account('removed'));
  await expect.poll(waiting).toEqual(['ServiceAccount/default/cancelled']);
  expect(outcomes('retried').at(-1)).toBe('done');

  expect((await run('retries', 'cancel', '--hook', 'accounts')).stdout).toBe(
    '1 event cancelled. hookline dlq list shows the dead letters.\n',
  );
  expect((await run('dlq', 'list', '--hook', 'accounts', '--json')).json).toMatchObject([
    { cause: 'cancelled', attempts: 1, error: { message: 'cancelled has no map' } },
  ]);
});

test('a pause holds new events and retries through a deploy, costs no attempt, and spares other hooks', async () => {
  await dev.kube.create(map('earlier', { fail: 'once' }));
  await expect.poll(() => retries('earlier')).toHaveLength(1);
  expect(
    await Promise.all([run('pause', 'copy'), runCli(['pause', 'hooks/first.sh', '--state', stateDir])]),
  ).toMatchObject([
    { code: 0, stdout: expect.stringContaining('copy is paused') },
    { code: 0, stdout: expect.stringContaining('first.sh is paused') },
  ]);
  await project.write({ 'functions/copy.ts': `${FILES['functions/copy.ts']}\nconsole.debug('second version');` });
  await dev.update({});

  await dev.kube.create(map('held', { step: '1' }));
  await dev.kube.patch(map('held'), { data: { step: '2' } });
  await dev.kube.create({ ...object('Service', 'web', { seen: 'yes' }), spec: { ports: [{ port: 80 }] } });
  expect((await run('retries', 'now', '--object', 'earlier')).stderr).toContain('Run hookline resume copy');
  expect((await run('run', 'copy', '--object', 'default/earlier')).stderr).toContain('copy is paused');
  await expect.poll(() => runsOf('web')).toMatchObject([{ hook: 'second.sh', outcome: 'done' }]);
  const held = async () =>
    Object.fromEntries(
      (await run('status', '--json')).json.queues.map((queue) => [queue.function, queue.waiting + queue.inFlight]),
    );
  await expect.poll(held).toMatchObject({ copy: 4, hooks: 1 });
  const { code, stdout } = await run('status');
  expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringMatching(/^paused +copy, first.sh$/m) });
  expect([outcomes('held'), runsOf('web').length]).toEqual([[], 1]);

  expect((await run('resume', 'copy')).stdout).toBe('copy runs again, with the events that waited in 1 lane.\n');
  await expect.poll(() => runsOf('held')).toMatchObject([{ attempt: 1 }, { attempt: 1 }]);
  expect(dev.logs.filter(({ name }) => name === 'held').map(({ step }) => step)).toEqual(['1', '2']);
  expect((await run('resume', 'hooks', '--json')).json).toMatchObject({ resumed: [{ hook: 'first.sh' }], released: 1 });
  await expect.poll(() => runsOf('web')).toMatchObject([{}, { hook: 'first.sh', outcome: 'done', attempt: 1 }]);
  expect((await run('status', '--json')).json.paused).toEqual([]);
});

test('run --object runs on the current state, and never takes a wrong name for a deletion', async () => {
  await dev.kube.create(map('now'));
  await dev.kube.create(object('ServiceAccount', 'now-too', { managed: 'content' }));
  await dev.kube.create(object('ConfigMap', 'unlabelled'));
  await expect.poll(() => [outcomes('now'), outcomes('now-too')]).toEqual([['done'], ['done']]);
  // The binding's `changes` does not see this.
  await dev.kube.patch(map('now'), { data: { note: 'fresh' } });

  for (const name of ['cm/default/now', 'default/gone', 'default/unlabelled'])
    await run('run', 'copy', '--object', name);
  await expect.poll(() => dev.logs.filter(({ note }) => note)).toMatchObject([{ note: 'fresh', type: /modified$/ }]);
  await expect.poll(() => runsOf('gone')).toMatchObject([{ outcome: 'skipped', reason: 'There is no such object' }]);
  await expect.poll(() => runsOf('unlabelled')).toMatchObject([{ reason: 'The binding does not select the object' }]);
  expect((await run('run', 'copy', '--object', 'Pod/default/now')).stderr).toContain('no Pod, but only ConfigMap');

  // A name alone is looked up in the checkpoint.
  await expect.poll(async () => (await run('run', 'accounts', '--object', 'now-too')).code).toBe(0);
  await expect.poll(() => outcomes('now-too')).toEqual(['done', 'skipped', 'done']);
  expect((await run('run', 'copy', '--object', 'gone')).stderr).toContain('selects no object called gone');
});

test('run --object gives a binding that takes no modifications an addition', async () => {
  await dev.kube.create(object('ConfigMap', 'guest', { welcome: 'yes' }));
  await run('run', 'welcome', '--object', 'default/guest');
  await expect.poll(() => outcomes('guest')).toEqual(['done', 'done']);
});

test('history says which run wrote which fields, and holds no value', async () => {
  await dev.kube.create(map('source', { copies: '60' }));
  await expect.poll(() => outcomes('source')).toEqual(['done']);
  const history = async (name: string) => (await run('history', name, '--json')).json;
  const cause = { hook: 'copy', object: 'ConfigMap/default/source', attempt: 1, outcome: 'done' };
  const applied = (name: string) => ({
    verb: 'apply',
    object: `Secret/default/${name}`,
    fields: ['stringData["db.password"]'],
  });

  expect(await history('cm/source')).toMatchObject([{ ...cause, writes: { length: 61 } }]);
  expect(await history('secrets/default/source-59')).toMatchObject([{ ...cause, writes: [applied('source-59')] }]);
  expect((await run('history', 'secret/source-0')).stdout.split('\n').slice(1)).toEqual([
    expect.stringMatching(/^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d +copy.maps +added ConfigMap\/default\/source +1 +done$/),
    '  apply Secret/default/source-0: stringData["db.password"]',
    '  delete Secret/default/source-0',
    '',
  ]);
  expect(JSON.stringify(dev.logs)).not.toContain('correct-horse');
  expect(await history('Secret/source')).toEqual([]);
});

test('logs chooses by hook, object and time, and follows', async () => {
  await dev.kube.create(map('logged', { step: '\u001b[2Jone' }));
  await expect.poll(() => outcomes('logged')).toEqual(['done']);
  const { stdout } = await run('logs', 'copy', '--object', 'logged');
  expect(stdout.trimEnd().split('\n')).toEqual([
    expect.stringMatching(/^\d{4}-.* info +copy: saw name=logged .*one$/),
    expect.stringMatching(/ done +copy.maps added ConfigMap\/default\/logged/),
  ]);
  expect(stdout).not.toContain('\u001b');
  expect(await run('logs', 'accounts', '--object', 'logged')).toMatchObject({ code: 0, stdout: '' });
  expect((await run('logs', 'cpy')).stderr).toContain('Did you mean copy?');

  const following = startCli(['logs', '-f', '--json', '--object', 'logged', '--state', stateDir]);
  const steps = () => following.output.stdout.split('\n').flatMap((line) => (line && JSON.parse(line).step) || []);
  await expect.poll(steps).toHaveLength(1);
  await dev.kube.patch(map('logged'), { data: { step: 'two' } });
  await expect.poll(steps).toEqual(['\u001b[2Jone', 'two']);
  following.pressCtrlC();
  expect((await following.ended).stderr).toBe('');
});
