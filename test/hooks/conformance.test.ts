import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import pLimit from 'p-limit';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { Discovery } from '../../core/kube/discovery.ts';
import { SecretMask } from '../../core/lib/secret-mask.ts';
import { isRunning } from '../../core/process/lock.ts';
import { snapshotReader } from '../../engines/shell/run/snapshots.ts';
import { startTestCluster } from '../support/cluster.ts';
import { configMap, installCrd, namespace } from '../support/objects.ts';
import { startTestPipeline } from '../support/pipeline.ts';
import { createProject } from '../support/project.ts';
import { conformanceFiles } from './conformance-hooks.ts';
import { CHECKOUT, ensureProgram, hookProject } from './support.ts';

let cluster, kube, world, out;

const read = (name) =>
  existsSync(join(out, name)) ? readFileSync(join(out, name), 'utf8').split('\n').slice(0, -1) : [];
/** The binding contexts that a hook has had. Each run must have had exactly one. */
const contexts = (name, binding?) =>
  read(name)
    .map((line) => JSON.parse(line))
    .map((array) => (array.length === 1 ? array[0] : array))
    .filter((context) => !binding || context.binding === binding);
const events = (name, binding?) => contexts(name, binding).filter(({ type }) => type === 'Event');
const results = (entries) => entries.map(({ filterResult }) => filterResult);
const map = (namespace, name) => kube.get(configMap(namespace, name));
const logOf = (hook) => world.logs.filter((record) => record.hook === hook && record.output);

let scripts = 0;
/** Has a hook run the script. */
async function submit(script, hook = 'script') {
  const name = `script-${++scripts}`;
  await kube.create(configMap('scripts', name, { script }, { for: hook }));
  return () => world.runs.filter(({ subject }) => subject === `ConfigMap/scripts/${name}`);
}
/** The same, resolving to the report of its last run. */
async function run(script, hook?) {
  const runs = await submit(script, hook);
  await expect.poll(() => runs().some(({ outcome }) => outcome !== 'retry')).toBe(true);
  return runs().at(-1);
}
const writing = (variable, text) => `cat >"$${variable}" <<'END'\n${text}\nEND\n`;
const patchFile = (...operations) =>
  writing('KUBERNETES_PATCH_PATH', operations.map((each) => JSON.stringify(each, null, 1)).join(''));
const target = (name) => ({ kind: 'cm', namespace: 'patches', name });

beforeAll(async () => {
  [cluster, { dir: out }] = await Promise.all([startTestCluster(), createProject(), ensureProgram('jq')]);
  ({ kube } = cluster);
  const names = 'scripts old events filtered selectors widgets stock burst bundled first-run framework patches';
  await Promise.all(names.split(' ').map((name) => kube.create(namespace(name))));
  await Promise.all([
    kube.create(configMap('old', 'existing', {}, { old: 'yes', tier: 'a' })),
    kube.create(configMap('filtered', 'existing', { watched: '0' })),
    ...['c', 'a', 'b'].map((name) =>
      kube.create(configMap('selectors', name, {}, name === 'c' ? { tier: 'gold' } : {})),
    ),
    ...['1', '2', '3'].map((name) => kube.create(configMap('first-run', name))),
  ]);
  const shipped = readdirSync(join(CHECKOUT, 'hooks')).map((name) => [
    `hooks/${name}`,
    readFileSync(join(CHECKOUT, 'hooks', name), 'utf8'),
  ]);
  const files = { ...Object.fromEntries(shipped), ...conformanceFiles(out) };
  files['hooks/unbound-claims.sh'] = files['hooks/unbound-claims.sh'].replace('0 * * * *', '@every 5s');
  const { dir: projectDir } = await hookProject(files);
  world = await startTestPipeline({}, { projectDir, kubeconfig: cluster.kubeconfigPath });
});

afterAll(async () => {
  await world?.stop();
  await cluster?.stop();
});

