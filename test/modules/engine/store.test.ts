import { delimiter, dirname } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Queue } from 'aws-cdk-lib/aws-sqs';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { ensureHelm } from '../../../local/programs/helm.ts';
import { EventType } from '../../../core/contract/event.ts';
import { fieldManagerOf } from '../../../core/contract/field-manager.ts';
import { functionRevision } from '../../../core/contract/function-revision.ts';
import type { Credentials } from '../../../core/kube/credentials.ts';
import { kubeconfigFileCredentials } from '../../../core/kube/kubeconfig.ts';
import { hasConverged } from '../../../engines/addons/common/status.ts';
import { modulesAlarm } from '../../../infra/constructs/monitoring/alarms.ts';
import { dashboardWidgets } from '../../../infra/constructs/monitoring/dashboard.ts';
import { Delivery } from '../../../runtime/delivery.ts';
import { gatherFacts } from '../../../engines/addons/run/facts.ts';
import { acquireLease } from '../../../engines/addons/run/lease.ts';
import { StoredRecord } from '../../../engines/addons/run/records.ts';
import { ScopeState } from '../../../engines/addons/run/scope-state.ts';
import { SecretMask } from '../../../core/lib/secret-mask.ts';
import type { Services } from '../../../runtime/services/services.ts';
import { lastWriterOf } from '../../../watcher/publish/last-writer.ts';
import { metricsInLog, metricsNamedBy } from '../../operate/metric-names.ts';
import { startTestCluster, type TestCluster } from '../../support/cluster.ts';
import { build, moduleFunction, removeWorkspaces, type Built } from './rig.ts';
import { hook, projectOf, role } from './support.ts';

const NEW_PASSWORD = `password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')`;
const add = (path: string, value: string) => `echo '{"op":"add","path":"${path}","value":'${value}'}'`;
const schemaWith = (field: string) =>
  `type: object\nproperties:\n  ${field}: { type: string }\n  debug: { type: boolean }\n  ports: { type: array }\n`;

const FILES = {
  'modules/vault/hooks/generate': hook(
    { beforeHelm: 1 },
    `grep -q password "$CONFIG_VALUES_PATH" && exit
${NEW_PASSWORD}
${add('/vault/password', '\\"$password\\"')} > "$CONFIG_VALUES_JSON_PATCH_PATH"
${add('/vault/copy', '\\"$password\\"')} > "$VALUES_JSON_PATCH_PATH"
cat > "$KUBERNETES_PATCH_PATH" <<END
operation: Create
object:
  apiVersion: v1
  kind: Secret
  metadata: { name: vault, namespace: $ADDON_OPERATOR_NAMESPACE }
  stringData: { password: "$password" }
END`,
  ),
  'modules/db/values.yaml': 'db: { debug: true, ports: [80] }\n',
  'modules/db/openapi/values.yaml': schemaWith('password'),
  'modules/db/hooks/start': hook(
    { onStartup: 1 },
    `echo '{"op":"remove","path":"/db/debug"}' > "$VALUES_JSON_PATCH_PATH"
${add('/db/ports/-', '443')} >> "$VALUES_JSON_PATCH_PATH"
field=$(grep -o 'password\\|token' "$MODULES_DIR/db/openapi/values.yaml")
grep -q $field "$VALUES_PATH" && exit
${NEW_PASSWORD}
echo "made $password"
${add(`/db/'$field'`, '\\"$password\\"')} >> "$VALUES_JSON_PATCH_PATH"`,
  ),
  'modules/db/templates/secret.yaml': `apiVersion: v1
kind: Secret
metadata: { name: db }
stringData: { password: {{ .Values.db.password | default .Values.db.token | quote }} }
`,
  'modules/paint/hooks/follow.ts': `import { defineModuleHook } from 'hookline';
export default defineModuleHook({
  on: { colours: { watch: { apiVersion: 'v1', kind: 'ConfigMap' }, names: ['colour'] } },
  async run(event, { values, config, namespace, snapshot }) {
    const found = (await snapshot('colours')).find(({ metadata }) => metadata.namespace === namespace);
    if (found?.data.is === 'bad') throw new Error('no such colour');
    if (found?.data.is === 'gold') config.gilded = true;
    values.colour = found?.data.is;
  },
});`,
  'modules/clock/hooks/tick': hook(
    { schedule: [{ name: 'hourly', crontab: '0 * * * *' }] },
    'if grep -q stuck "$VALUES_PATH"; then echo it is stuck >&2; exit 1; fi',
  ),
  'modules/broad/rbac.yaml': role('ClusterRole', 'nodes', 'delete'),
  'modules/plain/lib/fails': '#!/bin/sh\nexit 3\n',
};