describe('bindings', () => {
  test('onStartup runs by value, then by name, before all else', async () => {
    const order = ['b-first', 'c-tied', 'd-tied', 'a-last'];
    expect(read('startup')).toEqual(order.map((name) => `${name} [{"binding":"onStartup"}]`));
    await expect
      .poll(() => world.runs.slice(0, 4).map(({ hook }) => hook))
      .toEqual(order.map((name) => `start/${name}`));
  });

  test('a failing Synchronization holds back the events behind it, and loses none', async () => {
    await expect.poll(() => contexts('first-run').length).toBeGreaterThanOrEqual(2);
    expect(results(contexts('first-run')[0].objects)).toEqual(['1', '2', '3']);
    await kube.create(configMap('first-run', '4'));
    await expect.poll(() => contexts('first-run').at(-1).objects?.length).toBe(4);
    expect(events('first-run')).toEqual([]);
    writeFileSync(join(out, 'first-run-may-pass'), '');
    await expect.poll(() => results(events('first-run'))).toEqual(['4']);
  });

  test("the oldest tutorials' hook works as printed, and only for new objects", async () => {
    await kube.create(namespace('fresh'));
    await expect.poll(() => map('fresh', 'welcome')).toBeDefined();
    expect(await map('old', 'welcome')).toBeUndefined();
  });

  test('v0 selects, filters and names its events', async () => {
    await kube.create(configMap('old', 'other-tier', {}, { old: 'yes', tier: 'c' }));
    await kube.create(configMap('patches', 'elsewhere', {}, { old: 'yes', tier: 'a' }));
    const object = await kube.create(configMap('old', 'new', {}, { old: 'yes', tier: 'b' }));
    await kube.patch(object, { data: { ignored: '1' } });
    await kube.patch(object, { data: { watched: '1' } });
    await kube.delete(object);
    await kube.delete(await kube.create(configMap('old', 'only-me')));
    const context = (binding, resourceEvent, resourceName) => {
      return { binding, resourceEvent, resourceNamespace: 'old', resourceKind: 'ConfigMap', resourceName };
    };
    await expect
      .poll(() => contexts('v0', 'onKubernetesEvent'))
      .toEqual(['add', 'update', 'delete'].map((event) => context('onKubernetesEvent', event, 'new')));
    await expect.poll(() => contexts('v0', 'one')).toEqual([context('one', 'delete', 'only-me')]);
  });

  test('v1 gives a Synchronization, then each event with its object', async () => {
    await expect
      .poll(() => contexts('events')[0])
      .toEqual({ binding: 'kubernetes', type: 'Synchronization', objects: [] });
    const added = await kube.create(configMap('events', 'one'));
    const modified = await kube.patch(added, { data: { a: 'b' } });
    await kube.delete(added);
    const event = (watchEvent, object) => ({ binding: 'kubernetes', type: 'Event', watchEvent, object });
    await expect
      .poll(() =>
        contexts('events')
          .slice(1)
          .filter(({ object }) => !object?.metadata.name.startsWith('d')),
      )
      .toEqual([
        event('Added', added),
        event('Modified', modified),
        event('Deleted', { ...modified, metadata: expect.any(Object) }),
      ]);
  });

  test('twenty deletions arrive in order, one to a run', async () => {
    await expect.poll(() => contexts('events')).not.toEqual([]);
    const names = Array.from({ length: 20 }, (_, index) => `d${index}`);
    for (const name of names) await kube.create(configMap('events', name));
    for (const name of names) await kube.delete(configMap('events', name));
    const deleted = () =>
      events('events').filter(({ watchEvent, object }) => watchEvent === 'Deleted' && object.metadata.name !== 'one');
    await expect.poll(() => deleted().map(({ object }) => object.metadata.name)).toEqual(names);
  });

  test('jqFilter drops repeats, keeps A, B, A, and can stand in for the object', async () => {
    await expect
      .poll(() => contexts('filtered'))
      .toEqual([{ binding: 'my maps', type: 'Synchronization', objects: [{ filterResult: '0' }] }]);
    for (const data of [{ other: '1' }, { watched: '1' }, { other: '2' }, { watched: '0' }]) {
      await kube.patch(configMap('filtered', 'existing'), { data });
    }
    const modified = (filterResult) => ({ binding: 'my maps', type: 'Event', watchEvent: 'Modified', filterResult });
    await expect.poll(() => events('filtered')).toEqual([modified('1'), modified('0')]);
  });

  test('a snapshot leaves out an object on which its filter fails, and names it', async () => {
    for (const size of ['1', 'large', '2'])
      await kube.create(configMap('default', `size-${size}`, { size }, { sized: 'yes' }));
    const watch = {
      resource: { apiVersion: 'v1', kind: 'ConfigMap' },
      labels: 'sized',
      changes: '.data.size | tonumber',
    };
    const { transport } = cluster;
    const services = { transport, discovery: new Discovery(transport), mask: new SecretMask() };
    const warn = vi.fn();
    const snapshot = await snapshotReader(services, new AbortController().signal, { warn })({ name: 'sizes', watch });
    expect(results(snapshot)).toEqual([1, 2]);
    expect(warn.mock.calls).toEqual([
      [expect.stringContaining('"sizes"'), { count: 1, objects: ['ConfigMap/default/size-large'] }],
    ]);
  });

  test('name, label and field selectors hold for lists and for events', async () => {
    const synchronized = () =>
      Object.fromEntries(contexts('selectors').map(({ binding, objects }) => [binding, results(objects)]));
    await expect
      .poll(synchronized)
      .toEqual({ names: ['a', 'c'], labels: ['a', 'b'], fields: ['b', 'c'], syncOnly: ['a', 'b', 'c'] });
    await kube.patch(configMap('selectors', 'c'), { metadata: { labels: { tier: null } } });
    await kube.delete(configMap('selectors', 'b'));
    await expect
      .poll(() =>
        events('selectors')
          .map(({ binding, watchEvent, filterResult }) => `${binding} ${watchEvent} ${filterResult}`)
          .sort(),
      )
      .toEqual(['deletions Deleted b', 'fields Deleted b', 'labels Added c', 'labels Deleted b']);
  });

  test('namespaces come and go, in events and in snapshots', async () => {
    const last = () => {
      const { watchEvent, filterResult, snapshots } = contexts('tenants').at(-1) ?? {};
      return [watchEvent, filterResult, snapshots && results(snapshots.maps)];
    };
    await kube.create(namespace('t1', { tenant: 'yes' }));
    await kube.create(namespace('t2'));
    for (const name of ['t2', 't1']) await kube.create(configMap(name, 'settings'));
    await expect.poll(last).toEqual(['Added', 't1', ['t1']]);
    await kube.patch(namespace('t2'), { metadata: { labels: { tenant: 'yes' } } });
    await expect.poll(last).toEqual(['Added', 't2', ['t1', 't2']]);
    await kube.patch(namespace('t1'), { metadata: { labels: { tenant: null } } });
    await expect.poll(last).toEqual(['Deleted', 't1', ['t2']]);
  });

  test('a custom resource installed later is found by plural and short name, and a status write does not loop', async () => {
    await installCrd(kube, 'Widget');
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      name: 'widgets.example.com',
    };
    await kube.patch(crd, { spec: { names: { shortNames: ['wd'] } } });
    await expect
      .poll(() => contexts('widgets').map(({ type }) => type))
      .toEqual(['Synchronization', 'Synchronization']);
    const widget = await kube.create({
      apiVersion: 'example.com/v1',
      kind: 'Widget',
      metadata: { namespace: 'widgets', name: 'w' },
      spec: { size: 1 },
    });
    await expect.poll(async () => (await kube.get(widget)).status).toEqual({ seen: 1 });
    await kube.patch(widget, { spec: { size: 2 } });
    for (const binding of ['plural', 'short']) {
      await expect.poll(() => results(events('widgets', binding))).toEqual([{ size: 1 }, { size: 2 }]);
    }
  });

  test('schedules tick in both versions, with snapshots shaped by their source', async () => {
    const snapshots = { none: [{ filterResult: null }], several: [{ filterResult: ['ConfigMap', 1] }] };
    await expect.poll(() => contexts('ticks')[0]).toEqual({ binding: 'often', type: 'Schedule', snapshots });
    await expect.poll(() => contexts('old-ticks')[0]).toEqual({ binding: 'schedule' });
  });

  test('the shell framework dispatches, from a file saved with a BOM and CRLF', async () => {
    await expect.poll(() => read('framework')).toEqual(['synchronized 0']);
    await kube.delete(await kube.create(configMap('framework', 'x')));
    await expect.poll(() => read('framework')).toEqual(['synchronized 0', 'changed x', 'main Deleted']);
  });

  test('a group sees all of its bindings, and Secrets stay out of the log', async () => {
    await kube.create({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: 'stock', name: 's' },
      stringData: { key: 'open-sesame' },
    });
    await expect
      .poll(() => contexts('group').at(-1))
      .toEqual({
        binding: expect.stringMatching(/^(maps|secrets)$/),
        type: 'Group',
        groupName: 'stock',
        snapshots: { maps: [], secrets: [{ object: expect.any(Object), filterResult: { key: btoa('open-sesame') } }] },
      });
    await expect.poll(() => logOf('group')[0]?.msg).toBe('***');
  });
});