let cluster: TestCluster;
let credentials: Credentials;
let project: Awaited<ReturnType<typeof projectOf>>;
let first: Built;
let metrics: Record<string, unknown>[];

const start = (options?: Parameters<typeof moduleFunction>[3]) => moduleFunction(cluster, credentials, first, options);
const skipAhead = (minutes: number) => vi.setSystemTime(Date.now() + minutes * 60_000);

beforeAll(async () => {
  vi.stubEnv('PATH', [dirname(await ensureHelm()), process.env.PATH].join(delimiter));
  project = await projectOf(FILES);
  [cluster, first] = await Promise.all([startTestCluster(), build(project.dir, 'first')]);
  credentials = kubeconfigFileCredentials(cluster.kubeconfigPath);
});
beforeEach(() => {
  metrics = [];
  vi.spyOn(process.stdout, 'write').mockImplementation((line) => {
    if (String(line).startsWith('{"_aws"')) metrics.push(JSON.parse(String(line)));
    return true;
  });
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});
afterAll(() => Promise.all([cluster?.stop(), project?.remove(), removeWorkspaces()]));

test('a function that dies after any one of its writes ends with one password everywhere', async () => {
  async function converge(writes: number, untilLeaseEnds: () => Promise<void>) {
    const modules = await start();
    await modules.configure({ vaultEnabled: 'true' });
    let shown: string | undefined;
    async function redeliver(lane: string, error: unknown) {
      expect(String(error)).toContain('killed');
      shown = await modules.secret('vault');
      modules.transport.writesLeft = Infinity;
      modules.deploy(first);
      await untilLeaseEnds();
      await modules.deliver(lane, { attempt: 2 });
    }
    modules.transport.writesLeft = writes;
    await modules.deliver('global').catch((error) => redeliver('global', error));
    await modules.drain(redeliver);

    const password = await modules.secret('vault');
    const { config, patches } = await modules.store();
    expect(password, `after write ${writes}`).toMatch(/^\w{32}$/);
    expect(shown ?? password).toBe(password);
    expect(config.sections.vault).toEqual({ password });
    expect(patches.vault).toEqual([{ op: 'add', path: '/vault/copy', value: password }]);
    expect(hasConverged(await modules.status(), first.catalog.revision), `after write ${writes}`).toBe(true);
    modules.transport.close();
    return writes - modules.transport.writesLeft;
  }
  const writes = await converge(1000, () => expect.unreachable());
  expect(writes).toBeGreaterThan(12);

  // One function for each write, side by side. The clock is shared, so it moves once, when all of them have died.
  let alive = writes;
  let allDied: () => void;
  const leasesEnded = new Promise<void>((resolve) => (allDied = resolve)).then(() => void skipAhead(6));
  async function dieAfter(write: number) {
    let hasDied = false;
    await converge(write, () => {
      hasDied = true;
      if (--alive === 0) allDied();
      return leasesEnded;
    });
    expect(hasDied, `after write ${write}`).toBe(true);
  }
  await Promise.all(Array.from({ length: writes }, (_, index) => dieAfter(index + 1)));
}, 180_000);