describe('runs', () => {
  test('a hook has its files, its folder, its identity and no AWS credentials', async () => {
    const report = await run(`
      [[ $greeting == hello && $# == 0 && $PWD == */hooks/nested && -z $(cat) && -z \${AWS_SECRET_ACCESS_KEY:-} ]]
      [[ $ADMISSION_RESPONSE_PATH == "$VALIDATING_RESPONSE_PATH" ]]
      for file in "$METRICS_PATH" "$KUBERNETES_PATCH_PATH" "$ADMISSION_RESPONSE_PATH" "$CONVERSION_RESPONSE_PATH"; do
        [[ -f $file && ! -s $file ]]
      done
      own-tool
      touch ~/scratch beside-the-hook
      echo "$HOME" >"$OUT/place"
      kubectl auth whoami -o jsonpath='{.status.userInfo.username}{"\\n"}' >>"$OUT/place"
      kubectl get configmaps -o jsonpath='{.items[0].metadata.namespace}{"\\n"}' >>"$OUT/place"`);
    expect(report).toMatchObject({ outcome: 'done' });
    const [home, user, defaultNamespace] = read('place');
    expect([existsSync(home), user, defaultNamespace]).toEqual([
      false,
      expect.stringMatching(/serviceaccount:.*hooks/),
      'scripts',
    ]);
    expect(await run('[[ $AWS_SECRET_ACCESS_KEY && $OWN == mine ]]', 'trusted')).toMatchObject({ outcome: 'done' });
  });

  test('output is logged by line, and the end of stderr reaches the dead letter', async () => {
    await run(`echo plain; echo '{"level":"warn","msg":"careful","n":1}'; echo 'disk is full' >/dev/stderr; exit 3`);
    expect(logOf('nested/script')).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ msg: 'plain', level: 'info', output: 'stdout' }),
        expect.objectContaining({ msg: 'careful', level: 'warn', hook_n: 1 }),
      ]),
    );
    expect((await world.deadLetters()).at(-1).error).toContain('hooks/nested/script exited with code 3: disk is full');
  });

  test('kubectl is refused what no rule grants, and the failure says where to add one', async () => {
    expect((await run('kubectl delete node absent')).reason).toMatch(
      /cannot delete .*: add a rule to hooks\/rbac.yaml/,
    );
  });

  test('a timeout kills the whole process group, and keeps what it printed', async () => {
    const report = await run('sleep 600 & echo $! >"$OUT/child"; echo so far; wait', 'hangs');
    expect(report).toMatchObject({ outcome: 'deadLetter', reason: 'The run timed out after 3 s' });
    expect((await world.deadLetters()).at(-1).failure.logTail.join()).toContain('so far');
    await expect.poll(() => isRunning(Number(read('child')[0]))).toBe(false);
  });

  test('a failure is retried, unless the binding allows it', async () => {
    const flaky = await run('echo >>"$OUT/flaky"; (($(wc -l <"$OUT/flaky") == 3))', 'flaky');
    expect(flaky).toMatchObject({ outcome: 'done', attempt: 3 });
    const lenient = await run('exit 1', 'lenient');
    expect(lenient).toMatchObject({ attempt: 1, reason: expect.stringContaining('exited with code 1') });
    expect(lenient.outcome).not.toBe('deadLetter');
  });

  test('hooks that name one queue take turns, and others go on', async () => {
    await submit(
      'echo start >>"$OUT/turns"; until [[ -e $OUT/go ]]; do sleep 0.1; done; echo end >>"$OUT/turns"',
      'queued-1',
    );
    await expect.poll(() => read('turns')).toEqual(['start']);
    await submit('echo second >>"$OUT/turns"', 'queued-2');
    await run('echo other >>"$OUT/turns"');
    writeFileSync(join(out, 'go'), '');
    await expect.poll(() => read('turns')).toEqual(['start', 'other', 'end', 'second']);
  });

  test('executionMinInterval spaces runs and drops none', async () => {
    const before = Date.now();
    for (const index of [1, 2, 3]) await submit(`echo ${index} >>"$OUT/limited"`, 'limited');
    await expect.poll(() => read('limited')).toEqual(['1', '2', '3']);
    expect(Date.now() - before).toBeGreaterThanOrEqual(2000);
  });

  test('metrics become CloudWatch lines, and only after a run that succeeded', async () => {
    const add = writing('METRICS_PATH', '{"name":"jobs_total","action":"add","value":1,"labels":{"queue":"a"}}');
    for (const script of [add, `${add}exit 1`, add, add]) await run(script);
    const lines = world.lines.map(({ json }) => JSON.parse(json)).filter((line) => 'jobs_total' in line);
    expect(lines).toMatchObject(Array(3).fill({ jobs_total: 1, Hook: 'nested/script', queue: 'a' }));
    expect(lines[0]._aws.CloudWatchMetrics[0].Dimensions).toEqual([['Deployment', 'Hook', 'queue']]);
  });
});

describe('the patch file', () => {
  const data = async (name) => (await map('patches', name))?.data;

  test('creates, from JSON and from YAML', async () => {
    const create = (operation, name, content) => ({ operation, object: configMap('patches', name, content) });
    await run(
      patchFile(create('Create', 'kept', { a: '"}' }), create('CreateIfNotExists', 'kept', { a: '2' }), {
        operation: 'CreateIfNotExists',
        object: JSON.stringify(configMap('patches', 'replaced', { a: '1' })),
      }),
    );
    const yaml = `---
operation: CreateOrUpdate
object: { apiVersion: v1, kind: ConfigMap, metadata: { name: replaced, namespace: patches }, data: { day: 2030-01-01 } }
---
operation: CreateOrUpdate
object: |
  { apiVersion: v1, kind: ConfigMap, metadata: { name: made, namespace: patches }, data: { "on": "1", off: "2" } }
---`;
    expect(await run(writing('KUBERNETES_PATCH_PATH', yaml))).toMatchObject({ outcome: 'done' });
    expect(await Promise.all(['kept', 'replaced', 'made'].map(data))).toEqual([
      { a: '"}' },
      { day: '2030-01-01' },
      { on: '1', false: '2' },
    ]);
  });

  test('patches in three ways', async () => {
    await kube.create(configMap('patches', 'patched', { a: '1', b: '1' }));
    const report = await run(
      patchFile(
        { operation: 'MergePatch', ...target('patched'), mergePatch: { data: { a: null, c: '1' } } },
        { operation: 'MergePatch', ...target('patched'), apiVersion: 'v1', mergePatch: 'data:\n  d: "1"' },
        { operation: 'JSONPatch', ...target('patched'), jsonPatch: [{ op: 'remove', path: '/data/b' }] },
        { operation: 'JSONPatch', ...target('patched'), jsonPatch: '[{"op":"add","path":"/data/e","value":"1"}]' },
        { operation: 'JQPatch', ...target('patched'), jqFilter: '.data.c += "2"' },
        { operation: 'JQPatch', ...target('absent'), jqFilter: '.', ignoreMissingObject: true },
      ),
    );
    expect(report).toMatchObject({ outcome: 'done' });
    expect(await data('patched')).toEqual({ c: '12', d: '1', e: '1' });
  });

  // No garbage collector runs here, so the finalizer that a policy adds stays to be seen.
  test('deletes with three policies, and waits only in the foreground', async () => {
    for (const name of ['background', 'orphan', 'foreground']) await kube.create(configMap('patches', name));
    const runs = await submit(
      patchFile(
        { operation: 'Delete', ...target('absent') },
        { operation: 'DeleteInBackground', ...target('background') },
        { operation: 'DeleteNonCascading', ...target('orphan') },
        { operation: 'Delete', ...target('foreground') },
      ),
    );
    const finalizers = (name) => map('patches', name).then((object) => object?.metadata.finalizers);
    await expect.poll(() => finalizers('foreground')).toEqual(['foregroundDeletion']);
    expect([await map('patches', 'background'), await finalizers('orphan'), runs()]).toEqual([
      undefined,
      ['orphan'],
      [],
    ]);
    await kube.patch(configMap('patches', 'foreground'), { metadata: { finalizers: null } });
    await expect.poll(runs).toMatchObject([{ outcome: 'done' }]);
  });

  test('one invalid operation stops all, and one that fails stops none', async () => {
    const create = { operation: 'Create', object: configMap('patches', 'after', { a: '1' }) };
    const invalid = await run(patchFile(create, { operation: 'MergePatch', kind: 'cm', mergePatch: { a: 1 } }));
    expect(invalid.reason).toMatch(/nothing was applied: item 2: name/);
    expect(await data('after')).toBeUndefined();

    const missing = { operation: 'MergePatch', ...target('absent'), mergePatch: { data: {} } };
    const { reason } = await run(patchFile(missing, { operation: 'Delete', kind: 'Node', name: 'n' }, create, create));
    expect(reason).toMatch(/^3 of 4 .*not found.*Delete Node\/n: .*add a rule to hooks\/rbac.yaml.*already exists/);
    expect(await data('after')).toEqual({ a: '1' });
  });

  test('after a failure, only a flagged status patch is applied', async () => {
    await installCrd(kube, 'Gadget');
    const gadget = await kube.create({
      apiVersion: 'example.com/v1',
      kind: 'Gadget',
      metadata: { namespace: 'patches', name: 'w' },
    });
    const patch = (mergePatch, more) => ({
      operation: 'MergePatch',
      ...target('w'),
      kind: 'gadget',
      mergePatch,
      ...more,
    });
    const script = patchFile(
      patch({ status: { flagged: true } }, { subresource: 'status', ignoreHookError: true }),
      patch({ status: { plain: true } }, { subresource: 'status' }),
      patch({ spec: { main: true } }, { ignoreHookError: true }),
    );
    expect(await run(`${script}exit 1`)).toMatchObject({ outcome: 'deadLetter' });
    const { spec, status } = await kube.get(gadget);
    expect({ spec, status }).toEqual({ status: { flagged: true } });
  });
});