test('a lease keeps others out until its holder must be dead, and then fences the holder', async () => {
  const modules = await start();
  await modules.configure({ plainEnabled: 'true' });
  await modules.deliver('global');
  await modules.inSession(async (session) => {
    const record = await StoredRecord.module(session, 'plain');
    await acquireLease(session, 'plain', record);

    await expect(modules.deliver('plain')).rejects.toThrow(/Another run holds the lease on plain, for up to 3\d\d s/);
    await modules.deliver('global');
    expect(await modules.entry('plain')).toMatchObject({ state: 'pending' });

    const waitAt = (attempt: number) => modules.deliver('plain', { attempt }).catch(({ seconds }) => seconds);
    expect(await waitAt(1)).toBeLessThan(200);
    expect(await waitAt(6)).toBeGreaterThan(200);

    skipAhead(6);
    await modules.drain();
    expect(await modules.entry('plain')).toMatchObject({ state: 'kept' });
    await expect(record.update(() => ({ started: true }))).rejects.toThrow('This run has lost its lease on plain');
  });
});

test('an edit that is undone and made again wakes its module again', async () => {
  const modules = await start();
  async function edit(plain: string) {
    await modules.configure({ plainEnabled: 'true', plain });
    await modules.deliver('global');
  }
  await edit('size: 1');
  await modules.drain();
  await edit('size: 2');
  await edit('size: 1');
  await modules.drain();
  await edit('size: 2');
  await modules.drain();
  expect(await modules.entry('plain')).toMatchObject({ state: 'kept' });
});

test('a password that another lane has stored meanwhile is masked too', async () => {
  const modules = await start();
  await modules.inSession(async (session) => {
    const [ours, theirs] = await Promise.all([StoredRecord.global(session), StoredRecord.global(session)]);
    const state = new ScopeState(session, session.catalog.set.global, ours, ours);
    await theirs.update(() => ({ patches: [{ op: 'add', path: '/global/password', value: 'open-sesame' }] }));
    await ours.update(() => ({ started: true }));
    expect(session.services.mask.apply(JSON.stringify(state.inputs.patches))).toContain('"value":"***"');
  });
});

test('writers that race on a record lose nothing', async () => {
  const modules = await start();
  const names = ['a', 'b', 'c', 'd', 'e'];
  await modules.inSession(async (session) => {
    const records = await Promise.all(names.map(() => StoredRecord.global(session)));
    await Promise.all(
      records.map((record, at) => record.update(({ flags }) => ({ flags: { ...flags, [names[at]!]: true } }))),
    );
  });
  expect(Object.keys((await modules.store()).flags).sort()).toEqual(names);
});

test('a deploy whose schema refuses a stored value goes through, and a rollback has the password back', async () => {
  const modules = await start();
  await modules.configure({ dbEnabled: 'true' });
  await modules.tick();
  const password = await modules.secret('db');
  expect(password).toMatch(/^\w{32}$/);
  expect(modules.logs.join()).toContain('made ***');
  expect(modules.logs.join()).not.toContain(password);
  expect(metrics).toContainEqual(expect.objectContaining({ Deployment: 'ours', Module: 'db', ModuleRepaired: 1 }));

  await project.write({ 'modules/db/openapi/values.yaml': schemaWith('token') });
  modules.deploy(await build(project.dir, 'second'));
  await modules.tick();
  expect(await modules.entry('db')).toMatchObject({ state: 'repaired', detail: 'upgraded as Helm revision 2' });
  expect(await modules.secret('db')).not.toBe(password);
  expect(modules.logs.join()).toContain('the stored value of /db/password no longer fits');

  skipAhead(2);
  modules.deploy(first);
  await modules.tick();
  expect(await modules.secret('db')).toBe(password);
  expect((await modules.store()).patches.db).toContainEqual({ op: 'add', path: '/db/ports', value: [80, 443] });

  metrics = [];
  modules.transport.requests.length = 0;
  await modules.tick();
  expect(metrics).toMatchObject([{ Module: 'db', ModuleKept: 1 }, { ModuleProblems: 0 }]);
  expect(modules.transport.requests.filter((request) => !request.startsWith('GET'))).toEqual([
    expect.stringMatching(/^PATCH .*\/hookline-values\.global$/),
  ]);
});