describe('the bundled hooks', () => {
  const label = (object, labels) => kube.patch(object, { metadata: { labels } });
  const claimLines = () => world.lines.map(({ json }) => JSON.parse(json)).filter((line) => 'unbound_claims' in line);

  test('do nothing in a namespace in which no object has their labels', async () => {
    const fields = 'metadata.namespace!=bundled';
    expect(await kube.list({ apiVersion: 'v1', kind: 'ResourceQuota', fields })).toEqual([]);
    expect(
      await kube.list({ apiVersion: 'v1', kind: 'ConfigMap', fields: `${fields},metadata.name=hookline-services` }),
    ).toEqual([]);
    expect(claimLines().filter((line) => line.namespace !== 'bundled')).toEqual([]);
  });

  test('namespace-quota.sh follows its label', async () => {
    const quota = { apiVersion: 'v1', kind: 'ResourceQuota', namespace: 'bundled', name: 'hookline-max-pods' };
    for (const pods of ['5', '7', null]) {
      await label(namespace('bundled'), { 'hookline.dev/max-pods': pods });
      await expect.poll(async () => (await kube.get(quota))?.spec.hard.pods ?? null).toBe(pods);
    }
  });

  test('service-directory.sh lists the labelled Services', async () => {
    const labels = { 'hookline.dev/directory': 'true' };
    const service = (name, spec) =>
      kube.create({ apiVersion: 'v1', kind: 'Service', metadata: { namespace: 'bundled', name, labels }, spec });
    const services = [await service('cart', { ports: [{ port: 80 }] }), await service('db', { clusterIP: 'None' })];
    await expect
      .poll(async () => (await map('bundled', 'hookline-services'))?.data)
      .toEqual({ cart: 'cart.bundled.svc:80', db: 'db.bundled.svc' });
    for (const each of services) await label(each, null);
    await expect.poll(() => map('bundled', 'hookline-services')).toBeUndefined();
  });

  test('unbound-claims.sh counts by namespace', async () => {
    const metadata = { namespace: 'bundled', name: 'data', labels: { 'hookline.dev/measure': 'true' } };
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await kube.create({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata, spec });
    await expect.poll(() => claimLines()[0]).toMatchObject({ unbound_claims: 1, namespace: 'bundled' });
  });
});