async function painter() {
  const modules = await start();
  await modules.configure({ paintEnabled: 'true' });
  await modules.tick();
  const metadata = { namespace: modules.namespace, name: 'colour' };
  const set = (is: string) => cluster.kube.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { is } });
  return {
    modules,
    set,
    paint: async (is: string, more = {}) =>
      modules.deliver('paint/hooks/follow.ts', { binding: 'colours', object: await set(is), ...more }),
    colour: async () => (await modules.store()).patches.paint?.map((patch) => 'value' in patch && patch.value),
  };
}

test('an event that has changed the values runs its hook once, however often it comes', async () => {
  const { modules, paint, colour } = await painter();
  await paint('red', { id: 'one' });
  const asked = (await modules.messages())!.data!['ask.paint'];
  await paint('blue', { id: 'one' });
  expect(await colour()).toEqual(['red']);
  expect((await modules.messages())!.data!['ask.paint']).not.toBe(asked);
  await paint('blue', { id: 'one', type: EventType.added });
  expect(await colour()).toEqual(['blue']);
});

test('just after a deploy, the old code requeues every event, and a rollback goes on at once', async () => {
  const { modules, paint, colour } = await painter();
  const second = { ...first, catalog: { ...first.catalog, revision: 'second' } };
  modules.deploy(second);
  await modules.tick();
  // An instance of a release that reads no tag goes by this.
  const { value } = await modules.inSession((session) => StoredRecord.global(session));
  expect(value.replaced![first.catalog.revision]).toBeGreaterThan(Date.now());

  modules.useOldInstance(first);
  modules.transport.requests.length = 0;
  for (const deliver of [() => paint('red', { attempt: 12 }), modules.tick, () => modules.deliver('paint')])
    await expect(deliver()).rejects.toMatchObject({ name: 'ReplacedCodeError' });
  expect(modules.transport.requests.filter((request) => !request.startsWith('GET'))).toEqual([]);
  modules.deploy(second);
  await paint('red', { attempt: 2 });
  expect(await colour()).toEqual(['red']);

  modules.deploy(first);
  await modules.tick();
  expect(hasConverged(await modules.status(), first.catalog.revision)).toBe(true);
});

test('a config patch is saved while its section is broken, and the next event finishes it', async () => {
  const { modules, paint, colour } = await painter();
  await modules.configure({ paintEnabled: 'true', paint: 'size: [' });
  await expect(paint('gold')).rejects.toThrow('its config patch waits until the ConfigMap is put right');
  expect(await colour()).toEqual([]);

  await modules.configure({ paintEnabled: 'true', paint: 'size: 2' });
  await paint('gold');
  expect((await modules.store()).config.sections.paint).toEqual({ size: 2, gilded: true });
  expect(await colour()).toEqual(['gold']);
  expect((await modules.messages())!.data).toHaveProperty(['ask.paint']);
});

test('the classes of a fact that was renamed stand until its successor works', async () => {
  const { facts, factErrors, factOutputs } = await (
    await start()
  ).inSession(async (session) => {
    const { value } = await StoredRecord.global(session);
    const set = { ...session.catalog.set, facts: ['modules/plain/lib/fails'] };
    const factOutputs = { 'modules/facts/disk': '+has_ssd\n' };
    return gatherFacts({ ...session, catalog: { ...session.catalog, set } }, { ...value, factOutputs });
  });
  expect(Object.keys(factOutputs)).toEqual(['modules/facts/disk']);
  expect(JSON.stringify(facts!.classes)).toContain('has_ssd');
  expect(factErrors).toEqual([expect.stringMatching(/^modules\/plain\/lib\/fails .*3/)]);
});