test('1,000 changes under a group cost few runs, and the last run sees them all', async () => {
  const changes = 1000;
  const runs = () => world.runs.filter(({ hook, subject }) => hook === 'burst' && subject?.startsWith('ConfigMap/'));
  // Only a group lists Secrets, once for each time that it reads its snapshots.
  const listsSoFar = async () => {
    const metrics = await text(await cluster.transport.open({ path: '/metrics' }));
    return Number(
      /^apiserver_request_total\{.*resource="secrets",scope="namespace".*verb="LIST".* (\d+)$/m.exec(metrics)[1],
    );
  };
  await expect.poll(() => contexts('burst')).not.toEqual([]);
  const listsBefore = await listsSoFar();
  const limit = pLimit(8);
  await Promise.all(
    Array.from({ length: changes }, (_, n) => limit(() => kube.create(configMap('burst', `m${n}`, { n: `${n}` })))),
  );
  await expect.poll(() => runs().length, { timeout: 150_000 }).toBe(changes);
  const { length } = runs().filter(({ outcome }) => outcome !== 'skipped');
  const lists = (await listsSoFar()) - listsBefore;
  expect(Math.max(length, lists)).toBeLessThan(changes / 5);
  expect(contexts('burst').at(-1).snapshots.maps).toHaveLength(changes);
}, 180_000);