test('the alarm and the dashboard name the metrics that converges write', async () => {
  const { modules, paint } = await painter();
  await paint('bad', { attempt: 12 }).catch(() => modules.tick(() => {}));
  await modules.configure({ paintEnabled: 'false' });
  await modules.tick();
  const written = metricsInLog(metrics.map((line) => ({ json: JSON.stringify(line) })));

  const stack = new Stack();
  const [queue, topic] = [new Queue(stack, 'Queue'), new Topic(stack, 'Topic')];
  const context = { deployment: 'ours', topic, runbook: 'runbook.md' };
  const alarms = [modulesAlarm(stack, context, first.spec)];
  const functions = new Map([['modules', { queue, runOn: 'cluster' } as never]]);
  new Dashboard(stack, 'Board', {
    widgets: dashboardWidgets(context, { alarms, deadLetterQueue: queue, functions, hasModules: true }),
  });
  const named = metricsNamedBy(Template.fromStack(stack).toJSON()).filter((name) => name.startsWith('Hookline Module'));
  expect(named).toHaveLength(5);
  expect(written).toEqual(expect.arrayContaining(named));
});

test('after a dead letter the module is failed, until a Synchronization has made up for the event', async () => {
  const { modules, paint, set, colour } = await painter();
  await expect(paint('bad', { attempt: 12 })).rejects.toThrow('no such colour');
  await modules.drain(() => {});
  const detail = 'modules/paint/hooks/follow.ts: no such colour';
  expect(await modules.entry('paint')).toMatchObject({ state: 'failed', detail });
  expect(metrics).toContainEqual(expect.objectContaining({ Module: 'paint', ModuleFailed: 1 }));
  expect(await modules.deliver('paint')).toEqual({ skipped: 'The module has failed with these values already' });
  expect(await modules.deliver('paint', { isStale: true })).toMatchObject({ failed: { message: detail } });

  await set('green');
  await modules.tick();
  expect(await modules.entry('paint')).toMatchObject({ state: 'kept' });
  expect(await colour()).toEqual(['green']);
});

test('a module is failed while a hook is retried for an event', async () => {
  const { modules, paint } = await painter();
  const stateAfter = async (colour: string, attempt: number) => {
    await paint(colour, { attempt }).catch(() => {});
    await modules.drain();
    return (await modules.entry('paint')).state;
  };
  expect([await stateAfter('bad', 1), await stateAfter('bad', 2)]).toEqual(['kept', 'failed']);
  expect(await stateAfter('red', 3)).toBe('kept');
});

test.each(['the hook works', 'the module is switched off'])('a failed schedule shows until %s', async (cure) => {
  const modules = await start();
  const tick = (attempt: number) =>
    modules.deliver('clock/hooks/tick', { binding: 'hourly', type: EventType.tick, attempt });
  await modules.configure({ clockEnabled: 'true', clock: 'stuck: true' });
  await modules.tick();
  await expect(tick(12)).rejects.toThrow('it is stuck');
  metrics = [];
  await modules.tick();
  expect(await modules.entry('clock')).toMatchObject({
    state: 'failed',
    detail: expect.stringContaining('it is stuck'),
  });
  expect(metrics).toMatchObject([{ Module: 'clock', ModuleFailed: 1 }, { ModuleProblems: 1 }]);

  await modules.configure({ clockEnabled: String(cure === 'the hook works') });
  await modules.tick();
  await tick(1);
  await modules.configure({ clockEnabled: 'true' });
  await modules.tick();
  expect(await modules.entry('clock')).toMatchObject({ state: 'kept' });
});

test('a hook that flips a value on its events is stopped and reported, and later catches up', async () => {
  const { modules, paint, colour } = await painter();
  for (let round = 0; round < 12; round++) await paint(round % 2 ? 'red' : 'blue');
  expect(await paint('green')).toEqual({ skipped: expect.stringContaining('follow.ts keeps changing the values') });
  await modules.tick();
  expect(await modules.entry('paint')).toMatchObject({ state: 'failed', detail: expect.stringContaining('stopped') });

  skipAhead(31);
  await modules.tick();
  expect(await modules.entry('paint')).toMatchObject({ state: 'kept' });
  expect(await colour()).toEqual(['green']);
});

test('a damaged record fails its module and is not overwritten; a deleted one starts the module afresh', async () => {
  const { modules, set, colour } = await painter();
  const secret = {
    apiVersion: 'v1',
    kind: 'Secret',
    namespace: modules.namespace,
    name: 'hookline-values.module.paint',
  } as const;
  await set('red');
  await cluster.kube.delete(secret);
  await modules.tick();
  expect(await colour()).toEqual(['red']);

  const data = { 'state.json.gz': 'AAAA' };
  await cluster.kube.patch(secret, { data });
  await modules.tick(() => {});
  expect(await modules.entry('paint')).toMatchObject({
    state: 'failed',
    detail: expect.stringContaining('is damaged'),
  });
  expect((await cluster.kube.get(secret))!.data).toEqual(data);
});

test('the modules of a namespace have one owner', async () => {
  const dev = await start({ deployment: 'hookline-dev-0123abcd' });
  const { namespace } = dev;
  const [ours, other] = [await start({ namespace }), await start({ namespace, deployment: 'other' })];
  await dev.configure({ plainEnabled: 'true' });
  await dev.tick();
  await ours.tick();
  expect(await ours.entry('plain')).toMatchObject({ state: 'kept' });

  for (const outsider of [dev, other]) {
    outsider.transport.requests.length = 0;
    await outsider.tick();
    expect((await outsider.status()).globalErrors).toEqual([expect.stringContaining('belong to the deployment ours')]);
    expect(outsider.transport.requests.filter((request) => !request.startsWith('GET'))).toEqual([]);
  }
  const record = { apiVersion: 'v1', kind: 'Secret', namespace, name: 'hookline-values.global' } as const;
  await cluster.kube.patch(record, { metadata: { annotations: { 'hookline.dev/modules-owner': null } } });
  await other.tick();
  expect(hasConverged(await other.status(), first.catalog.revision)).toBe(true);
});

test('a module whose rights were not granted says how to get them, and can be switched off again', async () => {
  const modules = await start();
  await modules.configure({ broadEnabled: 'true' });
  await modules.tick();
  const detail = expect.stringContaining('put "broadEnabled: true" in modules/values.yaml');
  expect(await modules.entry('broad')).toMatchObject({ state: 'failed', detail });
  await modules.configure({ broadEnabled: 'false' });
  await modules.tick();
  expect(await modules.entry('broad')).toMatchObject({ state: 'disabled' });
});

test('an event for a module that a deploy has removed is no dead letter', async () => {
  const data = { scheduledTime: '2026-01-01T00:00:00Z' };
  const envelope = { specversion: '1.0', id: '1', source: 'test', time: data.scheduledTime, formatversion: 1 };
  const body = JSON.stringify({ ...envelope, type: EventType.tick, hook: 'gone/hooks/a', binding: 'hourly', data });
  const queue = async () => ({ deployedRevision: async () => functionRevision(first.spec) });
  const services = { deployment: 'ours', mask: new SecretMask(), queue } as Services;
  const delivery = new Delivery(first.spec, services, () => expect.unreachable());
  const record = { body, attributes: { ApproximateReceiveCount: '1' } };
  expect(await delivery.deliver(record as never, {} as never)).toBe(true);
  expect(process.stdout.write).toHaveBeenLastCalledWith(expect.stringMatching(/"skipped".*no longer exists/));
});

test('with all modules off a converge is four requests and no metric', async () => {
  const modules = await start();
  await modules.tick();
  modules.transport.requests.length = 0;
  await modules.tick();
  expect(modules.transport.requests).toHaveLength(4);
  expect(metrics).toEqual([]);
  expect(await modules.messages()).toBeUndefined();
  expect(hasConverged(await modules.status(), first.catalog.revision)).toBe(true);
});

test('the watcher takes no lane message for a hook that triggers itself', async () => {
  const modules = await start();
  await modules.configure({ plainEnabled: 'true' });
  await modules.tick();
  expect(lastWriterOf((await modules.messages())!, fieldManagerOf('global'), true)).toBe('other');
});
